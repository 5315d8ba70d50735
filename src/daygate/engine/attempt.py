"""One step of a run: look, extract, gate, build and publish, as far as it can go now."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from msgspec import structs

from daygate.engine import awaited, signals, waiting
from daygate.engine.announcing import announce, sentences
from daygate.engine.building import build
from daygate.engine.command import run_command
from daygate.engine.gathering import gather
from daygate.engine.intake import take_in
from daygate.engine.job import Job
from daygate.engine.publishing import Publisher
from daygate.engine.saved import CannotRebuild, saved_inputs
from daygate.errors import Fault, LockLost, Refused, UsageError, explain
from daygate.ledger import Transaction
from daygate.ledger.runs import Finding, State, Status, Swap
from daygate.publish import Edition, SourceNote
from daygate.retry import TryLater
from daygate.secrets import redact
from daygate.wording import count, listing

# After a refusal a changed file brings a new try at once. These are for what cannot be watched.
_FIRST_PAUSE = timedelta(minutes=10)
_LONGEST_PAUSE = timedelta(hours=1)


class Attempt:
    def __init__(self, job: Job, *, is_early: bool = False, is_catching_up: bool = False) -> None:
        self._job = job
        self._run = job.run
        self._is_early = is_early
        self._is_catching_up = is_catching_up
        self._before = [(found.key, found.state, found.reason) for found in job.run.inputs]

    def take_step(self) -> None:
        try:
            self._go()
        except (LockLost, UsageError):
            raise
        except CannotRebuild as error:
            if self._job.request.by_person:
                # Nothing was tried, so whatever the date's record says still holds.
                self._run.status, self._run.message, self._run.next_look = Status.FAILED, str(error), None
                self._run.progress.open = False
            else:
                self._finish(Status.MISSED, str(error))
        except TryLater as later:
            self._run.progress.publish_failures = later.failures
            self._pause(later.moment, str(later))
        except Refused as error:
            self._finish(Status.BLOCKED, str(error))
        except Exception as error:
            # Whatever it was, a date must never be left without a status and a sentence.
            self._finish(Status.FAILED, explain(error))

    def _go(self) -> None:
        job, run, progress = self._job, self._run, self._run.progress
        if progress.swap:
            publisher = Publisher(job)
            if job.retrier("publish").call(partial(publisher.has_landed, progress.swap)):
                return self._published(publisher, progress.swap)
            progress.swap = None
        progress.reads = job.plan.inputs
        if not progress.looks or self._is_catching_up:
            progress.kept |= saved_inputs(job, catching_up=self._is_catching_up)
        if not progress.looks and progress.forced:
            job.save()  # So that `status` shows it, and a run that is killed has its entry.
        if not progress.looks and progress.attempts == 1:
            self._ping(None)
        for name in signals.inboxes_of(job.config, job.report, progress.reads):
            if not job.request.dry_run and name not in progress.kept:
                # An inbox that cannot be reached is found so by its check, which can wait for it.
                with suppress(Fault, OSError):
                    take_in(job.site, name, wait=True)
        progress.signals = signals.digest(job.site, job.report, job.period, progress.reads)
        progress.looks += not self._is_early

        earlier = {found.key: found for found in run.inputs}
        waits = self._look(earlier)
        looked = {found.key: found for found in waits}
        run.inputs = [*waits, *(found for key, found in earlier.items() if key not in looked and found.file)]
        if waiting.unready(waits):
            return self._hold(waits)
        inputs = gather(job, looked, earlier)
        # A replay or a revision does not wait again, so what was missing then is missing still.
        carried = run.used if job.request.replay or progress.cause else []
        others = {found.key: found for found in [*carried, *waits] if found.key.startswith("wait:")}
        run.inputs = [*inputs, *others.values()]
        if waiting.unready(inputs):
            return self._hold(inputs)
        return self._deliver(inputs)

    def _look(self, earlier: dict[str, Finding]) -> list[Finding]:
        job, run = self._job, self._run
        with job.step("look", f"look {run.progress.looks}") as step:
            found = [_timed(now, earlier.get(now.key), job.began_at) for now in awaited.look(job)]
            if missing := waiting.unready(found):
                step.outcome, step.message = State.WAITING, sentences(missing)
        if run.progress.looks == 1 and job.is_last_look and not (job.request.override or run.progress.grace):
            run.progress.grace = waiting.grace_for(found)
        if any(not job.goes_on_without(one) for one in waiting.unready(found)):
            return found
        return [one if one.ready else structs.replace(one, state=State.STALE) for one in found]

    def _hold(self, findings: list[Finding]) -> None:
        """Something is not ready: wait for it, or give up on it."""
        job, run = self._job, self._run
        trouble = waiting.unready(findings)
        states = {found.state for found in trouble}
        if State.BLOCKED in states:
            return self._finish(Status.BLOCKED, sentences(trouble))
        if State.FAILED in states:
            return self._finish(Status.FAILED, sentences(trouble))
        if job.is_last_look and (retries := [found for found in trouble if found.retry_at]):
            return self._pause(waiting.next_look(retries, job.began_at, job.began_at), sentences(trouble))
        if job.is_last_look:
            status = Status.FAILED if State.AWAY in states else Status.LATE
            if self._is_catching_up and status is Status.LATE:
                return self._finish(Status.MISSED, f"It could not be caught up.\n{sentences(trouble)}")
            when = "now" if job.began_at < run.deadline else f"at {job.local(run.deadline)}"
            return self._finish(status, f"Not ready {when}.\n{sentences(trouble)}")
        poll_at = run.next_look if self._is_early else None
        poll_at = poll_at or job.began_at + job.report.poll.interval(run.progress.looks)
        moment = waiting.next_look(findings, poll_at, run.progress.grace or run.deadline)
        return self._pause(moment, sentences(trouble))

    def _deliver(self, inputs: list[Finding]) -> None:
        job, run, progress = self._job, self._run, self._run.progress
        banner = self._banner()
        if banner and run.status is Status.STALE and not progress.forced and not progress.cause:
            return self._finish(Status.STALE, run.message)
        tabs = build(job, inputs)
        publisher = Publisher(job)
        if job.request.dry_run:
            would = [f"run {job.report.command[0]}"] if job.report.command else []
            would += [f"publish to {listing(publisher.names)}"] if publisher.names else []
            note = f"Dry run: all is in order. A real run would {listing(would or ['record it'])}."
            return self._finish(self._success(), "\n".join(filter(None, (note, banner))))
        if job.report.command and not progress.command_done:
            with job.step("command", job.report.command[0]) as step:
                step.message = job.site.execute(partial(run_command, job, banner))
            progress.command_done = True
            job.save()
        if not publisher.names:
            return self._published(
                publisher, Swap({}, "The command ran." if job.report.command else "All is ready.")
            )
        zone = job.config.zone
        notes = [
            SourceNote(
                f.name,
                f.rows or 0,
                (f.as_of or job.began_at).astimezone(zone),
                "" if f.ready else redact(f.reason),
            )
            for f in inputs
        ]
        edition = Edition(
            id=os.urandom(8).hex(),
            title=redact(job.report.heading),
            period=job.period,
            status=self._success(),
            built_at=job.site.clock.now().astimezone(zone),
            banner=banner,
            tabs=tabs,
            sources=tuple(notes),
            checks=tuple(check.name for check in job.report.checks),
        )
        return self._published(publisher, publisher.publish(edition))

    def _banner(self) -> str | None:
        stale = [found for found in self._run.inputs if found.state is State.STALE]
        reasons = " ".join(sentences(stale).split())
        return (
            redact(f"STALE: not all of the data for {self._job.period} is in. {reasons}") if stale else None
        )

    def _success(self) -> Status:
        return Status.STALE if self._banner() else Status.RETRIED if self._run.retries else Status.CLEAN

    def _published(self, publisher: Publisher, swap: Swap) -> None:
        run = self._run
        retried = f" It took {count(run.retries, 'retry', 'retries')}." if run.retries else ""
        message = "\n".join(filter(None, (swap.note + retried, self._banner())))
        self._finish(
            self._success(), message, published=partial(publisher.confirm, names=list(swap.receipts))
        )

    def _pause(self, until: datetime, message: str) -> None:
        run = self._run
        run.next_look = until
        if run.status is Status.WAITING:
            run.message = message
        if self._is_early and self._before == [(f.key, f.state, f.reason) for f in run.inputs]:
            self._job.forget_steps()
        self._job.save()

    def _finish(
        self, status: Status, message: str, published: Callable[[Transaction], None] | None = None
    ) -> None:
        job, run, progress = self._job, self._run, self._run.progress
        now, was = job.site.clock.now(), (run.status, run.message)
        is_revision = bool(published and progress.cause)
        if progress.cause:
            message = f"{progress.cause}\n{message}"
        if not status.is_published:
            message += self._what_stays_up()
        # A later try that is still short of data leaves the STALE report up, and so leaves its status.
        if (
            progress.forced
            or progress.cause
            or was[0] is not Status.STALE
            or published
            or status is Status.BLOCKED
        ):
            run.status, run.message = status, redact(message)
        progress.open, progress.grace, run.finished_at = False, None, now
        run.next_look = self._next_try(now)
        if not progress.forced and not published and was == (run.status, run.message):
            job.forget_steps()
        else:
            job.note("outcome", "", run.status, run.message)
        is_news = False

        def record(tx: Transaction) -> None:
            nonlocal is_news
            if published:
                published(tx)
                run.published_at, run.used, run.revision = now, run.inputs, run.revision + is_revision
                progress.swap, progress.kept, progress.cause, progress.told_changes = None, {}, "", []
            # A tick tells of all the dates that it missed in one notice.
            if run.status is not Status.MISSED:
                is_news = announce(job, tx, is_revision=is_revision)

        job.save(record)
        if is_news:
            self._ping(run.status.exit_code)

    def _what_stays_up(self) -> str:
        run, last = self._run, self._job.last_published
        if not self._job.report.publish or run.progress.swap:
            return ""
        if run.published_at:
            return "\nWhat was published for this date before is still up."
        return (
            f"\nNothing was published; the report for {last.date} stays up."
            if last
            else "\nNothing was published."
        )

    def _next_try(self, now: datetime) -> datetime | None:
        run = self._run
        if run.status is Status.MISSED:
            return now
        if run.status.is_good or run.due_at is None:
            return None
        pause = min(_FIRST_PAUSE * 2 ** min(run.progress.attempts - 1, 10), _LONGEST_PAUSE)
        was_only_looking = run.status is Status.LATE and not any(f.file for f in waiting.unready(run.inputs))
        moment = max(now + (self._job.report.poll.longest if was_only_looking else pause), run.due_at)
        return moment if moment < run.give_up_at else None

    def _ping(self, exit_code: int | None) -> None:
        job, run = self._job, self._run
        if job.report.heartbeat and not job.request.dry_run:
            body = "" if exit_code is None else f"{run.status} {run.period}\n{run.message}"
            job.site.ping(
                job.report.heartbeat, exit_code=exit_code, run_id=f"{run.report} {run.date}", body=body
            )


def _timed(found: Finding, earlier: Finding | None, now: datetime) -> Finding:
    """What cannot say when it arrived did so by the first look that found it ready."""
    if not found.ready or found.arrived_at:
        return found
    return structs.replace(found, arrived_at=earlier.arrived_at if earlier and earlier.ready else now)
