"""Finds out whether something that a published report used has since been corrected."""

from datetime import datetime

from msgspec import Struct

from daygate import notify
from daygate.config.inboxes import InboxConfig
from daygate.config.reports import ReportConfig
from daygate.config.sources import FileSourceConfig
from daygate.engine import signals
from daygate.engine.announcing import channels
from daygate.engine.awaited import file_check
from daygate.engine.deliveries import date_field
from daygate.engine.site import Site
from daygate.errors import Fault, Refused
from daygate.ledger import corrections, runs
from daygate.ledger.runs import Finding, Run
from daygate.readiness import NotYet
from daygate.secrets import redact


class Change(Struct, frozen=True):
    input: str
    identity: str  # So that one change is told once.
    sentence: str


def review(site: Site, report: ReportConfig, run: Run) -> bool:
    """Whether the run is to be rebuilt, for which it is readied. Too late for that, people are told."""
    now, progress = site.clock.now(), run.progress
    in_time = now < run.give_up_at
    seen = signals.digest(site, report, run.period, progress.reads)
    changes: list[Change] = []
    settling: list[datetime] = []
    for used in run.used:
        spec = site.config.project.inputs.get(used.name) if used.key.startswith("source:") else None
        if isinstance(spec, InboxConfig):
            changes += _of_inbox(site, spec, run, used, in_time)
        elif isinstance(spec, FileSourceConfig) and (in_time or spec.dated):
            found = _of_file(site, spec, run, used)
            if isinstance(found, datetime):
                settling.append(found)
            elif found:
                changes.append(found)
    cause = redact(" ".join(dict.fromkeys(change.sentence for change in changes)))
    if changes and in_time and not settling:
        changed = {change.input for change in changes}
        progress.cause = f"Revised: {cause}"
        progress.kept = {f.name: f for f in run.used if f.key.startswith("source:") and f.name not in changed}
        return True
    run.next_look, progress.signals = max(settling, default=None), seen
    untold = [] if in_time else [c.identity for c in changes if c.identity not in progress.told_changes]
    progress.told_changes += untold
    with site.ledger.write() as tx:
        runs.save(tx, run)
        if untold:
            message = notify.Message(
                topic="stale",
                subject=f"[CHANGED] {report.heading} for {run.period}",
                body=f"{cause}\n\nThe report has not been rebuilt since. To rebuild it, run: "
                f"daygate run {report.name} --date {run.date} --again",
                report=run.report,
                date=run.date,
                recovery=True,
            )
            notify.record(tx, channels(site.config, report.notify), message, now)
    return False


def _of_file(site: Site, spec: FileSourceConfig, run: Run, used: Finding) -> Change | datetime | None:
    """A change, or the time at which a new version will have settled."""
    check = file_check(site, spec, run.period)
    try:
        facts = check.file.place.facts()
        if facts is None or facts.stamp == used.stamp or facts.stamp in run.progress.told_changes:
            return None
        seen = check.look()
        if isinstance(seen, NotYet):
            return seen.settles_at
        # Under one name, a file that comes on another day is the next date's, not a correction of this one.
        is_next = spec.fresh is not False and not _same_day(site, used.arrived_at, seen.since)
        if (is_next and not spec.dated) or _has_the_same_rows(site, spec, run, used):
            run.progress.told_changes.append(facts.stamp)
            return None
    except (Fault, OSError):
        return None  # It will be looked at again.
    return Change(spec.name, facts.stamp, f"{check.name} was corrected.")


def _has_the_same_rows(site: Site, spec: FileSourceConfig, run: Run, used: Finding) -> bool:
    import pyarrow as pa

    from daygate.reading import fingerprint

    try:
        now = pa.concat_tables(site.source(spec, site.context(run.period)).read())
    except Refused:
        return False
    return fingerprint(now) == fingerprint(site.store.table(used.file or "").read())


def _of_inbox(site: Site, spec: InboxConfig, run: Run, used: Finding, in_time: bool) -> list[Change]:
    def matters(delivery: int) -> bool:
        # Every later report also read an old delivery. The one for which it was new speaks for them.
        was_used = any(first <= delivery <= last for first, last in used.deliveries)
        return was_used and (in_time or delivery > used.new_after)

    with site.ledger.read() as tx:
        undone = corrections.undone_since(tx, spec.name, used.as_of or run.deadline)
        later = corrections.successors(tx, spec.name, max((last for _, last in used.deliveries), default=0))
    changes = [Change(spec.name, f"undone {d.id}", f"{d.file} was undone.") for d in undone if matters(d.id)]
    for pair in later if spec.load.mode != "append" else ():
        is_correction = date_field(spec) or _same_day(site, pair.old_arrived_at, pair.new_arrived_at)
        if matters(pair.old_id) and is_correction:
            by = "" if pair.new_file == pair.old_file else f" by {pair.new_file}"
            changes.append(Change(spec.name, f"loaded {pair.new_id}", f"{pair.old_file} was corrected{by}."))
    return changes


def _same_day(site: Site, one: datetime | None, other: datetime | None) -> bool:
    return bool(one and other and site.config.today(one) == site.config.today(other))
