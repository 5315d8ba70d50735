"""A workbook's shared strings. Those of small workbooks are read several at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from daygate.reading.arrays import in_order, raw
from daygate.reading.batches import cut_up, end_to_end, in_groups, jointly
from daygate.reading.formats.archive import Archive
from daygate.reading.formats.xlsx.markup import SlowScanner, restored, split, unescaped
from daygate.reading.formats.xlsx.parts import SMALL, Part

_LONG = 200  # Bytes.


class Strings(NamedTuple):
    texts: pa.Array
    may_be_long: bool


class _Piece(NamedTuple):
    records: bytes
    prefix: str


class SharedStrings:
    """Call it for the strings, which are read when first asked for."""

    def __init__(self, archive: Archive, name: str) -> None:
        self._archive, self._name = archive, name
        self.found: Strings | None = None
        self.size = archive.size_of(name)

    def __call__(self) -> Strings:
        if self.found is None:
            parts = [part for (part,) in in_order(_parsed, ([piece] for piece in self.pieces()))]
            texts = end_to_end([part.texts for part in parts]) if parts else pa.array([], pa.large_string())
            self.found = Strings(texts, any(part.may_be_long for part in parts))
        return self.found

    def pieces(self) -> Iterator[_Piece]:
        if self._name in self._archive:
            with self._archive.open(self._name) as stream:
                part = Part(stream, "sst", "si")
                yield from (_Piece(records, part.prefix) for records in part)


def read_ahead(tables: Iterable[SharedStrings]) -> None:
    """Read the small ones together. One with a fault is left for its turn, when the fault is reported."""
    pieces: dict[SharedStrings, _Piece] = {}
    for table in (one for one in dict.fromkeys(tables) if one.size <= SMALL and one.found is None):
        with suppress(Exception):
            (pieces[table],) = table.pieces()
    results = in_groups(lambda alike: jointly(_parsed, alike), [*pieces.values()], lambda one: one.prefix)
    for table, found in zip(pieces, results, strict=True):
        table.found = None if isinstance(found, Exception) else found


def _parsed(pieces: list[_Piece]) -> list[Strings]:
    """Their prefix is the same."""
    if (found := _plain([piece.records for piece in pieces], pieces[0].prefix)) is None:
        if len(pieces) > 1:
            return [_parsed([piece])[0] for piece in pieces]
        values = [value or "" for *_, value in SlowScanner().cells(pieces[0].records)]
        found = pa.array(values, pa.string()), [len(values)]
    texts, sizes = restored(found[0]), found[1]
    may_be_long = (pc.max(pc.binary_length(texts)).as_py() or 0) > _LONG
    return [Strings(own, may_be_long) for own in cut_up(texts.cast(pa.large_string()), sizes)]


def _plain(pieces: Sequence[bytes], p: str) -> tuple[pa.Array, list[int]] | None:
    """Return all the texts and how many each piece has, or None unless all are written in the usual way."""
    opening, closing = f"<{p}si><{p}t>", f"</{p}t></{p}si>"
    spaced, bare = f'<{p}t xml:space="preserve">'.encode(), f"<{p}t>".encode()
    pieces = [piece.replace(spaced, bare).strip() for piece in pieces]
    if not all(piece.startswith(opening.encode()) and piece.endswith(closing.encode()) for piece in pieces):
        return None
    lists = split([(piece, len(opening), len(piece) - len(closing)) for piece in pieces], closing + opening)
    if b"<" in (data := raw(lists.values)):
        return None
    return unescaped(lists.values, data), lists.value_lengths().to_pylist()
