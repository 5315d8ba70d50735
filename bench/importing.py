"""Dropped files into a table."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import duckdb

from bench import goals, postgres
from bench.environments import script
from bench.harness import DAYGATE, MB, Job, Row
from bench.inputs import Table, files_of, orders
from bench.verifying import in_daygate, same_rows, same_values

BOOK = orders(200_000)
APPEND, UPSERT = 'load = "append"', 'load = { upsert = ["order_id"] }'
INTAKE = [DAYGATE, "intake", "--json"]


def inbox_config(table: Table, keys: str = APPEND) -> str:
    return f'[inbox.orders]\nfolder = "drop"\nready = "rename"\n{table.declared}\n{keys}\n'


def dropping(files: list[Path], config: str = "", first: Callable[[], None] = lambda: None):
    def prepare(folder: Path) -> None:
        first()
        (folder / "drop/inbox").mkdir(parents=True, exist_ok=True)
        (folder / "daygate.toml").write_text(config, "utf-8")
        for file in files:
            shutil.copyfile(file, folder / "drop/inbox" / file.name)

    return prepare


def intake(table: Table, ending: str, count: int = 1, keys: str = APPEND, name: str = "daygate") -> Job:
    files = files_of(table, ending, count)
    size = sum(file.stat().st_size for file in files)
    return Job(
        name.format(rows=f"{table.rows:,} rows", size=f"{size / MB:,.0f} MB", files=f"{count:,} files"),
        INTAKE,
        lambda folder, _: in_daygate(table, folder),
        dropping(files, inbox_config(table, keys)),
        input_bytes=size,
    )


def dlt(table: Table, ending: str, count: int = 1, mode: str = "append") -> Job:
    def verify(folder: Path, _: str) -> None:
        same_rows(table, duckdb.read_parquet(str(folder / "loaded/shop/orders/*.parquet")))

    reader = "pyarrow" if ending == ".csv" else "fastexcel"
    name = f"dlt with {reader}, {mode} to {'Delta' if mode == 'merge' else 'Parquet'}"
    return Job(name, script("dlt_import", mode), verify, dropping(files_of(table, ending, count)))


def against_dlt(table: Table, ending: str, count: int = 1) -> list[Job]:
    return [intake(table, ending, count), dlt(table, ending, count)]


def against_pandas_to_sqlite() -> list[Job]:
    def verify(folder: Path, _: str) -> None:
        with closing(sqlite3.connect(folder / "loaded.sqlite")) as database:
            same_values(BOOK, [list(BOOK.columns), *database.execute("select * from orders")])

    command = script("pandas_import", "openpyxl", "sqlite:///loaded.sqlite")
    peer = Job("pandas read_excel, to_sql (SQLite)", command, verify, dropping(files_of(BOOK, ".xlsx", 1)))
    return [intake(BOOK, ".xlsx"), peer]


def against_pandas_to_postgres(engine: str) -> list[Job]:
    def verify(folder: Path, _: str) -> None:
        same_values(BOOK, postgres.execute(f"select {', '.join(BOOK.columns)} from orders"))

    config = inbox_config(BOOK, f'{APPEND}\ndatabase = "{postgres.url()}"')
    prepare = dropping(files_of(BOOK, ".xlsx", 1), config, postgres.empty)
    command = script("pandas_import", engine, postgres.url().replace("://", "+psycopg://"))
    return [
        Job("daygate", INTAKE, verify, prepare),
        Job(f"pandas with {engine}, to_sql", command, verify, prepare),
    ]


AGAINST_PEERS = [
    Row(
        "xlsx-upsert",
        "Import 200,000 rows of xlsx, upsert",
        lambda: [intake(BOOK, ".xlsx", keys=UPSERT), dlt(BOOK, ".xlsx", mode="merge")],
        [goals.faster(4)],
        rounds=5,
    ),
    Row("xlsx-append", "The same, append", lambda: against_dlt(BOOK, ".xlsx"), [goals.faster(2.5)], rounds=5),
    Row("xlsx-pandas", "The same, against pandas", against_pandas_to_sqlite, [goals.faster(10)], rounds=1),
    Row(
        "workbooks",
        "Import 300 workbooks of 500 rows",
        lambda: against_dlt(orders(150_000), ".xlsx", 300),
        [goals.faster(2)],
        rounds=5,
    ),
    Row(
        "csv",
        "Import 2,000,000 rows of CSV",
        lambda: against_dlt(orders(2_000_000), ".csv"),
        [goals.faster(2)],
        rounds=5,
    ),
    Row(
        "postgres",
        "Import 200,000 rows of xlsx into PostgreSQL",
        lambda: against_pandas_to_postgres("openpyxl"),
        [goals.faster(10)],
    ),
    Row(
        "postgres-calamine",
        "The same, against pandas' quicker reader",
        lambda: against_pandas_to_postgres("calamine"),
        rounds=1,
    ),
]

GROWTH = [
    Row(
        "grow-xlsx",
        "Import a workbook, up to a full sheet",
        lambda: [intake(orders(rows), ".xlsx", keys=UPSERT, name="{rows}") for rows in (104_857, 1_048_575)],
        [goals.LINEAR, goals.under(1000)],
    ),
    Row(
        "grow-csv",
        "Import a CSV",
        lambda: [intake(orders(rows), ".csv", name="{rows}, {size}") for rows in (200_000, 2_000_000)],
        [goals.LINEAR, goals.MEMORY_BY_FILE],
    ),
    Row(
        "grow-files",
        "Import workbooks of 500 rows",
        lambda: [intake(orders(500 * count), ".xlsx", count, name="{files}") for count in (30, 300)],
        [goals.LINEAR],
    ),
    Row(
        "grow-many-files",
        "Import CSVs of 50 rows, upsert",
        lambda: [intake(orders(50 * count), ".csv", count, UPSERT, "{files}") for count in (100, 1000)],
        [goals.LINEAR],
        rounds=1,
    ),
]
