"""What the calendar says about a business date: the raw material of a pattern."""

import datetime as dt
from calendar import monthrange
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from daygate.calendar import DAY, Calendar, Period

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# How far a busy spell may reach from either end of the month.
_LONGEST_SPELL = 7


class Occasion(NamedTuple):
    """Something that comes round, such as "the last workday of the month"."""

    name: str
    rarity: int = 0  # Of two occasions that explain the past equally well, the less rare is believed.


class Almanac:
    """Remembers its answers, since a pattern asks about each date many times."""

    def __init__(self, calendar: Calendar, span: Literal["day", "week", "month"]) -> None:
        self.span = span
        self.is_closed = cache(calendar.is_closed)
        self.is_workday = cache(calendar.is_workday)
        self.occasions = cache(self._occasions)
        self._workdays = cache(lambda first: calendar.workdays(Period.around(first, "month")))

    def days_of(self, date: dt.date) -> list[dt.date]:
        return list(Period.around(date, self.span).days())

    def follows_holiday(self, day: dt.date) -> bool:
        return self.is_closed(day - DAY) and self.is_workday(day)

    def end_of_weekend(self, day: dt.date) -> dt.date:
        """A recent Sunday, or what stands for it in this calendar; the day itself if there is no weekend."""
        for earlier in (day - back * DAY for back in range(1, 29)):
            if not (self.is_workday(earlier) or self.is_closed(earlier)) and self.is_workday(earlier + DAY):
                return earlier
        return day

    def _occasions(self, date: dt.date) -> frozenset[Occasion]:
        if self.span == "month":
            return frozenset([Occasion(f"{date:%B}"), *[Occasion("a quarter's end")] * (date.month % 3 == 0)])
        if self.span == "week":
            found = (occasion for day in self.days_of(date) for occasion in self._landmarks(day))
            return frozenset(Occasion(f"a week with {name}", rarity) for name, rarity in found)
        stretches = (_stretches(*place) for place in self._places(date))
        return frozenset([*self._landmarks(date), *self._details(date)]).union(*stretches)

    def _places(self, day: dt.date) -> Iterator[tuple[str, int, int]]:
        """The day's place from the month's start and from its end, in days and in workdays."""
        yield "day", day.day, _from_end(day)
        if self.is_workday(day):
            workdays = self._workdays(day.replace(day=1))
            yield "workday", workdays.index(day) + 1, len(workdays) - workdays.index(day)

    def _landmarks(self, day: dt.date) -> Iterator[Occasion]:
        """The occasions that may mark a whole week too."""
        if self.is_closed(day):
            yield Occasion("a holiday")
        for unit, from_start, from_end in self._places(day):
            if from_start == 1:
                yield Occasion(f"the first {unit} of the month")
            if from_end == 1:
                yield Occasion(f"the last {unit} of the month")
                if day.month % 3 == 0:
                    yield Occasion(f"the last {unit} of the quarter", 1)
        if day.day == 15:
            yield Occasion("day 15 of the month", 1)

    def _details(self, day: dt.date) -> Iterator[Occasion]:
        if self.follows_holiday(day):
            yield Occasion("the day after a holiday")
        for end, place in (("first", day.day), ("last", _from_end(day))):
            if place <= 7:
                yield Occasion(f"the {end} {DAY_NAMES[day.weekday()]} of the month", 2)


def _from_end(day: dt.date) -> int:
    return monthrange(day.year, day.month)[1] - day.day + 1


@cache
def _stretches(unit: str, from_start: int, from_end: int) -> frozenset[Occasion]:
    """The parts of the month that a day in this place belongs to."""
    found = {Occasion(f"{unit} {from_start} of the month", 1)}
    for end, place in (("first", from_start), ("last", from_end)):
        lengths = range(max(place, 2), _LONGEST_SPELL + 1)
        found.update(Occasion(f"the {end} {length} {unit}s of the month") for length in lengths)
    if 1 < from_end <= _LONGEST_SPELL:
        found.add(Occasion(f"{unit} {from_end} from the end of the month", 2))
    return frozenset(found)
