"""The stages between a header and typing. Each takes rows of cells, and gives those that may be data."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.config.layouts import LayoutConfig
from daygate.reading import header as headers
from daygate.reading import strays
from daygate.reading.arrays import any_of, first_true, positions
from daygate.reading.body import Body
from daygate.reading.cells import Block, spelled
from daygate.reading.header import Header, Wanted
from daygate.reading.patterns import first_cells, fits
from daygate.reading.rejection import Flaw
from daygate.reading.values.text import as_text, is_tidy, tidied, without_empty_text

_SMALL_TEXT = 1 << 26  # Bytes.


class Sifted(NamedTuple):
    block: Block
    flaws: list[Flaw]
    skipped: pa.Array  # The numbers of the rows that `skip_rows` took out.


def sift(block: Block, body: Body, spec: LayoutConfig, tidy_block: Block | None = None) -> Sifted:
    """Run a block through every stage that needs no other block. Its tidy form may be known already."""
    tidy_block, skipped = tidy(block) if tidy_block is None else tidy_block, block.rows[:0]
    if spec.skip_rows:
        mask = _matching(block, tidy_block, body, spec)
        skipped = block.rows.filter(mask)
        tidy_block = tidy_block.take(pc.indices_nonzero(pc.invert(mask))) if len(skipped) else tidy_block
    return Sifted(*_data_rows(tidy_block, body.header, spec), skipped)


def tidy(block: Block) -> Block:
    return replace(block, columns={at: tidied(cells) for at, cells in block.columns.items()})


def tidy_all(blocks: Sequence[Block]) -> list[Block]:
    """Most files are tidy as they are, which one look at all of their text shows."""
    texts = [cells.text for block in blocks for cells in block.columns.values() if cells.text is not None]
    are_small = len(blocks) > 1 and 0 < sum(text.nbytes for text in texts) < _SMALL_TEXT
    if not are_small or not is_tidy(pa.concat_arrays(texts)):
        return list(map(tidy, blocks))
    return [
        replace(block, columns={at: without_empty_text(cells) for at, cells in block.columns.items()})
        for block in blocks
    ]


def _filled(block: Block, among: Collection[int]) -> pa.Array | None:
    """Which rows hold something in these columns. None if all do."""
    columns = [block.column(at) for at in among]
    if any(cells.count == len(block) for cells in columns):
        return None
    mask = any_of(cells.filled() for cells in columns)
    return mask if block.widths is None else pc.or_(mask, block.widths.is_valid())


def until_blank_row(body: Body, blocks: Iterator[Block], notes: list[str]) -> Iterator[Block]:
    """The blocks down to the first blank row. A spreadsheet leaves those out, so there it is a gap."""
    previous, is_sparse = None, body.sheet.unit == "cell"
    for block in blocks:
        mask = _filled(tidy(block), body.header.names.keys())
        if previous is None and mask is not None:  # A blank row under the header does not end the table.
            start = first_true(mask)
            if start is None:
                continue
            block, mask = block.take(slice(start, None)), mask[start:]
        ends = [] if mask is None else positions(pc.invert(mask), 1)
        if is_sparse:
            first = block.rows[0].as_py() if previous is None else previous + 1
            ends += positions(pc.not_equal(block.rows, pa.arange(first, first + len(block))), 1)
        if ends:
            end = min(ends)
            strays.check_whole(block.take(slice(end, end + 10)))
            if (more := 0 if mask is None else first_true(mask[end:])) is not None:
                notes.append(f"Left out all from {body.place.spot(block.rows[end + more].as_py())} on.")
            yield block.take(slice(end))
            if is_sparse:  # A workbook's merges and its checksum come last.
                deque(blocks, maxlen=0)
            return
        previous = block.rows[-1].as_py()
        yield block


def _matching(block: Block, tidy_block: Block, body: Body, spec: LayoutConfig) -> pa.Array:
    """Which rows fit one of the patterns: by a cell or, if it runs on past the first, by their line."""
    nothing, separator, at = pa.nulls(len(block), pa.string()), body.sheet.separator, body.header.positions
    first = first_cells(tidy_block)
    masks, patterns = [], spec.skip_rows
    for column in {pattern.column for pattern in patterns}:
        texts = [pattern.text for pattern in patterns if pattern.column == column]
        cells = first if column is None else as_text(tidy_block.column(at.get(column, -1)))
        masks.append(fits(cells, texts))
        if "" in texts:
            is_empty = pc.or_(cells.is_null(), fits(cells, ["", *spec.null_values]))
            masks.append(pc.and_(is_empty, first.is_valid()))
        spanning = [text for text in texts if separator is not None and separator in text]
        if column is None and spanning and block.columns:
            fields = [block.column(at).text for at in range(max(block.columns) + 1)]
            fields = [(nothing if text is None else text).fill_null("") for text in fields]
            line = pc.binary_join_element_wise(*fields, separator)
            masks.append(fits(pc.utf8_trim(line, f" {separator}"), spanning))
    return any_of(masks)


def _data_rows(block: Block, header: Header, spec: LayoutConfig) -> tuple[Block, list[Flaw]]:
    """Without blank rows, ruled lines, notes and repeats of the header."""
    if not len(block):
        return block, []
    keep = _filled(block, header.names.keys() if spec.unpivot else header.positions.values())
    flaws = [] if keep is None else strays.shifted_rows(block, keep, header)
    may_have_notes = strays.may_have_notes(block, keep, header)
    repeats = _repeats(block, header, spec, flaws)
    keep = _except(keep, repeats + strays.ruled_lines(block, header), len(block))
    notes = strays.notes(block, keep, header, repeats, spec) if may_have_notes else {}
    keep = _except(keep, list(notes), len(block))
    flaws += notes.values()
    return (block if keep is None or not keep.false_count else block.take(pc.indices_nonzero(keep))), flaws


def _repeats(block: Block, header: Header, spec: LayoutConfig, flaws: list[Flaw]) -> list[int]:
    """The rows that repeat the header. One that has another order is added to `flaws`."""
    declared = header.positions
    text = block.column(min((at for at in declared.values() if at in header.names), default=0)).text
    if text is None or len(header.names) < 2 or (spec.header and not header.row):
        return []
    repeats = []
    for index in positions(pc.is_in(text, options=_spellings(*header.names.values()))):
        wanted = Wanted({name: spec.headings.get(name, ()) for name in declared})
        names = {at: spelled(value) for at, value in block.row(index).items()}
        again = headers.match(0, names, wanted)
        if names == header.names:
            repeats.append(index)
        elif again.complete and len(names) > 1 and len(declared) > 1:
            repeats.append(index)
            if again.positions != declared or spec.unpivot:
                problem = (
                    "the header is repeated with other columns, or in another order. If a blank row comes "
                    "first, stop_at_blank_row = true reads the upper table alone."
                )
                flaws.append(Flaw(block.rows[index].as_py(), (), problem))
    return repeats


@lru_cache(maxsize=16)
def _spellings(*names: str) -> pc.SetLookupOptions:
    ways = (str, str.lower, str.upper, str.title)
    return pc.SetLookupOptions(pa.array({way(name) for name in names for way in ways}, pa.string()))


def _except(keep: pa.Array | None, indices: list[int], size: int) -> pa.Array | None:
    if not indices:
        return keep
    others = pc.invert(pc.is_in(pa.arange(0, size), pa.array(indices, pa.int64())))
    return others if keep is None else pc.and_(keep, others)
