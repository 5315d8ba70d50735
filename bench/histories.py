"""Projects with a past: the idle tick, and an inbox of 10,000 deliveries."""

import datetime as dt
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import duckdb
from support import long_history

from bench import goals
from bench.environments import python_of
from bench.harness import DAYGATE, Job, Row, call, expect, new_folder
from bench.importing import INTAKE, UPSERT, dlt, intake
from bench.inputs import orders, write
from bench.verifying import in_daygate

TODAY = dt.datetime.now(dt.UTC).date()
YOUNG, OLD = (1, 7), (50, 1096)  # Reports, and days of history.
TICK = [DAYGATE, "tick", "--json"]
EACH = 50  # Rows in a delivery.


@cache
def aged(reports: int, days: int) -> Path:
    folder = new_folder(f"history-{reports}-{days}")
    long_history.build(folder, reports=reports, days=days, last=TODAY)
    call(TICK, folder)
    return folder


def label(size: tuple[int, int]) -> str:
    return "{} x {:,}".format(*size)


def idle_tick(size: tuple[int, int]) -> Job:
    nothing = {"files": [], "runs": [], "faults": []}
    return Job(label(size), TICK, lambda _, printed: expect(json.loads(printed), nothing), folder=aged(*size))


def idle_dlt() -> Job:
    load, folder = dlt(orders(500), ".xlsx"), new_folder("idle-dlt")
    load.prepare(folder)
    call(load.command, folder)
    return Job("dlt with no new files", load.command, load.verify, folder=folder)


def importing_pandas() -> Job:
    code = "import pandas, sqlalchemy"
    return Job(
        f'`python -c "{code}"`', [python_of("pandas"), "-c", code], lambda _, printed: expect(printed, "")
    )


@cache
def filled(deliveries: int) -> Path:
    folder = new_folder(f"inbox-{deliveries}")
    intake(orders(EACH * deliveries), ".csv", deliveries, UPSERT).prepare(folder)
    call(INTAKE, folder)
    return folder


def _rows_delivered(folder: Path) -> int:
    return EACH * len(list(folder.glob("drop/done/**/*.csv")))


def first_and_last_delivery() -> list[Job]:
    def drop_another(folder: Path) -> None:
        first = _rows_delivered(folder)
        write(replace(orders(EACH), first=first), folder / f"drop/inbox/from{first}.csv")

    def verify(folder: Path, printed: str) -> None:
        expect([file["outcome"] for file in json.loads(printed)["files"]], ["loaded"])
        in_daygate(orders(_rows_delivered(folder)), folder)

    return [
        intake(orders(EACH), ".csv", keys=UPSERT, name="the first"),
        Job("after 10,000", INTAKE, verify, drop_another, filled(10_000)),
    ]


def query(deliveries: int) -> Job:
    sql = "select region, sum(amount)::varchar as amount from orders group by region order by region"

    def verify(folder: Path, printed: str) -> None:
        wanted = duckdb.sql(f"with orders as ({orders(_rows_delivered(folder)).sql}) {sql}").fetchall()
        expect([tuple(row.values()) for row in json.loads(printed)], wanted)

    return Job(
        f"{deliveries:,} deliveries", [DAYGATE, "sql", "--json", sql], verify, folder=filled(deliveries)
    )


AGAINST_PEERS = [
    Row(
        "tick-dlt", "A tick with nothing to do", lambda: [idle_tick(YOUNG), idle_dlt()], [goals.faster(6)], 9
    ),
    Row("tick-import", "The same", lambda: [idle_tick(YOUNG), importing_pandas()], [goals.faster(3)], 9),
    Row(
        "tick-history",
        "The same, with 50 reports and three years of history",
        lambda: [idle_tick(OLD), importing_pandas()],
        [goals.faster(1.5)],
        rounds=9,
    ),
]
GROWTH = [
    Row(
        "grow-tick",
        "A tick with nothing to do (reports x days of history)",
        lambda: [idle_tick(YOUNG), idle_tick(OLD)],
        [goals.grows_at_most(2)],
        rounds=9,
    ),
    Row(
        "grow-deliveries",
        "One delivery of 50 rows, upsert",
        first_and_last_delivery,
        [goals.grows_at_most(1.25)],
        5,
    ),
    Row(
        "grow-query",
        "Total that inbox by region",
        lambda: [query(1000), query(10_000)],
        [goals.LINEAR, goals.within(2)],
    ),
]
