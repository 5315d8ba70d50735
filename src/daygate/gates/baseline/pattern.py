"""Learns the weekly and monthly pattern of a series of counts.

It works on steps: the change in the log of the count from one date to the next. There, growth is too
small to matter, and an incident or a lasting change is an outlier that medians ignore. Effects are
added one at a time, best first, for as long as one explains clearly more than noise would.
"""

import datetime as dt
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from daygate.gates.baseline import effects
from daygate.gates.baseline.almanac import Almanac, Occasion
from daygate.gates.baseline.effects import Effect

# A gain is the error that an effect removes, summed over the steps, in standard deviations of their noise.
_CLEAR_GAIN = 8
_EQUAL_GAIN = 2.5
_LEAST_NOISE = 0.02
_SMALLEST_EFFECT = 0.06
_MOST_EFFECTS = 12

# Effects that explain the past equally well, likeliest first. Until a month ends on a weekend,
# nothing tells "the last day" from "the last workday".
Rivals = list[Effect]


class _Candidate(NamedTuple):
    gain: float
    rarity: int
    effect: Effect


class Pattern(NamedTuple):
    effects: list[Rivals]
    surprises: list[float]  # What is left unexplained of each step.

    def is_ordinary(self, date: dt.date) -> bool:
        return not any(effect.is_occasional and effect.value(date) for effect, *_ in self.effects)


def learn(rows: Mapping[dt.date, int], almanac: Almanac) -> Pattern:
    """`rows` is oldest first, and holds no zero."""
    if len(rows) < 3:
        return Pattern([], _surprises(rows, []))
    search = _Search(rows, almanac)
    if almanac.span != "day":
        found = search.add_occasions(*search.shapes([]))
        return Pattern(found, _surprises(rows, found))

    def with_weekdays(monthly: list[Rivals]) -> list[Rivals]:
        return [[_weekly(rows, monthly, almanac)], *monthly]

    # Weekdays are first measured through the month's pattern, and again without it as it comes to light.
    start = with_weekdays([])
    starts = [with_weekdays(shape) if shape else start for shape in search.shapes(start, [])]
    start = min(starts, key=lambda effects: sum(map(abs, _surprises(rows, effects))))
    found = search.add_occasions(start)
    if found != start:
        found = search.add_occasions(with_weekdays(found[1:])[: len(start)])
    return Pattern(found, _surprises(rows, found))


def _unexplained(rows: Mapping[dt.date, int], found: Sequence[Rivals]) -> dict[dt.date, float]:
    logs = {date: math.log(count) for date, count in rows.items()}
    for effect, *_ in found:
        logs = {date: log - effect.value(date) for date, log in logs.items()}
    return logs


def _steps(values: Iterable[float]) -> list[float]:
    return [after - before for before, after in pairwise(values)]


def _surprises(rows: Mapping[dt.date, int], found: Sequence[Rivals]) -> list[float]:
    return _steps(_unexplained(rows, found).values())


def _weekly(rows: Mapping[dt.date, int], monthly: Sequence[Rivals], almanac: Almanac) -> Effect:
    logs = _unexplained(rows, monthly)

    def error(effect: Effect) -> float:
        return sum(map(abs, _steps(log - effect.value(day) for day, log in logs.items())))

    return min(effects.weekly(logs, almanac), key=error)


class _Search:
    def __init__(self, rows: Mapping[dt.date, int], almanac: Almanac) -> None:
        self._rows = rows
        self._almanac = almanac
        self._chance = [math.sqrt(1 / before + 1 / after) for before, after in pairwise(rows.values())]
        # For each occasion, the steps that enter it (+1) and leave it (-1).
        self._edges: dict[Occasion, list[tuple[int, int]]] = {}
        for step, (before, after) in enumerate(pairwise(map(almanac.occasions, rows))):
            for occasion in before ^ after:
                self._edges.setdefault(occasion, []).append((step, 1 if occasion in after else -1))

    def shapes(self, *assumptions: Sequence[Rivals]) -> Iterator[list[Rivals]]:
        """Under each assumption, the best effect whose size the calendar gives, if one is clearly there."""
        shapes = [] if self._almanac.span == "day" else list(effects.period_length(self._almanac))
        if self._almanac.span != "month" and (
            restarts := _restarts(_unexplained(self._rows, assumptions[0]))
        ):
            # With a head start, a single fall at the turn of a month would pass for a pattern.
            shapes += effects.month_to_date(self._rows, self._almanac, head_starts=restarts >= 2)
        steps = [_steps(map(shape.value, self._rows)) for shape in shapes]
        for assumption in assumptions:
            surprises = _surprises(self._rows, assumption)
            noise = self._noise(surprises)
            gains = [_gain(enumerate(sizes), surprises, noise) for sizes in steps]
            best = max(gains, default=0)
            yield [[shapes[gains.index(best)]]] if best >= _CLEAR_GAIN else []

    def add_occasions(self, found: list[Rivals]) -> list[Rivals]:
        surprises = _surprises(self._rows, found)
        for _ in range(_MOST_EFFECTS):
            candidates = list(self._occasions(surprises, self._noise(surprises)))
            best = max((candidate.gain for candidate in candidates), default=0)
            if best < _CLEAR_GAIN:
                break
            equals = [candidate for candidate in candidates if candidate.gain > best - _EQUAL_GAIN]
            equals.sort(key=lambda candidate: (candidate.rarity, -candidate.gain))
            rivals = [effect for _, rarity, effect in equals if rarity == equals[0].rarity]
            found = [*found, rivals]
            explained = _steps(map(rivals[0].value, self._rows))
            surprises = [surprise - step for surprise, step in zip(surprises, explained, strict=True)]
        return found

    def _noise(self, surprises: Sequence[float]) -> list[float]:
        """Each step's standard deviation: the usual one, or more where the counts are small."""
        usual = max(1.5 * median(map(abs, surprises)), _LEAST_NOISE)
        share = min(1, 1.5 * median(abs(s) / c for s, c in zip(surprises, self._chance, strict=True)))
        return [max(usual, share * chance) for chance in self._chance]

    def _occasions(self, surprises: Sequence[float], noise: Sequence[float]) -> Iterator[_Candidate]:
        for occasion, edges in sorted(self._edges.items()):
            sizes = sorted(surprises[step] * sign for step, sign in edges)
            # Of two middle values the smaller, so that peaks within peaks are peeled off one by one.
            size = min(sizes[(len(sizes) - 1) // 2], sizes[len(sizes) // 2], key=abs)
            if abs(size) < _SMALLEST_EFFECT:
                continue
            # One occurrence has two edges, so a third shows that it has happened twice.
            if sum(other / size > 0.5 for other in sizes) >= max(3, len(sizes) // 2 + 1):
                gain = _gain(((step, size * sign) for step, sign in edges), surprises, noise)
                yield _Candidate(gain, occasion.rarity, effects.on_occasion(occasion, size, self._almanac))


def _gain(steps: Iterable[tuple[int, float]], surprises: Sequence[float], noise: Sequence[float]) -> float:
    return sum((abs(surprises[step]) - abs(surprises[step] - size)) / noise[step] for step, size in steps)


def _restarts(logs: Mapping[dt.date, float]) -> int:
    """How many months began well below the middle of the month before; 0 unless most did."""
    months = [[logs[day] for day in days] for _, days in groupby(logs, key=lambda day: day.month)]
    restarts = sum(after[0] < median(before) - 0.1 for before, after in pairwise(months))
    return restarts if 2 * restarts >= len(months) - 1 else 0
