"""Takes all of a report's sources and inboxes side by side, each to its end whatever the others do."""

from collections.abc import Mapping
from functools import partial

from msgspec import structs

from daygate.config.inboxes import InboxConfig
from daygate.engine.deliveries import date_field, last_delivery_used
from daygate.engine.extracting import Extraction
from daygate.engine.gating import Gating
from daygate.engine.job import Job
from daygate.gates import freshness
from daygate.ledger import extracts
from daygate.ledger.deliveries import Delivery
from daygate.ledger.extracts import Extract
from daygate.ledger.runs import Finding, State, as_ranges
from daygate.store.sql import Connection, blamed_on


def gather(job: Job, awaited: Mapping[str, Finding], earlier: Mapping[str, Finding]) -> list[Finding]:
    """Both mappings are by key: what the wait has just seen, and what the last step left."""
    database = job.sql

    def take(name: str) -> Finding:
        kept = job.run.progress.kept.get(name)
        if kept and kept.state is not State.WAITING:
            return kept
        project, key = job.config.project, f"source:{name}"
        spec = project.inputs[name]
        about = awaited.get(key) or Finding(
            name=name,
            key=key,
            state=State.READY,
            reason="",
            owner=spec.owner,
            may_be_stale=spec.if_late == "stale",
        )
        with database.cursor() as sql, blamed_on(name):
            if isinstance(spec, InboxConfig):
                return _gate_inbox(job, sql, spec, about)
            extraction = Extraction(job, sql, project.sources[name], about, earlier.get(key))
            if kept is None:
                return extraction.advance()
            with job.site.ledger.read() as tx:
                saved = [e for e in extracts.on_date(tx, name, job.period.date) if e.file == kept.file]
            return extraction.from_saved(saved[0]) if saved else extraction.advance()

    return job.site.clock.together([partial(take, name) for name in job.reads])


def _gate_inbox(job: Job, sql: Connection, spec: InboxConfig, about: Finding) -> Finding:
    inbox = job.site.inbox(spec.name)
    deliveries = inbox.in_effect()
    ids = [delivery.id for delivery in deliveries]
    last_used = last_delivery_used(job, spec.name)
    new = [delivery for delivery in deliveries if delivery.id > last_used]
    newest = max((delivery.arrived_at for delivery in deliveries), default=job.began_at)
    # What is new depends on when a report last went out, so each report has its own counts.
    extract = Extract(
        source=spec.name, series=f"report {job.report.name}", date=job.period.date, taken_at=newest
    )
    gating = Gating(job, sql, spec, f"({inbox.table_sql(ids)})", extract)

    def counted() -> tuple[int, int | None]:
        """A table that only ever grows says nothing by its size, so what came for this date is counted."""
        if spec.load.mode == "snapshot" or spec.fresh is False:
            return gating.rows, gating.period_rows
        if spec.fresh:
            return gating.period_rows or _rows_for_this_date(job, spec, new), None
        return _rows_for_this_date(job, spec, new), None

    since = job.last_published.date if job.last_published else None
    waited = structs.replace(about, deliveries=as_ranges(ids), new_after=last_used, arrived_at=newest)
    found = gating.judge(waited, lambda: freshness.by_delivery(len(new), since), counted)
    if not job.request.dry_run:
        with job.site.ledger.write() as tx:
            extracts.replace_refused(tx, extract, keeping=())
    if found.state is State.WAITING:
        found = structs.replace(found, arrived_at=None)
        return (
            structs.replace(found, state=State.STALE) if deliveries and job.goes_on_without(found) else found
        )
    if about.state is State.STALE and found.ready:
        return structs.replace(found, state=State.STALE, reason=about.reason)
    return found


def _rows_for_this_date(job: Job, spec: InboxConfig, new: list[Delivery]) -> int:
    """Files that are named for another date are back numbers or corrections, unless there are no others."""
    field, first, last = date_field(spec), str(job.period.start), str(job.period.end)
    named_for_it = [d for d in new if field and first <= d.fields.get(field, "")[:10] <= last]
    return sum(delivery.rows or 0 for delivery in named_for_it or new)
