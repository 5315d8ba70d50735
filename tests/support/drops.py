"""A project with one inbox, `orders`, and a sender who drops files into it."""

import io
import json
import time
from datetime import UTC, datetime, timedelta

import xlsxwriter

from daygate.clock import FakeClock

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


class Drop:
    """Keys are given as they are typed in daygate.toml."""

    def __init__(self, root, **keys):
        self.root = root
        self.folder = root / "drop"
        self.clock = FakeClock(datetime(2027, 1, 4, 6, tzinfo=UTC))
        self._keys = {"folder": '"drop"', "columns": COLUMNS, "load": '"append"', "stable_for": '"0s"'}
        (self.folder / "inbox").mkdir(parents=True, exist_ok=True)
        self.configure(**keys)

    def configure(self, database=None, **keys):
        self._keys |= keys | ({"database": json.dumps(database)} if database else {})
        lines = ['timezone = "UTC"', "[inbox.orders]", *(f"{k} = {v}" for k, v in self._keys.items())]
        (self.root / "daygate.toml").write_text("\n".join(lines), encoding="utf-8")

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

    def outcomes(self, **options):
        return {found.file: found.outcome for found in self.intake(**options)}

    def amounts(self):
        """(order, amount) for every row, sorted."""
        return sorted((row["order"], float(row["amount"])) for row in self.sql("from orders"))

    # API
    @property
    def inbox(self):
        from daygate.config.loading import load
        from daygate.inbox import Inbox
        from daygate.ledger import Ledger
        from daygate.store import Store

        config = load(self.root)
        return Inbox(
            config.project.inboxes["orders"],
            root=self.root,
            zone=config.zone,
            clock=self.clock,
            ledger=Ledger.in_folder(self.root / ".daygate"),
            store=Store(self.root / ".daygate/store"),
        )

    def intake(self, **options):
        return self.inbox.intake(**options)

    def undo(self, delivery):
        return self.inbox.undo(delivery, who="test")

    def sql(self, query):
        from zoneinfo import ZoneInfo
        from daygate.store.sql import connect

        with connect(ZoneInfo("UTC")) as c:
            c.execute("create view orders as " + self.inbox.table_sql())
            return c.sql(query).to_arrow_table().to_pylist()
