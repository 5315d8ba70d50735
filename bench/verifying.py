"""Reads each tool's result back, and compares every cell with the table that the input was made from."""

from pathlib import Path

import duckdb
import pyarrow as pa
from support.workbooks import sheets_of

from bench.harness import expect
from bench.inputs import SQL_TYPES, Table
from daygate import Project


def _digest(table: Table, relation: duckdb.DuckDBPyRelation) -> object:
    """Whatever the row order. A peer's floats count as right if they round to the right cent."""
    cells = ", ".join(f'"{name}"::{SQL_TYPES[kind]}' for name, (kind, _) in table.columns.items())
    return relation.aggregate(f"count(*), sum(hash(concat_ws('|', {cells})))").fetchall()


def same_rows(table: Table, found: duckdb.DuckDBPyRelation) -> None:
    with duckdb.connect() as own:
        expect(_digest(table, found), _digest(table, own.sql(table.sql)))


def same_values(table: Table, rows: list) -> None:
    """Python rows, of which the first is the header."""
    header, *body = rows
    same_rows(table, duckdb.from_arrow(pa.table(list(zip(*body, strict=True)), names=list(header))))


def in_daygate(table: Table, folder: Path) -> None:
    with Project(folder).query("select * from orders") as rows:
        same_rows(table, duckdb.from_arrow(rows.read_all()))


def in_workbook(table: Table, path: Path) -> None:
    same_values(table, sheets_of(path)["Orders"])
