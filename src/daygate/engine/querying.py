"""SQL over what is stored: inbox tables, saved extracts, and the project's tables built from them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING

from daygate.calendar import Period
from daygate.engine.site import Site
from daygate.errors import Fault
from daygate.ledger import extracts
from daygate.store.sql import blamed_on, connect, identifier, read_parquet, select
from daygate.transform import build_table, plan

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_ROWS = 16_384


@contextmanager
def query(site: Site, text: str, day: date | None) -> Iterator["pa.RecordBatchReader"]:
    config = site.config
    period = Period.around(day or config.today(site.clock.now()))
    with connect(config.zone) as sql, blamed_on("The query"):
        needed = plan(config, sql, (), [("The query", text)])
        for name in needed.inputs:
            rows = stored_rows(site, name, day)
            if rows is None:
                raise Fault(f"Nothing is saved from {name}{f' for {day}' if day else ''}. A run extracts it.")
            sql.execute(f"create view {identifier(name)} as {rows}")
        for name in (name for wave in needed.waves for name in wave):
            build_table(sql, config.project.tables[name], needed.needs[name], root=config.root, period=period)
        yield select(sql, text, period.parameters).to_arrow_reader(_BATCH_ROWS)


def stored_rows(site: Site, name: str, day: date | None = None) -> str | None:
    """A SELECT for an inbox as it stands, or a source's last good extract, or its reading for `day`."""
    if name in site.config.project.inboxes:
        return site.inbox(name).table_sql()
    with site.ledger.read() as tx:
        found = extracts.on_date(tx, name, day) if day else [extracts.last_saved(tx, name)]
    file = next((extract.file for extract in found if extract and extract.file), None)
    return f"from {read_parquet(site.store.path(file))}" if file else None
