"""Takes one step of a run: makes each move that the machine names, and alone saves what comes of it."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Self, assert_never

from msgspec.structs import replace

from daygate import log
from daygate.calendar import Period
from daygate.config.reports import ReportConfig
from daygate.errors import DaygateError, LockLost, Refused, UsageError, explain
from daygate.ledger import Transaction, runs, tellings
from daygate.ledger.editions import StoredEdition
from daygate.ledger.phases import CatchUp, Replay, Revision, Scheduled, Status, Underway, Waiting
from daygate.ledger.runs import Ending, Run, Watch
from daygate.ledger.steps import StepKind
from daygate.ledger.tellings import Told
from daygate.retry import TryLater
from daygate.run import dates, machine, notices, signals, transitions, wait
from daygate.run.inputs.protocol import Suppliers
from daygate.run.job import Job, Write
from daygate.run.kept import CannotRebuild, Kept, kept_inputs
from daygate.run.model import (
    Begin,
    Build,
    CommandRan,
    HeldBack,
    Hold,
    Look,
    Looked,
    Move,
    Outlook,
    Postponed,
    Publish,
    Published,
    Refuse,
    Release,
    Remind,
    Rest,
    Result,
    Review,
    Reviewed,
    RunCommand,
    Stop,
)
from daygate.run.sentences import banner_of
from daygate.run.site import Site

Commit = Callable[[Write], None]


class Driver:
    """The caller holds the run's lock. `commit` makes a write in one transaction, or drops it."""

    def __init__(
        self, site: Site, report: ReportConfig, run: Run, suppliers: Suppliers, commit: Commit | None = None
    ) -> None:
        self.run = run
        self._site = site
        self._report = report
        self._suppliers = suppliers
        self._commit = commit or partial(_in_a_transaction, site)
        self._stack = ExitStack()
        self._job = Job(site, report, run.key, self._stack, self._commit)
        self._before = run
        self._pings: list[Ending | None] = []  # Each is sent once what it tells of is saved.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def edition(self) -> StoredEdition | None:
        """The edition that its step has built, if any."""
        return self._job.edition

    def take_step(
        self, outlook: Outlook, first: Begin | Release | None = None, stop_at: tuple[type, ...] = ()
    ) -> Move:
        """Make moves until the run comes to rest. Return the one of `stop_at` that ended it first, if any.

        Raises CannotRebuild or UsageError, with nothing saved, if a person asked for what cannot be done.
        """
        has_died = self.run.step_began_at is not None
        self.run = replace(self.run, deaths=self.run.deaths + has_died)
        move = first or machine.next_move(self.run, outlook)
        if isinstance(move, Rest):
            return move
        with self._site.ledger.read() as tx:
            last = runs.last_published(tx, self._report.name, self.run.date, self.run.period.clock)
        outlook = replace(
            outlook,
            last_published=Period.around(last.date).at(last.key.time) if last else None,
            has_changed=False,
        )
        self.run = replace(self.run, step_began_at=outlook.now)
        while not isinstance(move, (Rest, *stop_at)):
            before, result = self.run, self._result_of(move)
            outlook = replace(outlook, now=self._site.clock.now())
            run = replace(self.run, retries=self.run.retries + self._job.take_retries())
            self.run = transitions.after(run, result, outlook)
            self._follow_up(before, result)
            move = machine.next_move(self.run, outlook) if self.run.step_began_at else Rest()
        return move

    def _result_of(self, move: Move) -> Result:
        """Make a move. Whatever goes wrong, a date must never be left without a status and a sentence."""
        phase = self.run.phase
        by_person = isinstance(phase, Underway) and phase.attempt.by_person
        self._job.attempt_number = phase.attempt.number if isinstance(phase, Underway) else self.run.attempts
        try:
            return self._make(move)
        except TryLater as later:
            return Postponed(later.moment, str(later), later.failures)
        except Exception as error:
            if isinstance(error, LockLost) or (by_person and isinstance(error, UsageError | CannotRebuild)):
                raise
            if not isinstance(error, Refused | CannotRebuild):
                log.fault(error, f"{self.run.report} for {self.run.period}")
            status = Status.BLOCKED if isinstance(error, Refused) else Status.FAILED
            sentence = explain(error) + ("" if isinstance(error, DaygateError) else log.pointer())
            return Refuse(Status.MISSED if isinstance(error, CannotRebuild) else status, sentence)

    def _make(self, move: Move) -> Result:
        match move:
            case Begin() | Stop() | Refuse():
                self._note_signals()
                return move
            case Remind() | Release():
                return move
            case Look():
                return self._look(move)
            case Build():
                from daygate.run.build import build

                return build(self._job, self.run, self._suppliers)
            case Hold():
                from daygate.run.holding import hold

                return hold(self._job, self.run)
            case RunCommand():
                return self._run_command()
            case Publish():
                return self._publish()
            case Review():
                from daygate.run.changes import review

                self._save()
                self._note_signals()
                return review(self._job, self.run, self._suppliers)
            case Rest():
                raise AssertionError("Resting is no move.")
            case _:
                assert_never(move)

    def _look(self, move: Look) -> Looked:
        job, suppliers, phase = self._job, self._suppliers, self.run.phase
        assert isinstance(phase, Waiting)
        # First, or a fault in the SQL would look like a change to every tick.
        self._note_signals()
        self._note_what_it_reads()
        if phase.attempt.by_person:
            self._kept(phase)  # What cannot be done must leave no record.
        self._save()  # So that `status` shows it, and a process that dies is counted.
        wait.take_in(job, self.run, suppliers)
        # Before the look, so that whatever lands during it shows as a change.
        self._note_signals()
        return wait.look(job, self.run, move, suppliers, self._kept(phase))

    def _kept(self, phase: Waiting) -> dict[str, Kept]:
        inputs = {name: self._suppliers.input(self._job, self.run, name) for name in self.run.watch.reads}
        return kept_inputs(self._job, self.run, phase.attempt, inputs)

    def _note_what_it_reads(self) -> None:
        """Work out the run's inputs, if the project file has changed. Rows read under another are dropped."""
        run, version = self.run, self._site.config.version
        if run.watch.config_version != version:
            waits = tuple(found for found in run.inputs if found.about.is_wait)
            self.run = replace(run, watch=Watch(self._job.reads, version, run.watch.signals), inputs=waits)

    def _note_signals(self) -> None:
        seen = signals.digest(self._site, self._report, self.run)
        self.run = replace(self.run, watch=replace(self.run.watch, signals=seen))

    def _run_command(self) -> CommandRan:
        from daygate.run.command import run_command

        site, report = self._site, self._report
        self._save()
        site.ledger.confirm_locks()
        with self._job.step(StepKind.COMMAND, report.command[0]) as step:
            command = partial(run_command, report, self.run.period, site.config.root, banner_of(self.run))
            step.message = site.execute(command)
        return CommandRan()

    def _publish(self) -> Result:
        result: Result = Published("The command ran." if self._report.command else "All is ready.")
        if self._report.publish:
            from daygate.run.publish import Publisher

            self._save()
            result = Publisher(self._job, self.run).publish()
        if isinstance(result, Published) and self._report.approve:
            from daygate.run.holding import who_approved

            return Published(f"{who_approved(self._job, self.run)} {result.note}".strip())
        return result

    def _follow_up(self, before: Run, result: Result) -> None:
        """Queue what must be recorded with a result, and save the run if its step is over."""
        job, run, config = self._job, self.run, self._site.config
        if isinstance(result, Begin) and run.ending is None and not isinstance(result.trigger, CatchUp):
            job.keep_with_run(lambda tx: self._pings.append(None))
        if isinstance(result, Looked | HeldBack | Published) and isinstance(before.phase, Underway):
            job.keep_with_run(
                partial(
                    dates.record_uses,
                    config=config,
                    report=self._report,
                    run=run,
                    attempt=before.phase.attempt,
                )
            )
        # A replay has read nothing new, so what was told of the inputs still holds.
        if (
            isinstance(result, HeldBack | Published)
            and run.ending
            and not isinstance(run.ending.trigger, Replay)
        ):
            for kind in (Told.VERSION, Told.CHANGE):
                job.keep_with_run(partial(tellings.replace, key=run.key, kind=kind, told=()))
        if isinstance(result, Reviewed) and run.untold:
            job.keep_with_run(partial(tellings.add, key=run.key, kind=Told.CHANGE, told=result.versions))
        if isinstance(result, Remind):
            job.keep_with_run(self._remind)
        if run.ending and run.ending is not before.ending:
            self._end(before)
        if run.step_began_at is None:
            if self._is_nothing_new(result):
                job.steps.clear()
            self._save()

    def _end(self, before: Run) -> None:
        run, ending = self.run, self.run.ending
        assert ending
        self._job.note(StepKind.OUTCOME, "", ending.status, ending.message)
        is_revised = bool(run.shown and before.shown and run.shown.revision > before.shown.revision)

        def announce(tx: Transaction) -> None:
            is_news = notices.announce(tx, self._site, self._report, run, is_revised=is_revised)
            # A monitor expects each scheduled date, even one whose readers have had it by hand.
            if is_news:
                log.note(f"{run.report} for {run.period}: {ending.status}. {ending.message}")
            if ending.status is Status.HELD and run.held and run.held.remind_at:
                return  # Nothing is amiss until the deadline.
            if is_news or (ending.status.is_good and isinstance(ending.trigger, Scheduled)):
                self._pings.append(ending)

        if not run.untold:
            self._job.keep_with_run(announce)

    def _remind(self, tx: Transaction) -> None:
        notices.remind(tx, self._site, self._report, self.run)
        self._pings.append(self.run.ending)

    def _is_nothing_new(self, result: Result) -> bool:
        """Whether the step only found again what the last did, and so is left off the timeline."""
        before, run = self._before, self.run
        if isinstance(result, Looked) and run.is_open:
            return (result.is_early or not before.is_open) and run.message == before.message
        is_a_retry = bool(
            run.ending and isinstance(run.ending.trigger, Scheduled | Revision) and before.ending
        )
        return (
            is_a_retry and not before.is_open and (run.status, run.message) == (before.status, before.message)
        )

    def _save(self) -> None:
        """Commit the run, its new steps, and whatever must stand or fall with them."""
        job = self._job
        if job.steps:
            self.run = replace(self.run, attempts=max(self.run.attempts, job.attempt_number))
        run, writes, steps = self.run, list(job.writes), list(job.steps)

        def save(tx: Transaction) -> None:
            for write in writes:
                write(tx)
            runs.save(tx, run)
            for step in steps:
                tx.insert("steps", step)

        self._commit(save)
        job.writes.clear()
        job.steps.clear()
        while self._pings:
            self._ping(self._pings.pop(0))

    def _ping(self, ending: Ending | None) -> None:
        """Tell the heartbeat of a start, or of an end."""
        if url := self._report.heartbeat:
            self._site.ping(
                url,
                exit_code=ending.status.exit_code if ending else None,
                run_id=f"{self.run.report} {self.run.date} {self.run.period.clock}".strip(),
                body=f"{ending.status} {self.run.period}\n{ending.message}" if ending else "",
            )


def _in_a_transaction(site: Site, write: Write) -> None:
    with site.ledger.write() as tx:
        write(tx)
