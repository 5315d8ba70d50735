"""The shapes that a pattern is made of. Each is a function of the date, added to the log of the count."""

import datetime as dt
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import accumulate, pairwise
from statistics import fmean, median
from typing import NamedTuple

from daygate.calendar import DAY, Period
from daygate.gates.baseline.almanac import DAY_NAMES, Almanac, Occasion

_WEEKS_REMEMBERED = 12
# A table that grows through the month may start it with this many days' worth of rows.
_HEAD_STARTS = (0, 0.5, 1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 100)


class Effect(NamedTuple):
    value: Callable[[dt.date], float]
    reason: Callable[[dt.date], str]  # Why a count is scaled to reach this date, as in "for a Monday".
    is_occasional: bool = False


def on_occasion(occasion: Occasion, size: float, almanac: Almanac) -> Effect:
    def applies(date: dt.date) -> bool:
        return occasion in almanac.occasions(date)

    return Effect(
        lambda date: size * applies(date),
        lambda date: f"{'for' if applies(date) else 'after'} {occasion.name}",
        is_occasional=True,
    )


def weekly(logs: Mapping[dt.date, float], almanac: Almanac) -> Iterator[Effect]:
    """The weekdays' sizes, under each way that holidays may behave, likeliest first."""
    since = max(logs) - 7 * _WEEKS_REMEMBERED * DAY
    sizes = _weekday_sizes(
        {day: log for day, log in logs.items() if day > since and not almanac.is_closed(day)}
    )

    def effect(*, holiday_is_weekend: bool, catches_up: bool) -> Effect:
        def like(day: dt.date) -> dt.date:
            if holiday_is_weekend and almanac.is_closed(day):
                return almanac.end_of_weekend(day)
            if catches_up and almanac.follows_holiday(day):
                return almanac.end_of_weekend(day) + DAY
            return day

        def reason(day: dt.date) -> str:
            name = DAY_NAMES[like(day).weekday()]
            if like(day) == day:
                return f"for a {name}"
            return (
                f"for {'a holiday' if almanac.is_closed(day) else 'the day after a holiday'}, like a {name}"
            )

        return Effect(lambda day: sizes.get(like(day).weekday(), 0), reason)

    for holiday_is_weekend in (True, False):
        for catches_up in (False, True):
            yield effect(holiday_is_weekend=holiday_is_weekend, catches_up=catches_up)


def _weekday_sizes(logs: Mapping[dt.date, float]) -> dict[int, float]:
    """Each day is compared with the fortnight around it, so that growth and steps cancel out."""
    days = [(day.toordinal(), day.weekday(), log) for day, log in logs.items()]
    sizes: dict[int, float] = {}
    gaps: dict[int, list[float]] = {}
    # A median of days that are still unequal would jump about, so the first round takes the mean.
    for middle in (fmean, median, median):
        level = {number: log - sizes.get(weekday, 0) for number, weekday, log in days}
        gaps = {}
        for number, weekday, log in days:
            around = [level[near] for near in range(number - 7, number + 8) if near in level]
            gaps.setdefault(weekday, []).append(log - middle(around))
        sizes = {weekday: median(found) for weekday, found in gaps.items()}
    if not sizes:
        return {}
    usual = median(sizes.values())
    spread = 1.5 * median(abs(gap - sizes[weekday]) for weekday, found in gaps.items() for gap in found)
    learned = {}
    for weekday, found in gaps.items():
        size = sizes[weekday] - usual
        agreeing = sum(abs(gap - usual - size) < abs(size) / 2 for gap in found)
        if agreeing >= 2 and abs(size) > max(0.04, 3 * spread / math.sqrt(len(found))):
            learned[weekday] = size
    return learned


def month_to_date(rows: Mapping[dt.date, int], almanac: Almanac, *, head_starts: bool) -> Iterator[Effect]:
    """A table that starts again each month, and grows by the day, by the workday or as seen so far."""

    def effect(elapsed: Callable[[dt.date], float], head_start: float) -> Effect:
        return Effect(
            lambda day: math.log(max(elapsed(day) + head_start, 0.05)), lambda _: "for the month to date"
        )

    def with_days_off(share: float) -> Callable[[dt.date], float]:
        return _running_total(lambda day: 1 if almanac.is_workday(day) else share)

    def as_seen(shares: Mapping[int, float]) -> Callable[[dt.date], float]:
        return _running_total(lambda day: 0 if almanac.is_closed(day) else shares.get(day.weekday(), 0))

    for elapsed in (with_days_off(1), with_days_off(0)):
        for head_start in _HEAD_STARTS if head_starts else (0,):
            yield effect(elapsed, head_start)
    for elapsed in (*map(with_days_off, (0.2, 0.4, 0.7)), *map(as_seen, _daily_shares(rows, almanac))):
        yield effect(elapsed, 0)


def _daily_shares(rows: Mapping[dt.date, int], almanac: Almanac) -> Iterator[dict[int, float]]:
    """What each weekday adds to a running total, with 1 for a usual day."""
    added: dict[int, list[int]] = {}
    for before, day in pairwise(rows):
        if before.month == day.month and not almanac.is_closed(day):
            added.setdefault(day.weekday(), []).append(rows[day] - rows[before])
    usual = median(map(median, added.values())) if added else 0
    if usual <= 0:
        return
    seen = {weekday: max(median(found) / usual, 0) for weekday, found in added.items()}
    yield seen
    # Where weekends are not reported, Monday's rise may be two usual days' and its own.
    shared = {weekday: seen.get(weekday, 1) for weekday in range(7)}
    for unseen in shared.keys() - seen.keys():
        following = next(later % 7 for later in range(unseen, unseen + 7) if later % 7 in seen)
        shared[following] = max(shared[following] - 1, 0)
    yield shared


def _running_total(share: Callable[[dt.date], float]) -> Callable[[dt.date], float]:
    totals = cache(lambda first: list(accumulate(map(share, Period.around(first, "month").days()))))
    return cache(lambda day: totals(day.replace(day=1))[day.day - 1])


def period_length(almanac: Almanac) -> Iterator[Effect]:
    """A week or a month whose rows go by its number of days, or of workdays."""

    def effect(unit: str, counts: Callable[[dt.date], bool]) -> Effect:
        length = cache(lambda date: sum(map(counts, almanac.days_of(date))))
        return Effect(
            lambda date: math.log(max(length(date), 0.5)), lambda date: f"for {length(date)} {unit}"
        )

    yield effect("days", lambda _: True)
    yield effect("workdays", almanac.is_workday)
