"""A project with one inbox, `orders`, and a sender who drops files into it."""

import io
import json
import time
from datetime import UTC, datetime, timedelta

import xlsxwriter
from support.databases import execute
from support.ledgers import shared_section

from daygate import FakeClock, Project
from daygate.ledger import deliveries

HEADER = "order,customer,amount\n"
COLUMNS = '{ order = "text", customer = "text", amount = "money" }'
BY_BRANCH = {"pattern": '"{branch}_{week:%Y%m%d}*"', "load": '{ replace = ["branch", "week"] }'}
UPSERT = {"load": '{ upsert = ["order"] }'}


def workbook(rows, header=("order", "customer", "amount"), title=""):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as book:
        book.set_properties({"title": title})
        sheet = book.add_worksheet("Orders")
        for number, row in enumerate([header, *rows]):
            sheet.write_row(number, 0, row)
    return data.getvalue()


def in_database(url, table="orders"):
    """(order, amount) for every row, sorted."""
    name = "`order`" if url.startswith("mysql") else '"order"'
    rows = execute(url, f"select {name}, amount from {table}")
    return sorted((order, float(amount)) for order, amount in rows)


class Drop:
    """Keys are given as they are typed in daygate.toml."""

    def __init__(self, root, sections="", **keys):
        self.root, self._sections = root, sections
        self.folder = root / "drop"
        self.clock = FakeClock(datetime(2027, 1, 4, 6, tzinfo=UTC))
        self._keys = {"folder": '"drop"', "columns": COLUMNS, "load": '"append"', "stable_for": '"0s"'}
        (self.folder / "inbox").mkdir(parents=True, exist_ok=True)
        self.configure(**keys)

    def configure(self, database=None, **keys):
        self._keys |= keys | ({"database": json.dumps(database)} if database else {})
        lines = ['timezone = "UTC"', "[inbox.orders]", *(f"{k} = {v}" for k, v in self._keys.items())]
        (self.root / "daygate.toml").write_text(
            "\n".join([*lines, self._sections, shared_section(self.root)]), encoding="utf-8"
        )

    def send(self, name, content):
        """Text is the lines of a CSV, below its header."""
        time.sleep(0.012)  # The order of arrival is read from the file system's own clock.
        path = self.folder / "inbox" / name
        path.write_bytes(content if isinstance(content, bytes) else f"{HEADER}{content}\n".encode())
        return path

    def deliver(self, name, content):
        self.send(name, content)
        (outcome,) = self.intake()
        return outcome

    def wait(self, **length):
        self.clock.advance(timedelta(**length))

    def move_back(self, name):
        time.sleep(0.012)
        (self.folder / "rejected" / name).rename(self.folder / "inbox" / name)

    def names(self, folder):
        return sorted(path.name for path in (self.folder / folder).glob("*"))

    def stored_files(self):
        return list((self.root / ".daygate").rglob("*.parquet"))

    def stray_files(self):
        """Stored files that no delivery has its rows in."""
        with self.project.site() as site, site.ledger.read() as tx:
            needed = {key.rpartition("/")[2] for key in deliveries.store_keys(tx)}
        return [path for path in self.stored_files() if path.name not in needed]

    def outcomes(self, **options):
        return {found.file: found.outcome for found in self.intake(**options)}

    def amounts(self):
        """(order, amount) for every row, sorted."""
        return sorted((row["order"], float(row["amount"])) for row in self.sql("from orders"))

    @property
    def project(self):
        return Project(self.root, clock=self.clock)

    def ask(self, method, *args, **options):
        """What the engine asks of an inbox, and the API does not show."""
        with self.project.site() as site:
            return getattr(site.inbox("orders"), method)(*args, **options)

    def intake(self, **options):
        return self.project.intake(**options)

    def undo(self, delivery):
        return self.project.undo(delivery)

    def sql(self, query):
        return self.project.sql(query)
