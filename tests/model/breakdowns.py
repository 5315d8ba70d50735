"""What can go wrong with daygate itself: hangs, crashes, a wrong clock, a broken project file, a restore.

Each must be told, and told once. They have a random stream of their own, so a seed's senders are the
same with them as without.
"""

import random
import shutil
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

from model.office import Killed
from model.oracle import DAY
from model.promises import GOOD, Broken
from model.setups import Kind

from daygate import ConfigError

MINUTE = timedelta(minutes=1)


class Breakdowns:
    """Gives each day but the first one breakdown. Each kind comes at least once in a week."""

    def __init__(self, seed):
        self._chance = random.Random(f"breakdowns {seed}")
        kinds = [a_step_hangs, a_step_keeps_crashing, the_clock_jumps, the_config_breaks, a_restore]
        self._to_come = [None, *self._chance.sample([*kinds, self._chance.choice(kinds)], 6)]

    def plan(self, week, day):
        if breakdown := self._to_come.pop(0):
            breakdown(week, day, self._chance)


@contextmanager
def hearing(office):
    """Yield a list, which at the end of the block has the notices that were sent during it."""
    heard, before = [], len(office.notices)
    yield heard
    heard += office.notices[before:]


def expect(heard, status, times, what):
    subjects = [notice.subject for notice in heard if notice.status == status]
    if len(subjects) != times:
        raise Broken(f"Promise 4, {what} was told {len(subjects)} times, not {times}: {subjects}.")


@contextmanager
def at_each_step(office, action):
    """Call `action` whenever a step of a run begins."""
    usual, office.heard.began = office.heard.began, action
    try:
        yield
    finally:
        office.heard.began = usual


def a_step_hangs(week, day, chance):
    """The morning's first step does not return for an hour, while other ticks come and go."""
    office, has_hung = week.office, []

    def hang(step):
        if (step.date, step.kind) != (day, "look") or has_hung:
            return
        has_hung.append(True)
        office.tell("A step hangs.")
        with hearing(office) as heard:
            for time in ("07:20", "07:44", "07:46", "07:50", "08:00"):
                office.clock.sleep_until(office.moment(day + DAY, time))
                office.tick()
        expect([notice for notice in heard if notice.date == day], "LATE", 1, "a step that hangs")
        office.tell("The step goes on.")

    def tick():
        with at_each_step(office, hang), spared(office):
            office.tick()

    week.at(day, "07:00", tick)


def a_step_keeps_crashing(week, day, chance):
    office = week.office

    def crash(step):
        if (step.date, step.kind) == (day, "look"):
            raise Killed

    def tick():
        office.tell("Each step of the report kills its process.")
        with hearing(office) as heard, at_each_step(office, crash), spared(office):
            for _ in range(chance.choice([5, 18])):
                office.tick()
                office.clock.advance(MINUTE)
        expect([notice for notice in heard if notice.date == day], "FAILED", 1, "a step that crashes")
        office.tell("The crashing stops.")

    week.at(day, "07:00", tick)


def the_clock_jumps(week, day, chance):
    office = week.office

    def jump():
        right, before = office.now, len(office.notices)
        office.set_clock(right + DAY * chance.choice([10, 40]))
        office.tell("The clock is wrong.")
        with spared(office):
            office.tick()
            # What it says of dates that have yet to come is not news of them, unless one is out.
            office.notices[before:] = [
                notice._replace(at=right)
                for notice in office.notices[before:]
                if (notice.date or day) <= day or notice.status in GOOD
            ]
            office.set_clock(right + MINUTE)
            office.tell("The clock is put right.")
            with hearing(office) as heard:
                week.settle()
        expect(heard, "CLOCK", 1, "a wrong clock")

    week.at(day, "13:30", jump)


def the_config_breaks(week, day, chance):
    office = week.office

    def break_and_mend():
        office.tell("Someone breaks the project file.")
        slip = chance.choice([("deadline =", "deadlin ="), ('"07:00"', "07:00"), ("[table.", "[table")])
        office.write("daygate.toml", office.read("daygate.toml").decode().replace(*slip))
        with hearing(office) as heard, spared(office):
            for _ in range(4):
                try:
                    office.project.tick()
                except ConfigError:
                    office.clock.advance(3 * MINUTE)
                else:
                    raise Broken("A broken project file was taken for a good one.")
            office.observe()
        expect(heard, "FAILED", 1, "a broken project file")
        office.tell("Someone mends it.")
        office.reconfigure()
        with hearing(office) as heard, spared(office):
            week.settle()
        expect(heard, "MENDED", 1, "a mended project file")

    week.at(day, chance.choice(["06:55", "13:30"]), break_and_mend)


def a_restore(week, day, chance):
    """The night's backup is put back in the afternoon, and someone does as the alert says."""
    office = week.office
    state, backup = office.root / ".daygate", office.root / "backup"

    def loaded():
        found = office.api.deliveries(limit=999) if week.setup.kind is Kind.INBOX else []
        return {one.id for one in found if one.outcome == "loaded" and not one.undone_at}

    def restore():
        # Undated data goes to the first date that is not out, and a restored state has forgotten which is.
        if not week.setup.dated and any(sent.delivery.date > day for sent in week.senders.sent):
            shutil.rmtree(backup)
            return
        week.promises.restored_at.append(office.now)
        had = loaded()
        shutil.rmtree(state)
        backup.rename(state)
        office.tell("The state is restored from last night's backup.")
        is_behind = loaded() != had
        with hearing(office) as heard, spared(office):
            with hearing(office) as at_first:
                week.settle()
            if is_held := any(notice.status == "BEHIND" for notice in at_first):
                office.tell("Someone recovers the inbox.")
                office.api.intake(recover=True)
            week.settle()
        if is_behind or (is_held and not week.senders.rejections):
            expect(heard, "BEHIND", int(is_behind), "a restore")
        if loaded() != had:
            raise Broken(f"Promise 3, deliveries {loaded() ^ had} differ after a recovery.")
        # The restored state cannot know what was sent after the backup, but must not repeat itself.
        if twice := [subject for subject, n in Counter(one.subject for one in heard).items() if n > 1]:
            raise Broken(f"Promise 4, told twice after a restore: {twice}.")

    week.at(day, "03:30", shutil.copytree, state, backup)
    week.at(day, "13:30", restore)


@contextmanager
def spared(office):
    """Keep a random kill, which may repeat a notice, for after the block."""
    fuse, office.fuse = office.fuse, None
    yield
    office.fuse = fuse
