"""Reads, checks and stores one file. Several run at once, and none of them changes the ledger."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from pathlib import Path
from shutil import copyfile
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
from msgspec import Struct, structs

from daygate import wording
from daygate.config.inboxes import InboxConfig
from daygate.config.inputs import Kind
from daygate.config.loads import Mode
from daygate.config.values import Size
from daygate.errors import Fault, Refused, explain
from daygate.inbox.arrivals import Arrival
from daygate.inbox.folders import digest
from daygate.inbox.parsing import rows_hash
from daygate.inbox.site import Site, folded
from daygate.ledger import deliveries
from daygate.ledger.deliveries import Delivery, Outcome
from daygate.ledger.layouts import Layout
from daygate.reading import Broken, Reading, arrow_type

Parse = Callable[[Path, InboxConfig, str, ZoneInfo], Reading]

_RUN = 122_880
_FIELD_VALUES: dict[Kind, Any] = {
    Kind.TEXT: str,
    Kind.INTEGER: int,
    Kind.DATE: date.fromisoformat,
    Kind.DATETIME: datetime.fromisoformat,
}


class Draft(Struct):
    """A file on its way to a decision. `delivery` says what would be recorded as things stand."""

    arrival: Arrival
    delivery: Delivery
    row_hashes: tuple[str, ...] = ()  # What an earlier delivery of the same rows would have recorded.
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


def draft(
    site: Site, arrival: Arrival, scratch: Path, parse: Parse, earlier_layouts: Iterable[Layout]
) -> Draft:
    """`scratch` is a folder of this thread's own. Faults of the store and of checks' SQL are raised."""
    claim, fields = arrival.claim, arrival.fields or {}
    result = Draft(
        arrival,
        Delivery(
            inbox=site.name,
            file=arrival.file,
            outcome=Outcome.LOADED,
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
    # A rename does not stop a writer, so only a copy is sure to be hashed and parsed as the same bytes.
    copy = scratch / f"file{Path(arrival.file).suffix[:10]}"
    try:
        if _copy(site, result, copy) and not _is_known(site, result):
            _read(site, result, copy, parse, earlier_layouts)
    except Refused as error:
        result.hold(Outcome.REJECTED, str(error))
    finally:
        copy.unlink(missing_ok=True)
    return result


def same_fields(one: Delivery, other: Delivery) -> bool:
    """A field that only one of them has, since the pattern has changed, tells nothing."""
    return all(other.fields.get(k, value).casefold() == value.casefold() for k, value in one.fields.items())


def _copy(site: Site, result: Draft, copy: Path) -> bool:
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
        gone = isinstance(error, FileNotFoundError)
        reason = f"{arrival.file} could not be copied for reading. {explain(error)}"
        result.hold(Outcome.WAITING, reason, fault=not gone)
        return False
    result.change(bytes_hash=digest(copy))
    return True


def _is_known(site: Site, result: Draft) -> bool:
    """Whether these very bytes have been loaded, which spares reading them."""
    new, arrival = result.delivery, result.arrival
    if arrival.fields is None:
        raise Refused(
            f'The name {arrival.file} does not fit the pattern "{site.spec.pattern}". Rename the file.'
        )
    if arrival.forced:
        return False
    with site.ledger.read() as tx:
        earlier = [
            d for d in deliveries.with_bytes(tx, site.name, new.bytes_hash or "") if same_fields(d, new)
        ]
    if earlier and earlier[-1].outcome is Outcome.REJECTED and earlier[-1].rank is not None:
        result.change(rank=earlier[-1].rank)  # Being tried again does not make it a newer version.
    for twin in reversed(earlier):
        if twin.outcome is Outcome.LOADED and not twin.undone_at:
            result.change(rows_hash=twin.rows_hash)
            result.row_hashes = (twin.rows_hash or "",)
            return True
    return False


def _read(site: Site, result: Draft, copy: Path, parse: Parse, earlier_layouts: Iterable[Layout]) -> None:
    spec, arrival = site.spec, result.arrival
    try:
        reading = parse(copy, spec, arrival.file, site.zone)
    except Broken as error:
        if arrival.claimed or site.clock.now() >= arrival.claim.arrived_at + spec.broken_for:
            raise
        patience = wording.duration(spec.broken_for)
        return result.hold(Outcome.WAITING, f"{error} It is rejected if it stays like this for {patience}.")
    except Refused:
        raise
    except Exception as error:
        return result.hold(Outcome.WAITING, f"{arrival.file} could not be read. {explain(error)}", fault=True)
    table = reading.table
    constants = {
        name: pa.scalar(_FIELD_VALUES[kind.kind](result.delivery.fields[name]), arrow_type(kind))
        for name, kind in spec.captured.items()
    }
    for name, value in (constants | {"_file": pa.scalar(arrival.file)}).items():
        table = table.append_column(name, _repeated(value, table.num_rows))
    table = table.append_column("_row", reading.row_numbers)
    if spec.checks:
        from daygate.inbox.file_checks import run_checks

        run_checks(site, table, arrival.file)

    def store() -> None:
        try:
            result.change(store_key=site.store.write(site.store_group, [table]))
        except OSError as error:
            raise Fault(f"The rows of {arrival.file} could not be stored. {explain(error)}") from error

    def identify() -> None:
        result.row_hashes = _hashes(site, reading.table, earlier_layouts)

    if len(table) > _RUN:
        site.clock.together([store, identify])
    else:
        identify()
        store()
        result.keys = table.select(site.layout.row_keys) if site.layout.row_keys else None
    return result.change(rows=table.num_rows, rows_hash=result.row_hashes[0])


def _repeated(value: pa.Scalar, rows: int) -> pa.ChunkedArray:
    """One short run, used over and over, so that a long file's name takes no memory for each row."""
    run = pa.repeat(value, min(rows, _RUN))
    return pa.chunked_array([run[: rows - start] for start in range(0, rows, _RUN)], value.type)


def _hashes(site: Site, table: pa.Table, earlier_layouts: Iterable[Layout]) -> tuple[str, ...]:
    """Its own comes first. Appending must not double rows that were loaded before a column was declared."""
    declared = site.spec.columns
    layouts = earlier_layouts if site.spec.load.mode is Mode.APPEND else ()
    subsets = {frozenset(map(str.casefold, layout.columns)) for layout in layouts}
    shared = ({n: kind for n, kind in declared.items() if n.casefold() in had} for had in subsets)
    earlier = [columns for columns in shared if 0 < len(columns) < len(declared)]
    return tuple(rows_hash(table, columns) for columns in (declared, *earlier))
