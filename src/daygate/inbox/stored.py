"""A delivery's stored rows, as the columns are declared now."""

from collections.abc import Sequence

import pyarrow as pa

from daygate.inbox.site import Site
from daygate.ledger.deliveries import Delivery
from daygate.reading import arrow_type


def schema_of(site: Site) -> pa.Schema:
    declared = [(name, arrow_type(kind)) for name, kind in site.layout.columns.items()]
    return pa.schema([*declared, ("_file", pa.string()), ("_row", pa.int64()), ("_delivery", pa.int64())])


def conformed(site: Site, delivery: Delivery, names: Sequence[str]) -> pa.Table:
    """A column that was declared after the delivery is empty."""
    stored, schema = site.store.table(delivery.store_key or ""), schema_of(site)
    had = {name.casefold(): name for name in stored.schema.names}
    rows = stored.read([had[name.casefold()] for name in names if name.casefold() in had])

    def column(name: str) -> pa.Array | pa.ChunkedArray:
        kind = schema.field(name).type
        if name.casefold() in had:
            return rows[had[name.casefold()]].cast(kind)
        return pa.repeat(pa.scalar(delivery.id if name == "_delivery" else None, kind), delivery.rows or 0)

    return pa.table({name: column(name) for name in names})
