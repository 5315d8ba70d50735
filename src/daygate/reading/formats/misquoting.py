"""Text that parses well, but not as its writer meant, since quotes are missing or are not quotes."""

import re
from collections.abc import Collection, Mapping

import pyarrow.compute as pc

from daygate.config.inputs import Kind
from daygate.reading.arrays import first_true
from daygate.reading.cells import Block, Sheet
from daygate.reading.values import NUMERIC


def split_number(block: Block, sheet: Sheet, separator: str, figures: Mapping[int, Kind]) -> int | None:
    """The first row in which a number such as 1,50 runs on under an empty last heading."""
    last = max(sheet.header.names) if sheet.header else 0
    if separator != "," or figures.get(last) not in NUMERIC:
        return None
    start, rest = block.column(last).text, block.column(last + 1).text
    if start is None or rest is None or rest.null_count == len(rest):
        return None
    if pc.match_substring_regex(rest, r"^(\d*|\d{3}\.\d+)$").false_count:
        return None
    is_whole = pc.match_substring_regex(start, r"^\W*\d+(\.\d{3})*$")
    return first_true(pc.and_(is_whole, pc.not_equal(rest, "")).fill_null(False))


def are_rows(lines: list[str], separator: str, width: int, figures: Collection[int]) -> bool:
    """Whether these lines of one record are rows, if their quotes are ditto marks or inches."""
    rows = [line.rstrip("\r\n").split(separator) for line in lines]
    if width < 2 or any(len(row) != width for row in rows):
        return False
    # An address of two lines may well hold a comma, but hardly a tab.
    if separator == "\t" or all('"' in row for row in (rows[0], rows[-1])):
        return True
    texts = [row[at] for row in rows for at in figures]
    return bool(texts) and all(re.fullmatch(r"[^\w\"]*\d[^A-Za-z\"]*", text) for text in texts)
