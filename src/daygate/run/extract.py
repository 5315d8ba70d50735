"""Reads and gates a report's sources and inboxes side by side, each to its end whatever the others do."""

from collections.abc import Mapping, Sequence
from functools import partial

# Before the threads that need them start, since threads that import keep interrupting each other.
import pyarrow.compute
import pyarrow.parquet  # noqa: F401
from msgspec.structs import replace

from daygate.config.inboxes import InboxConfig
from daygate.ledger import extracts
from daygate.ledger.findings import (
    Blocked,
    Failed,
    Finding,
    InputKey,
    NotReady,
    Passed,
    Reading,
    Stale,
    Unreachable,
    arrival_of,
    find,
)
from daygate.ledger.phases import Waiting
from daygate.ledger.runs import Run
from daygate.run import lateness, peers
from daygate.run.evidence import Evidence
from daygate.run.gates import judge, judge_stale
from daygate.run.inputs.protocol import Extracted, Input, Suppliers
from daygate.run.job import Job
from daygate.run.kept import Kept
from daygate.store.sql import Connection, blamed_on


def read_all(
    job: Job,
    run: Run,
    suppliers: Suppliers,
    waits: Sequence[Finding],
    seen: Sequence[Finding],
    kept: Mapping[str, Kept],
) -> list[Finding]:
    """Return a finding for each input. `seen` is what this step's look found."""
    # Rows that were read while something was missing are not used again.
    earlier = (
        () if any(isinstance(found, Stale) and found.about.is_wait for found in run.inputs) else run.inputs
    )
    run, database = replace(run, inputs=tuple(waits)), job.sql

    def read(name: str) -> Finding:
        saved, key = kept.get(name), InputKey.of_source(name)
        if isinstance(saved, Passed | Stale):
            return saved
        one = suppliers.input(job, run, name)
        with database.cursor() as sql, blamed_on(name), peers.turn_to_read(job, run, one.spec):
            taking = _Taking(job, run, sql, one, find(seen, key), find(earlier, key))
            return taking.from_saved(saved) if saved else taking.afresh()

    return job.site.clock.together([partial(read, name) for name in run.watch.reads])


class _Taking:
    """Brings one input as far as it will go in this step."""

    def __init__(
        self, job: Job, run: Run, sql: Connection, one: Input, seen: Finding | None, earlier: Finding | None
    ) -> None:
        assert isinstance(run.phase, Waiting)
        self._job = job
        self._run = run
        self._phase = run.phase
        self._sql = sql
        self._input = one
        self._seen = seen
        self._earlier = earlier

    def afresh(self) -> Finding:
        seen, earlier = self._seen, self._earlier
        if seen and not seen.ready:
            return self._although_late(seen)
        if earlier and earlier.stamp == (seen.stamp if seen else ""):
            is_resting = any(at > self._job.began_at for at in lateness.retry_times([earlier]))
            if isinstance(earlier, Passed | Stale) or is_resting:
                return earlier
        return self._stale_if_chosen(self._read())

    def from_saved(self, reading: Reading) -> Finding:
        """Judge an earlier reading again, as an acceptance or a changed limit may now let it through."""
        return self._stale_if_chosen(self._judged(self._input.reopen(reading)))

    def _read(self) -> Finding:
        got = self._input.read(self._seen, self._earlier)
        if isinstance(got, Extracted):
            return self._judged(got)
        if isinstance(got, Blocked):
            return replace(got, arrived_at=arrival_of(self._seen))
        if isinstance(got, Unreachable) and not got.retry_at:
            failed = Failed(about=got.about, reason=got.reason)
            return (self._last_good(got) if lateness.may_go_without(got, self._phase) else None) or failed
        return got

    def _judged(self, extracted: Extracted) -> Finding:
        job, seen = self._job, self._seen
        evidence = Evidence(job, self._run, self._sql, self._input, extracted)
        found = judge(evidence)
        is_short = any(isinstance(one, Stale) for one in self._run.inputs) or bool(seen and not seen.ready)
        self._record(evidence, is_set_aside=is_short or extracted.is_backlog)
        if not isinstance(found, Passed):
            return found
        # One that was left unread while others were awaited may have been ready for long.
        was_watched = self._earlier or not self._phase.looks
        arrived_at = found.arrived_at or (job.began_at if was_watched else None)
        waited = f"{seen.reason} " if seen and found.reading.file else ""
        return replace(found, reason=waited + found.reason, arrived_at=arrived_at)

    def _record(self, evidence: Evidence, *, is_set_aside: bool) -> None:
        """Keep the verdict. Rows that are used while something is missing are no guide to other dates."""
        job, extract = self._job, evidence.extract
        if is_set_aside and extract.verdict is extract.verdict.PASSED:
            extract.verdict = extract.verdict.SET_ASIDE
        keep = job.keep if peers.reads_together(job, self._run, self._input.spec) else job.keep_with_run
        keep(partial(extracts.record, extract=extract))

    def _although_late(self, late: Finding) -> Finding:
        """Go on without an input that the look did not find ready."""
        is_settling = isinstance(late, NotReady) and late.settles_at is not None
        is_asked_for = self._phase.attempt.overrides and bool(late.stamp)
        fallback = self._last_good(late)
        if isinstance(self._input.spec, InboxConfig) or (is_asked_for and (is_settling or not fallback)):
            found = self._read()
            if isinstance(found, Passed):
                return self._as_stale(found, late.reason)
            return self._stale_if_chosen(found)
        return fallback or _with_nothing_earlier(late)

    def _stale_if_chosen(self, found: Finding) -> Finding:
        """Use an input's own out-of-date rows if it has any, and otherwise its last good extract."""
        if not lateness.goes_on_without(found, self._phase, self._job.began_at):
            return found
        reading = found.reading if isinstance(found, NotReady) else None
        if not (isinstance(found, NotReady) and reading and (reading.rows or reading.deliveries)):
            return self._last_good(found) or _with_nothing_earlier(found)
        if reading.file is None:
            return self._as_stale(found, found.reason)
        extracted = replace(self._input.reopen(reading), stamp=found.stamp)
        evidence = Evidence(self._job, self._run, self._sql, self._input, extracted)
        judged = judge_stale(evidence, found)
        self._record(evidence, is_set_aside=True)
        return judged if isinstance(judged, Blocked) else self._as_stale(judged, found.reason)

    def _as_stale(self, found: Passed | NotReady, reason: str) -> Stale:
        return Stale(
            about=found.about,
            reason=reason,
            stamp=found.stamp,
            last_delivery=found.last_delivery,
            reading=found.reading,
            gates=found.gates,
        )

    def _last_good(self, found: Finding) -> Stale | None:
        if (saved := self._input.last_good()) is None:
            return None
        day, reading = saved
        reason = f"{found.reason} Its rows are those extracted for {day}."
        return Stale(about=found.about, reason=reason, stamp=found.stamp, reading=reading)


def _with_nothing_earlier(found: Finding) -> Finding:
    return replace(found, reason=f"{found.reason} There is no earlier extract to use in its place.")
