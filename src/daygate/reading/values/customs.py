"""Numbers with two readings, of which only one is ever written in that kind of file and column."""

import re
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from daygate.config.inputs import ColumnType, Kind
from daygate.reading.cells import Sheet

_THOUSANDS_IN_COMMAS = {"$", "¥", "₩"}
_AROUND = rb'[^"\d,\n]{0,8}'
_NOT_THREE_PLACES = rb"\d[\d.' \xc2\xa0\xe2\x80\xaf]{0,30},(?:\d\d?|\d{4,30})"
_THREE_PLACES = rb"(?:0|\d{4,30}|\d{1,3}(?:[. ]\d{3}){1,9}),\d{3}"
# Among commas, a decimal comma needs quotes. 1.234.567 proves one too.
_DECIMAL_COMMA = re.compile(rb'"%s(?:%s|%s)%s"' % (_AROUND, _NOT_THREE_PLACES, _THREE_PLACES, _AROUND))
_POINTED_MILLIONS = re.compile(rb"\.\d{3}\.\d{3}(?![.\d])")


def rules_out_decimal_commas(sheet: Sheet) -> bool:
    """Whether the file is comma-separated, with no sign of a decimal comma even in its undeclared columns."""
    if sheet.separator != "," or sheet.reread is None:
        return False
    return not any(_DECIMAL_COMMA.search(text) or _POINTED_MILLIONS.search(text) for text in sheet.reread())


def has_decimal_point(
    texts: Sequence[pa.Array], type: ColumnType, units: Collection[str], *, in_commas: bool
) -> bool:
    def holds(pattern: str) -> bool:
        return any(pc.match_substring_regex(text, pattern).true_count for text in texts)

    if type.kind is Kind.FLOAT or type.scale >= 3:
        return in_commas and {*units} <= {""} and not holds(r"\d,\d")
    # The type has no third place, so 1,200 is twelve hundred. 1.200 may be too, so it stays in doubt.
    return (in_commas or {*units} <= _THOUSANDS_IN_COMMAS) and bool(units) and not holds(r"\d\.\d")
