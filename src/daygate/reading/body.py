"""Finds a sheet's table: its header, and the rows below it that are data."""

from collections import deque
from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from daygate.reading import header as headers
from daygate.reading import strays
from daygate.reading.arrays import any_of, first_true, positions
from daygate.reading.cells import Block, Sheet, spelled
from daygate.reading.header import Header, Names
from daygate.reading.rejection import Flaw, Place, Rejected, quoted
from daygate.reading.values.text import tidied
from daygate.wording import listing, suggestion


@dataclass(slots=True)
class Body:
    sheet: Sheet
    place: Place
    header: Header | None
    blocks: Iterator[Block]  # What is below the header.

    def has_rows(self) -> bool:
        seen = []
        for block in self.blocks:
            seen.append(block)
            if self.header and any(tidied(block.column(at)).count for at in self.header.positions.values()):
                self.blocks = chain(seen, self.blocks)
                return True
        return False


def locate(sheets: Sequence[Sheet], declared: Collection[str], file: str, wanted: str | None) -> Body:
    """The one sheet that holds the table."""
    if wanted is not None and any(sheet.name is not None for sheet in sheets):
        names = [sheet.name or "" for sheet in sheets]
        sheets = [s for s in sheets if s.name == wanted] or [
            s for s in sheets if headers.folded(s.name or "") == headers.folded(wanted)
        ]
        if not sheets:
            raise Rejected(f"{file}: there is no sheet {quoted(wanted)}. {suggestion(wanted, names[:50])}")
    bodies = [_body(sheet, declared, Place(file, sheet.name, sheet.unit)) for sheet in sheets]
    headed = [(body, body.header) for body in bodies if body.header]
    holding = [body for body, header in headed if header.complete]
    # An empty template must not win over the sheet with the data, even if that has a column renamed.
    nearly = any(not header.complete and len(header.found) * 2 > len(declared) > 0 for _, header in headed)
    if len(holding) > 1 or (holding and nearly):
        holding = [body for body in holding if body.has_rows()] or ([] if nearly else holding[:1])
        if not holding:
            headed = [(body, header) for body, header in headed if not header.complete]
    if len(holding) > 1 and not declared:
        holding = [body for body in holding if not body.sheet.hidden] or holding
    if len(holding) > 1:
        raise SeveralSheets(file, [body.sheet for body in holding])
    if not headed:
        headers.check(None, declared, Place(file))
    body = holding[0] if holding else max(headed, key=lambda pair: headers.closeness(pair[1]))[0]
    found = headers.check(body.header, declared, body.place)
    for other, header in headed:
        if header.complete or other.sheet.hidden:
            continue
        if _is_renamed(header, found) and other.has_rows():
            missing = next(name for name in declared if name not in header.found)
            raise _left_out(other, body, f"the column {quoted(missing)}")
        if _is_continuation(header, found, body):
            raise _left_out(other, body, "the header")
    return body


def _is_renamed(header: Header, whole: Header) -> bool:
    """Whether it is that header with one name changed. A summary or a lookup sheet differs by more."""
    if len(header.names) != len(whole.names) or not 0 < len(header.found) == len(whole.found) - 1:
        return False
    names = zip(sorted(header.names.items()), sorted(whole.names.items()), strict=True)
    changed = [(new, old) for (_, new), (_, old) in names if headers.folded(new) != headers.folded(old)]
    return len(changed) == 1 and (len(whole.names) > 3 or headers.is_alike(*changed[0]))


def _is_continuation(likeliest: Header, whole: Header, body: Body) -> bool:
    """Whether a sheet's likeliest header is just one more row of the table. Two columns prove too little."""
    if likeliest.found or len(whole.names) < 3 or likeliest.names.keys() != whole.names.keys():
        return False
    block = next(body.blocks, None)
    if block is None:
        return False
    body.blocks = chain([block], body.blocks)
    first = next((names for _, names in _rows_as_text(block) if names), {})
    ours, theirs = ({at: headers.is_wordy(t) for at, t in row.items()} for row in (first, likeliest.names))
    return ours == theirs and not all(ours.values())


def _left_out(other: Body, chosen: Body, lacking: str) -> Rejected:
    name = quoted(chosen.sheet.name or "")
    return Rejected(
        f"{other.place}: this sheet is like {name} but for {lacking}, and its rows would be left out. "
        f"Put all the rows on one sheet, or name the one to read, as in sheet = {name}."
    )


class SeveralSheets(Rejected):
    def __init__(self, file: str, sheets: Sequence[Sheet]) -> None:
        self.names = [sheet.name or "" for sheet in sheets]
        shown = listing(quoted(s.name or "") + (" (hidden)" if s.hidden else "") for s in sheets[:20])
        super().__init__(
            f"{file}: the sheets {shown} each hold such a table. Put all the rows on one sheet, "
            f"or name the one to read, as in sheet = {quoted(self.names[0])}."
        )


def _body(sheet: Sheet, declared: Collection[str], place: Place) -> Body:
    blocks = sheet.blocks()
    if sheet.header is not None:
        return Body(sheet, place, sheet.header, blocks)
    seen: list[Block] = []

    def rows() -> Iterator[tuple[int, Names]]:
        for block in blocks:
            seen.append(block)
            yield from _rows_as_text(block)

    header = headers.search(rows(), declared)
    if not (header and header.complete) and isinstance(blocks, Generator):  # It may be reading ahead.
        blocks.close()
    if header is None:
        return Body(sheet, place, header, iter(()))
    row = pa.scalar(header.row, pa.int64())
    below = [block.take(slice(pc.less_equal(block.rows, row).true_count, None)) for block in seen]
    return Body(sheet, place, header, chain(filter(len, below), blocks if header.complete else ()))


def _rows_as_text(block: Block) -> Iterator[tuple[int, Names]]:
    """The header is nearly always at the top, so rows are fetched in batches that grow."""
    start, size = 0, 1
    while start < len(block):
        part = block.take(slice(start, start + size))
        rows: list[dict[int, str]] = [{} for _ in range(len(part))]
        for position, cells in sorted(part.columns.items()):
            if cells.text is not None:
                values = enumerate(cells.text.to_pylist())
                for index, text in ((index, value.strip()) for index, value in values if value):
                    if text:
                        rows[index][position] = text
            # A heading may be a number or a date, but looking for one far down is not worth the time.
            if (cells.native or cells.errors is not None) and size < 100:
                for index in positions(cells.filled()):
                    if position not in rows[index] and (text := spelled(cells[index]).strip()):
                        rows[index][position] = text
        yield from zip(part.rows.to_pylist(), rows, strict=True)
        start, size = start + size, size * 8


def tidy(block: Block) -> Block:
    return replace(block, columns={at: tidied(cells) for at, cells in block.columns.items()})


def filled(block: Block, among: Collection[int]) -> pa.Array | None:
    """Which rows hold something in these columns. None if all do."""
    columns = [block.column(at) for at in among]
    if any(cells.count == len(block) for cells in columns):
        return None
    mask = any_of(cells.filled() for cells in columns)
    return mask if block.widths is None else pc.or_(mask, block.widths.is_valid())


def until_blank_row(blocks: Iterator[Block], header: Header, sheet: Sheet) -> Iterator[Block]:
    """A spreadsheet leaves its blank rows out, so there a gap in the numbers is a blank row too."""
    previous = None
    for block in map(tidy, blocks):
        mask = filled(block, header.names.keys())
        if previous is None and mask is not None:  # A blank row under the header does not end the table.
            start = first_true(mask)
            if start is None:
                continue
            block, mask = block.take(slice(start, None)), mask[start:]
        ends = [] if mask is None else positions(pc.invert(mask), 1)
        if sheet.unit == "cell":
            first = block.rows[0].as_py() if previous is None else previous + 1
            ends += positions(pc.not_equal(block.rows, pa.arange(first, first + len(block))), 1)
        if ends:
            strays.check_whole(block.take(slice(min(ends), min(ends) + 10)))
            yield block.take(slice(min(ends)))
            if sheet.unit == "cell":  # A workbook's merges and its checksum come last.
                deque(blocks, maxlen=0)
            return
        previous = block.rows[-1].as_py()
        yield block


def data_rows(block: Block, header: Header) -> tuple[Block, list[Flaw]]:
    """Without blank rows, ruled lines, notes and repeats of the header."""
    declared = header.positions
    keep = filled(block, declared.values())
    flaws = [] if keep is None else strays.shifted_rows(block, keep, header)
    may_have_notes = strays.may_have_notes(block, keep, header)
    repeats: list[int] = []
    first = min(declared.values())
    text = block.column(first).text
    if text is not None and header.row and len(header.names) > 1:
        spellings = {way(n) for n in header.names.values() for way in (str, str.lower, str.upper, str.title)}
        for index in positions(pc.is_in(text, pa.array(spellings, pa.string()))):
            names = {at: spelled(value) for at, value in block.row(index).items()}
            again = headers.match(0, names, declared)
            if again.complete and len(names) > 1 and (len(declared) > 1 or names == header.names):
                repeats.append(index)
                if again.positions != declared:
                    problem = "the header is repeated with its columns in another order. Send one table."
                    flaws.append(Flaw(block.rows[index].as_py(), (), problem))
    keep = _except(keep, repeats + strays.ruled_lines(block, header), len(block))
    notes = strays.notes(block, keep, header, repeats) if may_have_notes else {}
    keep = _except(keep, list(notes), len(block))
    flaws += notes.values()
    return (block if keep is None or not keep.false_count else block.take(pc.indices_nonzero(keep))), flaws


def _except(keep: pa.Array | None, indices: list[int], size: int) -> pa.Array | None:
    if not indices:
        return keep
    others = pc.invert(pc.is_in(pa.arange(0, size), pa.array(indices, pa.int64())))
    return others if keep is None else pc.and_(keep, others)
