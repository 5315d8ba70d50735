"""Proposes each column's type: the one that most of its cells have, so that a bad cell stays a fault."""

import re
from collections.abc import Sequence
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs
from msgspec.structs import replace

from daygate.config.inputs import ColumnType, Kind
from daygate.config.layouts import LayoutConfig
from daygate.reading.cells import Cells, spelled
from daygate.reading.columns import Column, Piece
from daygate.reading.inference import TEXT, cells_of, may_be, stored_type
from daygate.reading.proposing.sample import UntypedTable
from daygate.reading.values import TEMPORAL
from daygate.reading.values.advice import PLACEHOLDERS

ID = re.compile(
    r"(?i)(^|[\W_])(id|no|nr|num|number|code|key|ref|reference|sku|order|invoice|zip|postcode)\W*$"
    r"|[a-z](?-i:Id|ID|No|Number)$|nummer$|#"
)
_MONEY = re.compile(r"(?i)amount|price|cost|total|revenue|sales|balance|debit|credit|fee|tax|betrag|montant")
_DAY = re.compile(r"(?i)(^|[\W_])(date|datum|day|data|fecha)\W*$")
_TYPES = ("boolean", "date", "datetime", "integer", "money", "decimal", "float", "decimal(38,20)")
# Leading zeros, phone numbers and long ids: digits that are not amounts.
_CODE = r"^0\d+$|^\+\d[\d ]{8,}$|^\d{16,}$|^\d+[eE]\d+$|^\d+( \d{2})+$"
_NEARLY_ALL = 0.9

Parts = Sequence[tuple[Cells, pa.Array]]


def types_of(look: UntypedTable, null_values: Sequence[str], zone: ZoneInfo) -> dict[str, ColumnType]:
    positions = look.body.header.positions
    if look.body.sheet.unit == "row":
        return {name: stored_type(look.data, at) for name, at in positions.items()}
    # What a key could settle must not count against a type.
    generous = LayoutConfig(
        years_from=1950,
        signs={"CR": "+", "DR": "+", "DB": "+"},
        null_values=(*PLACEHOLDERS, *null_values),
    )
    return {
        name: _usual(name, _commonest(name, cells_of(at, look.data, generous), generous, zone))
        for name, at in positions.items()
    }


def _commonest(name: str, parts: Parts, spec: LayoutConfig, zone: ZoneInfo) -> ColumnType:
    filled = sum(cells.count for cells, _ in parts)
    if filled and _DAY.search(name):
        days = Column(name, ColumnType(Kind.DATE), 0, structs.replace(spec, serial_dates=True), zone)
        if _fitting(days, parts, 1) is not None and _fitting(replace(days, spec=spec), parts, 1) is None:
            return days.type
    best, fewest = TEXT, filled if _MONEY.search(name) else filled // 2 + 1
    for type in map(ColumnType.parse, _TYPES if filled else ()):
        column = Column(name, type, 0, spec, zone)
        pieces = _fitting(column, parts, fewest)
        if pieces is None or not _is_written_as(type.kind, name, parts, pieces):
            continue
        wrong = sum(len(piece.wrong) for piece in pieces if piece.wrong is not None)
        if wrong * 2 > filled and len({str(seen.value) for piece in pieces for seen in piece.examples}) > 2:
            continue
        if wrong and _are_names(name, pieces, 1 - wrong / filled):
            continue
        best, fewest = type, wrong
        if not wrong:
            break
    return best


def _fitting(column: Column, parts: Parts, fewest: int) -> list[Piece] | None:
    """The column under its type, if fewer cells than that do not fit."""
    cells, rows = parts[0]
    if cells.size > 500:  # Most types are ruled out by a glance.
        glance = column.read(cells.take(slice(100, 200)), rows[100:200])
        if glance.wrong is not None and len(glance.wrong) > 80:
            return None
    pieces, wrong = [], 0
    for cells, rows in parts:
        pieces.append(piece := column.at_best(column.read(cells, rows)))
        if (wrong := wrong + (0 if piece.wrong is None else len(piece.wrong))) >= fewest:
            return None
    return pieces


def _is_written_as(kind: Kind, name: str, parts: Parts, pieces: Sequence[Piece]) -> bool:
    fitting = (
        cells if piece.wrong is None else cells.take(pc.indices_nonzero(piece.values.is_valid()))
        for (cells, _), piece in zip(parts, pieces, strict=True)
    )
    layers = [layer for cells in fitting for layer in cells.layers if layer.null_count < len(layer)]
    if kind in TEMPORAL and not ID.search(name) and not _MONEY.search(name):
        # 20270131 is a date if the whole column is so, which amounts and ids hardly are.
        are_all = all(piece.wrong is None for piece in pieces)
        is_text = all(layer.type == pa.string() for layer in layers)
        if are_all and is_text and all(_is_recent(piece.values) for piece in pieces):
            return True
    return may_be(kind, layers, _CODE)


def _is_recent(days: pa.Array) -> bool:
    low, high = pc.min_max(days).as_py().values()
    return low is None or 1970 <= low.year <= high.year <= 2100


def _are_names(name: str, pieces: Sequence[Piece], share: float) -> bool:
    """Whether the cells that do not fit show a column of codes or of text, some of which is only digits."""
    values = pieces[0].values
    if not pa.types.is_integer(values.type) and not _are_whole(pieces):
        return False
    if ID.search(name):
        return True
    texts = {spelled(seen.value) for piece in pieces for seen in piece.examples}
    return share < _NEARLY_ALL and not _MONEY.search(name) and (len(texts) > 2 or any(map(_is_code, texts)))


def _are_whole(pieces: Sequence[Piece]) -> bool:
    if pa.types.is_temporal(pieces[0].values.type) or pa.types.is_boolean(pieces[0].values.type):
        return False
    floats = (piece.values.cast(pa.float64(), safe=False) for piece in pieces)
    has_mark = any(piece.proofs for piece in pieces)
    return not has_mark and all(not pc.not_equal(pc.floor(values), values).true_count for values in floats)


def _is_code(text: str) -> bool:
    return bool(re.search(r"\d", text) and re.search(r"^[^\W\d]|\d[-/_]\w|\d[^\W\d]+\d|\d[A-Z]$", text))


def _usual(name: str, type: ColumnType) -> ColumnType:
    """Allows for what the next file will hold: an id with a letter in it, or an amount with cents."""
    if type.kind is Kind.INTEGER and ID.search(name) and not _MONEY.search(name.rpartition(" ")[2]):
        return TEXT
    return ColumnType.parse("money") if type.kind is Kind.INTEGER and _MONEY.search(name) else type
