"""Makes a run's real inputs and waits from the project file."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import Struct

from daygate import readiness
from daygate.calendar import Period, names_a_date
from daygate.config.sources import FileSourceConfig
from daygate.config.waits import DatabaseWait, FileWait, InboxWait, MarkerWait, ReportWait, WaitConfig
from daygate.errors import Fault
from daygate.ledger.findings import Finding, InputKey, Subject
from daygate.ledger.phases import Underway
from daygate.ledger.runs import Run
from daygate.readiness import Check, NotYet
from daygate.readiness.file import Objection, Seen, no_objection
from daygate.run import peers
from daygate.run.dates import Turn
from daygate.run.inputs.file import FileInput, file_check, watched
from daygate.run.inputs.protocol import Awaited, Input, look_at
from daygate.run.inputs.service import ServiceInput
from daygate.run.job import Job
from daygate.run.site import Site

# After downtime two reports start late together, and the first needs time to finish.
_WHILE_IT_CATCHES_UP = timedelta(minutes=30)


class Condition(Struct, frozen=True):
    """An entry of `wait` that one readiness check answers."""

    about: Subject
    check: Callable[[], Check]

    def look(self) -> Finding:
        return look_at(self.about, lambda: self.check().look())


class RealSuppliers(Struct, frozen=True):
    checks: tuple[Callable[..., object], ...] = ()  # The caller's own.
    arrived_since: datetime | None = None  # Stands in for the last date's turn, where there is no history.
    takes_in: bool = True

    def take_in(self, job: Job, inbox: str) -> None:
        from daygate.run.intake import take_in

        if self.takes_in:
            # An inbox that cannot be reached is found so by the look at it, which says why.
            with suppress(Fault, OSError):
                take_in(job.site, inbox, wait=True)

    def input(self, job: Job, run: Run, name: str) -> Input:
        project = job.config.project
        if name in project.inboxes:
            from daygate.run.inputs.inbox import InboxInput

            return InboxInput(job, run, job.site.inbox(name))
        spec = project.sources[name]
        if isinstance(spec, FileSourceConfig):
            return FileInput(job, run, spec, job.site.source)
        return ServiceInput(job, run, spec, job.site.source)

    def waits(self, job: Job, run: Run) -> list[Awaited]:
        subjects = Subjects(job)
        found = [self._wait(job, run, subjects.of(wait), wait) for wait in job.report.wait]
        for function in self.checks:
            check = readiness.UserFunction(function, job.period, job.config.root)
            found.append(Condition(subjects.named(check.name), lambda check=check: check))  # type: ignore[misc]
        return found

    def _wait(self, job: Job, run: Run, about: Subject, wait: WaitConfig) -> Awaited:
        if isinstance(wait, InboxWait):
            from daygate.run.inputs.expected import ExpectedDeliveries
            from daygate.run.inputs.inbox import InboxInput

            is_read = wait.inbox in run.watch.reads
            inbox = InboxInput(job, run, job.site.inbox(wait.inbox), None if is_read else about.key)
            return ExpectedDeliveries(job, about, wait, inbox)
        return Condition(about, lambda: self._check(job, run, about, wait))

    def _check(self, job: Job, run: Run, about: Subject, wait: WaitConfig) -> Check:
        site, period = job.site, job.period
        if isinstance(wait, FileWait):
            return file_check(site, wait, period, self._objection(job, run, about, wait.file))
        if isinstance(wait, MarkerWait):
            marker = watched(site, wait.marker, wait.remote, period)
            return readiness.MarkerWritten(marker, self._objection(job, run, about, wait.marker))
        if isinstance(wait, DatabaseWait):
            return database_check(site, wait, period)
        if isinstance(wait, ReportWait):
            by_person = isinstance(run.phase, Underway) and run.phase.attempt.by_person
            patience = None if by_person else job.began_at + _WHILE_IT_CATCHES_UP
            theirs = peers.period_awaited(job, run, wait.report)
            return readiness.ReportPublished(wait.report, theirs, site.ledger, patience)
        assert not isinstance(wait, InboxWait)
        return readiness.NamedFunction(wait, period, job.config.root)

    def _objection(self, job: Job, run: Run, about: Subject, template: str) -> Objection:
        if names_a_date(template):
            return no_objection
        if (since := self.arrived_since) is None:
            return Turn.of(job, run, about.key).objection_to_marker

        def is_too_old(name: str, seen: Seen) -> NotYet | None:
            # On Windows, a file that is copied over another can have old times throughout.
            is_new = seen.was_seen_to_change and seen.unchanged_since >= since
            if is_new or max(seen.facts.modified, seen.facts.touched) >= since.timestamp():
                return None
            return NotYet(f"{name} is an old one: nothing has arrived since {job.local(since)}.")

        return is_too_old


class Subjects:
    """Names the entries of a `wait` list. One query may be asked of two databases, and each needs a key."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._times_seen = Counter[str]()

    def of(self, wait: WaitConfig) -> Subject:
        owner, may_be_stale = wait.owner, wait.if_late == "stale"
        if isinstance(wait, InboxWait):
            inbox = self._job.config.project.inboxes[wait.inbox]
            owner, may_be_stale = owner or inbox.owner, may_be_stale or inbox.if_late == "stale"
        return self.named(wait.label, owner, may_be_stale)

    def named(self, label: str, owner: str | None = None, may_be_stale: bool = False) -> Subject:
        self._times_seen[label] += 1
        number = self._times_seen[label]
        unique = label if number == 1 else f"{label} ({number})"
        return Subject(InputKey.of_wait(unique), self._job.period.fill(label), unique, owner, may_be_stale)


def database_check(site: Site, wait: DatabaseWait, period: Period) -> Check:
    kind = readiness.LoadStatus if wait.load_status else readiness.SqlCondition
    return kind(wait, site.config.root, site.config.zone, period)
