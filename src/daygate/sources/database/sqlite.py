"""Fetches rows from a SQLite file, where any value may be of any type."""

from collections.abc import Iterator

import pyarrow as pa

from daygate.connectors.database import NOT_A_QUERY, bind
from daygate.connectors.database_sqlite import reading_sqlite
from daygate.errors import Fault
from daygate.sources.database.generic import chunks_of
from daygate.sources.database.query import Query


def fetch(query: Query) -> Iterator[pa.Table]:
    with reading_sqlite(query.url, query.root, query.timeout) as connection:
        cursor = connection.execute(*bind(query.sql, query.parameters, "sqlite", "qmark"))
        if cursor.description is None:
            raise Fault(NOT_A_QUERY)
        yield from chunks_of(cursor.fetchmany, [column[0] for column in cursor.description])
