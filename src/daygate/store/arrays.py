"""Arrow columns from Python's values and from a server's text. What will not convert exactly stays text."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

MOST_DIGITS = 38
EXACT_IN_A_FLOAT = 2**53
MOMENT = pa.timestamp("us")
INSTANT = pa.timestamp("us", "UTC")
_SIMPLE = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string(), bytes: pa.binary()}
_SIMPLE |= {date: pa.date32(), NoneType: pa.null()}
_UNDERSTOOD = {*_SIMPLE, Decimal, datetime, time}


def from_values(values: Sequence[Any]) -> pa.Array:
    """Left to guess, Arrow would turn True into 1.0, cut a time off a date, and take a local time for UTC."""
    kinds = set(map(type, values)) - {NoneType} or {NoneType}
    if not kinds <= _UNDERSTOOD or (float in kinds and not kinds <= {int, float}):
        values = [_plain(value) for value in values]
        kinds = set(map(type, values)) - {NoneType} or {NoneType}
    with suppress(pa.ArrowException, OverflowError):
        if kinds == {int, float} or kinds == {float}:
            return pa.array(values, pa.float64(), from_pandas=True)  # NaN is how frames say NULL.
        if len(kinds) == 1 and (kind := _SIMPLE.get(next(iter(kinds)))):
            return pa.array(values, kind)
    texts = pa.array([_text(value) for value in values], pa.string())
    if kinds <= {int, Decimal}:
        return decimals_from(texts)
    if kinds <= {date, datetime}:
        return from_text(texts, MOMENT, INSTANT)
    return times_from(texts) if kinds == {time} else texts


def from_text(texts: pa.Array, *kinds: pa.DataType) -> pa.Array:
    """As the first of the types that every value fits."""
    for kind in kinds:
        with suppress(pa.ArrowInvalid):
            return texts.cast(kind)
    return texts


def times_from(texts: pa.Array) -> pa.Array:
    # Arrow reads a time of day only as part of a timestamp.
    moments = from_text(pc.binary_join_element_wise("1970-01-01", texts, " "), MOMENT)
    return moments.cast(pa.time64("us")) if moments.type == MOMENT else texts


def decimals_from(texts: pa.Array) -> pa.Array:
    """With as many places as the longest value has."""
    point = pc.find_substring(texts, ".")
    after = pc.subtract(pc.binary_length(texts), pc.add(point, 1))
    places = pc.max(pc.if_else(pc.less(point, 0), 0, after)).as_py() or 0
    whole = pc.max(pc.if_else(pc.less(point, 0), after, point)).as_py() or 0
    return from_text(texts, pa.decimal128(MOST_DIGITS, places)) if whole + places <= MOST_DIGITS else texts


def _plain(value: Any) -> Any:
    """Subclasses and NumPy's and pandas' scalars, as the built-in values that they stand for."""
    if isinstance(value, Enum):
        value = value.value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    if type(value).__module__ == "numpy":
        # A time in nanoseconds would come out as a plain integer.
        value = (value.astype("datetime64[us]") if str(value.dtype) == "datetime64[ns]" else value).tolist()
    if isinstance(value, float) and value != value:
        return None
    return bytes(value) if isinstance(value, bytearray | memoryview) else value


def _text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, bool | dict | list | tuple):
        return json.dumps(value, default=str, ensure_ascii=False)
    return str(value)
