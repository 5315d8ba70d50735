"""Loads again what a drop folder has taken and the ledger lacks, under the inbox's lock.

Files are read where they lie, and each commits with its undo. A page of the journal counts as known only at
the end, so a recovery that is killed leaves the reports held, and the next one goes on from there.
"""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from msgspec import structs

from daygate.connectors.files import Facts
from daygate.errors import Fault
from daygate.inbox import changes
from daygate.inbox.answers import answer_rejections
from daygate.inbox.dating import date_earlier_deliveries
from daygate.inbox.journal.comparing import Gap, Lacking, close, earlier_name, find_gap, rename_sentence
from daygate.inbox.journal.kept import Finder, KeptFile
from daygate.inbox.journal.pages import TRAITS, JournalEntry, token_in
from daygate.inbox.journal.settings import as_recorded
from daygate.inbox.loading.drafts import Draft, drafts_of, drop_unwanted_rows, undecided
from daygate.inbox.loading.intake import Progress
from daygate.inbox.loading.packing import pack
from daygate.inbox.loading.recording import record
from daygate.inbox.loading.sweeping import scratch_prefix, sweep
from daygate.inbox.loading.versions import Judge
from daygate.inbox.origins.arrivals import Arrival
from daygate.inbox.outcomes import FileOutcome, Mending, outcome_of
from daygate.inbox.site import InboxSite
from daygate.inbox.undoing import note_undo
from daygate.ledger import Transaction, claims, deliveries, journals, layouts
from daygate.ledger.claims import Claim
from daygate.ledger.deliveries import Delivery, Outcome
from daygate.ledger.layouts import Layout
from daygate.wording import count, some_of


class Recovery:
    def __init__(self, site: InboxSite, progress: Progress | None, *, accept_loss: bool) -> None:
        self._site = site
        self._progress = progress or (lambda done, total, name: None)
        self._accept_loss = accept_loss
        self._outcomes: list[FileOutcome] = []
        self._done = self._total = 0
        self._files: dict[str, KeptFile] = {}  # By token.
        self._needed: set[str] = set()  # The tokens of the files whose rows may be in the table.
        self._tips: set[str] = set()  # A file that followed one of these carries the ledger's history on.

    def run(self) -> list[FileOutcome]:
        site, gap = self._site, find_gap(self._site)
        if earlier := earlier_name(site, gap):
            raise Fault(rename_sentence(site, earlier))
        self._find_files(gap)
        if gap.files:
            sweep(site)
        date_earlier_deliveries(site)
        with site.ledger.write() as tx:
            tx.skip_ids("deliveries", gap.last_number)
            self._tips = {token_in(journals.last_loaded_key(tx, site.name))}
            for delivery, entry in gap.undos:
                self._outcomes.append(outcome_of(_undo(tx, site, delivery, entry)))
        self._total = len(gap.files)
        # With no record of their order, files are judged together, so that a tie is seen for what it is.
        for _, batch in groupby(gap.files, lambda one: one.entry.token if one.page else ""):
            self._take(list(batch))
        close(site, gap)
        if gap.files:
            pack(site, changes.adopt(site)[-1])
        return self._outcomes

    def _find_files(self, gap: Gap) -> None:
        """Raise Fault, before anything has changed, if a file that the table needs is gone."""
        folders = self._site.folders
        finder = Finder([folders.done, folders.processing, folders.inbox])
        loaded = [one for one in gap.files if one.entry.outcome is Outcome.LOADED]
        self._needed = {one.entry.token for one in gap.needed}
        # Where two had the same bytes and one file is left, it goes to the later one that is needed.
        for one in sorted(loaded, key=lambda one: one.entry.token in self._needed)[::-1]:
            if file := finder.take(one.entry):
                self._files[one.entry.token] = file
        gone = [
            one.entry
            for one in loaded
            if one.entry.token in self._needed and one.entry.token not in self._files
        ]
        if gone and not self._accept_loss:
            names = some_of([f"{entry.file} ({count(entry.rows or 0, 'row')})" for entry in gone], 50)
            raise Fault(
                f"Nothing was recovered, because done/ no longer holds {names}. Put the same files back in "
                f"done/ and recover again. {self._going_without}"
            )

    @property
    def _going_without(self) -> str:
        return f"To go on without those rows, run: daygate intake {self._site.name} --recover --accept-loss"

    def _take(self, batch: Sequence[Lacking]) -> None:
        first, layout = batch[0], _layout_of(batch[0])
        site = as_recorded(self._site, layout, first.page.reading) if first.page and layout else self._site
        read: list[tuple[JournalEntry, Draft]] = []
        with TemporaryDirectory(prefix=scratch_prefix(site)) as scratch:
            for entry in (one.entry for one in batch):
                self._progress(self._done, self._total, entry.file)
                self._done += 1
                if found := self._read(site, entry, Path(scratch), is_recorded=bool(first.page)):
                    read.append((entry, found))
                elif entry.follows in self._tips:
                    self._tips.add(entry.token)
        entries, drafts = {id(found): entry for entry, found in read}, [found for _, found in read]
        Judge(site).decide(drafts)
        for found in drafts:
            self._commit(site, entries[id(found)], found)

    def _read(
        self, site: InboxSite, entry: JournalEntry, scratch: Path, *, is_recorded: bool
    ) -> Draft | None:
        """Return the decision as it was, or None if the table has to do without the file."""
        if entry.outcome is not Outcome.LOADED:
            result = undecided(site, self._arrival(site, entry, None))
            result.change(
                **{name: getattr(entry, name) for name in ("bytes_hash", "rank", "kept_as", *TRAITS)}
            )
            result.hold(entry.outcome, entry.reason or "")
            return result
        if entry.token not in self._files:
            self._lose(entry, f"{entry.file} is no longer in done/.")
            return None
        file = self._in_done(entry, self._files[entry.token])
        (result,) = drafts_of(site, [self._arrival(site, entry, file)], scratch, changes.adopt(site), Lock())
        if result.delivery.outcome is Outcome.WAITING:
            raise Fault(result.delivery.reason)
        if result.delivery.outcome is Outcome.REJECTED and is_recorded:
            self._lose(entry, f"{entry.file} can no longer be read. {result.delivery.reason}")
            return None
        result.change(kept_as=file.name)
        return result

    def _lose(self, entry: JournalEntry, why: str) -> None:
        if entry.token not in self._needed:
            return
        if not self._accept_loss:
            raise Fault(f"The recovery has stopped. {why} {self._going_without}")
        reason = f"{why} The table lacks its {count(entry.rows or 0, 'row')} until they are sent again."
        self._outcomes.append(FileOutcome(self._site.name, entry.file, Mending.LOST, entry.rows, reason))

    def _arrival(self, site: InboxSite, entry: JournalEntry, file: KeptFile | None) -> Arrival:
        rank = entry.arrived_at.timestamp() if entry.rank is None else entry.rank
        return Arrival(
            name=entry.file,
            place=file.place if file else site.folders.done / entry.file,
            facts=Facts(entry.size, rank, None, ""),
            claim=Claim(site.name, entry.file, entry.first_seen, entry.arrived_at, rank),
            claimed=True,
            fields=entry.fields,
            slot=site.slot(entry.fields),
            # A decision stands, forced or not, unless this ledger has loaded files that it knew nothing of.
            forced=entry.follows in self._tips,
            store_key=f"{site.store_group}/{entry.token}",
        )

    def _in_done(self, entry: JournalEntry, file: KeptFile) -> KeptFile:
        """File away one that a dead pass left in processing/, or that someone has put back in inbox/."""
        site, folders = self._site, self._site.folders
        if file.folder == folders.done:
            return file
        site.ledger.confirm_locks()
        if file.place != folders.processing / file.own_name:
            file.place.move_to(folders.processing / file.own_name)
        decided = structs.replace(undecided(site, self._arrival(site, entry, file)).delivery, id=entry.id)
        name = folders.file_away(file.own_name, decided)
        folders.take_marker(file.own_name, decided, name)
        return KeptFile(folders.done, name, folders.done / name, file.facts)

    def _commit(self, site: InboxSite, entry: JournalEntry, found: Draft) -> None:
        is_loaded = found.delivery.outcome is Outcome.LOADED
        is_turned_down = found.delivery.outcome is Outcome.REJECTED and entry.outcome is Outcome.LOADED
        drop_unwanted_rows(site, [found])
        if is_turned_down and entry.token not in self._needed:
            return
        if is_turned_down:
            # A copy, since the project that did load it may need the file in done/.
            name = site.folders.copy_to_processing(found.arrival.place, found.delivery)
            found.change(kept_as=None)
        with site.ledger.write() as tx:
            found.change(id=_number_for(tx, site, entry), decided_at=entry.decided_at)
            new = record(tx, site, found.delivery, layouts.of(tx, site.name))
            answer_rejections(tx, site, [] if new.outcome is Outcome.REJECTED else [new])
            if is_loaded and entry.undone_at:
                new = _undo(tx, site, new, entry)
            if is_turned_down:
                # The pass that follows files it in rejected/, and reports it.
                claims.add(tx, structs.replace(found.arrival.claim, name=name, delivery=new.id))
        if is_loaded:
            self._tips = {entry.token}
        if not is_turned_down:
            self._outcomes.append(outcome_of(new))


def _undo(tx: Transaction, site: InboxSite, delivery: Delivery, entry: JournalEntry) -> Delivery:
    return note_undo(tx, site, delivery, entry.undone_by or "", entry.undone_at or entry.decided_at)


def _layout_of(one: Lacking) -> Layout | None:
    return (
        next((known for known in one.page.layouts if known.id == one.entry.layout), None)
        if one.page
        else None
    )


def _number_for(tx: Transaction, site: InboxSite, entry: JournalEntry) -> int:
    """Keep a delivery's number if it is free and in order, or return 0 for a new one."""
    newest = deliveries.latest(tx, site.name, 1)
    is_in_order = not newest or entry.id > newest[0].id
    return entry.id if is_in_order and not deliveries.get(tx, entry.id) else 0
