"""Dates as the plain numbers in which a spreadsheet keeps them, such as 46418."""

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.reading.arrays import first_of, only, without
from daygate.reading.cells import Cells

SERIAL = r"^[1-7]\d{4}([.,]\d+)?$"  # From 1927 to 2119.
_EPOCH = 25_569  # The number of 1970-01-01.


def with_serials_as_dates(cells: Cells) -> Cells:
    numbers, native, text = [], [], cells.text
    for layer in cells.native:
        if layer.type == pa.float64() or pa.types.is_integer(layer.type):
            is_serial = pc.and_(pc.greater_equal(layer, 10_000), pc.less(layer, 80_000))
            numbers.append(only(layer, is_serial).cast(pa.float64()))
            layer = without(layer, is_serial)
        native.append(layer)
    if text is not None:
        is_serial = pc.match_substring_regex(text, SERIAL)
        numbers.append(pc.replace_substring(only(text, is_serial), ",", ".").cast(pa.float64()))
        text = without(text, is_serial)
    if not numbers:
        return cells
    seconds = pc.round(pc.multiply(pc.subtract(first_of(numbers), _EPOCH), 86_400)).cast(pa.int64())
    return replace(
        cells, text=text, native=(*native, seconds.cast(pa.timestamp("s")).cast(pa.timestamp("us")))
    )
