"""How often each baseline catches a 35% drop, and how often it blocks a good count.

    python bench/baselines.py [--seeds 10] [--first-seed 0] [--only NAME]

Each series is a year long. Its seed chooses the start date, the size, the height of any peak and
whether the report runs every day or on weekdays only. Every date after the first ten weeks is scored
twice: would its true count be blocked, and would 65% of it? A false block is then accepted, as a user
would: as the new normal on the day of a lasting step, and otherwise once.
"""

import argparse
import datetime as dt
import math
import random
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from daygate.calendar import DAY, Calendar, Period
from daygate.gates.baseline import Count, expect

Method = Literal["like days", "last"]
LEARNING = 70 * DAY
NOISE = 0.03
DROP = 0.35


class Setting(NamedTuple):
    """What a seed chooses."""

    start: dt.date
    size: float
    peak: float
    spell: int  # How many days a peak lasts.
    step_date: dt.date
    step: float
    weekdays_only: bool
    calendar: Calendar


def days_left(day: dt.date) -> int:
    return (Period.around(day, "month").end - day).days


def month_end(s: Setting, day: dt.date) -> float:
    return s.peak if days_left(day) < s.spell else 1


def last_workdays(s: Setting, day: dt.date) -> float:
    return s.peak if day in s.calendar.workdays(Period.around(day, "month"))[-s.spell :] else 1


def growth(s: Setting, day: dt.date) -> float:
    return 1.01 ** (day - s.start).days


def mondays(s: Setting, day: dt.date) -> float:
    return 3 if day.weekday() == 0 else 1


def quiet_days_off(s: Setting, day: dt.date) -> float:
    return 1 if s.calendar.is_workday(day) else 0.2


def workdays_so_far(s: Setting, day: dt.date) -> float:
    return len(s.calendar.workdays(Period(day.replace(day=1), day)))


SHAPES: dict[str, Callable[[Setting, dt.date], float]] = {
    "flat": lambda s, day: 1,
    "1% daily growth": growth,
    "Mondays at 3x": mondays,
    "peak in the month's last 1-3 days": month_end,
    "peak in its last 1-3 workdays": last_workdays,
    "month to date": lambda s, day: day.day,
    "month to date, by workdays": workdays_so_far,
    "a lasting step": lambda s, day: s.step if day >= s.step_date else 1,
    "Poisson, 20 a day": lambda s, day: 1,
    "peak building over the last 4 days": lambda s, day: 1 + (s.peak - 1) * max(4 - days_left(day), 0) / 4,
    "peak in the first 1-3 days": lambda s, day: s.peak if day.day <= s.spell else 1,
    "peak on the 15th": lambda s, day: s.peak if day.day == 15 else 1,
    "running total of Mondays at 3x": mondays,
    "running total of quiet weekends": quiet_days_off,
    "quiet weekends and holidays": quiet_days_off,
    "growth, Mondays and month end": lambda s, day: growth(s, day) * mondays(s, day) * month_end(s, day),
}


def poisson(rng: random.Random, mean: float) -> int:
    count, elapsed = 0, rng.expovariate(mean)
    while elapsed < 1:
        count, elapsed = count + 1, elapsed + rng.expovariate(mean)
    return count


def choose(name: str, rng: random.Random) -> Setting:
    start = dt.date(2026, 1, 1) + rng.randrange(1500) * DAY
    return Setting(
        start=start,
        size=math.exp(rng.uniform(math.log(100), math.log(1_000_000))),
        peak=rng.uniform(1.4, 4),
        spell=rng.randint(1, 3),
        step_date=start + rng.randrange(80, 330) * DAY,
        step=rng.choice([0.5, 0.7, 1.4, 2]),
        weekdays_only=rng.random() < 0.5,
        calendar=Calendar(holidays="GB-ENG" if "holidays" in name else None),
    )


def series(name: str, s: Setting, rng: random.Random) -> Iterator[tuple[dt.date, int]]:
    total = 0
    for day in Period(s.start.replace(day=1), s.start + 364 * DAY).days():
        mean = s.size * SHAPES[name](s, day)
        rows = poisson(rng, 20) if name.startswith("Poisson") else round(mean * rng.gauss(1, NOISE))
        if name.startswith("running total"):
            rows = total = rows + total * (day.day > 1)
        if rows and day >= s.start and (day.weekday() < 5 or not s.weekdays_only):
            yield day, rows


class Score(NamedTuple):
    caught: float  # The share of drops.
    false_blocks: int


def score(name: str, seed: int, method: Method) -> Score:
    rng = random.Random(f"{name} {seed}")
    s = choose(name, rng)
    history: list[Count] = []
    caught, false_blocks = [], 0
    for day, rows in series(name, s, rng):
        band = expect(history, Period.around(day), method=method, max_change=0.2, calendar=s.calendar)
        blocked = band is not None and not band.low <= rows <= band.high
        if band and day >= s.start + LEARNING:
            caught.append(not band.low <= round(rows * (1 - DROP)) <= band.high)
            false_blocks += blocked
        moved = name == "a lasting step" and day >= s.step_date
        history.append(Count(day, rows, accepted=blocked, new_normal=blocked and moved))
    return Score(sum(caught) / len(caught), false_blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="Only series whose name holds this.")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    methods: tuple[Method, ...] = ("like days", "last")
    print('| Series | "like days": caught | false blocks | "last": caught | false blocks |')
    print("|---|---|---|---|---|")
    for name in (name for name in SHAPES if options.only in name):
        cells = [name]
        for method in methods:
            caught, blocks = zip(*(score(name, seed, method) for seed in seeds), strict=True)
            cells.append(f"{sum(caught) / len(seeds):.1%} ({min(caught):.1%})")
            cells.append(f"{sum(blocks) / len(seeds):.1f} ({max(blocks)})")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
