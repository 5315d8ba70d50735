"""One PostgreSQL server on loopback, started when a row first needs it."""

from functools import cache

import psycopg
import pytest
from support.databases import Postgres

from bench.harness import AT_EXIT, Wrong
from bench.inputs import SQL_TYPES, Table, file_of


@cache
def url() -> str:
    try:
        return AT_EXIT.enter_context(Postgres().running()).new_database()
    except (pytest.skip.Exception, pytest.fail.Exception) as error:
        raise Wrong(f"PostgreSQL is needed: {error}") from None


def execute(sql: str) -> list:
    """Returns a query's header and rows."""
    with psycopg.connect(url(), autocommit=True) as connection:
        cursor = connection.execute(sql)
        return [[column.name for column in cursor.description], *cursor] if cursor.description else []


def empty() -> None:
    execute("drop schema public cascade; create schema public")


def holding(table: Table) -> str:
    """The name of a table with these rows, which is loaded if it is not there yet."""
    name = f"given.orders_{table.rows}"
    if execute(f"select to_regclass('{name}')")[1] == (None,):
        columns = ", ".join(f"{column} {SQL_TYPES[kind]}" for column, (kind, _) in table.columns.items())
        execute(f"create schema if not exists given; create table {name} ({columns})")
        with (
            psycopg.connect(url()) as connection,
            connection.cursor().copy(f"copy {name} from stdin (format csv, header)") as copy,
            file_of(table, ".csv").open("rb") as file,
        ):
            while block := file.read(1 << 20):
                copy.write(block)
        # Otherwise the first reader would pay for marking the rows as committed.
        execute(f"vacuum analyze {name}")
    return name
