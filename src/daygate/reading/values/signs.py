"""Words such as CR and DR, which give a number its sign."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.reading.cells import Cells
from daygate.reading.values.number_formats import FormattedCells

SIDE = re.compile(r"(?i)(?:^|[\d\s])(CR|DR|DB)\.?$|^(CR|DR|DB)\.?\s*\d")


def signed(cells: Cells, signs: Mapping[str, str]) -> Cells:
    """With each of these words, in a cell's text or in its format, turned into its sign."""
    if cells.text is not None:
        text = cells.text
        for word, sign in signs.items():
            escaped = re.escape(word.strip())
            # A number that has a minus too is left alone, and so is rejected.
            before, after = (
                rf"(?i)^{escaped}\.?\s*([^-(\pL].*\d|\d)$",
                rf"(?i)^([^-(]*[^-(\pL\s.])\s*{escaped}\.?$",
            )
            for pattern in (after, before):
                text = pc.replace_substring_regex(text, pattern, r"-\1" if sign == "-" else r"\1")
        cells = replace(cells, text=text)
    sides = {word.strip().title(): sign for word, sign in signs.items()}
    if not isinstance(cells, FormattedCells) or not any(form.label in sides for form, _ in cells.formats):
        return cells
    native = cells.native
    for at in (at for form, at in cells.formats if sides.get(form.label) == "-"):
        native = tuple(
            pc.if_else(at.is_valid(), pc.negate(layer), layer) if layer.type == pa.float64() else layer
            for layer in native
        )
    return replace(cells, native=native, formats=tuple(f for f in cells.formats if f[0].label not in sides))
