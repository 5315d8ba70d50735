"""Notices dates that Excel has turned round.

An Excel set to month-first, opening a day-first file, makes 2 January of 01/02 and leaves 13/02 as text.
"""

import re
from collections.abc import Sequence
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from daygate.reading.arrays import first_value
from daygate.reading.cells import Cells

_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?[-/.]\d\d?[-/.]")


def origins(cells: Cells) -> tuple[pa.Array | None, pa.Array | None]:
    """Which cells are text with the day or the month first, and which are date cells."""
    first = None if cells.text is None else first_value(cells.text)
    by_hand = first is not None and _DAY_OR_MONTH_FIRST.match(str(cells[first]))
    real = next((layer.is_valid() for layer in cells.native if pa.types.is_temporal(layer.type)), None)
    return cells.text.is_valid() if by_hand and cells.text is not None else None, real


def suspect(pieces: Sequence[tuple[pa.Array, pa.Array, pa.Array, pa.Array]]) -> tuple[int, date] | None:
    """Given rows, values and `origins`: a row and its date, if the date cells fit better turned round."""
    if all(piece[2] is None for piece in pieces) or all(piece[3] is None for piece in pieces):
        return None
    texts: set[date] = set()
    cells: dict[date, int] = {}
    for rows, values, by_hand, real in pieces:
        days = values.cast(pa.date32(), safe=False)
        if by_hand is not None:
            texts.update(pc.unique(days.filter(by_hand)).drop_null().to_pylist())
        if real is not None:
            distinct = pc.unique(days.filter(real)).drop_null()
            firsts = rows.take(pc.index_in(distinct, days))
            cells = dict(zip(distinct.to_pylist(), firsts.to_pylist(), strict=True)) | cells
    if not texts or any(day.day <= 12 for day in texts) or any(day.day > 12 for day in cells):
        return None
    as_read = texts | cells.keys()
    turned = texts | {day.replace(month=day.day, day=day.month) for day in cells}
    if max(turned) - min(turned) >= max(as_read) - min(as_read):
        return None
    return min((row, day) for day, row in cells.items() if day.day != day.month)
