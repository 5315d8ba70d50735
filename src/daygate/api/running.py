"""The calls that run reports."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from daygate.api.arguments import Day, Time, UserCheck, day_of, time_of
from daygate.api.opening import Opening
from daygate.calendar import Period
from daygate.config.loading import Config
from daygate.config.reports import ReportConfig
from daygate.run.results import RunResult
from daygate.wording import user_name

if TYPE_CHECKING:
    from daygate.run.accepting import Accepted
    from daygate.scheduler.serve import Server
    from daygate.scheduler.work import Ticked


class Running(Opening):
    """Runs reports by hand or as they fall due, and records decisions on them."""

    def run(
        self,
        report: str,
        date: Day | None = None,
        *,
        time: Time | None = None,
        again: bool = False,
        replay: bool = False,
        override: bool = False,
        dry_run: bool = False,
        send: bool = False,
        resend: Sequence[str] = (),
        wait: Sequence[UserCheck] = (),
    ) -> RunResult:
        """Wait, build and publish one business date. `wait` adds your own functions as readiness checks.

        `time` names one of several times in `at`, and is by default the latest that has come.
        A replay mails its readers only with `send`. `resend` mails these addresses even if they have had it.
        """
        schedule = self._schedule(report)
        period = self._period(schedule, date, time)
        addresses = (resend,) if isinstance(resend, str) else tuple(resend)
        how = {"again": again, "replay": replay, "override": override, "checks": tuple(wait)}
        return self._run(schedule.report, [period], dry_run, send=send, resend=addresses, **how)[0]

    def backfill(
        self,
        report: str,
        first: Day,
        last: Day,
        *,
        again: bool = False,
        replay: bool = False,
        override: bool = False,
        dry_run: bool = False,
        send: bool = False,
    ) -> list[RunResult]:
        """Run each of the report's business dates in a range, oldest first, looking once for each.

        Its readers are mailed only with `send`.
        """
        schedule = self._schedule(report)
        periods = schedule.periods_between(day_of(first), day_of(last), self.clock.now())
        how = {"again": again, "replay": replay, "override": override, "look_once": True}
        return self._run(schedule.report, periods, dry_run, send=send, **how)

    def tick(self) -> "Ticked":
        """Take in the inboxes, then take every due run one step."""
        from daygate.scheduler.tick import tick
        from daygate.scheduler.unwritable import unattended_site

        with unattended_site(self._unattended_config(), self.clock, self.listener) as site:
            return tick(site)

    def server(self, on_pass: Callable[["Ticked"], None] = lambda done: None) -> "Server":
        """Its `run()` ticks until its `stop()` is called."""
        from daygate.scheduler.serve import Server

        return Server(self._unattended_config(), self.clock, self.listener, on_pass)

    def accept(
        self, source: str, date: Day, reason: str, *, new_normal: bool = False, who: str | None = None
    ) -> "Accepted":
        """Let the refused figures through at the next try. `new_normal` moves the baseline too."""
        from daygate.run.accepting import accept

        with self.site() as site:
            return accept(
                site, source, day_of(date), reason=reason, who=who or user_name(), new_normal=new_normal
            )

    def approve(
        self,
        report: str,
        date: Day | None = None,
        *,
        time: Time | None = None,
        edition: int | None = None,
        who: str | None = None,
    ) -> RunResult:
        """Publish an edition that is held, as it was stored. With no date, only one may be held."""
        from daygate.run.approving import approve, period_held

        schedule = self._schedule(report)
        with self.site() as site:
            period = period_held(site, schedule.report, day_of(date) if date else None, time_of(time))
            return approve(site, schedule.report, period, edition, who or user_name())

    def _unattended_config(self) -> Config:
        """The config, for work that nobody watches: if it is broken, its channels hear of that."""
        from daygate.scheduler.broken import checked

        return checked(self.folder, self.secrets, self.listener, lambda: self.config)

    def _run(self, report: ReportConfig, periods: list[Period], dry_run: bool, **how: Any) -> list[RunResult]:
        with _sql_ahead(report, len(periods)), self.site() as site:
            from daygate.run.asked import Request, run_to_the_end, try_out
            from daygate.scheduler.retention import tidy

            request = Request.by_hand(**how)
            if dry_run:
                return [try_out(site, report, period, request) for period in periods]
            results = [run_to_the_end(site, report, period, request) for period in periods]
            tidy(site)
        return results


def _sql_ahead(report: ReportConfig, runs: int) -> AbstractContextManager[None]:
    if not report.needs_sql:
        return nullcontext()
    from daygate.store.sql import starting_ahead

    return starting_ahead(runs)
