"""DuckDB, in memory, over stored files: no process can lock another out."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import duckdb

from daygate.errors import Fault

if TYPE_CHECKING:
    import pyarrow as pa

Connection = duckdb.DuckDBPyConnection


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def parquet_path(path: Path) -> str:
    """A path as DuckDB's readers take it. They would read `[2027]` in a folder's name as a pattern."""
    return literal(re.sub(r"[\[*?]", r"[\g<0>]", path.as_posix()))


def read_parquet(path: Path) -> str:
    """SQL for one stored file. A folder called `year=2027` must not add a column."""
    return f"read_parquet({parquet_path(path)}, hive_partitioning = false)"


@contextmanager
def connect(zone: ZoneInfo) -> Iterator[Connection]:
    with (
        TemporaryDirectory(prefix="daygate-") as spill,
        duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
                "temp_directory": spill,
            }
        ) as connection,
    ):
        connection.execute(f"set global TimeZone = {literal(zone.key)}; set enable_progress_bar = false")
        yield connection


@contextmanager
def blamed_on(subject: str) -> Iterator[None]:
    """Turn DuckDB's errors into a Fault that names whose SQL it was."""
    try:
        yield
    except duckdb.Error as error:
        raise Fault(f"{subject}: {' '.join(str(error).split('LINE ')[0].split())}") from error


def select(connection: Connection, query: str, parameters: Mapping[str, object]) -> duckdb.DuckDBPyRelation:
    """One query of the user's, with those of the parameters that it names."""
    statements = connection.extract_statements(query)
    # MULTI is a PIVOT, which DuckDB itself splits in two.
    if len(statements) != 1 or statements[0].type.name not in ("SELECT", "MULTI"):
        raise duckdb.InvalidInputException("Only a single SELECT can be run here.")
    named = {name.lower() for name in statements[0].named_parameters}
    return connection.sql(query, params={k: v for k, v in parameters.items() if k in named} or None)


def fetch(relation: duckdb.DuckDBPyRelation) -> "pa.Table":
    return relation.to_arrow_table()
