"""Counts the earlier rows that the files of a pass have removed or replaced, and their own that lost."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from daygate.inbox.outcomes import FileOutcome, Replaced
from daygate.inbox.site import InboxSite
from daygate.inbox.stored import in_bulk
from daygate.ledger import deliveries
from daygate.ledger.deliveries import Outcome, Stored
from daygate.reading.arrays import whole
from daygate.wording import count

# Earlier keys are matched this many at a time, so that memory does not grow with the table.
_ROWS_AT_ONCE = 2_000_000


class _Loss(NamedTuple):
    """Rows that gave way when a delivery was loaded."""

    loaded: int
    loser: int  # An earlier delivery, or itself.
    rows: int


def with_replaced(site: InboxSite, outcomes: Sequence[FileOutcome]) -> list[FileOutcome]:
    """Return the outcomes, each loaded file's with what it replaced and what it did not."""
    loaded = {o.delivery for o in outcomes if o.outcome is Outcome.LOADED and o.delivery}
    if not (loaded and (site.layout.replaces_files or site.layout.row_keys)):
        return list(outcomes)
    losses = (_rows_by_key if site.layout.row_keys else _whole_files)(site, loaded)
    with site.ledger.read() as tx:
        names = {one.id: one.file for one in deliveries.get_all(tx, [loss.loser for loss in losses])}
    found: dict[int | None, list[Replaced]] = defaultdict(list)
    for new, loser, rows in losses:
        found[new] += [Replaced(loser, names[loser], rows)] if rows else []
    return [_with_losses(outcome, found[outcome.delivery]) for outcome in outcomes]


def _with_losses(outcome: FileOutcome, losses: Sequence[Replaced]) -> FileOutcome:
    notes = [outcome.reason] + [
        f"The table keeps its own version of {count(own.rows, 'row')}, which has a later date or came in a "
        "file named for one. This file's counts only for its own date's reports."
        for own in losses
        if own.delivery == outcome.delivery
    ]
    replaced = tuple(one for one in losses if one.delivery != outcome.delivery)
    return structs.replace(outcome, replaced=replaced, reason="\n".join(filter(None, notes)) or None)


def _whole_files(site: InboxSite, loaded: set[int]) -> list[_Loss]:
    with site.ledger.read() as tx:
        earlier = deliveries.superseded_since(tx, site.name, min(loaded))
    return [
        _Loss(d.superseded_by, d.id, d.rows or 0)
        for d in earlier
        if d.superseded_by in loaded and d.id < d.superseded_by
    ]


def _rows_by_key(site: InboxSite, loaded: set[int]) -> list[_Loss]:
    with site.ledger.read() as tx:
        files = [file for file in deliveries.stored(tx, site.name) if file.in_effect]
    in_slot = Counter(file.slot for file in files)
    slots = {file.slot for file in files if file.id in loaded and in_slot[file.slot] > 1}
    if not slots:
        return []
    rivals = [file for file in files if file.slot in slots]
    names = list(dict.fromkeys([*site.version_keys, *site.shape.date_fields]))
    new = pa.concat_tables(in_bulk(site, [file for file in rivals if file.id in loaded], names))
    earlier = in_bulk(site, [file for file in rivals if file.id not in loaded], names)
    rows = _contested(new, _gathered(earlier), site.layout.row_keys)
    return [loss for loss in _losses(site, rows, files) if loss.loaded in loaded] if rows else []


def _contested(new: pa.Table, earlier: Iterator[pa.Table], names: Sequence[str]) -> pa.Table | None:
    """Return the rows whose key is in a new file, numbered in `_key`. None if no key comes twice."""
    found: list[pa.Table] = []
    for old in chain([next(earlier, new[:0])], earlier):
        both = pa.concat_tables([new, old])
        both = both.append_column("_key", _first_alike(both, names, len(new)))
        found += [both[: len(new)]] * (not found)
        found.append(both[len(new) :].filter(both["_key"][len(new) :].is_valid()))
    rows = pa.concat_tables(found)
    return None if whole(rows["_key"]).equals(pa.arange(0, len(rows))) else rows


def _first_alike(rows: pa.Table, names: Sequence[str], among: int) -> pa.ChunkedArray:
    """Return, for each row, which is the first with its key `among` so many at the top. Null if none is."""
    firsts = None
    for name in names:
        own = pc.index_in(rows[name], rows[name][:among]).cast(pa.int64())
        if firsts is not None:
            pairs = pc.add(pc.multiply_checked(firsts, among), own)
            own = pc.index_in(pairs, pairs[:among]).cast(pa.int64())
        firsts = own
    return firsts


def _gathered(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    some, rows = [], 0
    for table in tables:
        some.append(table)
        rows += len(table)
        if rows >= _ROWS_AT_ONCE:
            yield pa.concat_tables(some)
            some, rows = [], 0
    if some:
        yield pa.concat_tables(some)


def _losses(site: InboxSite, rows: pa.Table, files: Sequence[Stored]) -> list[_Loss]:
    """Play these rows' deliveries in turn. At each, a key's rows give way: those that stood, or its own."""
    from daygate.inbox.table import ranked
    from daygate.store.sql import connect

    every = ranked(site.shape, "from contested", site.layout.row_keys, files)
    own = "struct_pack(rank := max(_rank), delivery := _delivery, held := count(*))"
    held = f"select _key, _delivery, {own} as own from ({every}) group by _key, _delivery"
    before = "partition by _key order by _delivery rows between unbounded preceding and 1 preceding"
    met = f"select _delivery, own, max(own) over ({before}) as standing from ({held})"
    lost = f"select _delivery, least(own, standing) as loser from ({met}) where standing notnull"
    totals = f"select _delivery, loser.delivery, sum(loser.held) from ({lost}) group by all order by all"
    with connect(site.zone) as sql:
        return [_Loss(*row) for row in sql.register("contested", rows).execute(totals).fetchall()]
