"""Chooses types for columns that nobody declared, and never one that would change a value."""

import re
from collections.abc import Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from daygate.config.inputs import ColumnType, InputConfig, Kind
from daygate.reading.body import Body, data_rows, tidy
from daygate.reading.cells import Block
from daygate.reading.columns import Column, settle
from daygate.reading.header import distinct_names
from daygate.reading.rejection import letters
from daygate.reading.values import TEMPORAL
from daygate.reading.values.number_formats import with_formats
from daygate.reading.values.text import without_nulls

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


def infer_types(
    body: Body, spec: InputConfig, zone: ZoneInfo, *, bold: bool = False
) -> dict[str, ColumnType]:
    """Reads the body, and puts it back. `bold` is for a proposal, which a person will look over."""
    assert body.header is not None
    blocks = [tidy(block) for block in body.blocks]
    body.blocks = iter(blocks)
    # Values under an empty heading, such as a data frame's index, are a column too.
    unnamed = {at for block in blocks for at, cells in block.columns.items() if cells.count}
    names = {at: f"column {letters(at)}" for at in unnamed} | dict(body.header.names)
    found = {name: [at] for at, name in distinct_names(dict(sorted(names.items())))}
    data = [data_rows(block, body.header)[0] for block in blocks]
    if not bold:
        body.header = body.header._replace(found=found)
    if getattr(spec, "totals_row", False) and (data := [block for block in data if len(block)]):
        data[-1] = data[-1].take(slice(-1))
    if bold and data:
        data[-1] = _without_footnotes(data[-1], len(body.header.names))
    if body.sheet.unit == "row":
        return {name: _stored_type(blocks, at) for name, at in body.header.positions.items()}
    columns = [_typed(name, at, data, spec, zone, bold) for name, at in body.header.positions.items()]
    settle(columns, declared=False)
    return {column.name: TEXT if column.is_undecided and not bold else column.type for column in columns}


def _without_footnotes(block: Block, width: int) -> Block:
    """Scraps of text right under full rows must not make every column text, and so load as data."""
    rows = [block.row(index) for index in range(max(0, len(block) - 15), len(block))]
    full = [index for index, row in enumerate(rows) if len(row) * 2 > width]
    scraps = rows[len(full) :]
    words = (isinstance(cell, str) and not re.search(r"\d", cell) for row in scraps for cell in row.values())
    if len(full) > len(scraps) > 1 and full[-1] == len(full) - 1 and all(words):
        return block.take(slice(-len(scraps)))
    return block


def _stored_type(blocks: Sequence[Block], position: int) -> ColumnType:
    """For a format whose columns have types of their own."""
    type = next((layer.type for block in blocks for layer in block.column(position).native), pa.string())
    if pa.types.is_decimal(type) and 0 <= type.scale <= type.precision <= 38:
        return ColumnType(Kind.DECIMAL, type.precision, type.scale)
    return ColumnType(next((kind for is_kind, kind in _STORED if is_kind(type)), Kind.TEXT))


def _typed(
    name: str, position: int, blocks: Sequence[Block], spec: InputConfig, zone: ZoneInfo, bold: bool
) -> Column:
    parts = [(without_nulls(block.column(position), spec.null_values), block.rows) for block in blocks]
    # An error cell is rejected whatever the type, so it has no say.
    parts = [(with_formats(replace(cells, errors=None), ()), rows) for cells, rows in parts]
    layers = [layer for cells, _ in parts for layer in cells.layers if layer.null_count < len(layer)]
    names = ("boolean", "date", "datetime", "integer", *(["money"] if bold else []), "decimal", "float")
    for type in map(ColumnType.parse, names if layers else ()):
        column = Column("", type, position, _exact(spec), zone)
        samples = [(cells.take(slice(20)), rows[:20]) for cells, rows in parts[:1] if cells.size > 200]
        if any(column.read(*sample).wrong is not None for sample in samples):
            continue
        if not _may_be(type.kind, layers):
            continue
        for cells, rows in parts:
            column.add(column.read(cells, rows))
            if column.pieces[-1].wrong is not None:
                break
        else:
            units_are_kept = column.units.keys() <= {""} or (bold and len(column.units) == 1)
            if len(column.proven) < 2 and units_are_kept:
                column.name = name
                return column
    return Column(name, TEXT, position, spec, zone)


def _exact(spec: InputConfig) -> InputConfig:
    return InputConfig(date_order=spec.date_order, decimal=spec.decimal, years_from=spec.years_from)


def _may_be(kind: Kind, layers: Sequence[pa.Array]) -> bool:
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
    return not any(pc.match_substring_regex(text, _CODE).true_count for text in texts)
