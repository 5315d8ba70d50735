"""The range that a row count must be in."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from daygate.calendar import Calendar, Period
from daygate.gates.baseline.almanac import Almanac
from daygate.gates.baseline.pattern import Pattern, learn

_COUNTS_REMEMBERED = 200
_MOST_AVERAGED = 8
# Standard deviations. Chance alone goes further about once in 2,000 dates.
_CHANCE = 3.5
# Until counts have been seen to vary, enough to let 20 rows become 13, but not 40 become 26.
_FIRST_DISPERSION = 0.2


class Count(Struct, frozen=True):
    """A date's row count, which passed the gate or was accepted."""

    date: dt.date
    rows: int
    accepted: bool = False
    new_normal: bool = False


class Band(Struct, frozen=True):
    """`low` and `high` both pass. `arithmetic` is a phrase that shows where they come from."""

    expected: int
    low: int
    high: int
    arithmetic: str


def expect(
    history: Sequence[Count],
    period: Period,
    *,
    method: Literal["like days", "last"],
    max_change: float,
    calendar: Calendar,
) -> Band | None:
    """The band for `period`, from earlier dates' counts, oldest first. None if there is nothing to go by."""
    anchors = _anchors(history)
    if not anchors or math.isinf(max_change):
        return None
    if method == "last":
        last = anchors[0]
        low, high = _within(last.rows, last.rows, max_change)
        return Band(last.rows, low, high, f"{last.rows:,} on {last.date}, +/-{max_change * 100:g}%")
    rows = {count.date: count.rows for count in history[-_COUNTS_REMEMBERED:] if count.rows}
    pattern = learn(rows, Almanac(calendar, period.span))
    if history[-1].accepted:
        # The pattern has just been wrong, and a misjudged peak as the start would block a whole month.
        anchors = [anchor for anchor in anchors if pattern.is_ordinary(anchor.date)] or anchors
    return _like_days(anchors, rows, pattern, period.date, max_change)


def _anchors(history: Sequence[Count]) -> list[Count]:
    """The counts that say what is normal now, newest first. An empty date says nothing about the next."""
    anchors = []
    for count in reversed(history):
        if count.rows and (count.new_normal or not count.accepted):
            anchors.append(count)
            if count.new_normal or len(anchors) == _MOST_AVERAGED:
                break
    return anchors


def _within(least: float, most: float, max_change: float) -> tuple[int, int]:
    # Rounded first, so that binary noise does not shut out a count that is exactly on the limit.
    low, high = round(least * (1 - max_change), 4), round(most * (1 + max_change), 4)
    return max(math.ceil(low), 0), math.floor(high)


def _like_days(
    anchors: Sequence[Count], rows: Mapping[dt.date, int], pattern: Pattern, date: dt.date, max_change: float
) -> Band:
    last = anchors[0]
    factors, below, above = _factors(pattern, last.date, date)
    scale = math.prod(factor for factor, _ in factors)
    dispersion = _dispersion(rows, pattern, min(last.rows, last.rows * scale))

    # A small count is a poor guide on its own, so earlier ones join it until chance is within the limit.
    used, total, weight = 0, 0, 0.0
    for anchor in anchors:
        used, total = used + 1, total + anchor.rows
        weight += math.exp(sum(e.value(anchor.date) - e.value(last.date) for e, *_ in pattern.effects))
        if _CHANCE * math.sqrt(dispersion * (1 + weight / scale) / total) <= max_change:
            break
    start = round(total / weight, 1)
    expected = round(start * scale)

    low, high = _within(expected * below, expected * above, max_change)
    # The square root of a count has the same spread whatever its size.
    reach = _CHANCE / 2 * math.sqrt(dispersion * (1 + start * scale / total))
    least = min(low, math.ceil(max(math.sqrt(expected * below + 3 / 8) - reach, 0) ** 2 - 3 / 8))
    most = max(high, math.floor((math.sqrt(expected * above + 3 / 8) + reach) ** 2 - 3 / 8))

    words = f"{last.rows:,} on {last.date}"
    if start != last.rows:
        words = f"{start:,.10g} (the level of the last {used} counts, to {last.date})"
    if factors:
        words += "".join(f" x {factor:g} {reason}" for factor, reason in factors) + f" = {expected:,}"
    words += f", +/-{max_change * 100:g}%"
    if (least, most) != (low, high):
        words += ", widened for chance in a small count"
    if below < 1 or above > 1:
        words += ", widened until it is clear which days the pattern falls on"
    return Band(expected, least, most, words)


def _factors(pattern: Pattern, start: dt.date, end: dt.date) -> tuple[list[tuple[float, str]], float, float]:
    """What scales a count from `start` to `end` and why, and how far below and above rival effects put it."""
    changes: dict[str, float] = {}
    below = above = 0.0
    for rivals in pattern.effects:
        change, *others = [effect.value(end) - effect.value(start) for effect in rivals]
        reason = rivals[0].reason(end)
        changes[reason] = changes.get(reason, 0) + change
        doubts = [0, *(other - change for other in others if abs(other - change) > 0.1)]
        below, above = below + min(doubts), above + max(doubts)
    # Rounded before they are used, so that the sum can be checked as it is shown.
    factors = [(float(f"{math.exp(change):.3g}"), reason) for reason, change in changes.items()]
    return [(factor, reason) for factor, reason in factors if factor != 1], math.exp(below), math.exp(above)


def _dispersion(rows: Mapping[dt.date, int], pattern: Pattern, size: float) -> float:
    """How much of the variance of independent arrivals (Poisson) to allow counts of about this size.

    As much as they have shown, and never more than all of it: a list of branches soon gets none.
    """
    shares = [
        min(surprise**2 / (1 / before + 1 / after), 2)
        for (before, after), surprise in zip(pairwise(rows.values()), pattern.surprises, strict=True)
        if size / 3 <= min(before, after) <= size * 3
    ]
    # Doubled, since an estimate that is too low by luck would cry wolf.
    return min(1, (_FIRST_DISPERSION / (1 + len(shares)) + 2 * sum(shares)) / (1 + len(shares)))
