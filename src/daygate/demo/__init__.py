"""`daygate demo`: a sample project, taken through its mornings by the real engine on a fake clock."""

import os
import random
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path

from msgspec import Struct

from daygate.api import Project
from daygate.calendar import DAY
from daygate.clock import FakeClock, SystemClock
from daygate.config.loading import CONFIG_NAME, machine_zone
from daygate.config.schedules import TimeOfDay
from daygate.demo.shop import REGIONS, Shop
from daygate.errors import UsageError
from daygate.ledger import runs
from daygate.ledger.phases import Status
from daygate.run.results import RunResult
from daygate.store.sql import starting_ahead

_MORNINGS = 10
_MOST_QUERYING_STEPS = 4  # Of one morning.
_MINUTE = timedelta(minutes=1)
# By the morning's number. The last is the one that the demo shows.
_TROUBLE = {1: "slip", 3: "no refunds", 5: "renamed column", 6: "no load", _MORNINGS - 1: "short load"}


class Scene(Struct, frozen=True):
    heading: str
    lines: list[str]
    run: RunResult | None = None


def play(folder: Path) -> Iterator[Scene]:
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty, and was left as it is. Name a new folder: daygate demo DIR")
    story = _Story(folder)
    yield Scene(
        f"A sample project is in {folder}",
        ["  It reads a database, a CSV export, a workbook and a drop folder."],
    )

    with starting_ahead(_MORNINGS * _MOST_QUERYING_STEPS):
        earlier = Counter(story.morning(number).status for number in range(_MORNINGS - 2))
    tally = ", ".join(f"{count} {status}" for status, count in earlier.most_common())
    yield Scene(f"{earlier.total()} mornings, on a simulated clock", [f"  {tally}."])
    yield Scene("A good morning", [], story.morning(_MORNINGS - 2))

    report = folder / "out" / "daily.xlsx"
    before = report.read_bytes()
    refused = story.morning(_MORNINGS - 1)
    fate = "is byte for byte as it was" if report.read_bytes() == before else "has changed"
    yield Scene(
        "A bad morning: the database load stops at 65%, and says that it is complete",
        [f"  {report} {fate}."],
        refused,
    )

    here = os.fspath(folder) if " " not in os.fspath(folder) else f'"{folder}"'
    yield Scene(
        "Try next",
        [
            f"  Open {report}, and read {folder / CONFIG_NAME}",
            f"  The board's and the regions' mails are in {folder / 'out' / 'mail'}",
            f"  daygate -C {here} status",
            f"  daygate -C {here} preview daily",
            f"  daygate -C {here} rehearse daily --late refunds=20m",
            f"  daygate -C {here} serve      then open the link that it prints",
        ],
    )


class _Story:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._zone = machine_zone()
        text = Path(__file__).with_name(CONFIG_NAME).read_text(encoding="utf-8")
        (folder / CONFIG_NAME).write_text(text.replace("{zone}", self._zone.key), encoding="utf-8")
        # The last morning is the latest that has really passed, so that real ticks can carry on from it.
        last = (SystemClock().now() - timedelta(hours=8)).astimezone(self._zone).date()
        self._first = last - (_MORNINGS - 1) * DAY
        self._clock = FakeClock(self._at(self._first, 5))
        self._project = Project(folder, clock=self._clock)
        self._shop = Shop(folder)
        self._random = random.Random(3)
        with self._project.site() as site:
            self._shop.write_targets(site)

    def _at(self, day: date, hour: int) -> datetime:
        return TimeOfDay(time(hour)).on(day, self._zone)

    def morning(self, number: int) -> RunResult:
        """Plan what lands when, and take the day through the ticks at which something can happen."""
        today, trouble, shop = self._first + number * DAY, _TROUBLE.get(number), self._shop
        day, seven = today - DAY, self._at(today, 7)
        export_at = seven + (number * 4 - 22 + self._random.randint(-3, 3)) * _MINUTE
        events = [(seven - 40 * _MINUTE, partial(shop.drop_visits, day, region)) for region in REGIONS]
        if trouble == "slip":
            events[2] = (events[2][0], partial(shop.drop_visits, day, "East", with_a_slip=True))
            events.append((seven + 18 * _MINUTE, partial(shop.drop_visits, day, "East")))
        if trouble != "no load":
            share = 0.65 if trouble == "short load" else 1.0
            events.append(
                (seven + self._random.randint(-9, 6) * _MINUTE, partial(shop.load_orders, day, share))
            )
        if trouble == "renamed column":
            events.append((export_at, partial(shop.export_refunds, day, "order_id,day,region,refunded")))
        elif trouble != "no refunds":
            events.append((export_at, partial(shop.export_refunds, day)))
        for moment, action in events:
            self._clock.at(moment, action)
        landings = sorted({moment for moment, _ in events if moment > seven})
        result = self._tick(seven)
        while result.status is Status.WAITING:
            run = self._run_for(day)
            # A database gives no sign of a load, so that is found by the first look after it.
            result = self._tick(max(landings.pop(0), run.next_look or seven) if landings else run.deadline)
        if not result.status.is_good:
            # Ticks go on past the deadline and past `keep_trying`, as far as real time has got.
            run = self._run_for(day)
            for moment in (run.deadline + 15 * _MINUTE, run.give_up_at):
                if moment < SystemClock().now():
                    self._clock.sleep_until(moment)
                    self._project.tick()
        return result

    def _tick(self, moment: datetime) -> RunResult:
        self._clock.sleep_until(moment)
        return self._project.tick().runs[-1]

    def _run_for(self, day: date) -> runs.Run:
        with self._project.site() as site, site.ledger.read() as tx:
            run = runs.on_date(tx, "daily", day)
        assert run
        return run
