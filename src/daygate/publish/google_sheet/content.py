"""An edition's tabs as Google's typed cells, in blocks small enough to send."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from daygate.publish.cells import CellColumn
from daygate.publish.shown.tabs import ShownTab

# Google advises requests of 2 MB at most. The rest is room for formats and the About tab.
BLOCK_BYTES = 1_800_000
MOST_CHARACTERS = 50_000
_VALUE_KINDS = {str: "stringValue", bool: "boolValue", int: "numberValue", float: "numberValue"}

Value = str | bool | float | None


def row_data(values: Iterable[Value]) -> dict[str, Any]:
    """Typed cells, which Google never parses: "=1+1" and "007" stay text."""
    cells = [{} if v is None or v == "" else {"userEnteredValue": {_VALUE_KINDS[type(v)]: v}} for v in values]
    return {"values": cells}


class RowBlock(NamedTuple):
    """Rows of one tab, as a JSON list."""

    title: str
    first_row: int
    rows: Raw


class DataTab(Struct, frozen=True):
    shown: ShownTab

    @property
    def title(self) -> str:
        return self.shown.title

    @property
    def columns(self) -> list[CellColumn]:
        return self.shown.cell_columns

    @property
    def height(self) -> int:
        """With the header and any totals."""
        return 1 + self.shown.size + bool(self.shown.totals)

    @property
    def width(self) -> int:
        return len(self.columns)

    def rows(self) -> Iterator[Sequence[Value]]:
        yield [column.name for column in self.columns]
        for batch in self.shown.batches():
            cells = [column.python_cells(a) for column, a in zip(self.columns, batch.columns, strict=True)]
            yield from zip(*cells, strict=True)
        if self.shown.totals:
            # As text, which the readers' own SUM(B2:B) skips. As numbers they would double it.
            yield [cell.text for cell in self.shown.totals_row]


def loads(tabs: Iterable[DataTab]) -> Iterator[list[RowBlock]]:
    """Every row of every tab, as the blocks of one request after another."""
    load: list[RowBlock] = []
    size = 0
    for tab in tabs:
        first = 0
        rows: list[bytes] = []
        for values in tab.rows():
            row = msgspec.json.encode(row_data(values))
            if size and size + len(row) > BLOCK_BYTES:
                yield load + _block(tab, first, rows)
                load, size, first, rows = [], 0, first + len(rows), []
            rows.append(row)
            size += len(row) + 1
        load += _block(tab, first, rows)
    yield load


def _block(tab: DataTab, first_row: int, rows: list[bytes]) -> list[RowBlock]:
    return [RowBlock(tab.title, first_row, Raw(b"[%b]" % b",".join(rows)))] if rows else []
