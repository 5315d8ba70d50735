"""What every file format is read into: blocks of rows, held as columns of cells that have no type yet."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from operator import methodcaller
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
from msgspec.structs import replace

from daygate.reading.arrays import any_of, whole
from daygate.reading.rejection import Unreadable

if TYPE_CHECKING:
    from daygate.reading.header import Header

MOST_CELLS = 500_000_000
CELLS_PER_BLOCK = 200_000
_MOST_CELLS_IN_BLOCK = 10_000_000


class CellError(str):
    """An error cell, such as #N/A."""


NO_RESULT = CellError("a formula with no stored result")


Pick = Callable[[pa.Array], pa.Array]


def _picker(rows: pa.Array | slice, among: int) -> tuple[Pick, int]:
    """Return what takes these rows from an array, and how many they are."""
    if not isinstance(rows, slice):
        return methodcaller("take", rows), len(rows)
    chosen = range(among)[rows]
    return methodcaller("slice", chosen.start, len(chosen)), len(chosen)


class Cells(Struct, frozen=True):
    """A column in which each cell keeps its own type: there is a layer for each, null in the other rows."""

    size: int
    text: pa.Array | None = None
    native: tuple[pa.Array, ...] = ()  # Numbers, dates and booleans.
    errors: pa.Array | None = None

    @property
    def layers(self) -> list[pa.Array]:
        return [layer for layer in (self.text, *self.native, self.errors) if layer is not None]

    @property
    def count(self) -> int:
        """How many cells hold something."""
        count = 0
        for layer in (self.text, *self.native, self.errors):
            if layer is not None:
                count += self.size - layer.null_count
        return count

    def filled(self) -> pa.Array:
        return any_of(layer.is_valid() for layer in self.layers or [pa.nulls(self.size)])

    def take(self, rows: pa.Array | slice) -> "Cells":
        return self.picked(*_picker(rows, self.size))

    def picked(self, pick: Pick, size: int) -> "Cells":
        """Return so many cells, which `pick` takes from each layer. Layers that are left empty go."""
        text, errors, native = self.text, self.errors, []
        if text is not None and (text := pick(text)).null_count == size:
            text = None
        if errors is not None and (errors := pick(errors)).null_count == size:
            errors = None
        for layer in self.native:
            if (part := pick(layer)).null_count < size:
                native.append(part)
        return Cells(size, text, tuple(native), errors)

    def __getitem__(self, row: int) -> object:
        for layer in (self.text, *self.native, self.errors):
            if layer is not None and (cell := layer[row]).is_valid:
                try:
                    return CellError(cell.as_py()) if layer is self.errors else cell.as_py()
                except (OverflowError, ValueError):
                    return CellError("a date out of range")
        return None

    @classmethod
    def from_arrow(cls, column: pa.Array | pa.ChunkedArray) -> "Cells":
        values, types = whole(column), pa.types
        if types.is_dictionary(values.type):
            values = values.dictionary_decode()
        size, type = len(values), values.type
        if values.null_count == size:
            return cls(size)
        if types.is_floating(type):
            # Through text, so that a 32-bit 0.1 stays 0.1. Data frames write NaN for a missing number.
            values = (values if type == pa.float64() else values.cast(pa.string())).cast(pa.float64())
            return cls(size, native=(pc.if_else(pc.is_nan(values), None, values),))
        if types.is_timestamp(type):
            return cls(size, native=(values.cast(pa.timestamp("us", type.tz), safe=False),))
        if types.is_date(type):
            return cls(size, native=(values.cast(pa.date32(), safe=False),))
        if types.is_integer(type) or types.is_decimal(type) or types.is_boolean(type):
            return cls(size, native=(values,))
        if types.is_string(type) or types.is_large_string(type) or types.is_string_view(type):
            return cls(size, values.cast(pa.string()))
        return cls.from_python(values.to_pylist())

    @classmethod
    def from_python(cls, values: Sequence[object]) -> "Cells":
        kinds = set(map(type, values)) - {type(None)}
        if not kinds <= _ARROW_TYPES.keys():
            values = [value if type(value) in _ARROW_TYPES else _plain(value) for value in values]
            kinds = set(map(type, values)) - {type(None)}
        layers = {
            kind: pa.array(
                values if len(kinds) == 1 else [value if type(value) is kind else None for value in values],
                arrow,
            )
            for kind, arrow in _ARROW_TYPES.items()
            if kind in kinds
        }
        text, errors = layers.pop(str, None), layers.pop(CellError, None)
        return cls(len(values), text, tuple(layers.values()), errors)


_ARROW_TYPES: dict[type, pa.DataType] = {
    str: pa.string(),
    CellError: pa.string(),
    float: pa.float64(),
    bool: pa.bool_(),
    datetime: pa.timestamp("us"),
}


def _plain(value: Any) -> object:
    """Any other value as one of the types above, with nothing lost."""
    if value is None:
        return None
    if isinstance(value, int) and abs(value) < 10**15:
        return float(value)
    if isinstance(value, timedelta):
        return clock_time(value)
    if isinstance(value, bytes):
        try:
            return value.decode("utf-8")
        except UnicodeDecodeError:
            return CellError("binary data")
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str)
    if hasattr(value, "toordinal") and not isinstance(value, datetime):
        return datetime.combine(value, time())
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def clock_time(length: timedelta) -> str:
    """A time of day or a duration, as in 09:30:00."""
    minutes, seconds = divmod(round(abs(length.total_seconds())), 60)
    return f"{'-' if length.days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


def spelled(value: object) -> str:
    """A cell as someone would type it."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


class Block(Struct, frozen=True):
    """Some rows of a sheet. Columns count from 0, and those with nothing in them may be left out."""

    rows: pa.Array  # Their numbers, as people count them.
    columns: dict[int, Cells]
    widths: pa.Array | None = None  # In a text file: a row's number of fields, where it is the wrong one.

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, position: int) -> Cells:
        return self.columns.get(position) or Cells(len(self))

    def take(self, rows: pa.Array | slice) -> Self:
        pick, size = _picker(rows, len(self))
        columns = {position: cells.picked(pick, size) for position, cells in self.columns.items()}
        widths = None if self.widths is None else pick(self.widths)
        return replace(self, rows=pick(self.rows), columns=columns, widths=widths)

    def row(self, index: int) -> dict[int, object]:
        """One row's cells that hold something."""
        cells = ((position, column[index]) for position, column in sorted(self.columns.items()))
        return {position: value for position, value in cells if value is not None}


def check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise Unreadable(f"it has more than {MOST_CELLS:,} cells. Split it into several files.")


def check_spread(rows: int, columns: int) -> None:
    if rows * columns > _MOST_CELLS_IN_BLOCK:
        raise Unreadable("its cells are scattered over too many rows and columns to be a table.")


def blocks_of(rows: Iterable[tuple[int, dict[int, object]]]) -> Iterator[Block]:
    """Gather numbered rows, each a mapping from column to value."""
    numbers: list[int] = []
    batch: list[dict[int, object]] = []
    used: set[int] = set()

    def block() -> Block:
        columns = {at: Cells.from_python([row.get(at) for row in batch]) for at in sorted(used)}
        return Block(pa.array(numbers, pa.int64()), columns)

    for number, row in rows:
        if row:
            numbers.append(number)
            batch.append(row)
            used.update(row)
            if len(batch) * len(used) >= CELLS_PER_BLOCK:
                yield block()
                numbers, batch, used = [], [], set()
    if batch:
        yield block()


class Merge(NamedTuple):
    """Merged cells, corners included."""

    top: int
    left: int
    bottom: int
    right: int


class Sheet(Struct):
    """Rows that may hold a table. `merges` is complete only once every block has been read."""

    name: str | None
    blocks: Callable[[], Iterator[Block]]
    merges: list[Merge] = []
    hidden: bool = False
    header: "Header | None" = None  # Where the format has found it already: the blocks are then below it.
    above: Sequence[Block] = ()  # What is above such a header.
    read_ahead: "Callable[[list[Sheet]], None] | None" = None  # Parses many small ones of its format at once.
    unit: str = "cell"
    width: int = 0  # In a text file: how many fields each row should have,
    cut_at: int | None = None  # the last line, if it stops short,
    separator: str | None = None  # what is between the fields,
    encoding: Callable[[], str | None] = lambda: None  # and its encoding, once that is known.
