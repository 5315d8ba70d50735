"""Fetches rows from a SQLite file, where any value may be of any type.

Python's cursor gives up the interpreter's lock for every value, which takes longer than all the rest. So
SQLite passes each row to a function instead, in about half the time.
"""

import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from msgspec.structs import replace

from daygate.connectors.database import NOT_A_QUERY, bind
from daygate.connectors.database_sqlite import reading_sqlite
from daygate.errors import Fault
from daygate.limits import handed_over
from daygate.sources.database import generic
from daygate.sources.database.query import Query
from daygate.store.arrays import from_values

_MOST_ARGUMENTS = 100  # That every build of SQLite allows a function.


def fetch(query: Query) -> Iterator[pa.Table]:
    with reading_sqlite(query.url, query.root, query.timeout) as connection:
        collect = partial(_collect, connection, query, _names(connection, query))
        yield from handed_over(collect, stop=connection.interrupt)


def _names(connection: sqlite3.Connection, query: Query) -> list[str]:
    """Return the query's column names, without running it."""
    try:
        cursor = _execute(connection, query.inside("select *", "limit 0"))
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        # A mistake is best described by itself.
        _execute(connection, replace(query, sql=f"explain {query.sql}"))
        raise Fault(NOT_A_QUERY) from None
    names: list[str] = []
    for name, *_ in cursor.description:
        # In a subquery, a second "id" is called "id:1".
        stem, _, number = name.rpartition(":")
        names.append(stem if number.isdigit() and stem.casefold() in map(str.casefold, names) else name)
    return names


def _collect(
    connection: sqlite3.Connection, query: Query, names: list[str], give: Callable[[pa.Table], None]
) -> None:
    """Run the query, and give its rows in chunks."""
    width = len(names)
    values: list[Any] = []
    room = generic.FIRST_ROWS * width

    def take(*row: Any) -> None:
        """A wide row comes in several calls."""
        values.extend(row)
        if len(values) == room:
            give_chunk()

    def give_chunk() -> None:
        nonlocal room
        chunk = pa.table([_array(values[at::width]) for at in range(width)], names)
        values.clear()
        room = generic.rows_after(chunk) * width
        give(chunk)

    connection.create_function("daygate_take", -1, take)
    columns = [f"c{n}" for n in range(width)]
    calls = [
        f"daygate_take({', '.join(columns[at : at + _MOST_ARGUMENTS])})"
        for at in range(0, width, _MOST_ARGUMENTS)
    ]
    named = f"with daygate_rows({', '.join(columns)}) as (select *"
    # SQLite keeps a subquery's order for group_concat, as it need not for count.
    taking = f") select group_concat(coalesce({', '.join(calls)}, null)) from daygate_rows"
    try:
        _execute(connection, query.inside(named, taking)).fetchone()
    except sqlite3.OperationalError as error:
        if "user-defined function" not in str(error):
            raise
        raise Fault("The query gives text that is not UTF-8. Cast that column to a blob.") from None
    give_chunk()


def _array(values: list[Any]) -> pa.Array:
    """Among SQLite's few types Arrow's own guess is exact, or fails."""
    try:
        return pa.array(values)
    except pa.ArrowException:
        return from_values(values)


def _execute(connection: sqlite3.Connection, query: Query) -> sqlite3.Cursor:
    return connection.execute(*bind(query.sql, query.parameters, "sqlite", "qmark"))
