"""Counts the earlier rows that the files of a pass have removed or replaced, by their own file."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from daygate.inbox.outcomes import FileOutcome, Replaced
from daygate.inbox.site import InboxSite
from daygate.inbox.stored import in_bulk
from daygate.ledger import deliveries
from daygate.ledger.deliveries import Delivery, Outcome, Stored
from daygate.reading.arrays import whole

# Earlier keys are matched this many at a time, so that memory does not grow with the table.
_ROWS_AT_ONCE = 2_000_000


def with_replaced(site: InboxSite, outcomes: Sequence[FileOutcome]) -> list[FileOutcome]:
    """Return the outcomes, with `replaced` filled in for the loaded files."""
    loaded = {o.delivery for o in outcomes if o.outcome is Outcome.LOADED and o.delivery}
    found: dict[int | None, list[Replaced]] = defaultdict(list)
    if loaded and (site.layout.replaces_files or site.layout.row_keys):
        count = _rows_by_key if site.layout.row_keys else _whole_files
        for new, earlier, rows in count(site, loaded):
            if rows:
                found[new].append(Replaced(earlier.id, earlier.file, rows))
    return [structs.replace(o, replaced=tuple(found[o.delivery])) for o in outcomes]


def _whole_files(site: InboxSite, loaded: set[int]) -> Iterator[tuple[int, Delivery, int]]:
    with site.ledger.read() as tx:
        earlier = deliveries.superseded_since(tx, site.name, min(loaded))
    return (
        (d.superseded_by, d, d.rows or 0)
        for d in earlier
        if d.superseded_by in loaded and d.id < d.superseded_by
    )


def _rows_by_key(site: InboxSite, loaded: set[int]) -> Iterator[tuple[int, Delivery, int]]:
    with site.ledger.read() as tx:
        files = [file for file in deliveries.stored(tx, site.name) if file.in_effect]
    in_slot = Counter(file.slot for file in files)
    slots = {file.slot for file in files if file.id in loaded and in_slot[file.slot] > 1}
    if not slots:
        return
    rivals = [file for file in files if file.slot in slots]
    names = list(dict.fromkeys([*site.version_keys, *site.shape.date_fields]))
    new = pa.concat_tables(in_bulk(site, [file for file in rivals if file.id in loaded], names))
    earlier = in_bulk(site, [file for file in rivals if file.id not in loaded], names)
    if rows := _contested(new, _gathered(earlier), site.layout.row_keys):
        handovers = [one for one in _handovers(site, rows, files) if one[0] in loaded]
        with site.ledger.read() as tx:
            givers = {one.id: one for one in deliveries.get_all(tx, [giver for _, giver, _ in handovers])}
        yield from ((taker, givers[giver], count) for taker, giver, count in handovers)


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


def _handovers(site: InboxSite, rows: pa.Table, files: Sequence[Stored]) -> list[tuple[int, int, int]]:
    """Return a delivery's id, an earlier one's, and how many rows it took over from that."""
    from daygate.inbox.table import ranked
    from daygate.store.sql import connect

    every = ranked(site.shape, "from contested", site.layout.row_keys, files)
    in_turn = "over (partition by _key order by _delivery)"
    held = f"select _key, _delivery, count(*) as held, max(_rank) as _rank from ({every}) group by all"
    stood = f"from ({held}) qualify _rank = max(_rank) {in_turn}"
    taken = f"select _delivery as taker, lag(_delivery) {in_turn} as giver, lag(held) {in_turn} as lost"
    with connect(site.zone) as sql:
        return (
            sql.register("contested", rows)
            .execute(
                f"select taker, giver, sum(lost) from ({taken} from ({stood})) "
                "where giver notnull group by all order by giver, taker"
            )
            .fetchall()
        )
