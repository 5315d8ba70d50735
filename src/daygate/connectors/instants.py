"""Columns of instants as a zone's local time, by Python's rules for that zone and not Arrow's."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

# DuckDB keeps 'infinity' as the largest number that the type holds.
_ENDLESS_DAY, _ENDLESS_INSTANT = 2**31 - 1, 2**63 - 1
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# A few days inside the years 1 to 9999, which are all that Python can count.
_FIRST_SECOND, _LAST_SECOND = -62_135_000_000, 253_402_000_000


def local_times(array: pa.Array, zone: ZoneInfo) -> pa.Array:
    """Timestamps with no zone, as this one's clocks show the instants."""
    unit = array.type.unit
    shift = pc.multiply(utc_offsets(array, zone), _TICKS_A_SECOND[unit])
    return pc.add(array.view(pa.int64()), pc.if_else(is_endless(array), 0, shift)).view(pa.timestamp(unit))


def is_endless(array: pa.Array) -> pa.Array:
    if pa.types.is_date32(array.type):
        return pc.equal(pc.abs(array.view(pa.int32())), _ENDLESS_DAY)
    return pc.equal(pc.abs(array.view(pa.int64())), _ENDLESS_INSTANT)


def each_distinct(array: pa.Array, change: Callable[[Any], object], kind: pa.DataType) -> pa.Array:
    encoded = array.dictionary_encode()
    return pa.array(map(change, encoded.dictionary.to_pylist()), kind).take(encoded.indices)


def utc_offsets(array: pa.Array, zone: ZoneInfo) -> pa.Array:
    """Seconds ahead of UTC at each instant. Arrow's own conversion knows no summer time after 2037."""

    def offset(second: int) -> int:
        within = min(max(second, _FIRST_SECOND), _LAST_SECOND)
        instant = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=within)
        return int((instant.astimezone(zone).utcoffset() or timedelta()).total_seconds())

    seconds = pc.divide(array.view(pa.int64()), _TICKS_A_SECOND[array.type.unit])
    # Python is asked about each day, and about each instant only on the days when the clocks change.
    days = pc.round_to_multiple(seconds, 86_400, round_mode="down")
    before, after = (each_distinct(ends, offset, pa.int64()) for ends in (days, pc.add(days, 86_400)))
    return each_distinct(pc.if_else(pc.equal(before, after), days, seconds), offset, pa.int64())
