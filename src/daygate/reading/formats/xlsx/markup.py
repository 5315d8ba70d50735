"""Cuts a workbook's XML into cells.

Nearly every program writes a cell as <c r="A1" ...><v>1</v></c>, which Arrow can split a megabyte at a time.
A piece with anything else in it goes to a real XML parser.
"""

import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from daygate.reading.arrays import only, per_distinct, raw
from daygate.reading.batches import end_to_end
from daygate.reading.formats.archive import local, xml_parser
from daygate.workbooks import MOST_COLUMNS, column_number, without_codes

_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&amp;": "&"}
_ZERO = pa.scalar(0, pa.int32())


class RawCells(NamedTuple):
    rows: pa.Array
    columns: pa.Array
    kinds: pa.Array  # A dictionary of "type style formula", such as "s 12 ".
    values: pa.Array  # Null where a cell has none.
    owners: pa.Array | None = None  # Where several sheets were scanned, which of them each cell is in.


def split(parts: Sequence[tuple[bytes, int, int] | None], separator: str) -> pa.ListArray:
    """Split each of some bytes, from a start to an end, without first copying them."""

    def text(data: bytes, *ends: int) -> pa.Array:
        buffers = [None, pa.py_buffer(struct.pack("2i", *ends)), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.binary(), 1, buffers)

    texts = end_to_end([text(*part) if part else pa.nulls(1, pa.binary()) for part in parts])
    return pc.split_pattern(texts.cast(pa.string()), separator)


def _between(text: pa.Array, starts: pa.Array, ends: pa.Array) -> pa.Array:
    """Cut a part out of each text, by positions in it. Splitting would copy all the rest as well."""
    _, offsets, data = text.buffers()
    own = pa.Array.from_buffers(pa.int32(), len(text), [None, offsets], offset=text.offset)
    starts, ends = (pc.add(own, at).cast(pa.int64()) for at in (starts, ends))
    # Side by side, they are the offsets of an array that holds the parts and the gaps between them.
    pairs = pc.add(starts, pc.shift_left(ends, pa.scalar(32, pa.int64()))).buffers()[1]
    parts = pa.Array.from_buffers(pa.string(), max(2 * len(text) - 1, 0), [None, pairs, data])
    return pc.array_take(parts, pa.arange(0, 2 * len(text), 2), boundscheck=False)


def _plus(positions: pa.Array, step: int) -> pa.Array:
    return pc.add(positions, pa.scalar(step, pa.int32()))


def _cut(cells: pa.Array, p: str) -> tuple[pa.Array, pa.Array, pa.Array, bytes] | None:
    """Return the references, heads and values in cells such as A1" t="s"><v>7</v></c>, and all the rest."""
    opening, closing, lengths = f"<{p}v>", f"</{p}v></{p}c>", pc.binary_length(cells)
    quote, start = pc.find_substring(cells, '"'), pc.find_substring(cells, opening)
    has_value, stop = pc.greater_equal(start, _ZERO), _plus(lengths, -len(closing))
    # Only the last cell of a row has more after its value, so the others need no search.
    goes_on = pc.and_not(has_value, pc.ends_with(cells, closing))
    last = cells.filter(goes_on)
    found = pc.find_substring(last, closing)
    stop, head_end, start = pc.replace_with_mask(stop, goes_on, found), start, _plus(start, len(opening))
    if has_value.false_count:
        head_end, start, stop = (pc.if_else(has_value, at, lengths) for at in (head_end, start, stop))
    if any(
        pc.greater(*pair).true_count for pair in ((_ZERO, quote), (_plus(quote, 1), head_end), (start, stop))
    ):
        return None
    return (
        _between(cells, pa.repeat(_ZERO, len(cells)), quote),
        _between(cells, _plus(quote, 1), head_end),
        only(_between(cells, start, stop), has_value),
        raw(_between(last, _plus(found, len(closing)), pc.binary_length(last))),
    )


def scan(pieces: Sequence[bytes], prefix: str) -> RawCells | None:
    """Return the cells of these runs of rows, or None unless every one is written in the usual way."""
    p = prefix
    opening = f'<{p}c r="'
    pieces = [_with_inline_strings_as_values(rows, p) for rows in pieces]
    firsts = [(rows, rows.find(opening.encode())) for rows in pieces]
    leads = b"".join(rows if at < 0 else rows[:at] for rows, at in firsts)
    cells = split([None if at < 0 else (rows, at + len(opening), len(rows)) for rows, at in firsts], opening)
    if (parts := _cut(cells.values, p)) is None:
        return None
    references, heads, values, between = parts
    outside, inside = leads + between, raw(values)
    if b"<" in inside:
        return None
    if b"c" in outside and (f"<{p}c".encode() in outside or (not p and b":c" in outside)):
        return None
    kinds = _kinds(heads, p)
    if kinds is None or raw(references).translate(None, _REFERENCE):
        return None
    numbers = pc.ascii_ltrim(references, _LETTERS).cast(pa.int64())
    columns = per_distinct(pc.ascii_rtrim(references, "0123456789"), _column, pa.int32())
    owners = cells.value_parent_indices() if len(pieces) > 1 else None
    return RawCells(numbers, columns, kinds, unescaped(values, inside), owners)


def _with_inline_strings_as_values(rows: bytes, p: str) -> bytes:
    if b"S" not in rows or b't="inlineStr"' not in rows:  # One byte is much quicker to look for.
        return rows
    for opening in (f"<{p}t>", f'<{p}t xml:space="preserve">'):
        rows = rows.replace(f"<{p}is>{opening}".encode(), f"<{p}v>".encode())
    return rows.replace(f"</{p}t></{p}is>".encode(), f"</{p}v>".encode())


_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_REFERENCE = f"{_LETTERS}0123456789".encode()


def _kinds(heads: pa.Array, p: str) -> pa.Array | None:
    """A head is what stands between a cell's reference and its value, or the next cell if it has no value."""
    encoded = heads.dictionary_encode()
    distinct = encoded.dictionary
    if distinct.nbytes > 5000:  # Formulas and row numbers make every head differ, and neither matters.
        distinct = pc.replace_substring_regex(distinct, rf"<{p}f( [^<>]*)?(/>|>[^<]*</{p}f>)", f"<{p}f/>")
        distinct = pc.replace_substring_regex(distinct, rf"(\s*</?{p}row( [^<>]*)?/?>)+\s*$", "")
    kinds = per_distinct(distinct, lambda head: _kind(head, p), pa.string()).dictionary_encode()
    if kinds.null_count:
        return None
    return pa.DictionaryArray.from_arrays(kinds.indices.take(encoded.indices), kinds.dictionary, safe=False)


@lru_cache(maxsize=4096)
def _kind(head: str, p: str) -> str | None:
    formula = rf"<{p}f(?: [^<>]*)?(?:/>|>[^<]*</{p}f>)"
    no_value = rf"(?:<{p}v ?/>)?</{p}c>"
    rows = rf"(?:\s*</?{p}row(?: [^<>]*)?/?>)*\s*"
    match = re.fullmatch(rf'((?: \w+="\w*")*) ?(?:/>{rows}|>({formula})?(?:{no_value}{rows})?)', head)
    return match and _described(dict(re.findall(r'(\w+)="(\w*)"', match[1])), bool(match[2]))


def _described(attributes: dict[str, str], formula: bool) -> str:
    return f"{attributes.get('t') or 'n'} {attributes.get('s') or 0} {'f' if formula else ''}"


@lru_cache(maxsize=1 << 15)
def _column(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError("a cell has no proper address")
    return column_number(letters)


def address(reference: str) -> tuple[int, int]:
    reference = reference.replace("$", "").upper()
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :]), _column(letters)


def unescaped(text: pa.Array, data: bytes) -> pa.Array:
    if b"\r" in data:  # XML reads every line break as one line feed.
        text = pc.replace_substring(pc.replace_substring(text, "\r\n", "\n"), "\r", "\n")
    if b"&" not in data:
        return text

    def character(match: re.Match[str]) -> str:
        return _ENTITIES.get(match[0]) or chr(int(match[1], 16) if match[1] else int(match[2]))

    numbered = None
    if b"&#" in data:
        entity = re.compile(rf"&#x([0-9a-fA-F]+);|&#(\d+);|{'|'.join(_ENTITIES)}")
        numbered = only(text, pc.match_substring(text, "&#"))
        numbered = per_distinct(numbered, lambda value: entity.sub(character, value), pa.string())
    for name, plain in _ENTITIES.items():
        if name.encode() in data:
            text = pc.replace_substring(text, name, plain)
    return text if numbered is None else pc.coalesce(numbered, text)


def restored(text: pa.Array) -> pa.Array:
    """Excel writes a character that XML forbids as _x000D_."""
    data = raw(text)
    if b"_" not in data or b"_x" not in data:
        return text
    return pc.coalesce(
        per_distinct(only(text, pc.match_substring(text, "_x")), without_codes, pa.string()), text
    )


class SlowScanner:
    """For any XML at all. Rows and cells may leave their addresses out, so it keeps count."""

    def __init__(self) -> None:
        self.row = 0

    def scan(self, rows: bytes) -> RawCells:
        cells = self.cells(rows)
        numbers, columns, kinds, values = zip(*cells, strict=True) if cells else ((), (), (), ())
        return RawCells(
            pa.array(numbers, pa.int64()),
            pa.array(columns, pa.int32()),
            pa.array(kinds, pa.string()).dictionary_encode(),
            pa.array(values, pa.string()),
        )

    def cells(self, records: bytes) -> list[tuple[int, int, str, str | None]]:
        """A shared string counts as a cell too."""
        found: list[tuple[int, int, str, str | None]] = []
        cell: dict[str, str] = {}
        texts: list[str] = []
        column, formula, phonetic = -1, False, False

        def start(name: str, attributes: dict[str, str]) -> None:
            nonlocal cell, column, formula, phonetic
            name = local(name)
            if name in ("v", "t"):
                parser.CharacterDataHandler = None if phonetic else texts.append
            elif name in ("c", "si"):
                cell, formula = attributes, False
                self.row, column = address(cell["r"]) if cell.get("r") else (self.row, column + 1)
                if name == "c" and column >= MOST_COLUMNS:
                    raise ValueError("it has too many columns")
                texts.clear()
            elif name == "row":
                self.row, column = int(attributes.get("r") or self.row + 1), -1
            elif name == "is":
                texts.clear()
            formula, phonetic = formula or name == "f", phonetic or name == "rPh"

        def end(name: str) -> None:
            nonlocal phonetic
            name, parser.CharacterDataHandler = local(name), None
            if name in ("c", "si"):
                found.append((self.row, column, _described(cell, formula), "".join(texts) if texts else None))
            phonetic = phonetic and name != "rPh"

        parser = xml_parser()
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.Parse(b"<piece>%s</piece>" % records, True)
        return found
