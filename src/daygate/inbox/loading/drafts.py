"""Reads, checks and stores a few files at a time. Threads may do so at once: nothing changes the ledger."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from shutil import copyfile, disk_usage
from threading import Lock
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from msgspec import Struct, structs

from daygate import wording
from daygate.config.mailboxes import SENDER
from daygate.config.values import Size
from daygate.errors import Fault, Refused, explain
from daygate.inbox.batch_files import joined
from daygate.inbox.loading.parsing import Parsed, parse, row_hashes
from daygate.inbox.loading.traits import with_traits, with_what_can_be_read
from daygate.inbox.origins.arrivals import Arrival
from daygate.inbox.origins.folder import digest
from daygate.inbox.site import InboxSite, folded
from daygate.ledger import Transaction, deliveries
from daygate.ledger.deliveries import Delivery, Outcome
from daygate.ledger.layouts import Layout
from daygate.reading import Broken
from daygate.reading.turns import in_turn
from daygate.store.files import ROWS_PER_GROUP, write_parquet

if TYPE_CHECKING:
    from daygate.inbox.loading.file_checks import RunChecks

_BLOCK = 4096
_TINY_FILES = 25  # So many are read at once only if they are tiny.


class _Wait(Exception):
    """The file stays where it is, for a later pass."""

    def __init__(self, reason: str, *, fault: bool) -> None:
        super().__init__(reason)
        self.fault = fault


class Draft(Struct):
    """A file on its way to a decision. `delivery` says what would be recorded as things stand."""

    arrival: Arrival
    delivery: Delivery
    row_hashes: tuple[str, ...] = ()  # What an earlier delivery of the same rows would have recorded.
    rows: pa.Table | None = None  # From when it is read until it is stored.
    keys: pa.Table | None = None  # The columns that `load` goes by, kept for a small file to spare a read.
    fault: bool = False

    @property
    def rank(self) -> float:
        return self.delivery.rank or self.arrival.claim.rank

    def change(self, **values: Any) -> None:
        self.delivery = structs.replace(self.delivery, **values)

    def hold(self, outcome: Outcome, reason: str, *, fault: bool = False) -> None:
        self.change(outcome=outcome, reason=reason, rows=None)
        self.fault = fault


def drafts_of(
    site: InboxSite, arrivals: Sequence[Arrival], scratch: Path, earlier_layouts: Iterable[Layout], turn: Lock
) -> list[Draft]:
    """Return for each file the draft that it would have had alone.

    `scratch` is a folder of this thread's own, and all threads share `turn`.
    Faults of the store and of checks' SQL are raised.
    """
    # A rename does not stop a writer, so only a copy is sure to be hashed and parsed as the same bytes.
    files = [
        (undecided(site, arrival), scratch / f"{number}{Path(arrival.file).suffix[:10]}")
        for number, arrival in enumerate(arrivals)
    ]
    try:
        admitted = [file for file in files if _passes(_admit, site, *file)]
        with in_turn(turn) if len(admitted) >= _TINY_FILES else nullcontext():
            readings = parse(site, [(result.delivery, copy) for result, copy in admitted])
        with _checking(site) as run_checks:
            checked = [
                result
                for (result, copy), reading in zip(admitted, readings, strict=True)
                if _passes(partial(_check, reading, run_checks), site, result, copy)
            ]
        copied = [(result, copy) for result, copy in files if copy.exists()]
        with ThreadPoolExecutor(1) as beside:  # The hashes are worked out while the rows are being written.
            digests = beside.submit(list, (digest(copy) for _, copy in copied))
            _store(site, checked, earlier_layouts, beside)
        for (result, _), bytes_hash in zip(copied, digests.result(), strict=True):
            result.change(bytes_hash=bytes_hash)
    finally:
        for _, copy in files:
            copy.unlink(missing_ok=True)
    with site.ledger.read() as tx:
        for result, _ in admitted:
            _keep_rank(tx, result)
    return [result for result, _ in files]


def undecided(site: InboxSite, arrival: Arrival) -> Draft:
    """Describe a file before it is read."""
    claim, fields = arrival.claim, arrival.fields or {}
    return Draft(
        arrival,
        Delivery(
            inbox=site.name,
            file=arrival.file,
            outcome=Outcome.WAITING,
            fields=fields,
            first_seen=claim.first_seen,
            arrived_at=claim.arrived_at,
            decided_at=claim.arrived_at,
            size=arrival.facts.size,
            rank=claim.rank,
            identity=folded(fields) if fields else arrival.file.casefold(),
            slot=arrival.slot,
        ),
    )


def drop_unwanted_rows(site: InboxSite, drafts: Sequence[Draft]) -> None:
    """Take their rows from those that are not to be loaded, and remove the files that no other needs."""
    needed = {one.delivery.file_key for one in drafts if one.delivery.outcome is Outcome.LOADED}
    for key in {one.delivery.file_key for one in drafts} - needed - {""}:
        site.store.remove(key)
    for one in drafts:
        if one.delivery.outcome is not Outcome.LOADED:
            one.delivery = one.delivery.without_rows()


def same_fields(one: Delivery, other: Delivery) -> bool:
    """A field that only one of them has, since the pattern has changed, tells nothing."""
    # Mail from two addresses is the same unless `load` goes by them, and then the slots differ.
    ours = {k: value for k, value in one.fields.items() if k != SENDER or one.slot != other.slot}
    return all(other.fields.get(k, value).casefold() == value.casefold() for k, value in ours.items())


def _copy(site: InboxSite, result: Draft, copy: Path) -> None:
    arrival, limit = result.arrival, site.spec.max_size
    if arrival.facts.size > limit:
        raise Refused(
            f"{arrival.file} is {Size(arrival.facts.size)}, and the limit is {limit}. "
            "Split it, or raise `max_size`."
        )
    try:
        with arrival.place.local_copy() as path:
            copyfile(path, copy)
    except OSError as error:
        copy.unlink(missing_ok=True)
        reason = f"{arrival.file} could not be copied for reading. {explain(error)}"
        raise _Wait(reason, fault=not isinstance(error, FileNotFoundError)) from error
    if _may_have_run_out_of_room(arrival):
        raise Refused(
            f"{arrival.file} came while its disk was full, and ends where a write would have been cut off. "
            "Make room, and have it sent again."
        )


def _may_have_run_out_of_room(arrival: Arrival) -> bool:
    """A CSV that a full disk has cut short can look whole, but it ends exactly at the end of a block."""
    path, size = arrival.place.path, arrival.facts.size
    if path is None or not size or size % _BLOCK or arrival.forced:
        return False
    with suppress(OSError):
        usage = disk_usage(path.parent)
        return usage.total > 0 and usage.free < _BLOCK
    return False


def _passes(
    step: Callable[[InboxSite, Draft, Path], None], site: InboxSite, result: Draft, copy: Path
) -> bool:
    """Run one step on a file, and hold the file back if it fails."""
    try:
        step(site, result, copy)
    except _Wait as wait:
        result.hold(Outcome.WAITING, str(wait), fault=wait.fault)
    except Refused as error:
        result.hold(Outcome.REJECTED, str(error))
        if copy.exists():
            result.delivery = with_what_can_be_read(site, result.delivery, copy)
    else:
        return True
    return False


def _admit(site: InboxSite, result: Draft, copy: Path) -> None:
    """Bytes that have been loaded are read again too, since the settings may have changed."""
    _copy(site, result, copy)
    if result.arrival.fields is None:
        raise Refused(
            f'The name {result.arrival.file} does not fit the pattern "{site.spec.pattern}". Rename the file.'
        )


def _keep_rank(tx: Transaction, result: Draft) -> None:
    """Being tried again does not make a rejected file a newer version."""
    new = result.delivery
    alike = [] if result.arrival.forced else deliveries.with_bytes(tx, new.inbox, new.bytes_hash or "")
    earlier = [delivery for delivery in alike if same_fields(delivery, new)]
    if earlier and earlier[-1].outcome is Outcome.REJECTED and earlier[-1].rank is not None:
        result.change(rank=earlier[-1].rank)


def _checking(site: InboxSite) -> AbstractContextManager["RunChecks"]:
    if not site.spec.checks:
        return nullcontext(lambda rows, file: [])
    from daygate.inbox.loading.file_checks import checking

    return checking(site)


def _check(
    reading: Parsed | Exception, run_checks: "RunChecks", site: InboxSite, result: Draft, _: Path
) -> None:
    if isinstance(reading, Exception):
        raise _what_follows(site, result.arrival, reading)
    rows, note = reading
    note = "\n".join(filter(None, [note, *run_checks(rows, result.delivery.file)]))
    result.rows = rows
    result.change(reason=note or None)


def _what_follows(site: InboxSite, arrival: Arrival, error: Exception) -> Refused | _Wait:
    """Return whether a file that could not be read is rejected, or waits."""
    if not isinstance(error, Refused):
        return _Wait(f"{arrival.file} could not be read. {explain(error)}", fault=True)
    is_overdue = arrival.claimed or site.clock.now() >= arrival.claim.arrived_at + site.spec.broken_for
    if is_overdue or not isinstance(error, Broken):
        return error
    patience = wording.duration(site.spec.broken_for)
    return _Wait(f"{error} It is rejected if it stays like this for {patience}.", fault=False)


def _store(
    site: InboxSite, checked: Sequence[Draft], earlier_layouts: Iterable[Layout], beside: Executor
) -> None:
    if not checked:
        return
    keys = [result.arrival.store_key or site.store.new_key(site.store_group) for result in checked]
    tables = [result.rows for result in checked if result.rows is not None]
    rows, batch_key = joined(tables), site.store.new_key(site.store_group) if len(tables) > 1 else None
    hashing = beside.submit(row_hashes, site.spec, rows, list(map(len, tables)), earlier_layouts)
    try:
        with site.store.creating(batch_key or keys[0]) as target:
            write_parquet(target, [rows])
    except OSError as error:
        names = wording.some_of([result.delivery.file for result in checked], 3)
        raise Fault(f"The rows of {names} could not be stored. {explain(error)}") from error
    for part, (result, table, hashes) in enumerate(zip(checked, tables, hashing.result(), strict=True)):
        result.rows, result.row_hashes = None, hashes
        if site.layout.row_keys and len(table) <= ROWS_PER_GROUP:
            result.keys = table.select(site.version_keys)
        result.change(outcome=Outcome.LOADED, rows=len(table), rows_hash=hashes[0])
        result.change(store_key=keys[part], batch_key=batch_key, part=part)
        result.delivery = with_traits(site, result.delivery, table)
