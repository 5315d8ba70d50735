"""Runs: one record per report and business date, with what each input looked like."""

import datetime as dt
from enum import StrEnum

from msgspec import Struct, field

from daygate.calendar import Period
from daygate.ledger.core import Transaction


class Status(StrEnum):
    CLEAN = "CLEAN"
    RETRIED = "RETRIED"
    STALE = "STALE"
    BLOCKED = "BLOCKED"
    FAILED = "FAILED"
    LATE = "LATE"
    WAITING = "WAITING"
    MISSED = "MISSED"

    @property
    def is_good(self) -> bool:
        return self in (Status.CLEAN, Status.RETRIED)

    @property
    def is_published(self) -> bool:
        return self.is_good or self is Status.STALE

    @property
    def exit_code(self) -> int:
        return {"FAILED": 1, "MISSED": 1, "BLOCKED": 3, "LATE": 4, "STALE": 5}.get(self, 0)


class State(StrEnum):
    """Where one input stands."""

    READY = "ready"
    STALE = "stale"  # Not ready, but used under the banner.
    WAITING = "waiting"
    AWAY = "away"  # Its server cannot be reached, for now.
    FAILED = "failed"
    BLOCKED = "blocked"


class GateResult(Struct, frozen=True):
    gate: str
    passed: bool
    sentence: str


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What was last seen of something that a run waits for or reads."""

    name: str
    key: str  # The same on every date, where `name` may hold the date.
    state: State
    reason: str
    owner: str | None = None
    may_be_stale: bool = False
    arrived_at: dt.datetime | None = None
    stamp: str = ""  # Of its file, to tell when that changes.
    settles_at: dt.datetime | None = None  # It is there, and will be ready then if it stays as it is.
    retry_at: dt.datetime | None = None
    failures: int = 0
    # Once it has been read:
    rows: int | None = None
    as_of: dt.datetime | None = None
    file: str | None = None  # A source's saved extract.
    deliveries: tuple[tuple[int, int], ...] = ()  # An inbox's delivery ids, as (first, last) ranges.
    new_after: int = 0  # Deliveries with a higher id were new to this date.
    gates: tuple[GateResult, ...] = ()

    @property
    def ready(self) -> bool:
        return self.state is State.READY

    @property
    def is_wait(self) -> bool:
        """An entry of `wait`, rather than a source or an inbox."""
        return self.key.startswith("wait:")

    @property
    def last_delivery(self) -> int:
        return max((last for _, last in self.deliveries), default=self.new_after)

    @property
    def delivery_ids(self) -> list[int]:
        return [id for first, last in self.deliveries for id in range(first, last + 1)]


def source_key(name: str) -> str:
    """The `key` of the finding for a source or an inbox."""
    return f"source:{name}"


def as_ranges(ids: list[int]) -> tuple[tuple[int, int], ...]:
    """Years of deliveries would otherwise be listed again for every date."""
    present = set(ids)
    firsts = sorted(id for id in present if id - 1 not in present)
    lasts = sorted(id for id in present if id + 1 not in present)
    return tuple(zip(firsts, lasts, strict=True))


class Swap(Struct, frozen=True):
    """Recorded before destinations change, so that a process that dies after the last one is not repeated."""

    receipts: dict[str, str]
    note: str


class Progress(Struct, kw_only=True, omit_defaults=True):
    """What one step leaves for the next."""

    attempts: int = 0
    open: bool = False  # An attempt is under way.
    looks: int = 0
    grace: dt.datetime | None = None  # An attempt that starts late may watch a file settle until then.
    reads: tuple[str, ...] = ()  # Its sources and inboxes.
    config_version: str = ""  # Of the project file that they were worked out from.
    signals: str = ""
    kept: dict[str, Finding] = {}  # In a replay or a revision, the inputs that are not read again.
    cause: str = ""  # Why it is being revised.
    forced: bool = False  # Asked for by a person, so published even if nothing has improved.
    has_own_checks: bool = False  # Passed to the API, so a tick cannot take its steps.
    command_done: bool = False
    publish_failures: int = 0
    swap: Swap | None = None
    told: list[Status] = []
    told_owners: list[str] = []
    told_changes: list[str] = []


class Run(Struct, kw_only=True):
    report: str
    date: dt.date
    start: dt.date
    status: Status = Status.WAITING
    message: str = ""
    retries: int = 0
    due_at: dt.datetime | None = None  # None when no schedule covers this date.
    deadline: dt.datetime
    give_up_at: dt.datetime
    watch_until: dt.datetime | None = None  # Until then, every tick looks for changes in its inputs.
    next_look: dt.datetime | None = None
    started_at: dt.datetime | None = None
    finished_at: dt.datetime | None = None
    published_at: dt.datetime | None = None
    revision: int = 0
    built: str | None = None  # The store's key for the copy of what was last built.
    built_name: str = ""
    inputs: list[Finding] = []
    used: list[Finding] = []  # The inputs of what was last published.
    progress: Progress = field(default_factory=Progress)

    @property
    def period(self) -> Period:
        return Period(self.start, self.date)

    @property
    def was_built_later(self) -> bool:
        """After its time had passed, so that it says nothing of when its inputs came."""
        return bool(self.due_at and self.started_at and self.started_at > self.give_up_at)


class Entry(Struct, frozen=True):
    """A line of history."""

    report: str
    date: dt.date
    status: Status
    retries: int = 0
    published_at: dt.datetime | None = None
    revision: int = 0


class Step(Struct, kw_only=True):
    """A line of a run's timeline."""

    id: int = 0
    report: str
    date: dt.date
    attempt: int
    kind: str  # look, extract, retry, schema, freshness, row count, table, check, command, publish, outcome
    name: str
    started_at: dt.datetime
    ended_at: dt.datetime
    outcome: str = "ok"  # Or a State, or for the kind "outcome" a Status.
    message: str = ""


def get(tx: Transaction, report: str, date: dt.date) -> Run | None:
    return tx.first(Run, "select * from runs where report = ? and date = ?", report, date)


def save(tx: Transaction, run: Run) -> None:
    tx.insert("runs", run, replacing=("report", "date"))


def latest(tx: Transaction, report: str, count: int = 1) -> list[Run]:
    """Newest first."""
    return tx.all(Run, "select * from runs where report = ? order by date desc limit ?", report, count)


def current(tx: Transaction, report: str, today: dt.date) -> Run | None:
    """The latest, leaving aside dates that have yet to come if there are others."""
    sql = "select * from runs where report = ? and date <= ? order by date desc limit 1"
    return tx.first(Run, sql, report, today) or tx.first(Run, sql, report, dt.date.max)


def last_change(tx: Transaction, report: str) -> str:
    """Differs once any of the report's recent dates has a new status."""
    recent = tx.execute("select date, status from runs where report = ? order by date desc limit 10", report)
    return " ".join(f"{row['date']}{row['status']}" for row in recent)


def last_published(tx: Transaction, report: str, before: dt.date = dt.date.max) -> Run | None:
    published = "report = ? and date < ? and published_at is not null"
    return tx.first(Run, f"select * from runs where {published} order by date desc limit 1", report, before)


def needing_attention(tx: Transaction, now: dt.datetime, watched_since: dt.datetime) -> list[Run]:
    """Those with a step to come or inputs to watch, oldest first."""
    found = tx.all(
        Run,
        "select * from runs where next_look is not null union select * from runs where watch_until > ?",
        watched_since,
    )
    return sorted((run for run in found if run.due_at and run.due_at <= now), key=lambda run: run.date)


def entries(tx: Transaction, report: str, first: dt.date, last: dt.date) -> list[Entry]:
    columns = ", ".join(Entry.__struct_fields__)
    sql = f"select {columns} from runs where report = ? and date between ? and ? order by date"
    return tx.all(Entry, sql, report, first, last)


def steps(tx: Transaction, report: str, date: dt.date) -> list[Step]:
    return tx.all(Step, "select * from steps where report = ? and date = ? order by id", report, date)


def copies(tx: Transaction) -> set[str]:
    return {row["built"] for row in tx.execute("select built from runs where built is not null")}


def forget_copies(tx: Transaction, before: dt.datetime) -> set[str]:
    """Returns their keys in the store."""
    old = "built is not null and finished_at < ?"
    keys = {row["built"] for row in tx.execute(f"select built from runs where {old}", before)}
    tx.execute(f"update runs set built = null where {old}", before)
    return keys
