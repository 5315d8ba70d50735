"""What became of every delivered file. An inbox's table is a view over the deliveries in effect."""

from collections.abc import Sequence
from datetime import date, datetime
from enum import StrEnum

from msgspec import Struct, structs

from daygate.ledger.core import Transaction

STANDING = "superseded_by is null and undone_at is null"
_LIVE = "outcome = 'loaded' and undone_at is null"
_FILE_KEY = "coalesce(batch_key, store_key) as file_key"
_IDS_PER_QUERY = 500

WARNING = "Warning: "


class Outcome(StrEnum):
    LOADED = "loaded"
    DUPLICATE = "duplicate"
    REJECTED = "rejected"
    WAITING = "waiting"  # Not yet decided, and so never recorded.


class Delivery(Struct, frozen=True, kw_only=True):
    """One file, and what was decided about it."""

    id: int = 0
    inbox: str
    file: str
    outcome: Outcome
    rows: int | None = None
    reason: str | None = None
    fields: dict[str, str] = {}  # Captured from the name. Dates are in ISO form.
    first_seen: datetime
    arrived_at: datetime  # When it stopped changing.
    decided_at: datetime
    kept_as: str | None = None  # Its name in done/ or rejected/, once it is there.
    superseded_by: int | None = None  # What replaced all of its rows, or answered its rejection.
    undone_at: datetime | None = None
    undone_by: str | None = None

    size: int = 0
    rank: float | None = None  # Orders arrivals. None for one whose order could not be told.
    identity: str = ""  # Its captured fields or, without any, its name.
    slot: str = ""  # The captured fields that `load` goes by: only files in one slot affect each other.
    bytes_hash: str | None = None
    rows_hash: str | None = None
    store_key: str | None = None  # Names its rows in every ledger, and is their file unless they share one.
    batch_key: str | None = None  # The file that it shares with those that were read with it,
    part: int = 0  # and its place among them.
    layout: int | None = None
    dated_by: str | None = None  # The column that its first and last day were taken from.
    first_day: date | None = None
    last_day: date | None = None
    sample: tuple[str, ...] = ()  # Its first few keys, by which a mended file of another name is known.

    @property
    def file_key(self) -> str:
        """The stored file that holds its rows. Empty if it has none."""
        return self.batch_key or self.store_key or ""

    def without_rows(self) -> "Delivery":
        return structs.replace(self, store_key=None, batch_key=None, part=0)

    @property
    def warnings(self) -> list[str]:
        """The checks with `warn = true` that it failed, which are lines of its `reason`."""
        lines = (self.reason or "").splitlines()
        return [line.removeprefix(WARNING) for line in lines if line.startswith(WARNING)]


class Stored(Struct, frozen=True):
    """Where a loaded delivery's rows are: enough to build the table from, and quick to fetch in thousands."""

    id: int
    store_key: str
    file_key: str
    part: int
    pack_key: str | None  # A file that holds a copy of its rows, among those of other deliveries.
    layout: int
    slot: str
    live: bool  # Not undone.
    in_effect: bool
    last_day: str | None  # In ISO form.


def get(tx: Transaction, delivery_id: int) -> Delivery | None:
    return tx.first(Delivery, "select * from deliveries where id = ?", delivery_id)


def get_all(tx: Transaction, ids: Sequence[int]) -> list[Delivery]:
    """In order of id."""
    ordered, found = sorted(set(ids)), []
    for start in range(0, len(ordered), _IDS_PER_QUERY):
        some = ordered[start : start + _IDS_PER_QUERY]
        found += _where(tx, f"id in ({', '.join('?' * len(some))})", *some)
    return found


def latest(tx: Transaction, inbox: str, limit: int = 20, outcome: Outcome | None = None) -> list[Delivery]:
    """Newest first."""
    wanted = "" if outcome is None else f"and outcome = '{Outcome(outcome)}'"
    sql = f"select * from deliveries where inbox = ? {wanted} order by id desc limit ?"
    return tx.all(Delivery, sql, inbox, limit)


def after(tx: Transaction, inbox: str, delivery_id: int) -> list[Delivery]:
    """Oldest first."""
    return _where(tx, "inbox = ? and id > ?", inbox, delivery_id)


def counts(tx: Transaction, inbox: str, start: datetime, end: datetime) -> dict[Outcome, int]:
    """How many files had each outcome, from `start` up to but not including `end`."""
    rows = tx.execute(
        "select outcome, count(*) as files from deliveries "
        "where inbox = ? and decided_at >= ? and decided_at < ? group by outcome",
        *(inbox, start, end),
    )
    return dict.fromkeys(Outcome, 0) | {Outcome(row["outcome"]): row["files"] for row in rows}


def version(tx: Transaction, inbox: str) -> str:
    """Changes whenever anything is loaded, rejected or undone."""
    return str(tx.value("select version from inboxes where inbox = ?", inbox) or 0)


def live(tx: Transaction, inbox: str) -> list[Delivery]:
    """Loaded and not undone, oldest first."""
    return _where(tx, f"inbox = ? and {_LIVE}", inbox)


def loaded(tx: Transaction, inbox: str) -> list[Delivery]:
    """Loaded, whether undone since or not, oldest first."""
    return _where(tx, "inbox = ? and outcome = 'loaded'", inbox)


def standing_in_slot(tx: Transaction, inbox: str, slot: str) -> list[Delivery]:
    """Those of the deliveries in effect that are in one slot, oldest first."""
    return _where(tx, f"inbox = ? and outcome = 'loaded' and slot = ? and {STANDING}", inbox, slot)


def not_dated_by(tx: Transaction, inbox: str, column: str) -> list[Delivery]:
    """The loaded deliveries whose dates have not been taken from this column."""
    return _where(tx, f"inbox = ? and {_LIVE} and coalesce(dated_by, '') <> ?", inbox, column)


def open_rejections(tx: Transaction, inbox: str) -> list[Delivery]:
    """Those that no later file has answered, though someone may have removed them from rejected/."""
    return _where(tx, f"inbox = ? and outcome = 'rejected' and {STANDING}", inbox)


def held_back(tx: Transaction, inbox: str, name: str) -> list[Delivery]:
    """The duplicates and rejections that go by this name, oldest first."""
    return _where(tx, "inbox = ? and outcome <> 'loaded' and ? in (file, kept_as)", inbox, name)


def with_bytes(tx: Transaction, inbox: str, bytes_hash: str) -> list[Delivery]:
    return [d for d in _where(tx, "bytes_hash = ?", bytes_hash) if d.inbox == inbox]


def with_rows(tx: Transaction, inbox: str, rows_hash: str) -> list[Delivery]:
    return [d for d in _where(tx, "rows_hash = ?", rows_hash) if d.inbox == inbox]


def loaded_after(tx: Transaction, inbox: str, slot: str, delivery_id: int) -> list[Delivery]:
    return _where(tx, f"inbox = ? and id > ? and slot = ? and {_LIVE}", inbox, delivery_id, slot)


def arrived_after(
    tx: Transaction, inbox: str, slot: str, rank: float, first_seen: datetime | None
) -> list[Delivery]:
    """Loaded files that arrived after `rank` or, if it is given, were first seen after `first_seen`."""
    among = f"inbox = ? and slot = ? and {_LIVE}"
    if first_seen:
        return _where(tx, f"{among} and (rank > ? or first_seen > ?)", inbox, slot, rank, first_seen)
    return _where(tx, f"{among} and rank > ?", inbox, slot, rank)


def stored(tx: Transaction, inbox: str) -> list[Stored]:
    """Everything that was ever loaded, oldest first."""
    rows = tx.execute(
        f"select id, store_key, {_FILE_KEY}, part, pack_key, layout, slot, last_day, "
        f"undone_at is null as live, {STANDING} as in_effect "
        "from deliveries where inbox = ? and outcome = 'loaded' order by id",
        inbox,
    )
    return [Stored(**row) for row in rows]


def store_keys(tx: Transaction) -> set[str]:
    """Those of every inbox's deliveries and packs."""
    rows = tx.execute(f"select {_FILE_KEY}, pack_key from deliveries where store_key is not null")
    return {key for row in rows for key in row.values() if key}


def unpacked(tx: Transaction, layout: int, most_rows: int) -> list[int]:
    """The small deliveries in effect that are in no pack, oldest first."""
    wanted = f"layout = ? and {STANDING} and pack_key is null and rows <= ?"
    rows = tx.execute(f"select id from deliveries where {wanted} order by id", layout, most_rows)
    return [row["id"] for row in rows]


def record(tx: Transaction, delivery: Delivery) -> Delivery:
    """Add a decision, and return it with its number."""
    new = structs.replace(delivery, id=tx.insert("deliveries", delivery) or delivery.id)
    if new.outcome is not Outcome.DUPLICATE:
        note_change(tx, new.inbox, to_rows=new.outcome is Outcome.LOADED)
    return new


def amend(tx: Transaction, delivery_id: int, **values: object) -> None:
    settings = ", ".join(f"{name} = ?" for name in values)
    tx.execute(f"update deliveries set {settings} where id = ?", *values.values(), delivery_id)


def note_filed(tx: Transaction, delivery: Delivery, kept_as: str) -> None:
    amend(tx, delivery.id, kept_as=kept_as)
    if delivery.outcome is Outcome.REJECTED:
        # The name was free, so an earlier rejection that had it has been removed or moved back.
        tx.execute(
            f"update deliveries set superseded_by = ? where inbox = ? and outcome = 'rejected' "
            f"and {STANDING} and kept_as = ? and id < ?",
            *(delivery.id, delivery.inbox, kept_as, delivery.id),
        )


def superseded_by(tx: Transaction, delivery: Delivery) -> list[Delivery]:
    return _where(tx, "inbox = ? and superseded_by = ?", delivery.inbox, delivery.id)


def superseded_since(tx: Transaction, inbox: str, first: int) -> list[Delivery]:
    """The loaded deliveries that number `first`, or a later one, has wholly replaced."""
    return _where(tx, f"inbox = ? and {_LIVE} and superseded_by >= ?", inbox, first)


def erase(tx: Transaction, delivery_id: int) -> None:
    tx.execute("delete from deliveries where id = ?", delivery_id)


def note_change(tx: Transaction, inbox: str, *, to_rows: bool) -> None:
    tx.execute(
        "insert into inboxes values (?, 1, '') on conflict (inbox) "
        "do update set version = inboxes.version + 1" + ", mirrored = ''" * to_rows,
        inbox,
    )


def mirrored(tx: Transaction, inbox: str) -> str | None:
    """Which database holds all of the inbox's rows: "" for none, and None before the first delivery."""
    signature: str | None = tx.value("select mirrored from inboxes where inbox = ?", inbox)
    return signature


def note_mirrored(tx: Transaction, inbox: str, signature: str) -> None:
    tx.execute("update inboxes set mirrored = ? where inbox = ?", signature, inbox)


def _where(tx: Transaction, condition: str, *values: object) -> list[Delivery]:
    # Sorted here: asked to sort, SQLite prefers the index that is in order to the one that narrows.
    return sorted(
        tx.all(Delivery, f"select * from deliveries where {condition}", *values), key=lambda d: d.id
    )
