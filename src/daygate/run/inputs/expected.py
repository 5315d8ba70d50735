"""An inbox under `wait`: everyone who is expected must have delivered for the date."""

from collections.abc import Sequence
from itertools import product

from msgspec import Struct, structs

from daygate.config.waits import InboxWait
from daygate.gates.freshness import must_reach
from daygate.inbox.dating import days_of
from daygate.ledger.deliveries import Delivery
from daygate.ledger.findings import Finding, Subject
from daygate.readiness import NotYet, Ready
from daygate.run import dates
from daygate.run.inputs.inbox import InboxInput
from daygate.run.inputs.protocol import look_at
from daygate.run.job import Job
from daygate.wording import listing

_NAMED = 10


class ExpectedDeliveries(Struct, frozen=True):
    job: Job
    about: Subject
    wait: InboxWait
    inbox: InboxInput

    def look(self) -> Finding:
        return structs.replace(look_at(self.about, self._look), last_delivery=self.inbox.share.last_delivery)

    def roll_call(self) -> tuple[int, list[str]]:
        """Return how many are expected, and the names of those who have not delivered."""
        wanted = list(product(*([str(value) for value in values] for values in self.wait.expect.values())))
        present = self._values_delivered()
        return len(wanted), ["/".join(values) for values in wanted if _folded(values) not in present]

    def _look(self) -> Ready | NotYet:
        expect, period = self.wait.expect, self.job.period
        (wanted, missing), holdup = self.roll_call(), self.inbox.holdup()
        sender = next(iter(expect)) if len(expect) == 1 else "combination"
        senders = _plural(sender)
        if missing:
            names = (
                missing if len(missing) <= _NAMED else [*missing[:_NAMED], f"{len(missing) - _NAMED} more"]
            )
            sentence = (
                f"{wanted - len(missing)} of {wanted} {senders} are in; "
                f"{listing(names)} {'is' if len(missing) == 1 else 'are'} missing."
                if expect
                else f"Nothing has been delivered for {period}."
            )
            return NotYet(f"{sentence} {holdup.reason}", holdup.settles_at) if holdup else NotYet(sentence)
        are_in = {1: f"The one {sender} is", 2: f"Both {senders} are"}.get(
            wanted, f"All {wanted} {senders} are"
        )
        sentence = f"{are_in} in." if expect else f"It has a delivery for {period}."
        return holdup or Ready(sentence, max((one.arrived_at for one in self.inbox.share.own), default=None))

    def _deliveries(self) -> list[Delivery]:
        """Return the files that show that their senders have delivered for the whole period."""
        job, inbox = self.job, self.inbox
        own = [one for one in inbox.share.own if not dates.is_run_over(job, inbox.inbox, one)]
        if not set(self.wait.expect) <= inbox.spec.captured.keys():
            return own
        needed = must_reach(inbox.daily_files, job.period, job.config.calendar)
        spans = ((one, days_of(inbox.spec, one)) for one in own)
        return [
            one for one, days in spans if not (inbox.daily_files and days and days.start == days.end < needed)
        ]

    def _values_delivered(self) -> set[tuple[str, ...]]:
        names, own, spec = list(self.wait.expect), self._deliveries(), self.inbox.spec
        if not own or set(names) <= spec.captured.keys():
            # From the names, so that a branch with nothing to report can say so with an empty file.
            return {_folded([delivery.fields.get(name, "") for name in names]) for delivery in own}
        from daygate.store.sql import dated_in, identifier

        rows = self.inbox.inbox.table_sql([delivery.id for delivery in own])
        rows = dated_in(rows, spec.date_column, self.job.period) if spec.date_column else rows
        columns = ", ".join(f"coalesce({identifier(name)}::varchar, '')" for name in names)
        with self.job.site.connect() as sql:
            return set(map(_folded, sql.execute(f"select distinct {columns} from ({rows})").fetchall()))


def _plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def _folded(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(value.strip().casefold() for value in values)
