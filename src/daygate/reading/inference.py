"""Chooses types for columns that nobody declared, and never one that would change a value."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.config.inputs import ColumnType, InputConfig, Kind
from daygate.config.layouts import LayoutConfig
from daygate.reading.body import Body
from daygate.reading.cells import Block, Cells
from daygate.reading.columns import Column, settle
from daygate.reading.grid import sift
from daygate.reading.header import distinct_names, unnamed
from daygate.reading.labels import is_label
from daygate.reading.values import TEMPORAL
from daygate.reading.values.number_formats import with_formats
from daygate.reading.values.text import tidied, without_nulls

TEXT = ColumnType(Kind.TEXT)
_STORED = (
    (pa.types.is_integer, Kind.INTEGER),
    (pa.types.is_floating, Kind.FLOAT),
    (pa.types.is_boolean, Kind.BOOLEAN),
    (pa.types.is_date, Kind.DATE),
    (pa.types.is_timestamp, Kind.DATETIME),
)
# Leading zeros, phone numbers and long ids: digits that are not amounts.
_CODE = r"^-?0\d|^\+\d+( \d+)*$|^\d{16,}$|^\d+[eE]\d+$|^\(\d+\)$|^\d+[-.]$"


def infer_types(body: Body, spec: LayoutConfig, zone: ZoneInfo) -> dict[str, ColumnType]:
    """Reads the body, and puts it back."""
    data = data_of(body, spec)
    if body.sheet.unit == "row":
        return {name: stored_type(data, at) for name, at in body.header.positions.items()}
    if spec.totals_row is True and data:
        data[-1] = data[-1].take(slice(-1))
    elif spec.totals_row != "never":
        data = [_without_labelled(block) for block in data]
    columns = [_typed(name, at, data, spec, zone) for name, at in body.header.positions.items()]
    settle(columns, declared=False)
    return {column.name: TEXT if column.is_undecided else column.type for column in columns}


def data_of(body: Body, spec: LayoutConfig) -> list[Block]:
    """The rows that may be data. The body gets them back, and a name for each column that has no heading."""
    blocks = list(body.blocks)
    body.blocks = iter(blocks)
    # Values under an empty heading, such as a data frame's index, are a column too.
    used = {
        at
        for block in blocks
        for at in block.columns.keys() - body.header.names.keys()
        if tidied(block.column(at)).count
    }
    used -= {body.sheet.width} if body.sheet.unit == "line" else set()

    def name_columns(used: set[int]) -> None:
        names = {at: unnamed(at) for at in used} | dict(body.header.names)
        found = {name: [at] for at, name in distinct_names(dict(sorted(names.items())))}
        body.header = body.header._replace(found=found)

    name_columns(used)
    data = [block for block in (sift(block, body, spec).block for block in blocks) if len(block)]
    name_columns({at for at in used if any(block.column(at).count for block in data)})
    return data


def _without_labelled(block: Block) -> Block:
    """A last row with "Total" under the dates must not make them text."""
    is_total = any(isinstance(cell, str) and is_label(cell) for cell in block.row(len(block) - 1).values())
    return block.take(slice(-1)) if is_total and len(block) > 1 else block


def stored_type(blocks: Sequence[Block], position: int) -> ColumnType:
    """For a format whose columns have types of their own."""
    type = next((layer.type for block in blocks for layer in block.column(position).native), pa.string())
    if pa.types.is_decimal(type) and 0 <= type.scale <= type.precision <= 38:
        return ColumnType(Kind.DECIMAL, type.precision, type.scale)
    return ColumnType(next((kind for is_kind, kind in _STORED if is_kind(type)), Kind.TEXT))


def cells_of(position: int, blocks: Sequence[Block], spec: InputConfig) -> list[tuple[Cells, pa.Array]]:
    """A column's cells and their rows. An error cell is rejected whatever the type, so it has no say."""
    parts = [(without_nulls(block.column(position), spec.null_values), block.rows) for block in blocks]
    return [(with_formats(replace(cells, errors=None), ()), rows) for cells, rows in parts]


def _typed(name: str, position: int, blocks: Sequence[Block], spec: LayoutConfig, zone: ZoneInfo) -> Column:
    parts = cells_of(position, blocks, spec)
    layers = [layer for cells, _ in parts for layer in cells.layers if layer.null_count < len(layer)]
    exact = LayoutConfig(
        date_order=spec.date_order, decimal=spec.decimal, years_from=spec.years_from, signs=spec.signs
    )
    names = ("boolean", "date", "datetime", "integer", "decimal", "float")
    for type in map(ColumnType.parse, names if layers else ()):
        column = Column(name, type, position, exact, zone)
        samples = [(cells.take(slice(20)), rows[:20]) for cells, rows in parts[:1] if cells.size > 200]
        if any(column.read(*sample).wrong is not None for sample in samples):
            continue
        if not may_be(type.kind, layers):
            continue
        for cells, rows in parts:
            column.add(column.read(cells, rows))
            if column.pieces[-1].wrong is not None:
                break
        else:
            if len(column.proven) < 2 and column.units.keys() <= {""}:
                return column
    return Column(name, TEXT, position, spec, zone)


def may_be(kind: Kind, layers: Sequence[pa.Array], codes: str = _CODE) -> bool:
    """Whether the cells are written as values of that kind are. Many more could be converted to it."""
    texts = [layer for layer in layers if layer.type == pa.string()]

    def all_text(pattern: str) -> bool:
        return not any(pc.match_substring_regex(text, pattern).false_count for text in texts)

    native = {layer.type for layer in layers} - {pa.string()}
    if kind is Kind.BOOLEAN:
        return native <= {pa.bool_()} and all_text("(?i)^(true|false)$")
    if kind in TEMPORAL:
        return all(map(pa.types.is_temporal, native)) and all_text(r"\d\D")
    # 12.00 is an amount, even on a day when every amount is whole.
    if kind is Kind.INTEGER and not all_text(r"^[^.,]*$|^-?\d+([.,]\d{3})+$"):
        return False
    # A float keeps 17 digits at most.
    if kind is Kind.FLOAT and not all_text(r"^\D*(0\D*)*(\d\D*){1,17}([eE].*)?$"):
        return False
    return not any(pc.match_substring_regex(text, codes).true_count for text in texts)
