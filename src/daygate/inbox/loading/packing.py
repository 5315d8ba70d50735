"""Copies many small deliveries into one stored file, since opening thousands would slow every query."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa

from daygate.inbox.site import InboxSite
from daygate.inbox.stored import as_stored
from daygate.ledger import deliveries
from daygate.ledger.deliveries import Delivery
from daygate.ledger.layouts import Layout

FILES_PER_PACK = 500
_SMALL_ROWS = 5_000
_FILES_PER_ROW_GROUP = 50


def pack(site: InboxSite, layout: Layout) -> None:
    """The deliveries' own files stay: a query that began earlier may be reading them."""
    with site.ledger.read() as tx:
        loose = deliveries.unpacked(tx, layout.id, _SMALL_ROWS)
    for start in range(0, len(loose) - FILES_PER_PACK + 1, FILES_PER_PACK):
        with site.ledger.read() as tx:
            members = deliveries.get_all(tx, loose[start : start + FILES_PER_PACK])
        # A pack only saves time, so a full disk is no reason to stop the pass.
        with suppress(OSError):
            key = site.store.write(site.store_group, _chunks(site, members))
            with site.ledger.write() as tx:
                for member in members:
                    deliveries.amend(tx, member.id, pack_key=key)


def _chunks(site: InboxSite, members: Sequence[Delivery]) -> Iterator[pa.Table]:
    for start in range(0, len(members), _FILES_PER_ROW_GROUP):
        tables = ((one.id, as_stored(site, one)) for one in members[start:][:_FILES_PER_ROW_GROUP])
        yield pa.concat_tables(rows.append_column("_delivery", pa.repeat(n, len(rows))) for n, rows in tables)
