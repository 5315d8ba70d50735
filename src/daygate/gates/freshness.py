"""Whether rows belong to the business date, or are an earlier date's again."""

from collections.abc import Iterable, Mapping
from datetime import date

from daygate.calendar import Calendar, Period
from daygate.ledger.extracts import Extract
from daygate.ledger.runs import GateResult
from daygate.wording import count

GATE = "freshness"

# Data with rows on this many workdays, and on most of them, is daily data.
_DAILY_DAYS = 3
_DAILY_SHARE = 0.8


def by_column(
    days: Mapping[date, int], column: str, period: Period, today: date, calendar: Calendar
) -> GateResult:
    # One mistyped year must not make a table fresh for ever.
    real = {day for day in days if day <= max(today, period.end)}
    if not real:
        held = "only dates in the future" if days else "no rows"
        return GateResult(GATE, False, f"It has {held}, and nothing for {period}.")
    newest = max(real)
    needed = _must_reach(real, period, calendar)
    if newest < needed:
        return GateResult(GATE, False, f"Its newest {column} is {newest}, and it needs rows from {needed}.")
    return GateResult(GATE, True, f"Its newest {column} is {newest}.")


def _must_reach(days: set[date], period: Period, calendar: Calendar) -> date:
    """Any row of a week or month will do, except that daily data must reach its last workday."""
    if period.span == "day":
        return period.start
    workdays = calendar.workdays(period)
    newest = max(days)
    so_far = [day for day in workdays if day <= newest]
    with_rows = len(days.intersection(so_far))
    is_daily = with_rows >= max(_DAILY_DAYS, _DAILY_SHARE * len(so_far))
    return workdays[-1] if is_daily else period.start


def by_difference(fingerprint: str, earlier: Iterable[Extract | None]) -> GateResult:
    for extract in earlier:
        if extract and extract.fingerprint == fingerprint:
            return GateResult(
                GATE,
                False,
                f"Its rows are the same as on {extract.date}. If it seldom changes, set fresh = false.",
            )
    return GateResult(GATE, True, "Its rows are not an earlier date's again.")


def by_delivery(new: int, period: Period, last_published: date | None) -> GateResult:
    since = f" since the report for {last_published}" if last_published else ""
    if not new:
        return GateResult(GATE, False, f"Nothing has been delivered for {period}{since}.")
    return GateResult(GATE, True, f"It has {count(new, 'delivery', 'deliveries')} for {period}.")
