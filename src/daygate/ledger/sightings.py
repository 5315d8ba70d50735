"""What daygate has itself observed of files, which is the only proof that one has stopped changing."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from daygate.clock import Clock
from daygate.connectors.files import Facts
from daygate.ledger.core import Ledger


class Sighting(Struct, frozen=True):
    scope: str
    name: str
    stamp: str
    first_seen: datetime  # When a file of this name was first there, however it has changed since.
    unchanged_since: datetime


def _sight(
    scope: str, name: str, facts: Facts, earlier: Sighting | None, clock: Clock, now: datetime
) -> Sighting:
    """What is known of a file after one more look at it."""
    if earlier and earlier.stamp == facts.stamp:
        return earlier
    changed = None if facts.changed is None else clock.file_time(facts.changed)
    # A file that has changed under our eyes is timed by us, whatever a file server's clock says.
    since = now if earlier or changed is None else min(now, changed)
    return Sighting(scope, name, facts.stamp, earlier.first_seen if earlier else now, since)


def observe(ledger: Ledger, scope: str, files: Mapping[str, Facts], clock: Clock) -> dict[str, Sighting]:
    """Record that `scope` now holds exactly these files. Nothing is written when nothing has changed."""
    with ledger.read() as tx:
        known = {row.name: row for row in tx.all(Sighting, "select * from sightings where scope = ?", scope)}
    now = clock.now()  # Once, so that files first seen together can be told to be so.
    seen = {name: _sight(scope, name, facts, known.get(name), clock, now) for name, facts in files.items()}
    if seen != known:
        with ledger.write() as tx:
            for name in known.keys() - seen.keys():
                tx.execute("delete from sightings where scope = ? and name = ?", scope, name)
            for name, sighting in seen.items():
                if sighting != known.get(name):
                    tx.insert("sightings", sighting, replacing=("scope", "name"))
    return seen
