"""Any column that DuckDB can write, brought down to a few plain types, or to exact text."""

import json
import struct
from collections.abc import Callable, Iterator
from datetime import time, timedelta, timezone
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from daygate.connectors.instants import each_distinct, is_endless, local_times, utc_offsets
from daygate.store import StoredTable
from daygate.wording import count

MICROSECONDS_A_DAY = 86_400_000_000

_BATCH_CELLS = 65_536
_BATCH_BYTES = 4_000_000
# Parquet's INTERVAL, which Arrow has no reader for: months, days and milliseconds.
_INTERVAL = pa.binary(12)


def batches(table: StoredTable) -> Iterator[pa.RecordBatch]:
    """The rows in pieces of about one size, however wide the table or long its text."""
    for batch in table.batches(max(_BATCH_CELLS // max(len(table.schema), 8), 1024)):
        step = max(len(batch) // (batch.get_total_buffer_size() // _BATCH_BYTES + 1), 1)
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)


def plain(array: pa.Array, zone: ZoneInfo) -> pa.Array:
    """As text, booleans, integers, decimals, doubles, dates, times, or the zone's local timestamps."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return plain(array.dictionary_decode(), zone)
    if pa.types.is_timestamp(kind) and kind.tz:
        return local_times(array, zone)
    if kind == pa.float32():
        return array.cast(pa.string()).cast(pa.float64())  # So that 1.1 is not 1.100000023841858.
    if is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_string(kind) or _is_moment(kind):
        return array
    if pa.types.is_nested(kind):
        return _each(_nestable(array, zone), lambda value: json.dumps(value, ensure_ascii=False, default=str))
    if kind == _INTERVAL:
        return _each(array, _interval)
    return _each(array, lambda value: f"0x{value.hex()}" if isinstance(value, bytes) else str(value))


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_floating(kind))


def exact_text(array: pa.Array) -> pa.Array:
    """A plain array as text that loses nothing: every digit, and dates in ISO form."""
    kind, text = array.type, array.cast(pa.string())
    if pa.types.is_decimal(kind) and kind.scale > 6:
        return patched(text, pc.match_substring(text, "E"), lambda value: format(Decimal(value), "f"))
    if pa.types.is_floating(kind):
        words = {"inf": "Infinity", "-inf": "-Infinity"}
        return patched(text, pc.invert(pc.is_finite(array)), lambda value: words.get(value, "NaN"))
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        text = patched(text, is_endless(array), lambda value: "-infinity" if "-" in value else "infinity")
    if pa.types.is_time(kind) or pa.types.is_timestamp(kind):
        return pc.utf8_rtrim(pc.utf8_rtrim(text, "0"), ".") if kind.unit != "s" else text
    return text


def with_offset(array: pa.Array, zone: ZoneInfo) -> pa.Array:
    """Instants as text in the zone, with the offset that tells apart the hour which autumn repeats."""
    offsets = each_distinct(
        utc_offsets(array, zone),
        lambda seconds: (
            time(tzinfo=timezone(timedelta(seconds=seconds))).isoformat().removeprefix("00:00:00")
        ),
        pa.string(),
    )
    return joined(exact_text(plain(array, zone)), pc.if_else(is_endless(array), "", offsets))


def joined(*pieces: pa.Array | str) -> pa.Array:
    """Row by row, the pieces end to end. Null where any of them is."""
    return pc.binary_join_element_wise(*pieces, "")


def patched(text: pa.Array, where: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """For the rare values that need Python."""
    if not where.true_count:
        return text
    where = where.fill_null(False)
    return pc.replace_with_mask(text, where, _each(text.filter(where), change))


def raw_bytes(text: pa.Array) -> pa.Buffer:
    """All the strings of an array end to end, without copying them."""
    _, offsets, data = text.buffers()
    ends = memoryview(offsets).cast("B").cast("i")
    return data[ends[text.offset] : ends[text.offset + len(text)]] if data else pa.py_buffer(b"")


def _is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date32(kind) or pa.types.is_timestamp(kind) or pa.types.is_time(kind))


def _each(array: pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    return pa.array([None if value is None else spell(value) for value in array.to_pylist()], pa.string())


def _nestable(array: pa.Array, zone: ZoneInfo) -> pa.Array:
    """A list, map or struct whose innermost values JSON can spell."""
    kind = array.type
    if pa.types.is_struct(kind):
        fields = [_nestable(field, zone) for field in array.flatten()]
        return pa.StructArray.from_arrays(fields, [field.name for field in kind], mask=array.is_null())
    if pa.types.is_map(kind):
        return _nestable(array.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))), zone)
    if pa.types.is_list(kind):
        whole = pa.concat_arrays([array])  # A slice cannot be given a mask.
        return pa.ListArray.from_arrays(whole.offsets, _nestable(whole.values, zone), mask=whole.is_null())
    values = plain(array, zone)
    return exact_text(values) if _is_moment(values.type) or pa.types.is_decimal(values.type) else values


def _interval(packed: bytes) -> str:
    months, days, milliseconds = struct.unpack("<3I", packed)
    parts = [count(number, unit) for number, unit in ((months, "month"), (days, "day")) if number]
    if milliseconds or not parts:
        minutes, seconds = divmod(milliseconds, 60_000)
        clock = f"{minutes // 60:02}:{minutes % 60:02}:{seconds / 1000:06.3f}"
        parts.append(clock.rstrip("0").rstrip("."))
    return " ".join(parts)
