"""Finds the rows of a table that are not its data: ruled lines, notes, and rows pasted in the wrong place.

Each search starts with a test that makes no pass over the cells of a clean block.
"""

import re
from collections.abc import Collection
from functools import cache, reduce
from itertools import groupby, pairwise

import pyarrow as pa
import pyarrow.compute as pc

from daygate.config.inputs import Kind
from daygate.config.layouts import LayoutConfig
from daygate.reading.arrays import all_of, any_of, positions, raw
from daygate.reading.cells import Block, spelled
from daygate.reading.header import Header
from daygate.reading.patterns import first_cells, sparing
from daygate.reading.rejection import FAULTS_SHOWN, Fix, Flaw, Unreadable, pattern_for, quoted
from daygate.reading.shapes import Shape, shape_of
from daygate.workbooks import letters

_CUT_SHORT = "Exported data exceeded the allowed volume"  # Power BI's words.
_LACKS_ROWS = f'the export says that it lacks rows: "{_CUT_SHORT}". Export it in parts.'
_FOOTER = rf"(?i)(page|seite|p[aá]gina) \d+ ?(of|von|sur|van|d[ei]|/) ?\d+$|{_CUT_SHORT}"
_FIGURE = r"\D{0,4}\d[\d\W]*\D{0,4}|[\d\W]*"  # An amount, a date or a short id.
_MOST_NOTES = 1000


def ruled_lines(block: Block, header: Header) -> list[int]:
    """The rows of dashes that database tools and SAP draw."""
    edges = (block.column(at).text for at in {0, min(header.names, default=0)})
    if len(header.names) < 2 or not any(text is not None and _may_be_ruled(text) for text in edges):
        return []
    texts = [cells.text for cells in block.columns.values() if cells.text is not None]
    masks = [pc.match_substring_regex(text, r"^[-=+|: ]*$").fill_null(True) for text in texts]
    masks += [a.is_null() for cells in block.columns.values() for a in cells.layers if a is not cells.text]
    drawn = any_of(pc.match_substring_regex(text, "---|===").fill_null(False) for text in texts)
    return positions(all_of([drawn, *masks]))


def _may_be_ruled(text: pa.Array) -> bool:
    """A table that has ruled lines has one near the start or the end of a block."""
    ends = raw(text) if len(text) <= 400 else raw(text[:200]) + raw(text[-200:])
    return b"--" in ends or b"==" in ends


def may_have_notes(block: Block, data: pa.Array | None, header: Header) -> bool:
    """Not if two columns are filled in every row. `data` marks the rows that have a declared value."""
    if data is None:
        full = sum(cells.count == len(block) for cells in block.columns.values())
    else:
        full = sum(block.column(at).count == data.true_count for at in header.positions.values())
    return full < 2 <= len(header.names)


def notes(
    block: Block, data: pa.Array | None, header: Header, repeats: Collection[int], spec: LayoutConfig
) -> dict[int, Flaw]:
    """Texts that stand alone in their rows, and cannot be data. `data` marks the rows that would load."""
    size = len(block)
    counts = reduce(pc.add, (c.filled().cast(pa.int32()) for c in block.columns.values()), pa.repeat(0, size))
    lone, full = pc.equal(counts, 1), pc.greater(counts, 1)
    if data is not None:
        lone, full = pc.and_(lone, data), pc.and_(full, data)
    for name in header.found.keys() & spec.fill_down:  # Alone in such a column, a text heads a section.
        lone = pc.and_not(lone, block.column(header.positions[name]).filled())
    if not lone.true_count or not full.true_count:
        return {}
    cells_at = {index: next(iter(block.row(index).items())) for index in positions(lone, _MOST_NOTES)}
    texts = {
        i: cell for i, (_, cell) in cells_at.items() if type(cell) is str and not re.fullmatch(_FIGURE, cell)
    }
    figures = {
        at
        for name, at in header.positions.items()
        if name in spec.columns and spec.columns[name].kind is not Kind.TEXT
    }
    found = {
        index
        for index, text in texts.items()
        if re.match(_FOOTER, text)
        or (
            cells_at[index][0] in figures
            and shape_of(text) is Shape.WORDS
            and text.lower() not in map(str.lower, spec.null_values)
        )
        or (block.widths is not None and block.widths[index].as_py() == 1 < len(header.names) - 1)
    }
    rows, used = block.rows.to_pylist(), positions(pc.greater(counts, 0))
    apart = _set_apart(list(cells_at), used, rows, repeats, positions(full))
    # If other rows have a single value too, that is just how this table is.
    if apart | found == cells_at.keys() and lone.true_count <= _MOST_NOTES:
        found |= apart & texts.keys()
    if not found:
        return {}
    entries = block.take(pc.indices_nonzero(full))
    firsts = [first_cells(entries)]
    always = {name: at for name, at in header.positions.items() if entries.column(at).count == len(entries)}

    @cache
    def skips(at: int, text: str) -> list[Fix]:
        """By its words or, if a row of data starts with those too, by a value that it lacks."""
        by_gap = [Fix("skip_rows", [{name: ""}]) for name, own in always.items() if own != at]
        return [fix._replace(is_sure=True) for fix in sparing(text, firsts)] or by_gap[:1]

    return {i: _note(rows[i], texts[i], skips(cells_at[i][0], pattern_for(texts[i]))) for i in sorted(found)}


def _set_apart(
    lone: list[int], used: list[int], rows: list[int], repeats: Collection[int], whole: list[int]
) -> set[int]:
    """Those in a run of lone cells that follows a blank row, or comes before a repeat of the header."""
    # In a double-spaced file a blank row means nothing.
    is_spaced = len(whole) > 1 and all(rows[b] - rows[a] > 1 for a, b in pairwise(whole))
    alone, headers, apart, place = set(lone), set(repeats), set(), 0
    for is_lone, group in groupby(used, alone.__contains__):
        run = list(group)
        if is_lone:
            after = place + len(run)
            heads_page = after < len(used) and used[after] in headers
            is_below_gap = False
            for at in range(place, after):
                is_below_gap |= at > 0 and not is_spaced and rows[used[at]] - rows[used[at - 1]] > 1
                if is_below_gap or heads_page:
                    apart.add(used[at])
        place += len(run)
    return apart


def says_rows_are_missing(text: str) -> bool:
    return text.startswith(_CUT_SHORT)


def _note(row: int, text: str, skips: list[Fix]) -> Flaw:
    if says_rows_are_missing(text):
        return Flaw(row, (), _LACKS_ROWS)
    leave = "".join(f" To leave it out, set {skip}." for skip in skips)
    problem = f"{quoted(text)} stands alone, so it looks like a note.{leave}"
    return Flaw(row, (), f"{problem} If it is data, fill in its row.", fixes=(*skips,))


def check_whole(below: Block) -> None:
    """The one note that must not be ignored with the rest of what is below the table."""
    if (text := below.column(0).text) is not None and _CUT_SHORT.encode() in raw(text):
        raise Unreadable(_LACKS_ROWS)


def shifted_rows(block: Block, data: pa.Array, header: Header) -> list[Flaw]:
    """Rows of the table's shape that lie beside its columns, where they would pass for blank."""
    unnamed = [cells for at, cells in block.columns.items() if at not in header.names and cells.count]
    if not unnamed or len(header.names) < 2 or not data.false_count:
        return []
    beside = any_of(cells.filled() for cells in unnamed)
    if pc.and_(beside, data).true_count:  # Something else is kept beside the table.
        return []
    shape, last, flaws = sorted(header.names), max(positions(data), default=-1), []
    for index in positions(beside, FAULTS_SHOWN):
        cells = block.row(index)
        first = min(cells)
        fits = list(cells) == [at + first - shape[0] for at in shape]
        # Below the table, a pair of cells is more likely a label and its figure.
        if fits and (index < last or len(shape) > 2):
            problem = (
                f"{quoted(spelled(cells[first]))} starts a row in column {letters(first)}, but the table "
                f"starts in column {letters(shape[0])}. Move it under its headings, or use skip_rows."
            )
            flaws.append(Flaw(block.rows[index].as_py(), (), problem))
    return flaws
