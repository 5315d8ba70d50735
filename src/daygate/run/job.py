"""The resources that the moves of one step share: SQL, a timeline and retries."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from daygate import wording
from daygate.config.reports import ReportConfig
from daygate.errors import Refused, explain
from daygate.ledger import Transaction
from daygate.ledger.editions import StoredEdition
from daygate.ledger.findings import State
from daygate.ledger.phases import Attempt
from daygate.ledger.runs import RunKey
from daygate.ledger.steps import Step, StepKind
from daygate.retry import Retrier
from daygate.run.site import Site
from daygate.secrets import redact

if TYPE_CHECKING:
    from daygate.store.sql import Connection
    from daygate.transform import Plan

Write = Callable[[Transaction], object]


class Job:
    """`keep` commits what other runs must see at once. For a dry run it drops it."""

    def __init__(
        self, site: Site, report: ReportConfig, key: RunKey, stack: ExitStack, keep: Callable[[Write], None]
    ) -> None:
        self.site = site
        self.config = site.config
        self.report = report
        self.key = key
        self.period = key.period
        self.keep = keep
        self.began_at = site.clock.now()
        self.attempt_number = 0  # Of the steps that are put on the timeline.
        self.steps: list[Step] = []
        self.writes: list[Write] = []
        self.edition: StoredEdition | None = None  # Once this step has built it.
        self._stack = stack
        self._retries = 0
        self._counting = threading.Lock()

    @cached_property
    def sql(self) -> "Connection":
        """The step's database, at first empty. Each thread takes a cursor of its own from it."""
        return self._stack.enter_context(self.site.connect())

    @cached_property
    def plan(self) -> "Plan":
        from daygate.transform import plan_report

        return plan_report(self.config, self.sql, self.report)

    @property
    def reads(self) -> tuple[str, ...]:
        """The report's sources and inboxes. DuckDB is started only if there is SQL to read."""
        return self.plan.inputs if self.report.needs_sql else ()

    def keep_with_run(self, write: Write) -> None:
        """Have a write committed when the run is next saved, so that both stand or neither."""
        self.writes.append(write)

    def retrier(self, attempt: Attempt, name: str, failures: int = 0) -> Retrier:
        """Return a retrier that counts its retries, and puts them on the timeline."""

        def count(reason: str, wait: timedelta) -> None:
            with self._counting:
                self._retries += 1
            self.note(StepKind.RETRY, name, State.AWAY, f"{reason} Trying again in {wording.duration(wait)}.")

        deadline = self.began_at if attempt.overrides else attempt.deadline
        return Retrier(self.site.clock, deadline, failures=failures, on_retry=count)

    def take_retries(self) -> int:
        """Return how many retries there have been since this was last asked."""
        retries, self._retries = self._retries, 0
        return retries

    @contextmanager
    def step(self, kind: StepKind, name: str) -> Iterator[Step]:
        """Put a piece of work on the timeline. Its `outcome` and `message` may be set inside."""
        (report, date, time), now = self.key.columns, self.site.clock.now()
        step = Step(
            report=report,
            date=date,
            time=time,
            attempt=self.attempt_number,
            kind=kind,
            name=redact(name),
            started_at=now,
            ended_at=now,
        )
        self.steps.append(step)
        self.site.listener.began(step)
        try:
            yield step
        except Exception as error:
            step.outcome = State.BLOCKED if isinstance(error, Refused) else State.FAILED
            step.message = explain(error)
            raise
        finally:
            step.ended_at, step.message = self.site.clock.now(), redact(step.message)
            self.site.listener.ended(step)

    def note(self, kind: StepKind, name: str, outcome: str, message: str) -> None:
        """Put an event that takes no time on the timeline."""
        with self.step(kind, name) as step:
            step.outcome, step.message = outcome, message

    def local(self, moment: datetime) -> str:
        """Return a moment as people here would say it."""
        return self.config.say_time(moment, self.began_at)
