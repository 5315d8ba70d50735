"""Rows out of PostgreSQL, and rows into a workbook."""

import shutil
from dataclasses import replace
from pathlib import Path

import duckdb

from bench import goals, postgres
from bench.environments import script
from bench.harness import Command, Job, Row, expect
from bench.inputs import file_of, orders
from bench.mornings import RUN
from bench.verifying import in_daygate, in_workbook

FROM_CSV = '[source.orders]\nfile = "orders.csv"\nfresh = false\nstable_for = "0s"\n'
PUBLISH = """
[report.daily]
tabs = { Orders = "orders" }
publish = [{ file = "out.xlsx" }]
"""
EXTRACT = """
[source.orders]
database = "{url}"
query = "select * from {table} where day <= $date"
fresh = "day"

[table.total]
sql = "select count(*) as orders, sum(amount) as amount from orders"

[report.daily]
tabs = {{ Total = "total" }}
publish = [{{ file = "out.csv" }}]
"""


def publish(rows: int, name: str = "daygate", command: Command = RUN) -> Job:
    table = orders(rows)

    def prepare(folder: Path) -> None:
        shutil.copyfile(file_of(table, ".csv"), folder / "orders.csv")
        (folder / "daygate.toml").write_text(FROM_CSV + table.declared + PUBLISH, "utf-8")

    return Job(name, command, lambda folder, _: in_workbook(table, folder / "out.xlsx"), prepare)


def publish_computed(rows: int) -> Job:
    """With no source, whose reading would count towards the memory."""
    config = f'[table.orders]\nsql = "{orders(rows).sql}"{PUBLISH}'
    job = publish(rows, f"{rows:,} rows")
    return replace(job, prepare=lambda folder: (folder / "daygate.toml").write_text(config, "utf-8"))


def extract(rows: int, name: str = "daygate") -> Job:
    config = EXTRACT.format(url=postgres.url(), table=postgres.holding(orders(rows)))
    return Job(
        name,
        RUN,
        lambda folder, _: in_daygate(orders(rows), folder),
        lambda folder: (folder / "daygate.toml").write_text(config, "utf-8"),
    )


def read_sql(rows: int) -> Job:
    table = orders(rows)
    totals = duckdb.sql(
        f"select count(*), {len(table.columns)}, sum(quantity), sum(amount) from ({table.sql})"
    )
    wanted = list(map(str, totals.fetchall()[0]))
    command = script("pandas_extract", postgres.url().replace("://", "+psycopg://"), postgres.holding(table))
    return Job("pandas read_sql", command, lambda _, printed: expect(printed.split(), wanted))


AGAINST_PEERS = [
    Row(
        "publish",
        "Publish 200,000 formatted rows, from a CSV",
        lambda: [
            publish(200_000),
            publish(200_000, "pandas to_excel with XlsxWriter", script("pandas_publish")),
        ],
        [goals.faster(12)],
    ),
    Row(
        "extract",
        "Extract 1,000,000 rows from PostgreSQL",
        lambda: [extract(1_000_000), read_sql(1_000_000)],
        [goals.faster(2)],
        rounds=3,
    ),
]
GROWTH = [
    Row(
        "grow-extract",
        "Extract from PostgreSQL",
        lambda: [extract(rows, f"{rows:,} rows") for rows in (200_000, 2_000_000)],
        [goals.LINEAR, goals.FLAT_MEMORY],
    ),
    Row(
        "grow-publish",
        "Publish a table made in SQL as a workbook",
        lambda: [publish_computed(rows) for rows in (100_000, 1_000_000)],
        [goals.LINEAR, goals.FLAT_MEMORY],
    ),
]
