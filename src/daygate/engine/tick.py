"""One pass over everything that is due. It never sleeps through a wait, and passes may overlap."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

from msgspec import Struct

from daygate import notify
from daygate.config.reports import ReportConfig
from daygate.config.waits import ReportWait
from daygate.connectors.files import is_remote
from daygate.engine import signals
from daygate.engine.due import enter_due_runs
from daygate.engine.housekeeping import is_time_for, tidy
from daygate.engine.intake import take_in
from daygate.engine.job import Request
from daygate.engine.running import begin_attempt, run_lock, take_step
from daygate.engine.site import Site
from daygate.errors import DaygateError, LockLost, explain
from daygate.ledger import cursors, runs
from daygate.ledger.runs import Run, Status
from daygate.wording import count

if TYPE_CHECKING:
    from daygate.inbox import FileOutcome

# Schedulers start a pass a little before or after the minute, which must not cost a poll a whole minute.
_JITTER = timedelta(seconds=5)
# A last look that comes this long after its deadline is still that morning's, not a catching up.
_LAST_LOOK = timedelta(minutes=10)
_WATCHED_FOR = timedelta(days=35)


class Pass(Struct):
    """What a tick did."""

    files: list["FileOutcome"] = []
    runs: list[Run] = []
    faults: list[str] = []


def tick(site: Site, *, servers: bool = True) -> Pass:
    """Without `servers`, inboxes on SFTP and S3 are left for another pass."""
    done, project = Pass(), site.config.project

    def take_inbox(name: str) -> None:
        done.files += take_in(site, name)

    names = [name for name, inbox in project.inboxes.items() if servers or not is_remote(inbox.folder)]
    _side_by_side(site, done, [partial(take_inbox, name) for name in names])

    def take_report(name: str, candidates: Sequence[Run]) -> None:
        done.runs += advance_report(site, project.reports[name], candidates, thorough=thorough)

    candidates, thorough = runs_to_consider(site)
    waits = {
        name: [w.report for w in r.wait if isinstance(w, ReportWait)] for name, r in project.reports.items()
    }

    def with_followers(name: str) -> None:
        """A report that waits for this one need not wait for the next pass as well."""
        before = len(done.runs)
        take_report(name, [run for run in candidates[name] if is_worth_a_step(site, run, thorough=thorough)])
        if any(run.report == name and run.status.is_good for run in done.runs[before:]):
            site.clock.together(
                [partial(with_followers, other) for other in candidates if name in waits[other]]
            )

    busy = [
        name
        for name in TopologicalSorter(waits).static_order()
        if any(is_worth_a_step(site, run, thorough=thorough) for run in candidates.get(name, ()))
    ]
    _side_by_side(site, done, [partial(with_followers, name) for name in busy])
    if thorough:
        _side_by_side(site, done, [partial(tidy, site)])
    site.send_notices()
    return done


def runs_to_consider(site: Site, chore: str = "review") -> tuple[dict[str, list[Run]], bool]:
    """By report, oldest first; and whether it is time for the hourly look at older dates and at servers."""
    now = site.clock.now()
    with site.ledger.read() as tx:
        known = cursors.every(tx)
    enter_due_runs(site, known, now)
    thorough = is_time_for(site, known, chore, timedelta(hours=1))
    with site.ledger.read() as tx:
        found = runs.needing_attention(tx, now, now - _WATCHED_FOR if thorough else now)
    by_report: dict[str, list[Run]] = {}
    for run in found:
        report = site.config.project.reports.get(run.report)
        if report and report.at:
            by_report.setdefault(run.report, []).append(run)
    return by_report, thorough


def is_worth_a_step(site: Site, run: Run, *, thorough: bool = False) -> bool:
    """Takes no lock and writes nothing. A thorough pass also asks servers, and looks at older dates."""
    report, now = site.config.project.reports[run.report], site.clock.now()
    if _is_time(report, run, now):
        return True
    if thorough and run.status.is_published:
        from daygate.engine.revisions import has_news

        if has_news(site, run):
            return True
    is_watched = now < run.give_up_at or (run.status.is_published and now < (run.watch_until or now))
    if not (is_watched or run.progress.open):
        return False
    return signals.digest(site, report, run.period, run.progress.reads) != run.progress.signals


def advance_report(
    site: Site, report: ReportConfig, candidates: Sequence[Run], *, thorough: bool
) -> list[Run]:
    """Take each date one step, oldest first. Returns the runs that were worked on."""
    worked = []
    for candidate in candidates:
        with run_lock(site, report.name, candidate.date, wait=False) as taken:
            with site.ledger.read() as tx:
                run = runs.get(tx, report.name, candidate.date)
            if (
                taken
                and run
                and is_worth_a_step(site, run, thorough=thorough)
                and _advance(site, report, run)
            ):
                worked.append(run)
    if missed := [run.date for run in [*candidates, *worked] if run.status is Status.MISSED]:
        _tell_of_missed(site, report, sorted(set(missed)))
    site.send_notices()
    return worked


def _is_time(report: ReportConfig, run: Run, now: datetime) -> bool:
    if run.next_look is None:
        return False
    is_a_poll = run.progress.open and run.progress.looks > 0 and run.next_look < run.deadline
    return now >= run.next_look - (min(_JITTER, report.poll.first / 10) if is_a_poll else timedelta(0))


def _advance(site: Site, report: ReportConfig, run: Run) -> bool:
    now, progress = site.clock.now(), run.progress
    is_over = now >= max(run.give_up_at, (progress.grace or run.deadline) + _LAST_LOOK)
    # A person's own run is between two steps, and a tick would judge it by other rules.
    is_asleep = progress.forced and progress.open and now < (run.next_look or now) + _LAST_LOOK
    is_theirs = is_asleep and (is_over or progress.has_own_checks)
    if (
        is_over
        and progress.cause
        and progress.open
        and run.status.is_good
        and not (progress.swap or is_theirs)
    ):
        progress.open, progress.cause = False, ""  # Too late to finish the revision, so people are told.
    if run.status is Status.MISSED or is_theirs:
        return False
    if run.status.is_published and not progress.open and not progress.swap:
        from daygate.engine.revisions import review

        if not review(site, report, run):
            return False
    if is_over and run.status is not Status.WAITING and not progress.swap:
        progress.open, run.next_look = False, None
        with site.ledger.write() as tx:
            runs.save(tx, run)
        return False
    early = progress.open and progress.looks > 0 and not _is_time(report, run, now)
    if not progress.open:
        begin_attempt(run, now, forced=False)
    catching_up = now >= max(run.give_up_at, run.deadline + _LAST_LOOK)
    take_step(site, report, run, Request(), early=early, catching_up=catching_up)
    return True


def _tell_of_missed(site: Site, report: ReportConfig, dates: Sequence[date]) -> None:
    """One notice for a whole spell of downtime. A MISSED run keeps its `next_look` until it has been told."""
    with site.ledger.write() as tx:
        found = (runs.get(tx, report.name, day) for day in dates)
        missed = [run for run in found if run and run.status is Status.MISSED and run.next_look]
        for run in missed:
            run.next_look = None
            runs.save(tx, run)
        if missed:
            which = str(missed[0].period) if len(missed) == 1 else count(len(missed), "date")
            body = "\n\n".join(f"{run.period}: {run.message}" for run in missed)
            message = notify.Message(
                "missed", f"[MISSED] {report.heading} for {which}", body, report.name, missed[-1].date
            )
            channels = site.config.project.channels
            notify.record(tx, [channels[name] for name in report.notify], message, site.clock.now())


def _side_by_side(site: Site, done: Pass, tasks: Sequence[Callable[[], None]]) -> None:
    """One inbox's or report's trouble never stops another's."""

    def guarded(task: Callable[[], None]) -> None:
        try:
            task()
        except LockLost:
            raise
        except (DaygateError, OSError) as error:
            done.faults.append(explain(error))

    site.clock.together([partial(guarded, task) for task in tasks])
