"""Dates and times, as people type them. Whatever cannot be read becomes a null."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.config.inputs import Kind
from daygate.reading.arrays import (
    cast_or_none,
    first_of,
    first_true,
    first_value,
    only,
    per_distinct,
    raw,
    without,
)
from daygate.reading.values.context import DOUBT, ColumnContext
from daygate.reading.values.date_words import month_number, plain_words, with_plain_times

ORDERS = ("dmy", "mdy")
MOMENT = pa.timestamp("us")
SHORT_DATE = r"^\D*\d\d[-/. 年년]+\d\d?[-/. 月월]+\d\d?(\D|$)"  # Its year may be first or last.

_TOKENS = r"(\d+|[a-zа-я]+)(?:[-/., 年月년월]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d))" * 2 + r"(\d+)[.,日일 ]*"
_DAY_AND_TIME = (
    r"(?i)^(?P<day>.*?[^\s,])(?:[\s,T_:]+(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?[\s\x{202f}]*(?P<half>[ap]\.?\s?m\.?)?"
    r"\s*(?P<offset>Z|UTC|GMT|(?:UTC|GMT)?\s?[-+]\d\d(?::?\d\d)?)?)?$"
)
_COMPACT = re.compile(r"^(\d{8})T?(\d\d)(\d\d)(\d\d)(Z?)$")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d[\d:.]*(?P<offset>Z|[-+][\d:]+)?)?")
_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
_RANGE = [pa.scalar(day * 86_400 * 10**6, MOMENT) for day in (_FIRST_DAY, _LAST_DAY + 1)]
# Other years are of another calendar, such as the Thai 2570 and the Hijri 1448, or are slips.
_USUAL_YEARS = (1753, 2399)
_STAND_IN_YEARS = (1, 1000, 1601, 2999, 3000, 4000, 4712, 9998, 9999)  # For "always" and "never".


@lru_cache(maxsize=1 << 15)
def day_from(text: str, order: str, years_from: int | None) -> date | None:
    if len(text) > 50:
        return None
    text = plain_words(text)
    if match := re.fullmatch(r"((?:19|20|99)\d\d)(\d\d)(\d\d)", text) or re.fullmatch(_TOKENS, text):
        one, two, three = match.groups()
    else:
        return None
    if one.isalpha():
        month, day, year = one, two, three
    elif len(one) == 4 or (order == "ymd" and len(three) <= 2):
        year, month, day = one, two, three
    elif order == "ymd" and not two.isalpha():
        return None
    elif two.isalpha() or order == "dmy":
        day, month, year = one, two, three
    else:
        month, day, year = one, two, three
    if len(year) == 2 and years_from is not None:
        year = str(years_from + (int(year) - years_from) % 100)
    try:
        number = month_number(month) if month.isalpha() else int(month) * (len(month) <= 2)
        return date(int(year), number, int(day)) if len(year) == 4 and len(day) <= 2 else None
    except (ValueError, OverflowError):
        return None


def month_start(text: str, years_from: int | None) -> date | None:
    """The first day of a month such as "Jan 2027", "2027-01" or "01/2027"."""
    match = re.fullmatch(r"(\d{1,4}|[^\W\d]+)[-/.\s'年M]*(?:(?<=\D)|(?<=^\d{4}))(\d{1,4}|[^\W\d]+)月?", text)
    if match is None or (text.isdecimal() and len(text) != len("202701")):
        return None
    year, month = match.groups() if match[1].isdecimal() and len(match[1]) == 4 else match.groups()[::-1]
    is_clear = year.isdecimal() and (len(year) == 4 or not month.isdecimal())
    return day_from(f"1 {month} {year}", "dmy", years_from) if is_clear else None


def from_text(text: pa.Array, context: ColumnContext) -> pa.Array:
    values = _iso(text, context)
    if values is None:
        values = _typed(text, context)
        if values.null_count > text.null_count and not (plainer := with_plain_times(text)).equals(text):
            context.proofs.clear()
            values = _typed(plainer, context)
    return _in_usual_years(values, context)


def _in_usual_years(values: pa.Array, context: ColumnContext) -> pa.Array:
    first, last = _USUAL_YEARS
    first = min(first, context.years_from or first)
    low, high = pc.min_max(values).as_py().values()
    if context.any_year or low is None or (low.year >= first and high.year <= last):
        return values
    years = pc.year(values)
    usual = pc.and_(pc.greater_equal(years, first), pc.less_equal(years, last))
    return only(values, pc.or_(usual, pc.is_in(years, pa.array(_STAND_IN_YEARS, pa.int64()))))


def _typed(text: pa.Array, context: ColumnContext) -> pa.Array:
    if _COMPACT.match(text[first_value(text)].as_py()):
        text = pc.replace_substring_regex(text, _COMPACT.pattern, r"\1 \2:\3:\4\5")
    data = raw(text)
    if b":" not in data and not (b" " in data and b"." in data):
        days = _days(text, context)
        return days if context.type.kind is Kind.DATE else days.cast(MOMENT)
    day, *clock, offset = pc.extract_regex(text, _DAY_AND_TIME).flatten()
    moments = pc.add(_days(day, context).cast(MOMENT), _time_of_day(*clock))
    if not raw(offset):
        return from_native(moments, context)
    has_offset = pc.not_equal(offset, "")
    if context.type.kind is Kind.DATE:  # Midnight in any zone is how many systems write a plain date.
        has_offset = pc.and_(has_offset, pc.not_equal(pc.floor_temporal(moments, unit="day"), moments))
    shift = per_distinct(only(offset, has_offset), _offset_seconds, pa.duration("s"))
    elsewhere = local(pc.subtract(moments, shift), context.zone)
    return from_native(first_of([elsewhere, without(moments, has_offset)]), context)


def _iso(text: pa.Array, context: ColumnContext) -> pa.Array | None:
    """The quick way, for a column that is all in ISO 8601."""
    match = _ISO.fullmatch(text[first_value(text)].as_py())
    if match is None or (match["offset"] and context.type.kind is Kind.DATE):
        return None
    arrow = pa.timestamp("us", "UTC" if match["offset"] else None) if match["time"] else pa.date32()
    values = cast_or_none(text, arrow)
    return None if values is None else from_native(values, context)


def _days(text: pa.Array, context: ColumnContext) -> pa.Array:
    encoded = text.dictionary_encode()
    worth_a_look = pc.match_substring_regex(encoded.dictionary, r"\d\D+\d|^\d{8}$|[^ -~]")
    distinct = only(encoded.dictionary, worth_a_look).to_pylist()

    def read(order: str) -> pa.Array:
        days = [value and day_from(value, order, context.years_from) for value in distinct]
        return pa.array(days, pa.date32()).take(encoded.indices)

    days = context.either(ORDERS, read)
    if context.years_from is None or context.reading:
        return days
    # 27-01-15 rules out the month first, yet it proves the day first only if the year cannot be first.
    is_short = pc.match_substring_regex(encoded.dictionary, SHORT_DATE).take(encoded.indices)
    short, year_first = only(days, is_short), read("ymd")
    row = first_true(pc.not_equal(short, year_first))
    if row is not None and not pc.and_(short.is_valid(), year_first.is_null()).true_count:
        others = replace(context, proofs={})
        others.either(ORDERS, lambda order: without(read(order), is_short))
        if others.proofs.keys() <= {DOUBT}:
            context.proofs = {DOUBT: row}
    return days


def _time_of_day(
    hour: pa.Array, minute: pa.Array, second: pa.Array, fraction: pa.Array, half: pa.Array
) -> pa.Array:
    hours, minutes, seconds = (
        pc.ascii_lpad(part, 1, "0").cast(pa.int64()) for part in (hour, minute, second)
    )
    possible = pc.and_(pc.less(hours, 24), pc.less(pc.max_element_wise(minutes, seconds), 60))
    if raw(half):
        afternoon = pc.starts_with(pc.ascii_lower(half), "p")
        morning = pc.and_not(pc.not_equal(half, ""), afternoon)
        possible = pc.and_not(possible, pc.and_(morning, pc.greater(hours, 12)))
        hours = pc.if_else(pc.and_(afternoon, pc.less(hours, 12)), pc.add(hours, 12), hours)
        hours = pc.if_else(pc.and_(morning, pc.equal(hours, 12)), 0, hours)
    total = pc.multiply(pc.add(pc.multiply(pc.add(pc.multiply(hours, 60), minutes), 60), seconds), 10**6)
    if raw(fraction):
        total = pc.add(total, pc.divide(pc.ascii_rpad(fraction, 9, "0").cast(pa.int64()), 1000))
    return only(total, possible).cast(pa.duration("us"))


def _offset_seconds(offset: str) -> int | None:
    match = re.search(r"([-+])(\d\d):?(\d\d)?", offset)
    if match is None:
        return 0
    hours, minutes = int(match[2]), int(match[3] or 0)
    return int(f"{match[1]}{hours * 3600 + minutes * 60}") if hours <= 14 and minutes < 60 else None


def local(instants: pa.Array, zone: ZoneInfo) -> pa.Array:
    """UTC instants as the wall clock of `zone` shows them.

    Arrow's own zones need a database that Windows lacks, and drop daylight saving after 2037.
    """
    utc = instants.cast(MOMENT)

    def offset(seconds: int) -> object:
        inside = min(max(seconds, -2_000_000_000), 30_000_000_000)
        return zone.fromutc(datetime(1970, 1, 1, tzinfo=zone) + timedelta(seconds=inside)).utcoffset()

    # Clocks change on a quarter of an hour.
    quarters = pc.floor_temporal(utc, 15, "minute").cast(pa.timestamp("s"), safe=False).cast(pa.int64())
    return pc.add(utc, per_distinct(quarters, offset, pa.duration("us")))


def from_native(layer: pa.Array, context: ColumnContext) -> pa.Array:
    """Date cells, which are timestamps or dates, and numbers such as 20270131."""
    wants_day = context.type.kind is Kind.DATE
    if not pa.types.is_temporal(layer.type):
        numbers = layer.cast(pa.float64(), safe=False)
        numbers = only(numbers, pc.and_(pc.greater(numbers, 19e6), pc.less(numbers, 1e8)))
        layer = per_distinct(numbers, lambda number: day_from(f"{number:.15g}", "dmy", None), pa.date32())
    if pa.types.is_date(layer.type):
        days = layer.cast(pa.int32())
        low, high = pc.min_max(days).as_py().values()
        if low is not None and not (low >= _FIRST_DAY and high <= _LAST_DAY):
            layer = only(layer, pc.and_(pc.greater_equal(days, _FIRST_DAY), pc.less_equal(days, _LAST_DAY)))
        return layer if wants_day else layer.cast(MOMENT)
    if layer.type.tz is not None:
        layer = local(layer, context.zone)
    layer = only(layer, pc.and_(pc.greater_equal(layer, _RANGE[0]), pc.less(layer, _RANGE[1])))
    if not wants_day:
        return layer
    days = layer.cast(pa.date32(), safe=False)
    return only(days, pc.equal(days.cast(MOMENT), layer))
