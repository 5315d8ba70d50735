"""The words for an outcome, and who hears them."""

from collections.abc import Iterable, Sequence
from typing import cast

from msgspec import structs

from daygate import notify
from daygate.config.loading import Config
from daygate.config.notices import NotifyConfig, Topic
from daygate.engine.job import Job
from daygate.ledger import Transaction
from daygate.ledger.runs import Finding, Run, State, Status

_LABELS = {State.WAITING: "not ready", State.AWAY: "cannot be reached"}


def label(found: Finding) -> str:
    return _LABELS.get(found.state, found.state.value)


def sentences(findings: Iterable[Finding]) -> str:
    """Each input's reason, led by its name unless the reason has it."""
    return "\n".join(
        f.reason if f.key.startswith("wait:") and f.name in f.reason else f"{f.name}: {f.reason}"
        for f in findings
    )


def channels(config: Config, names: Iterable[str | None]) -> list[NotifyConfig]:
    known = config.project.channels
    return [known[name] for name in names if name in known]


def announce(job: Job, tx: Transaction, *, is_revision: bool) -> bool:
    """Record a notice if the run has reached a status that its people have not heard. Says whether it had."""
    run, progress = job.run, job.run.progress
    status = Status.CLEAN if run.status.is_good else run.status
    if status in progress.told and not is_revision:
        return False
    is_recovery = status.is_good and bool(progress.told) and progress.told != [Status.CLEAN]
    owners = [found.owner for found in run.inputs if found.owner and not found.ready]
    what = " (revised)" if is_revision else " (recovered)" if is_recovery else ""
    message = notify.Message(
        topic=cast("Topic", run.status.lower()),
        subject=f"[{run.status}] {job.report.heading} for {run.period}{what}",
        body=body(job.config, run, run.inputs),
        report=run.report,
        date=run.date,
        attachment=run.built if run.status.is_published else None,
        attachment_name=run.built_name,
        recovery=is_recovery or is_revision or bool(progress.cause),
    )
    now = job.site.clock.now()
    notify.record(tx, channels(job.config, job.report.notify), message, now)
    # An input's owner hears of its trouble and of the end of it, but is not the report's reader.
    others = [
        name for name in (progress.told_owners if status.is_good else owners) if name not in job.report.notify
    ]
    notify.record(tx, channels(job.config, others), structs.replace(message, attachment=None), now)
    if status.is_good:
        progress.told, progress.told_owners = [status], []
    else:
        progress.told = [*(told for told in progress.told if not told.is_good), status]
        progress.told_owners = list(dict.fromkeys([*progress.told_owners, *owners]))
    return True


def body(config: Config, run: Run, inputs: Sequence[Finding]) -> str:
    paragraphs = [run.message]
    if inputs:
        # The trouble has been spelled out above.
        lines = [
            f"- {f.name}: {label(f)}." + (f" {f.reason}" if f.reason not in run.message else "")
            for f in inputs
        ]
        paragraphs.append("\n".join(["Inputs:", *lines]))
    if run.next_look and run.finished_at:
        paragraphs.append(f"daygate keeps trying until {config.say_time(run.give_up_at, run.finished_at)}.")
    return "\n\n".join(paragraphs)
