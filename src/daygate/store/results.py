"""Tables from whatever a user's function returns or yields."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from typing import Any

import pyarrow as pa

from daygate.errors import Fault, Refused
from daygate.store.arrays import from_values
from daygate.store.settling import settled

_CHUNK_ROWS = 16_384


def tables_from(result: object, whose: str, *, dates_in_text: bool = False) -> Iterator[pa.Table]:
    """Chunks with one schema. There is at least one, which has no columns if `result` shows none."""
    return settled(chain(_chunks(result, whose), [pa.table({})]), dates_in_text=dates_in_text)


def _chunks(result: Any, whose: str) -> Iterator[pa.Table]:
    if hasattr(result, "__arrow_c_stream__"):
        yield from _from_stream(pa.RecordBatchReader.from_stream(result), whose)
    elif isinstance(result, Mapping) and all(isinstance(values, list) for values in result.values()):
        yield pa.table({str(name): from_values(values) for name, values in result.items()})
    elif isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping):
        # Copied, since a generator may fill one dict again and again.
        items = (dict(item) if isinstance(item, Mapping) else item for item in result)
        for are_rows, run in groupby(items, lambda item: isinstance(item, dict)):
            yield from (_from_rows if are_rows else _from_parts)(run, whose)
    else:
        raise Fault(
            f"{whose} gave a value of type {type(result).__name__}. "
            "It must return or yield dicts, one for each row, or Arrow tables or data frames."
        )


def _from_parts(parts: Iterator[Any], whose: str) -> Iterator[pa.Table]:
    return (chunk for part in parts for chunk in _chunks(part, whose))


def _from_rows(rows: Iterator[dict[Any, Any]], whose: str) -> Iterator[pa.Table]:
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        names = dict.fromkeys(chain.from_iterable(chunk))
        yield pa.table({str(name): from_values([row.get(name) for row in chunk]) for name in names})


def _from_stream(stream: pa.RecordBatchReader, whose: str) -> Iterator[pa.Table]:
    names = stream.schema.names
    if len(set(names)) < len(names):
        raise Refused(f"{whose} gave a table in which two columns have one name.")
    # pandas adds the row numbers that a filter has left behind as a column.
    kept = [name for name in names if not name.startswith("__index_level_")]
    for chunk in chain([stream.schema.empty_table()], stream):
        yield pa.table({name: _one_kind_of_text(chunk[name]) for name in kept})


def _one_kind_of_text(values: Any) -> Any:
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        return _one_kind_of_text(values.dictionary).take(values.indices)
    return values.cast(pa.string()) if values.type in (pa.large_string(), pa.string_view()) else values
