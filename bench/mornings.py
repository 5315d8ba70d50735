"""A morning: a database, a CSV and a workbook, gated, joined twice and published as a workbook."""

import shutil
import sqlite3
import time
import tomllib
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import duckdb
from support.workbooks import sheets_of

from bench import goals
from bench.environments import script
from bench.harness import DAYGATE, HERE, Command, Job, Row, expect, until
from bench.inputs import DAY, Table, cached, draw, file_of, money, one_of, recent_day
from daygate import Project

CONFIG = (HERE / "morning.toml").read_text("utf-8")
RUN = [DAYGATE, "run", "daily", "--date", DAY]


def sources(scale: int) -> dict[str, Table]:
    day, customer = ("date", recent_day("day")), ("integer", draw("customer", 500))
    orders = {
        "id": ("integer", "i"),
        "day": day,
        "customer_id": customer,
        "product": ("text", f"'SKU-' || {draw('product', 2000)}"),
        "quantity": ("integer", f"1 + {draw('quantity', 50)}"),
        "amount": ("money", money("amount")),
    }
    payments = {
        "reference": ("text", "printf('PAY-%08d', i)"),
        "day": day,
        "customer_id": customer,
        "paid": ("money", money("paid")),
    }
    customers = {
        "customer_id": ("integer", "i"),
        "customer": ("text", "'Customer ' || i"),
        "region": ("text", one_of("region", "North South East West")),
    }
    return {
        "orders": Table(orders, 20_000 * scale),
        "payments": Table(payments, 8_000 * scale),
        "customers": Table(customers, 500),
    }


def _write_database(orders: Table, path: Path) -> None:
    rows = duckdb.execute(
        f"select * replace (day::varchar as day, amount::double as amount) from ({orders.sql})"
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "create table orders (id integer primary key, day text, customer_id integer,"
            " product text, quantity integer, amount real)"
        )
        while batch := rows.fetchmany(50_000):
            database.executemany("insert into orders values (?, ?, ?, ?, ?, ?)", batch)


def lay_out(folder: Path, scale: int) -> None:
    orders, payments, customers = sources(scale).values()
    shutil.copyfile(
        cached(orders, ".sqlite", lambda path: _write_database(orders, path)), folder / "shop.sqlite"
    )
    shutil.copyfile(file_of(payments, ".csv"), folder / f"payments_{DAY}.csv")
    shutil.copyfile(file_of(customers, ".xlsx"), folder / "customers.xlsx")
    (folder / f"payments_{DAY}.done").touch()
    (folder / "daygate.toml").write_text(CONFIG, "utf-8")


def verify(folder: Path, scale: int) -> None:
    def to_the_cent(rows: list) -> list:
        return [[f"{v:.2f}" if isinstance(v, int | float | Decimal) else v for v in row] for row in rows]

    config, found = tomllib.loads(CONFIG), sheets_of(folder / "out.xlsx")
    queries = {name: table.sql for name, table in sources(scale).items()}
    queries |= {name: table["sql"] for name, table in config["table"].items()}
    with duckdb.connect() as database:
        for name, sql in queries.items():
            database.sql(f"create table {name} as {sql}")
        for title, name in config["report"]["daily"]["tabs"].items():
            wanted = database.table(name)
            expect(to_the_cent(found[title]), to_the_cent([wanted.columns, *wanted.fetchall()]))


def morning(scale: int, name: str = "daygate", command: Command = RUN) -> Job:
    return Job(name, command, lambda folder, _: verify(folder, scale), lambda folder: lay_out(folder, scale))


def against_pandas(scale: int) -> list[Job]:
    return [
        morning(scale),
        morning(scale, "a bare pandas script with calamine", script("pandas_morning", DAY)),
    ]


def served() -> list[Job]:
    def prepare(folder: Path) -> None:
        lay_out(folder, 1)
        waiting = 'at = "00:00"\ndeadline = "23h"\npoll = "10m"\nwait = [{ marker = "last.done" }]\n'
        # Today's run is the one that is due, so its files carry no date and its rows are not fresh.
        config = CONFIG.replace("{date}", DAY).replace('fresh = "day"', "fresh = false")
        (folder / "daygate.toml").write_text(config + waiting, "utf-8")

    def drive(folder: Path) -> float:
        until(lambda: (folder / ".daygate").exists() and Project(folder).history().runs, "began to wait")
        time.sleep(2)
        expect((folder / "out.xlsx").exists(), False)
        started = time.perf_counter()
        (folder / "last.done").touch()
        until((folder / "out.xlsx").exists, "published")
        return time.perf_counter() - started

    return [replace(morning(1, "", [DAYGATE, "serve", "--port", "0"]), prepare=prepare, drive=drive)]


AGAINST_PEERS = [
    Row(
        "morning-dagster",
        "A morning: three sources (28,500 rows), gates, two joins, a workbook",
        lambda: [morning(1), morning(1, "Dagster, in process", script("dagster_morning", DAY))],
        [goals.faster(4)],
        rounds=5,
    ),
    Row("morning-pandas", "The same", lambda: against_pandas(1), [goals.faster(1.1)], rounds=15),
    Row(
        "morning-large",
        "The same with 100x the database and CSV rows",
        lambda: against_pandas(100),
        [goals.faster(2.5), goals.LESS_MEMORY],
        rounds=3,
    ),
]
GROWTH = [
    Row(
        "grow-morning",
        "The morning",
        lambda: [morning(10, "280,500 rows"), morning(100, "2,800,500 rows")],
        [goals.LINEAR],
    )
]
ALONE = [
    Row("serve", "Under `serve`, from the last marker to the morning's workbook", served, [goals.within(2)])
]
