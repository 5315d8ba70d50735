"""Finds the sheets that hold the table, and on each its header."""

from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from itertools import chain

from msgspec import Struct

from daygate.config.layouts import LayoutConfig
from daygate.config.patterns import Pattern
from daygate.reading import header as headers
from daygate.reading.arrays import positions
from daygate.reading.cells import Block, Cells, Sheet, spelled
from daygate.reading.header import Header, Wanted
from daygate.reading.rejection import Fix, Rejected, TablePlace, quoted
from daygate.reading.shapes import Row, is_wordy
from daygate.reading.values.text import tidied
from daygate.wording import count, listing, suggestion
from daygate.workbooks import column_number


class Body(Struct):
    """A sheet's table."""

    sheet: Sheet
    place: TablePlace
    header: Header
    blocks: Iterator[Block]  # What is below the header,
    above: Sequence[Block] = ()  # and the rest.
    fields: dict[str, str] = {}  # Captured from the sheet's name.

    def has_rows(self) -> bool:
        seen = []
        for block in self.blocks:
            seen.append(block)
            if any(tidied(block.column(at)).count for at in self.header.positions.values()):
                self.blocks = chain(seen, self.blocks)
                return True
        return False

    def cell(self, letters: str, row: int) -> Cells:
        """One cell above the table."""
        for block in self.above:
            if (index := block.rows.index(row).as_py()) >= 0:
                return tidied(block.column(column_number(letters)).take(slice(index, index + 1)))
        return Cells(1)


class SeveralSheets(Rejected):
    def __init__(self, file: str, sheets: Sequence[Sheet]) -> None:
        self.names = [sheet.name or "" for sheet in sheets]
        shown = listing(quoted(s.name or "") + (" (hidden)" if s.hidden else "") for s in sheets[:20])
        super().__init__(
            f"{file}: the sheets {shown} each hold such a table. Name the one to read, as in "
            f'{Fix("sheet", self.names[0])}, or read them all with sheet = "{{sheet}}".'
        )


def read_ahead(sheets: Sequence[Sheet], spec: LayoutConfig) -> None:
    """Let each format parse, in one go, those of these sheets that `locate` will look at."""
    if spec.sheet is not None and not spec.sheet_pattern:
        sheets = [s for s in sheets if headers.folded(s.name or "") == headers.folded(spec.sheet)]
    for parse in {sheet.read_ahead for sheet in sheets if sheet.read_ahead}:
        parse([sheet for sheet in sheets if sheet.read_ahead is parse])


def locate(sheets: Sequence[Sheet], spec: LayoutConfig, file: str) -> tuple[list[Body], list[str]]:
    """The tables to read, and a sentence about any sheets that fit the pattern and are left out."""
    has_names = any(sheet.name is not None for sheet in sheets)
    if (pattern := spec.sheet_pattern) and (has_names or pattern.fields):
        return _fitting(sheets, pattern, spec, file)
    if spec.sheet is not None and has_names:
        names = [sheet.name or "" for sheet in sheets]
        sheets = [s for s in sheets if s.name == spec.sheet] or [
            s for s in sheets if headers.folded(s.name or "") == headers.folded(spec.sheet)
        ]
        if not sheets:
            hint = suggestion(spec.sheet, names[:50])
            raise Rejected(f"{file}: there is no sheet {quoted(spec.sheet)}. {hint}")
    return [_only(sheets, Wanted.of(spec), file)], []


def _fitting(
    sheets: Sequence[Sheet], pattern: Pattern, spec: LayoutConfig, file: str
) -> tuple[list[Body], list[str]]:
    wanted, skipped = Wanted.of(spec), set(map(headers.folded, spec.skip_sheets))
    bodies: list[Body] = []
    others = []
    for sheet in sheets:
        fields = None if sheet.name is None else pattern.match(sheet.name)
        if sheet.name is None or fields is None or headers.folded(sheet.name) in skipped:
            continue
        body, skip = body_of(sheet, wanted, file), Fix("skip_sheets", [sheet.name])
        if body is None:
            continue
        # A sheet with half of the headings is more likely one of the set, changed, than a page of notes.
        if not body.header.complete and len(body.header.found) * 2 < len(wanted.columns):
            if bodies and _is_continuation(body.header, bodies[-1]):
                raise Rejected(f"{body.place}: it has rows but no header. To leave it out, set {skip}.")
            others.append(quoted(sheet.name))
            continue
        try:
            headers.check(body.header, wanted, body.place)
        except Rejected as rejected:
            raise Rejected(
                *(f"{f} To leave the sheet out, set {skip}." for f in rejected.faults), fixes=[skip]
            ) from None
        if sheet.hidden and body.has_rows():
            raise Rejected(
                f"{body.place}: it is hidden, yet has rows. Set {skip}, or unhide it to load it.",
                fixes=[skip],
            )
        body.fields = fields
        bodies.append(body)
    if not bodies:
        names = listing(quoted(sheet.name) for sheet in sheets[:20] if sheet.name)
        found = f"Its sheets are {names}." if names else "It is not a workbook."
        raise Rejected(f"{file}: no sheet both fits {quoted(pattern.text)} and has the header. {found}")
    return bodies, [f"Left out {count(len(others), 'sheet')} with no header: {listing(others)}."] * bool(
        others
    )


def _only(sheets: Sequence[Sheet], wanted: Wanted, file: str) -> Body:
    """The one sheet that holds the table."""
    declared = wanted.columns
    headed = [body for sheet in sheets if (body := body_of(sheet, wanted, file))]
    holding = [body for body in headed if body.header.complete]
    # An empty template must not win over the sheet with the data, even if that has a column renamed.
    nearly = any(not b.header.complete and len(b.header.found) * 2 > len(declared) > 0 for b in headed)
    if len(holding) > 1 or (holding and nearly):
        holding = [body for body in holding if body.has_rows()] or ([] if nearly else holding[:1])
        if not holding:
            headed = [body for body in headed if not body.header.complete]
    if len(holding) > 1 and not declared:
        holding = [body for body in holding if not body.sheet.hidden] or holding
    if len(holding) > 1:
        raise SeveralSheets(file, [body.sheet for body in holding])
    if not headed:
        headers.check(None, wanted, TablePlace(file))
    body = holding[0] if holding else max(headed, key=lambda body: headers.closeness(body.header))
    headers.check(body.header, wanted, body.place)
    for other in headed:
        if other.header.complete or other.sheet.hidden:
            continue
        if _is_renamed(other.header, body.header) and other.has_rows():
            missing = next(name for name in declared if name not in other.header.found)
            raise _left_out(other, body, f"the column {quoted(missing)}")
        if _is_continuation(other.header, body):
            raise _left_out(other, body, "the header")
    return body


def _is_renamed(header: Header, whole: Header) -> bool:
    """Whether it is that header with one name changed. A summary or a lookup sheet differs by more."""
    if len(header.names) != len(whole.names) or not 0 < len(header.found) == len(whole.found) - 1:
        return False
    names = zip(sorted(header.names.items()), sorted(whole.names.items()), strict=True)
    changed = [(new, old) for (_, new), (_, old) in names if headers.folded(new) != headers.folded(old)]
    return len(changed) == 1 and (len(whole.names) > 3 or headers.is_alike(*changed[0]))


def _is_continuation(likeliest: Header, body: Body) -> bool:
    """Whether a sheet's likeliest header is just one more row of the table. Two columns prove too little."""
    whole = body.header
    if likeliest.found or len(whole.names) < 3 or likeliest.names.keys() != whole.names.keys():
        return False
    block = next(body.blocks, None)
    if block is None:
        return False
    body.blocks = chain([block], body.blocks)
    first = next((names for _, names in rows_as_text(block) if names), {})
    ours, theirs = ({at: is_wordy(t) for at, t in row.items()} for row in (first, likeliest.names))
    return ours == theirs and not all(ours.values())


def _left_out(other: Body, chosen: Body, lacking: str) -> Rejected:
    name = chosen.sheet.name or ""
    return Rejected(
        f"{other.place}: this sheet is like {quoted(name)} but for {lacking}, and its rows would be left "
        f"out. Name the one to read, as in {Fix('sheet', name)}. Sheets that have a header are read as one "
        'table with sheet = "{sheet}", and `headings` gives a column other names.'
    )


def body_of(sheet: Sheet, wanted: Wanted, file: str) -> Body | None:
    """A sheet under its likeliest header. None if it is empty."""
    place, blocks = TablePlace(file, sheet.name, sheet.unit), sheet.blocks()
    if sheet.header is not None:
        return Body(sheet, place, sheet.header, blocks, sheet.above)
    seen: list[Block] = []

    def rows() -> Iterator[Row]:
        for block in blocks:
            seen.append(block)
            yield from rows_as_text(block)

    header = headers.search(rows(), wanted)
    if not (header and header.complete) and isinstance(blocks, Generator):  # It may be reading ahead.
        blocks.close()
    if header is None:
        return None
    cuts = [bisect_right(block.rows, header.row, key=lambda row: row.as_py()) for block in seen]
    below = [block.take(slice(cut, None)) for block, cut in zip(seen, cuts, strict=True)]
    above = [block.take(slice(cut)) for block, cut in zip(seen, cuts, strict=True) if cut]
    return Body(sheet, place, header, chain(filter(len, below), blocks if header.complete else ()), above)


def rows_as_text(block: Block) -> Iterator[Row]:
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
