"""A worksheet's rows. A large one is parsed in pieces, and small ones are parsed several at a time."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

from daygate.reading.arrays import in_order
from daygate.reading.batches import in_groups, jointly
from daygate.reading.cells import Block, Merge, Sheet
from daygate.reading.formats.archive import Archive, as_damage
from daygate.reading.formats.xlsx import strings
from daygate.reading.formats.xlsx.decoding import Book, blocks_in
from daygate.reading.formats.xlsx.markup import SlowScanner, address, scan
from daygate.reading.formats.xlsx.parts import SMALL, Part
from daygate.reading.rejection import damaged
from daygate.reading.turns import giving_way

_MERGE = re.compile(rb"<(?:\w+:)?mergeCell\s[^<>]*?ref\s*=\s*[\"']([A-Z$]+\d+):([A-Z$]+\d+)")
_AT_ONCE = 1 << 23  # Bytes of XML.
_MOST_AT_ONCE = 1000

Parsed = (
    Block | bytes | None
)  # Rows that need a real XML parser stay as they are. None if there are no cells.


class _Piece(NamedTuple):
    rows: bytes
    prefix: str
    book: Book


class Worksheet:
    """Call it for its blocks."""

    def __init__(self, archive: Archive, name: str, book: Book, stack: ExitStack) -> None:
        self._archive, self._name, self.book, self._stack = archive, name, book, stack
        self.size = archive.size_of(name)
        self.merges: list[Merge] = []
        self.ahead: tuple[Part, Parsed] | None = None

    def __call__(self) -> Iterator[Block]:
        return self._stack.enter_context(closing(self._blocks()))

    def whole(self) -> tuple[Part, _Piece]:
        with self._archive.open(self._name) as stream:
            part = Part(stream, "sheetData", "row")
            rows = b"".join(part)
        return part, _Piece(rows, part.prefix, self.book)

    def _blocks(self) -> Generator[Block, None, None]:
        with as_damage():
            self.book.strings()  # Before any threads ask for them.
            if self.ahead:
                part, parsed = self.ahead
                yield from self._in_turn([parsed])
            else:
                with self._archive.open(self._name) as stream:
                    part = Part(stream, "sheetData", "row")
                    pieces = ([_Piece(rows, part.prefix, self.book)] for rows in part)
                    yield from self._in_turn(parsed for (parsed,) in in_order(_parsed, pieces))
            for corners in _MERGE.findall(part.after):
                (top, left), (bottom, right) = (address(corner.decode("ascii")) for corner in corners)
                self.merges.append(Merge(top, left, bottom, right))

    def _in_turn(self, pieces: Iterable[Parsed]) -> Iterator[Block]:
        slow, last = SlowScanner(), 0
        for parsed in pieces:
            block = blocks_in(slow.scan(parsed), [self.book])[0] if isinstance(parsed, bytes) else parsed
            if block is not None:
                if block.rows[0].as_py() <= last:
                    raise damaged("its rows are out of order")
                last = block.rows[-1].as_py()
                slow.row = max(slow.row, last)
                yield block


def read_ahead(sheets: list[Sheet]) -> None:
    """Parse the small ones together. One with a fault is left for its turn, when the fault is reported."""
    readers = (sheet.blocks for sheet in sheets)
    small = [one for one in readers if isinstance(one, Worksheet) and one.size <= SMALL]
    strings.read_ahead(sheet.book.strings for sheet in small)
    some: list[Worksheet] = []
    size = 0
    for sheet in filter(_has_short_strings, small):
        some.append(sheet)
        if (size := size + sheet.size) > _AT_ONCE or len(some) == _MOST_AT_ONCE:
            _parse_ahead(some)
            some, size = [], 0
    _parse_ahead(some)


def _has_short_strings(sheet: Worksheet) -> bool:
    try:
        return not sheet.book.strings().may_be_long
    except Exception:
        return False


def _parse_ahead(sheets: list[Worksheet]) -> None:
    unpacked: list[tuple[Worksheet, Part, _Piece]] = []
    for sheet in sheets:
        with suppress(Exception):
            unpacked.append((sheet, *sheet.whole()))
    pieces = [piece for *_, piece in unpacked]
    with giving_way():
        results = in_groups(
            lambda alike: jointly(_parsed, alike), pieces, lambda p: (p.prefix, p.book.likeness)
        )
    for (sheet, part, _), parsed in zip(unpacked, results, strict=True):
        sheet.ahead = None if isinstance(parsed, Exception) else (part, parsed)


def _parsed(pieces: list[_Piece]) -> list[Parsed]:
    """Their prefix and their books' likeness are the same."""
    if (cells := scan([piece.rows for piece in pieces], pieces[0].prefix)) is not None:
        return [*blocks_in(cells, [piece.book for piece in pieces])]
    return [_parsed([piece])[0] for piece in pieces] if len(pieces) > 1 else [pieces[0].rows]
