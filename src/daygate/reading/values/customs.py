"""Numbers with two readings, of which only one is ever written in that kind of file and column."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.config.inputs import ColumnType, Kind
from daygate.reading.cells import Block, Cells
from daygate.reading.values.number_formats import FormattedCells

_THOUSANDS_IN_COMMAS = {"$", "¥", "₩"}
_AROUND = rb'[^"\d,\n]{0,8}'
_NOT_THREE_PLACES = rb"\d[\d.' \xc2\xa0\xe2\x80\xaf]{0,30},(?:\d\d?|\d{4,30})"
_THREE_PLACES = rb"(?:0|\d{4,30}|\d{1,3}(?:[. ]\d{3}){1,9}),\d{3}"
# Among commas, a decimal comma needs quotes. 1.234.567 proves one too.
_DECIMAL_COMMA = re.compile(rb'"%s(?:%s|%s)%s"' % (_AROUND, _NOT_THREE_PLACES, _THREE_PLACES, _AROUND))
_POINTED_MILLIONS = re.compile(rb"\.\d{3}\.\d{3}(?![.\d])")


def from_text_file(
    blocks: Iterator[Block], separator: str, reread: Callable[[], Iterator[bytes]]
) -> Iterator[Block]:
    """The same blocks, able to ask about the whole file. It is read again only if a number stays in doubt."""

    @cache
    def in_commas() -> bool:
        signs = (_DECIMAL_COMMA.search(text) or _POINTED_MILLIONS.search(text) for text in reread())
        return separator == "," and not any(signs)

    for block in blocks:
        columns: dict[int, Cells] = {
            at: FormattedCells(cells.size, cells.text, cells.native, cells.errors, in_commas=in_commas)
            for at, cells in block.columns.items()
        }
        yield replace(block, columns=columns)


def has_decimal_point(doubtful: Sequence[Cells], type: ColumnType, units: Collection[str]) -> bool:
    if not isinstance(first := doubtful[0], FormattedCells) or first.in_commas is None:
        return False

    def holds(pattern: str) -> bool:
        return any(pc.match_substring_regex(cells.text, pattern).true_count for cells in doubtful)

    if type.kind is Kind.FLOAT or type.scale >= 3:
        return {*units} <= {""} and not holds(r"\d,\d") and first.in_commas()
    # The type has no third place, so 1,200 is twelve hundred. 1.200 may be too, so it stays in doubt.
    return not holds(r"\d\.\d") and (set() < {*units} <= _THOUSANDS_IN_COMMAS or first.in_commas())
