"""An inbox, which a report reads as it stands for its date."""

import zlib
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cached_property

from msgspec import structs

from daygate.config.inboxes import LINEAGE
from daygate.config.loads import Mode
from daygate.errors import Fault
from daygate.inbox.answers import is_overtaken
from daygate.inbox.core import Inbox
from daygate.inbox.dating import days_of
from daygate.inbox.outcomes import Pending
from daygate.ledger.deliveries import Delivery
from daygate.ledger.findings import (
    Finding,
    InputKey,
    Passed,
    Reading,
    as_ranges,
    find,
    ids_in,
    reading_of,
)
from daygate.ledger.phases import Underway
from daygate.ledger.runs import Run
from daygate.readiness import NotYet, Ready
from daygate.run import dates
from daygate.run.dates import Share, Turn, Whose
from daygate.run.inputs.protocol import REJECTED, Change, Extracted, Repeat, Unsettled, look_at, subject_of
from daygate.run.job import Job
from daygate.wording import count, listing

_NAMED = 3
_WHILE_HELD_UP = timedelta(minutes=1)


class InboxInput:
    """`key` is that of the wait, for an inbox that is only waited for."""

    def __init__(self, job: Job, run: Run, inbox: Inbox, key: InputKey | None = None) -> None:
        self.spec = inbox.spec
        self.inbox = inbox
        self.about = subject_of(inbox.spec)
        self._job = job
        self._run = run
        self._key = key or self.about.key

    @cached_property
    def share(self) -> Share:
        return self._turn.share_of(self.inbox)

    @cached_property
    def is_first(self) -> bool:
        """Whether no earlier date has read it."""
        return self._turn.before is None

    @cached_property
    def daily_files(self) -> set[date]:
        """The days of this date's files that are each for one day."""
        spans = (days_of(self.spec, one) for one in self.share.own if self.spec.fresh is not False)
        return {days.end for days in spans if days and days.start == days.end}

    def look(self) -> Finding:
        newest = max((one.arrived_at for one in self.share.own), default=None)
        found = look_at(self.about, lambda: self.holdup() or Ready("No file is still arriving.", newest))
        return structs.replace(found, stamp=self._stamp, last_delivery=self.share.last_delivery)

    def holdup(self) -> NotYet | None:
        """Say which rejected or waiting file holds the date back, if any does."""
        if mismatch := self.inbox.mismatch():
            return NotYet(mismatch)
        if rejected := self._rejected():
            return rejection_of(rejected)
        if pending := self._pending():
            times = [file.ready_at for file in pending]
            settles_at = max(filter(None, times)) if all(times) else None
            more = f" {count(len(pending) - 1, 'more file')} also waiting." if len(pending) > 1 else ""
            reason = f"{pending[0].name} has not been loaded yet. {pending[0].reason}{more}"
            return NotYet(reason, settles_at if settles_at and settles_at > self._job.began_at else None)
        return None

    def read(self, seen: Finding | None, earlier: Finding | None) -> Extracted:
        from daygate.gates import freshness

        spec, period, share = self.spec, self._job.period, self.share
        newest = max((one.arrived_at for one in share.standing), default=self._job.began_at)
        reading = Reading(
            as_of=newest,
            deliveries=as_ranges(one.id for one in share.standing),
            own=as_ranges(one.id for one in share.own),
            through=self._through(share),
        )
        is_growing = spec.load.mode is not Mode.SNAPSHOT and spec.fresh is not False
        is_undated = not (spec.date_column or spec.date_fields)
        return Extracted(
            reading=reading,
            stamp=_stamp_of(share.standing),
            arrived_at=max((one.arrived_at for one in share.own), default=newest),
            last_delivery=share.last_delivery,
            repeats=self._repeat(share.own),
            delivered=freshness.by_delivery(
                len(share.own), period, self.daily_files, self._job.config.calendar
            ),
            senders=self._by_sender(),
            warnings=tuple(f"{one.file}: {line}" for one in share.own for line in one.warnings),
            has_later_rows=share.has_later or bool(reading.through and self._reaching_later(share)),
            is_growing=is_growing,
            # People start an inbox with their old files, and nothing says how many dates those are.
            is_backlog=is_growing
            and is_undated
            and self.is_first
            and len(share.own) > 1
            and not spec.distinguishing(spec.captured),
            is_since_last_date=is_growing and is_undated,
        )

    def reopen(self, reading: Reading) -> Extracted:
        return self.read(None, None)

    def rows(self, reading: Reading) -> str:
        return self.inbox.table_sql(ids_in(reading.deliveries), reading.through)

    def last_good(self) -> tuple[date, Reading] | None:
        return None

    def can_show_the_past(self) -> bool:
        spec, phase = self.spec, self._run.phase
        if spec.date_column or spec.date_fields or spec.fresh is False or self._turn.own:
            return True
        # A person vouches for what has come, unless a later date is known to have had some of it.
        return isinstance(phase, Underway) and phase.attempt.by_person and not self._turn.is_overtaken

    def new_version(self, used: Passed, *, is_watched: bool) -> str | None:
        if not self._has_news(used, is_watched):
            return None
        now = self.share.standing if is_watched else self.share.own
        rejected = self._rejected_since(used)
        was = used.reading.deliveries if is_watched else used.reading.own
        if rejected:
            return f"{REJECTED} {_stamp_of([*now * is_watched, *rejected])}"
        return _stamp_of(now) if as_ranges(one.id for one in now) != was else None

    def change_since(self, used: Passed, *, is_watched: bool) -> Change | Unsettled | None:
        job = self._job
        try:
            if pending := self._pending() if is_watched else []:
                settle = [file.ready_at for file in pending if file.ready_at and file.ready_at > job.began_at]
                return Unsettled(max(settle, default=job.began_at + _WHILE_HELD_UP))
            if rejected := self._rejected_since(used):
                names = listing(one.file for one in rejected)
                return Change(f"{names} came since, and could not be loaded.", rejected[-1].arrived_at)
        except Fault:
            return Unsettled(job.began_at + _WHILE_HELD_UP)
        return (
            self._worded(used.reading, is_watched) if self._has_other_rows(used.reading, is_watched) else None
        )

    @cached_property
    def _turn(self) -> Turn:
        return Turn.of(self._job, self._run, self._key)

    @property
    def _stamp(self) -> str:
        return _stamp_of(self.share.standing)

    def _by_sender(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for one in self.share.own:
            for name in self.spec.senders(one.fields):
                found.setdefault(name, []).append(one.id)
        return dict(sorted(found.items()))

    def _pending(self) -> list[Pending]:
        inbox, period = self.inbox, self._job.period
        return [file for file in inbox.pending() if not dates.is_named_for_later(inbox, file.fields, period)]

    def _rejected(self) -> list[Delivery]:
        """Return the unanswered rejections that leave a hole in this date's rows."""
        inbox, period = self.inbox, self._job.period
        return [
            one
            for one in inbox.unresolved()
            if (self.spec.fresh is False or dates.by_its_dates(inbox, one, period) is not Whose.LATER)
            and not is_overtaken(self.spec, one, self.share.standing)
        ]

    def _rejected_since(self, used: Passed) -> list[Delivery]:
        """Return the rejected files that were meant for this date: its readers may have wrong figures."""

        def is_ours(one: Delivery) -> bool:
            whose, days = dates.by_its_dates(self.inbox, one, self._job.period), days_of(self.spec, one)
            if days and days.end > self._job.period.end:
                return False  # A later date's export, though it may hold this date's rows too.
            is_same_day = dates.is_same_day(self._job.config, one.arrived_at, used.reading.as_of)
            return whose is Whose.OURS or (
                whose is None and is_same_day and self.spec.load.mode is not Mode.APPEND
            )

        return [one for one in self._rejected() if is_ours(one)] if self.inbox.has_rejections() else []

    def _has_news(self, used: Passed, is_watched: bool) -> bool:
        """Whether anything has been loaded, undone or rejected that could bear on the date. It is cheap."""
        job, inbox = self._job, self.inbox
        if self.spec.fresh is False:
            too_late = dates.next_date_from(job.config, self._run)
            return is_watched and not (too_late and job.began_at >= too_late)
        if is_watched or inbox.has_rejections():
            return True
        own, last = set(ids_in(used.reading.own)), max((end for _, end in used.reading.deliveries), default=0)
        return any(
            one.id in own if one.undone_at else one.id > last and self._turn.whose(inbox, one) is Whose.OURS
            for one in inbox.loaded_since(min(own, default=last))
        )

    def _has_other_rows(self, used: Reading, is_watched: bool) -> bool:
        from daygate.run.inputs.comparing import versions_differ
        from daygate.store.sql import dated_in, have_the_same_rows, without_columns

        spec, period = self.spec, self._job.period
        is_whole = spec.load.mode is Mode.SNAPSHOT and spec.date_column is not None

        def rows(deliveries: Sequence[int], own: Sequence[int]) -> str:
            table = self.inbox.table_sql(deliveries, None if is_whole else period.end)
            if not (is_watched or is_whole):
                among = f"from ({table}) where _delivery in (select unnest({list(own)}::bigint[]))"
                table = dated_in(table, spec.date_column, period) if spec.date_column else among
            # Each day's version has another date in its name, which changes no row that carries its own.
            unread = [*LINEAGE, *(spec.date_fields if spec.date_column else ())]
            return without_columns(table, [name for name in unread if name != spec.date_column])

        old = rows(ids_in(used.deliveries), ids_in(used.own))
        new = rows([one.id for one in self.share.standing], [one.id for one in self.share.own])
        if is_whole and self.share.own:
            is_ours = dates.is_same_day(self._job.config, used.as_of, self.share.own[-1].arrived_at)
            return versions_differ(self._job, spec, old, new, is_watched=is_watched, is_ours=is_ours)
        with self._job.sql.cursor() as sql:
            return not have_the_same_rows(sql, old, new)

    def _worded(self, used: Reading, is_watched: bool) -> Change:
        had = set(ids_in(used.deliveries))
        known = [one for one in self.inbox.loaded() if one.id in had]
        undone = [one for one in known if one.undone_at]
        new = [one for one in (self.share.standing if is_watched else self.share.own) if one.id not in had]
        new = [one for one in new if one.id > max(had, default=0)] or ([] if undone else new)
        sentences = [f"{one.file} was undone." for one in undone]
        sentences += [self._arrival_sentence(one, known) for one in new[:_NAMED]]
        sentences += [f"So did {count(len(new) - _NAMED, 'more file')}."] * (len(new) > _NAMED)
        moments = [one.arrived_at for one in new] + [one.undone_at for one in undone if one.undone_at]
        return Change(" ".join(sentences) or f"{self.spec.name} has changed.", max(moments, default=None))

    def _arrival_sentence(self, new: Delivery, used: Sequence[Delivery]) -> str:
        replaced = next((one for one in used if one.superseded_by == new.id), None)
        if replaced is None:
            return f"{new.file} came since."
        return f"{replaced.file} was corrected{'' if replaced.file == new.file else f' by {new.file}'}."

    def _through(self, share: Share) -> date | None:
        """Return the last day whose rows the date reads, if any row could be later."""
        job, spec = self._job, self.spec
        if spec.date_column is None:
            return None
        if spec.load.mode is not Mode.SNAPSHOT or dates.is_past(job, self._run):
            return job.period.end
        from daygate.run.inputs.comparing import cut_of

        used = reading_of(find(self._run.used, self.about.key))
        new = self.inbox.table_sql([one.id for one in share.standing]) if used else ""
        return cut_of(job, spec, used, self.rows(used), new) if used else None

    def _reaching_later(self, share: Share) -> bool:
        return any(one.last_day and one.last_day > self._job.period.end for one in share.standing)

    def _repeat(self, own: Sequence[Delivery]) -> Repeat | None:
        """Find a file of this date's that has the very rows of an earlier date's."""
        spec, start = self.spec, self._job.period.start
        large = [one for one in own if not dates.could_repeat_by_chance(one.rows or 0, len(spec.columns))]
        if spec.date_column or spec.fresh is False or not large:
            return None
        earlier = {
            one.rows_hash: one
            for one in self.inbox.loaded()
            if not one.undone_at and (days := days_of(spec, one)) and days.end < start
        }
        twins = [(one, earlier[one.rows_hash]) for one in large if one.rows_hash in earlier]
        sentences = [f"{one.file} has the same rows as {twin.file}." for one, twin in twins[:_NAMED]]
        return (
            Repeat(" ".join(sentences), " ".join(one.rows_hash or "" for one, _ in twins)) if twins else None
        )


def rejection_of(rejected: Sequence[Delivery]) -> NotYet:
    """Word the rejections that hold a date back."""
    sentences = [f"{d.file} was rejected. {(d.reason or '').splitlines()[0]}" for d in rejected[:_NAMED]]
    more = f" So were {count(len(rejected) - _NAMED, 'more file')}." if len(rejected) > _NAMED else ""
    return NotYet(
        f"{' '.join(dict.fromkeys(sentences))}{more} Deliver it again, or remove it from rejected/."
    )


def _stamp_of(deliveries: Sequence[Delivery]) -> str:
    ids = as_ranges(one.id for one in deliveries)
    return f"{len(deliveries)} files, {zlib.crc32(repr(ids).encode()):08x}"
