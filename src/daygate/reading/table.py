"""Turns the rows below a header into a typed table, or rejects them all."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.config.inputs import ColumnType, InputConfig
from daygate.reading import keys, totals
from daygate.reading.arrays import in_order
from daygate.reading.body import Body, data_rows, tidy, until_blank_row
from daygate.reading.cells import Block, CellError, Merge, check_size, spelled
from daygate.reading.columns import Column, Piece, settle
from daygate.reading.header import Header
from daygate.reading.rejection import FAULTS_SHOWN, Broken, Flaw, Rejected, letters, quoted, rejection
from daygate.reading.values import arrow_type
from daygate.wording import count


@dataclass(frozen=True)
class Reading:
    table: pa.Table
    row_numbers: pa.ChunkedArray  # Where each row is in the file: its row on the sheet, or its first line.
    sheet: str | None


class _Part(NamedTuple):
    """What is kept of a block."""

    rows: pa.Array
    pieces: list[Piece]
    flaws: list[Flaw]
    labels: list[totals.Label]
    ragged: pa.Table | None
    last: dict[int, object]
    gaps: dict[int, int]  # How many cells of each column are empty.


class Assembly:
    """A table that has been typed, and is yet to be judged."""

    def __init__(
        self, body: Body, types: Mapping[str, ColumnType], spec: InputConfig, zone: ZoneInfo
    ) -> None:
        assert body.header is not None
        self.body, self.header, self.place = body, body.header, body.place
        at = self.header.positions
        self.columns = [Column(name, type, at[name], spec, zone) for name, type in types.items()]
        self.parts = [part for part in in_order(self._part, _limited(body.blocks)) if part]
        for part in self.parts:
            for column, piece in zip(self.columns, part.pieces, strict=True):
                column.add(piece)
        settle(self.columns)
        self.rows = pa.chunked_array([part.rows for part in self.parts], pa.int64())
        self.table = table_of(self.columns)
        self.totals = totals.Totals(self.table, self.rows, self.columns)

    def _part(self, block: Block) -> _Part | None:
        block, flaws = data_rows(tidy(block), self.header)
        if not len(block):
            return _Part(block.rows, self._pieces(block), flaws, [], None, {}, {}) if flaws else None
        ragged = None
        if block.widths is not None and block.widths.null_count < len(block):
            ragged = pa.table({"row": block.rows, "width": block.widths}).filter(block.widths.is_valid())
        gaps = {at: len(block) - block.column(at).count for at in self.header.names}
        labels = totals.labels_in(block, self.columns)
        return _Part(block.rows, self._pieces(block), flaws, labels, ragged, block.row(len(block) - 1), gaps)

    def _pieces(self, block: Block) -> list[Piece]:
        return [column.read(block.column(column.position), block.rows) for column in self.columns]

    def totals_rows(self) -> dict[int, str]:
        """The rows that are sums of others, and what each is called."""
        found = self.totals.labelled([label for part in self.parts for label in part.labels])
        parts = [part for part in self.parts if len(part.rows)]
        if parts and self.rows[-1].as_py() not in found:
            last = parts[-1].last
            usual = {
                at for at in self.header.names if sum(p.gaps[at] for p in parts) <= 1 + len(self.rows) // 10
            }
            if self.totals.ends_in_total(has_gaps=bool(usual - last.keys())):
                numbers = {column.position for column in self.totals.numeric}
                words = (spelled(value) for at, value in last.items() if at not in numbers)
                found[self.rows[-1].as_py()] = next(words, "")
        return found

    def judge(self, unique: Sequence[str], totals_row: bool) -> Reading:
        table, rows, sums = self.table, self.rows, self.totals_rows()
        flaws = [flaw for part in self.parts for flaw in part.flaws]
        last = rows[-1].as_py() if len(rows) else None
        control = [last] if totals_row and last else []
        flaws += [
            totals.unwanted(row, label, is_last=row == last)
            for row, label in sums.items()
            if row not in control
        ]
        # A row that is wrong as a whole would only add noise with each of its cells.
        ragged, ignored = self._ragged([*sums, *control]), [*sums, *control]
        if ragged:
            is_cut = any(flaw.row == self.body.sheet.cut_at or flaw.more for flaw in ragged[-1:])
            raise rejection(
                self.place, flaws + ragged, Broken if is_cut and self.body.sheet.cut_at else Rejected
            )
        for column in self.columns:
            flaws += column.flaws(self.place, ignored)
        if control:
            flaws = flaws or self._control_flaws(control[0], recognised=control[0] in sums)
            table, rows = table[:-1], rows[:-1]
        flaws += _merged(self.body.sheet.merges, self.columns, rows, ignored)
        if unique:
            at = [self.header.positions[name] for name in unique]
            flaws += keys.repeats(table.select(unique), rows, at, self.place)
        if flaws:
            raise rejection(self.place, flaws)
        return Reading(table, rows, self.place.sheet)

    def _control_flaws(self, row: int, recognised: bool) -> list[Flaw]:
        last = next(part.last for part in reversed(self.parts) if len(part.rows))
        # A total that is not a number must not pass for one that was left empty.
        flaws = [
            Flaw(row, (column.position,), f"the total of {column.name} is {quoted(value)}. Correct it.")
            for column in self.totals.numeric
            if not self.table[column.name][-1].is_valid
            and isinstance(value := last.get(column.position), str)
            and (isinstance(value, CellError) or re.match(r"\W*\d", value))
        ]
        flaws = flaws or self.totals.verify_last()
        labelled = any(label.row == row for part in self.parts[-1:] for label in part.labels)
        described = [self.table[column.name][-1].is_valid for column in self.totals.descriptive]
        if flaws or recognised or labelled or len(described) < 2 or not all(described):
            return flaws
        return [Flaw(row, (), "totals_row is set, but the last row looks like data. Add the totals row.")]

    def _ragged(self, ignored: Sequence[int]) -> list[Flaw]:
        tables = [part.ragged for part in self.parts if part.ragged is not None]
        if not tables:
            return []
        ragged = pa.concat_tables(tables)
        ragged = ragged.filter(pc.invert(pc.is_in(ragged["row"], pa.array(ignored, pa.int64()))))
        usual, flaws = self.body.sheet.width, []
        for row, width in zip(*ragged[:FAULTS_SHOWN].to_pydict().values(), strict=True):
            advice = (
                "Put quotes around a value that holds the separator."
                if width > usual
                else "Complete the row. If it is a note below the table, remove it, or set "
                "stop_at_blank_row = true if a blank line comes first."
            )
            problem = f"the row has {count(width, 'field')}, but should have {usual}. {advice}"
            flaws.append(Flaw(row, (), problem))
        return [*flaws[:-1], flaws[-1]._replace(more=len(ragged) - len(flaws))] if flaws else []


def table_of(columns: Sequence[Column]) -> pa.Table:
    return pa.table(
        {c.name: pa.chunked_array([piece.values for piece in c.pieces], arrow_type(c.type)) for c in columns}
    )


def _limited(blocks: Iterable[Block]) -> Iterator[Block]:
    cells = 0
    for block in blocks:
        check_size(cells := cells + len(block) * len(block.columns))
        yield block


def _merged(
    merges: Sequence[Merge], columns: Sequence[Column], rows: pa.Array, ignored: list[int]
) -> list[Flaw]:
    """Cells that a merge has emptied: they seem to hold a value, which may or may not be theirs."""
    if not merges or not len(rows):
        return []
    numbers, flaws = rows.to_pylist(), []
    for merge in merges:
        for column in columns:
            index = bisect_left(numbers, merge.top + (column.position == merge.left))
            if merge.left <= column.position <= merge.right and index < len(numbers):
                row = numbers[index]
                if row <= merge.bottom and row not in ignored:
                    area = f"{letters(merge.left)}{merge.top}:{letters(merge.right)}{merge.bottom}"
                    problem = (
                        f"{column.name} is inside the merged cells {area}, so it has no value of its own. "
                        "Unmerge them and fill in each row, or remove the row if it is only a note."
                    )
                    flaws.append(Flaw(row, (column.position,), problem))
                    break
    return flaws


def read_body(body: Body, spec: InputConfig, zone: ZoneInfo, unique: Sequence[str] = ()) -> Reading:
    header = cut_at_blank_row(body, spec)
    types = spec.columns
    if not types:
        from daygate.reading.inference import infer_types

        types = infer_types(body, spec, zone)
    unique = [name for name in unique if name in header.found]
    spec = replace(spec, required=(*spec.required, *unique))
    return Assembly(body, types, spec, zone).judge(unique, getattr(spec, "totals_row", False))


def cut_at_blank_row(body: Body, spec: InputConfig) -> Header:
    assert body.header is not None
    if getattr(spec, "stop_at_blank_row", False):
        body.blocks = until_blank_row(body.blocks, body.header, body.sheet)
    return body.header
