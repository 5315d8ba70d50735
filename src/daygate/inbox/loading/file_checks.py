"""An inbox's SQL checks, which see one file's rows under the inbox's name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa

from daygate.errors import Fault, Refused
from daygate.inbox.site import InboxSite
from daygate.inbox.table import empty_sql
from daygate.ledger.deliveries import WARNING
from daygate.store.checks import run_check
from daygate.store.sql import Connection, connect, identifier

RunChecks = Callable[[pa.Table, str], list[str]]


@contextmanager
def checking(site: InboxSite) -> Iterator[RunChecks]:
    """Yield what checks one file after another, since starting DuckDB takes longer than checking one."""
    with connect(site.zone) as connection:
        yield partial(_run_checks, site, connection)


def _run_checks(site: InboxSite, connection: Connection, rows: pa.Table, file: str) -> list[str]:
    """Return a line for each warning. Raises Refused if a check fails, and Fault if its SQL is wrong."""
    failures: list[str] = []
    warnings: list[str] = []
    connection.register(site.name, rows.append_column("_delivery", pa.nulls(len(rows), pa.int64())))
    for check in site.spec.checks:
        try:
            if failure := run_check(connection, check, {}):
                (warnings if check.warn else failures).append(failure)
        except Fault as error:
            if faults := sql_faults(site):
                raise Fault(" ".join(faults)) from error
            # It runs on no rows, so these rows are what it stumbles over.
            failures.append(str(error))
    if failures:
        raise Refused("\n".join(f"{file}: {failure}" for failure in failures))
    return [WARNING + " ".join(warning.split()) for warning in warnings]


def sql_faults(site: InboxSite) -> list[str]:
    faults = []
    with connect(site.zone) as connection:
        connection.execute(f"create view {identifier(site.name)} as {empty_sql(site.layout)}")
        for check in site.spec.checks:
            try:
                run_check(connection, check, {})
            except Fault as error:
                faults.append(str(error))
    return faults
