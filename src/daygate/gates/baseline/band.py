"""The range that a row count must be in."""

import datetime as dt
import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from daygate.calendar import Calendar, Period


class Count(Struct, frozen=True):
    date: dt.date
    rows: int
    accepted: bool = False
    new_normal: bool = False


class Band(Struct, frozen=True):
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
    last = next((c for c in reversed(history) if c.rows and (c.new_normal or not c.accepted)), None)
    if last is None or math.isinf(max_change):
        return None
    margin = math.floor(last.rows * max_change + 1e-6)
    arithmetic = f"{last.rows:,} on {last.date}, +/-{max_change * 100:g}%"
    return Band(last.rows, max(0, last.rows - margin), last.rows + margin, arithmetic)
