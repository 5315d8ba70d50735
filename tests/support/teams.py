"""Machines that share a state: folders of their own, one PostgreSQL database and one share."""

import json
import time

from support.databases import execute
from support.projects import Workspace

ORDERS = """
[inbox.orders]
folder = "SHARE/drop"
pattern = "{branch}_*.csv"
columns = { order = "text", amount = "money" }
load = { replace = ["branch"] }
ready = "rename"
"""

DAILY = """
[source.sales]
file = "SHARE/exports/sales_{date}.csv"
stable_for = "0s"
columns = { id = "integer", day = "date", amount = "money" }
fresh = "day"

[table.total]
sql = "select $date as day, count(*) as orders from sales"

[report.daily]
tabs = { Total = "total" }
publish = [{ file = "SHARE/out/daily_{date}.csv" }]
"""


def until(condition, seconds=60, every=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(every)
    return found


class Team:
    def __init__(self, root, url):
        self.root, self.url = root, url
        self.share = Workspace(root / "share")
        self.keys = {"store": (self.share.root / "store").as_posix()}

    def machine(self, name, *parts, shared=True, more="", **keys):
        """Its connections go by its name. All machines have one clock."""
        machine = Workspace(self.root / name)
        machine.clock = self.share.clock
        machine.write(".env", f"LEDGER_URL={self.url}?application_name={name}\n")
        keys = {"ledger": "${LEDGER_URL}"} | self.keys | keys
        section = ["[shared]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items()), more]
        text = "\n".join(['timezone = "UTC"', *parts, *section * shared])
        machine.write("daygate.toml", text.replace("SHARE", self.share.root.as_posix()))
        return machine

    def drop(self, name, *lines):
        time.sleep(0.012)  # The order of arrival is read from the file system's own clock.
        partial = self.share.write(f"drop/inbox/{name}.part", "\n".join(["order,amount", *lines, ""]))
        partial.rename(partial.with_suffix(""))

    def names(self, folder):
        return sorted(path.name for path in (self.share.root / folder).glob("*"))

    def ask(self, sql):
        return execute(self.url, "set search_path = daygate", sql)

    def cut_off(self, name):
        """What the server does when a machine's lease runs out."""
        self.ask(
            f"select pg_terminate_backend(pid, 9000) from pg_stat_activity where application_name = '{name}'"
        )

    def lock_holders(self):
        held = "pg_locks join pg_stat_activity using (pid) where locktype = 'advisory' and granted"
        return {
            name
            for (name,) in self.ask(f"select application_name from {held} and datname = current_database()")
        }
