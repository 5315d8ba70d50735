"""Gives one schema to chunks whose types show only as the rows go by.

A column may be NULL for a million rows, gain decimal places, or hold one stray text. So the chunks wait in
a temporary file until the last has been seen. A column with no common type becomes text: no value is lost,
and a declared type then names the value that does not fit.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile

import pyarrow as pa
import pyarrow.compute as pc

from daygate.errors import Refused
from daygate.store.arrays import EXACT_IN_A_FLOAT, INSTANT, MOMENT, MOST_DIGITS

_IN_MEMORY_BYTES = 8 << 20


def settled(chunks: Iterable[pa.Table], *, dates_in_text: bool) -> Iterator[pa.Table]:
    """Yields nothing until every chunk is in. With `dates_in_text`, a column of ISO dates becomes dates."""
    columns: dict[str, _Column] = {}
    sizes: list[int] = []
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
        for chunk in chunks:
            for name, values in zip(chunk.column_names, chunk.columns, strict=True):
                columns.setdefault(name, _Column(values.type, dates_in_text)).see(values)
            if sizes and not chunk.num_rows:
                continue
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, chunk.schema) as writer:
                writer.write_table(chunk)
            sizes.append(spool.write(sink.getvalue()))
        types = {name: column.type for name, column in columns.items()}
        spool.seek(0)
        for size in sizes:
            chunk = pa.ipc.open_stream(spool.read(size)).read_all()
            yield pa.table({name: _cast(chunk, name, kind) for name, kind in types.items()})


class _Column:
    def __init__(self, nominal: pa.DataType, dates_in_text: bool) -> None:
        self._nominal = nominal  # Stands if no value ever comes.
        self._dates_in_text = dates_in_text
        self._seen: pa.DataType | None = None
        self._largest = 0

    def see(self, values: pa.ChunkedArray) -> None:
        if values.null_count == len(values) or (self._seen == pa.string() == values.type):
            return
        kind = values.type
        if kind == pa.string() and self._dates_in_text:
            kind = _spelled_type(values)
        elif _is_exact(kind):
            ends = pc.min_max(values).as_py().values()
            self._largest = max(self._largest, *(abs(int(end)) for end in ends))
        self._seen = kind if self._seen is None else _common(self._seen, kind)

    @property
    def type(self) -> pa.DataType:
        kind = self._nominal if self._seen is None else self._seen
        if pa.types.is_floating(kind) and self._largest > EXACT_IN_A_FLOAT:
            return pa.string()
        if pa.types.is_decimal(kind) and self._largest >= 10 ** (kind.precision - kind.scale):
            return pa.string()
        return kind


def _spelled_type(texts: pa.ChunkedArray) -> pa.DataType:
    texts = texts.drop_null()
    for kind in (pa.date32(), MOMENT, INSTANT):
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(kind)  # Failing on a whole column is slow.
            texts.cast(kind)
            return kind
    return pa.string()


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    both = {one, other}
    if len(both) == 1:
        return one
    if all(map(pa.types.is_integer, both)) and pa.uint64() not in both:
        return pa.int64()
    if all(pa.types.is_integer(kind) or kind == pa.float64() for kind in both):
        return pa.float64()
    if all(map(_is_exact, both)):
        scale = max(getattr(kind, "scale", 0) for kind in both)
        return pa.decimal128(MOST_DIGITS, scale) if scale <= MOST_DIGITS else pa.string()
    if both == {pa.date32(), MOMENT}:
        return MOMENT
    return pa.binary() if pa.binary() in both else pa.string()


def _is_exact(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def _cast(chunk: pa.Table, name: str, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    values = chunk[name] if name in chunk.column_names else None
    if values is None or values.null_count == len(values):
        return pa.nulls(chunk.num_rows, kind)
    if values.type == kind:
        return values
    try:
        by_way_of_text = kind == pa.binary() or (
            pa.types.is_decimal(kind) and pa.types.is_integer(values.type)
        )
        return (values.cast(pa.string()) if by_way_of_text else values).cast(kind)
    except pa.ArrowException:
        raise Refused(f'The column "{name}" holds {values.type} in some rows but not in all.') from None
