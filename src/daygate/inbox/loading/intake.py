"""One pass over an inbox, under its lock.

A file is read, moved to processing/, decided in the ledger, copied to the database, and moved on to done/
or rejected/. Its claim in the ledger outlives all of that, so the next pass can go on from any point.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from msgspec import structs

from daygate.config.loads import Mode
from daygate.errors import Fault, explain
from daygate.inbox import changes
from daygate.inbox.answers import answer_rejections
from daygate.inbox.database import mirror
from daygate.inbox.dating import date_earlier_deliveries
from daygate.inbox.journal import writing
from daygate.inbox.loading.drafts import Draft, drafts_of, drop_unwanted_rows
from daygate.inbox.loading.packing import pack
from daygate.inbox.loading.recording import captured_texts, record
from daygate.inbox.loading.replaced import with_replaced
from daygate.inbox.loading.sweeping import scratch_prefix, sweep
from daygate.inbox.loading.versions import Judge
from daygate.inbox.origins import late_writes
from daygate.inbox.origins.arrivals import Arrival, look, together
from daygate.inbox.origins.folder import companions_of
from daygate.inbox.outcomes import FileOutcome, outcome_of, waiting
from daygate.inbox.site import InboxSite
from daygate.ledger import claims, deliveries, layouts
from daygate.ledger.deliveries import Outcome

Progress = Callable[[int, int, str], None]

_FILES_PER_COMMIT = 500
_THREADS = 2  # More would only wait for the interpreter's lock.
# How many files a thread reads at once, and how many bytes.
_FILES_AT_ONCE, _BYTES_AT_ONCE = 50, 2 * 1000**2
# Files past this size take turns, so that memory goes by the largest file and not by their number.
_LARGE_FILE = 20 * 1000**2


class Intake:
    def __init__(self, site: InboxSite, progress: Progress | None) -> None:
        self._site = site
        self._progress = progress or (lambda done, total, name: None)
        self._outcomes: list[FileOutcome] = []
        self._tried: set[tuple[str, bool]] = set()
        self._spellings: dict[tuple[str, str], str] = {}
        self._done = self._total = 0

    def run(self, force: str | None, most: int | None) -> list[FileOutcome]:
        try:
            self._site.folders.create()
            self._recover()
            # A second round takes the files that waited for a name in processing/ to be free.
            if self._round(force, most):
                self._round(force, most)
            rest = [waiting(self._site, arrival) for arrival in self._untried()]
        except (Fault, OSError) as error:
            rest = [waiting(self._site, arrival, explain(error)) for arrival in self._untried()]
            if not any(outcome.fault for outcome in rest):
                raise
        self._note_holdups(self._outcomes + [outcome for outcome in rest if outcome.fault])
        return with_replaced(self._site, self._outcomes) + rest

    def _note_holdups(self, outcomes: list[FileOutcome]) -> None:
        reasons = {o.file: o.reason or "" for o in outcomes if o.fault or o.outcome is Outcome.WAITING}
        # The holdup may well be a disk too full to note it on.
        with suppress(Fault), self._site.ledger.write() as tx:
            if claims.holdups(tx, self._site.name) != reasons:
                claims.set_holdups(tx, self._site.name, reasons)

    def _untried(self, force: str | None = None) -> list[Arrival]:
        return [a for a in look(self._site, force) if (a.name, a.claimed) not in self._tried]

    def _recover(self) -> None:
        site = self._site
        with site.ledger.read() as tx:
            has_died = bool(claims.of(tx, site.name))
        if has_died:
            sweep(site)
        self._layouts = changes.adopt(site)
        date_earlier_deliveries(site)
        self._finish()
        late_writes.take_back(site)
        writing.catch_up(site)
        if mirror.is_behind(site):
            mirror.catch_up(site)

    def _round(self, force: str | None, most: int | None) -> bool:
        """Whether it found files in processing/."""
        ready = [arrival for arrival in self._untried(force) if not arrival.waiting]
        room = len(ready) if most is None else most - self._done
        batches = list(_batches(together(self._site, ready), room))
        self._total = self._done + sum(map(len, batches))
        for batch in batches:
            self._take(batch)
        return any(arrival.claimed for arrival in ready)

    def _take(self, batch: list[Arrival]) -> None:
        site = self._site
        with site.ledger.write() as tx:
            for arrival in batch:
                claims.add(tx, arrival.claim)
                for field, text in captured_texts(site, arrival.fields or {}):
                    spelled = layouts.spelling(tx, site.name, field, text)
                    spelled = self._spellings.setdefault((field, text.casefold()), spelled)
                    arrival.fields = {**(arrival.fields or {}), field: spelled}
        drafts, trouble = self._read(batch)
        drafts.sort(key=lambda found: (found.rank, found.arrival.name))
        for found in drafts:
            self._claim(found)
        Judge(site).decide(drafts)
        self._record(drafts)
        pack(site, self._layouts[-1])
        self._finish()
        if trouble:
            raise trouble

    def _read(self, batch: list[Arrival]) -> tuple[list[Draft], Fault | None]:
        """After a fault on our side, nothing that could overtake the file that met it goes on."""
        drafts: list[Draft] = []
        faults: list[Fault] = []
        turn = Lock()

        def work(queue: deque[list[Arrival]], scratch: Path) -> None:
            scratch.mkdir(exist_ok=True)
            for lot in _drained(queue):
                try:
                    drafts.extend(drafts_of(self._site, lot, scratch, self._layouts, turn))
                except Fault as error:
                    faults.append(error)
                    queue.clear()
                for arrival in lot:
                    self._done += 1
                    self._progress(self._done, self._total, arrival.name)

        large = deque([arrival] for arrival in batch if arrival.facts.size > _LARGE_FILE)
        small = deque(_lots(arrival for arrival in batch if arrival.facts.size <= _LARGE_FILE))
        self._progress(self._done, self._total, batch[0].name)
        with TemporaryDirectory(prefix=scratch_prefix(self._site)) as scratch:
            folders = [Path(scratch, str(number)) for number in range(min(_THREADS, len(small)))]
            self._site.clock.together([partial(work, small, folder) for folder in folders])
            work(large, Path(scratch))
        if faults and self._site.spec.load.mode is not Mode.APPEND:
            raise faults[0]
        return drafts, faults[0] if faults else None

    def _claim(self, found: Draft) -> None:
        """Move a file to processing/, provided that it is still the file that was read."""
        arrival, folders = found.arrival, self._site.folders
        if arrival.claimed or found.delivery.outcome is Outcome.WAITING:
            return None
        changed = f"{arrival.name} changed while it was being read."
        self._site.ledger.confirm_locks()
        if arrival.place.facts() != arrival.facts:
            return found.hold(Outcome.WAITING, changed)
        target = folders.processing / arrival.name
        try:
            arrival.place.move_to(target)
        except OSError as error:
            # Windows refuses to move a file that a program has open.
            reason = f"{arrival.name} cannot be moved, perhaps because it is open. {explain(error)}"
            return found.hold(Outcome.WAITING, reason, fault=not isinstance(error, FileNotFoundError))
        moved, before = target.facts() or arrival.facts, arrival.facts
        # On S3 a move sets a new time, but there it also fails if the file changes.
        if (moved.size, moved.digest) != (before.size, before.digest) or (
            target.path and moved.modified != before.modified
        ):
            found.hold(Outcome.WAITING, changed)
            target.move_to(arrival.place)
        return None

    def _record(self, drafts: Sequence[Draft]) -> None:
        site, now = self._site, self._site.clock.now()
        drop_unwanted_rows(site, drafts)
        known, answers = {one.id: one for one in self._layouts}, []
        with site.ledger.write() as tx:
            for found in drafts:
                new, name = structs.replace(found.delivery, decided_at=now), found.arrival.name
                if new.outcome is Outcome.WAITING:
                    continue
                new = record(tx, site, new, known)
                answers += [new] if new.outcome is not Outcome.REJECTED else []
                claims.decide(tx, site.name, name, new.id)
                claims.forget_sighting(tx, site.name, name)
            answer_rejections(tx, site, answers)
        for found in drafts:
            if found.delivery.outcome is Outcome.WAITING:
                self._tried.add((found.arrival.name, found.arrival.claimed))
                self._outcomes.append(outcome_of(found.delivery, fault=found.fault))

    def _finish(self) -> None:
        """Bring the database up to date, file away what is decided, and release the claims that are over."""
        site, folders = self._site, self._site.folders
        mirror.catch_up(site)
        writing.catch_up(site, with_unfiled=True)
        with site.ledger.read() as tx:
            held = claims.of(tx, site.name)
            decided = {claim.delivery: name for name, claim in held.items() if claim.delivery}
            unfiled = deliveries.get_all(tx, list(decided))
        if not held:
            return
        over = [n for n, claim in held.items() if not claim.delivery and not (folders.processing / n).facts()]
        filed, companions = [], folders.companions() if unfiled else set()
        for delivery in unfiled:
            name = decided[delivery.id]
            site.ledger.confirm_locks()
            try:
                kept_as = folders.file_away(name, delivery)
            except OSError as error:
                if (name, True) not in self._tried:
                    self._tried.add((name, True))
                    reason = f"{name} is {delivery.outcome}, but cannot be filed away. {explain(error)}"
                    self._outcomes.append(outcome_of(structs.replace(delivery, reason=reason), fault=True))
                continue
            if not companions.isdisjoint(companions_of(name)):
                folders.take_marker(name, delivery, kept_as)
                folders.drop_reason(name)
            filed.append((delivery, kept_as))
            over.append(name)
            self._outcomes.append(outcome_of(delivery))
        with site.ledger.write() as tx:
            for delivery, kept_as in filed:
                deliveries.note_filed(tx, delivery, kept_as)
            for name in over:
                claims.release(tx, site.name, name)


def _batches(groups: Iterator[list[Arrival]], room: int) -> Iterator[list[Arrival]]:
    batch: list[Arrival] = []
    for group in groups:
        if room <= 0:
            break
        batch += group
        room -= len(group)
        if len(batch) >= _FILES_PER_COMMIT:
            yield batch
            batch = []
    if batch:
        yield batch


def _lots(arrivals: Iterable[Arrival]) -> Iterator[list[Arrival]]:
    """Group the files that are read at once. An archive goes alone, since it may hold a hundred itself."""
    lot: list[Arrival] = []
    held = 0
    for arrival in arrivals:
        size = _BYTES_AT_ONCE if arrival.file.lower().endswith((".zip", ".gz")) else arrival.facts.size
        if lot and (len(lot) == _FILES_AT_ONCE or held + size > _BYTES_AT_ONCE):
            yield lot
            lot, held = [], 0
        lot.append(arrival)
        held += size
    if lot:
        yield lot


def _drained(queue: deque[list[Arrival]]) -> Iterator[list[Arrival]]:
    """Threads share the queue, so it may empty between a look and a take."""
    while True:
        try:
            yield queue.popleft()
        except IndexError:
            return
