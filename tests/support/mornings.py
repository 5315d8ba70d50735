"""A small daily report over one dated CSV, which most tests of the engine start from."""

import os
from contextlib import contextmanager
from datetime import date, timedelta
from unittest import mock

DAY = timedelta(days=1)
FIRST = date(2027, 3, 1)  # The Monday on which the workspace's clock starts.

SOURCE = """
[source.sales]
file = "exports/sales_{date}.csv"
stable_for = "0s"
columns = { id = "integer", day = "date", amount = "money" }
fresh = "day"
baseline = "last"
"""

DATABASE = """
[source.sales]
database = "sqlite:///shop.db"
query = "select * from sales"
fresh = "day"
max_change = false
"""

TABLE = """
[table.total]
sql = "select $date as day, count(*) as orders, sum(amount) as revenue from sales"
"""

REPORT = """
[report.daily]
tabs = { Total = "total" }
publish = [{ file = "out/daily.csv" }]
"""


def project(*, source="", report="", more="", top=""):
    return "\n".join([top, SOURCE, source, TABLE, REPORT, report, more])


def sales(day, rows=100, *, amount="10.00", header="id,day,amount"):
    return "\n".join([header, *(f"{number},{day},{amount}" for number in range(rows))]) + "\n"


def export(workspace, day, rows=100, *, dated=None, **how):
    return workspace.write(f"exports/sales_{day}.csv", sales(dated or day, rows, **how))


def published(workspace, name="out/daily.csv"):
    """The last line of the report: its date, orders and revenue."""
    return workspace.lines(name)[-1].replace('"', "")


def subjects(workspace):
    """Of every notice recorded so far, oldest first."""
    with workspace.project.site() as site, site.ledger.read() as tx:
        return [row["subject"] for row in tx.execute("select subject from notices order by id")]


def add_sales(workspace, day, rows):
    """To the database of `DATABASE`."""
    values = ", ".join([f"('{day}', 10)"] * rows)
    workspace.sqlite(
        "shop.db", f"create table if not exists sales (day, amount); insert into sales values {values}"
    )


def tick_at(workspace, time, days=0):
    """The statuses of the runs that this tick worked on."""
    workspace.go_to(time, days)
    return [run.status for run in workspace.project.tick().runs]


@contextmanager
def locked(name):
    """As Windows has it while a file is open in Excel."""
    replace = os.replace

    def refuse(source, target):
        if str(target).endswith(name):
            raise PermissionError(13, "The process cannot access the file")
        replace(source, target)

    with mock.patch("os.replace", refuse):
        yield
