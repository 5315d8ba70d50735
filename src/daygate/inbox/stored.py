"""A delivery's stored rows, as the columns are declared now."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from daygate.inbox.batch_files import packs_to_read, part_of
from daygate.inbox.site import InboxSite
from daygate.ledger import deliveries
from daygate.ledger.deliveries import Delivery, Stored
from daygate.reading import arrow_type
from daygate.store.files import StoredTable


def schema_of(site: InboxSite) -> pa.Schema:
    declared = [(name, arrow_type(kind)) for name, kind in site.layout.columns.items()]
    return pa.schema([*declared, ("_file", pa.string()), ("_row", pa.int64()), ("_delivery", pa.int64())])


def conformed(site: InboxSite, delivery: Delivery, names: Sequence[str]) -> pa.Table:
    file = site.store.table(delivery.file_key)
    return _as_declared(site, file, partial(part_of, file, delivery), names, delivery.id)


def as_stored(site: InboxSite, delivery: Delivery) -> pa.Table:
    """Its rows with the columns and types that were declared when it was loaded."""
    return part_of(site.store.table(delivery.file_key), delivery)


def in_bulk(site: InboxSite, files: Sequence[Stored], names: Sequence[str]) -> Iterator[pa.Table]:
    """Yield these columns and `_delivery` for all the rows of these deliveries, in no order."""
    names, packs = [*names, "_delivery"], packs_to_read(files)
    for key in packs:
        pack = site.store.table(key)
        rows = _as_declared(site, pack, pack.read, names, None)
        yield rows.filter(pc.is_in(rows["_delivery"], pa.array([f.id for f in files if f.pack_key == key])))
    with site.ledger.read() as tx:
        loose = deliveries.get_all(tx, [file.id for file in files if file.pack_key not in packs])
    yield from (conformed(site, delivery, names) for delivery in loose)


def packed(site: InboxSite, names: Sequence[str]) -> dict[str | None, pa.Table]:
    """These columns of every delivery that is in a pack, by the key of its own file."""
    with site.ledger.read() as tx:
        files = {file.id: file for file in deliveries.stored(tx, site.name) if file.pack_key}
    found: dict[str | None, pa.Table] = {}
    for key in {file.pack_key for file in files.values()}:
        pack = site.store.table(key or "")
        rows, start = _as_declared(site, pack, pack.read, [*names, "_delivery"], None), 0
        wanted = rows.select(names)
        for run in rows["_delivery"].value_counts().to_pylist():
            if file := files.get(run["values"]):
                found[file.store_key] = wanted.slice(start, run["counts"])
            start += run["counts"]
    return found


def _as_declared(
    site: InboxSite,
    stored: StoredTable,
    read: Callable[[list[str]], pa.Table],
    names: Sequence[str],
    delivery_id: int | None,
) -> pa.Table:
    """A column that was declared after the rows were stored is empty."""
    schema = schema_of(site)
    had = {name.casefold(): name for name in stored.schema.names}
    rows = read([had[name.casefold()] for name in names if name.casefold() in had] or ["_row"])

    def column(name: str) -> pa.Array | pa.ChunkedArray:
        kind = schema.field(name).type
        if name.casefold() in had:
            return rows[had[name.casefold()]].cast(kind)
        return pa.repeat(pa.scalar(delivery_id if name == "_delivery" else None, kind), len(rows))

    return pa.table({name: column(name) for name in names})
