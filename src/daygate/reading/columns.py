"""Types one declared column, block by block, and settles what no single block can tell."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from daygate.config.inputs import ColumnType, InputConfig, Kind
from daygate.config.layouts import LayoutConfig
from daygate.reading.arrays import positions
from daygate.reading.cells import Cells, spelled
from daygate.reading.rejection import FAULTS_SHOWN, Fix, Flaw, TablePlace, quoted, skipping
from daygate.reading.values import NUMERIC, TEMPORAL, arrow_type, convert_all, customs, swaps
from daygate.reading.values.advice import READINGS, fixes_for, misfit, readings_of, ways_to_settle
from daygate.reading.values.context import DOUBT, ColumnContext
from daygate.reading.values.number_formats import SIDES, labels_in
from daygate.reading.values.serials import SERIAL, with_serials_as_dates
from daygate.reading.values.signs import signed
from daygate.reading.values.text import without_nulls


class Example(NamedTuple):
    row: int
    value: object

    def __str__(self) -> str:
        return quoted(spelled(self.value))


class Piece(Struct):
    """One block's part of a column."""

    rows: pa.Array
    values: pa.Array
    proofs: dict[str, Example]
    units: dict[str, Example]
    wrong: pa.Array | None = None  # The numbers of the rows whose cells do not fit,
    examples: Sequence[Example] = ()  # and the first of them.
    typed_by_hand: pa.Array | None = None  # Which of its dates were text such as 31/01/2027,
    date_cells: pa.Array | None = None  # and which were date cells.
    undecided: Cells | None = None  # Kept while the text could be read in two ways.
    labels: dict[str, Example] = {}  # What number formats add, such as € or Cr.


class Column(Struct):
    name: str
    type: ColumnType
    position: int
    spec: InputConfig
    zone: ZoneInfo
    pieces: list[Piece] = []
    proofs: dict[str, Example] = {}
    units: dict[str, Example] = {}

    def _context(self, reading: str | None = None) -> ColumnContext:
        kind, spec = self.type.kind, self.spec
        given = spec.decimal if kind in NUMERIC else spec.date_order if kind in TEMPORAL else None
        return ColumnContext(self.type, self.zone, given or reading, spec.round, years_from=spec.years_from)

    def read(self, cells: Cells, rows: pa.Array, reading: str | None = None) -> Piece:
        """Changes nothing here, so that blocks can be read on several threads."""
        return read_together([(self, cells, rows)], reading)[0]

    def prepared(self, cells: Cells, reading: str | None) -> tuple[Cells, Cells, ColumnContext]:
        """Return the cells without null values, the same without notations too, and their context."""
        cells = without_nulls(cells, self.spec.null_values)
        return cells, self._plain(cells), self._context(reading)

    def piece(
        self, rows: pa.Array, values: pa.Array, cells: Cells, plain: Cells, context: ColumnContext
    ) -> Piece:
        """Return the converted values with what their cells show about the column."""

        def example(index: int) -> Example:
            return Example(rows[index].as_py(), cells[index])

        proofs, units = ({k: example(i) for k, i in seen.items()} for seen in (context.proofs, context.units))
        piece = Piece(rows, values, proofs, units, undecided=cells if DOUBT in proofs else None)
        if self.type.kind in NUMERIC:
            piece.labels = {label: example(index) for label, index in labels_in(plain).items()}
        if self.type.kind in TEMPORAL:
            piece.typed_by_hand, piece.date_cells = swaps.origins(cells)
        required = self.name in self.spec.required
        if values.null_count > (0 if required else cells.size - cells.count):
            wrong = values.is_null() if required else pc.and_(values.is_null(), cells.filled())
            piece.wrong = rows.filter(wrong)
            # A few to spare, since some may turn out to be in totals rows.
            piece.examples = [example(index) for index in positions(wrong, 2 * FAULTS_SHOWN)]
        return piece

    def _plain(self, cells: Cells) -> Cells:
        """The cells without the notations that a key explains."""
        kind, spec = self.type.kind, self.spec
        if isinstance(spec, LayoutConfig) and spec.signs and kind in NUMERIC:
            return signed(cells, spec.signs)
        if isinstance(spec, LayoutConfig) and spec.serial_dates and kind in TEMPORAL:
            return with_serials_as_dates(cells)
        return cells

    def add(self, piece: Piece) -> None:
        self.pieces.append(piece)
        self.proofs = piece.proofs | self.proofs
        self.units = piece.units | self.units

    @property
    def proven(self) -> set[str]:
        return self.proofs.keys() - {DOUBT}

    @property
    def is_undecided(self) -> bool:
        return any(piece.undecided for piece in self.pieces)

    def decide(self, reading: str) -> None:
        self.pieces = [
            self.read(piece.undecided, piece.rows, reading) if piece.undecided else piece
            for piece in self.pieces
        ]

    def flaws(self, place: TablePlace, ignored: Sequence[int] = ()) -> list[Flaw]:
        """Everything that is wrong, outside the `ignored` rows."""
        at = (self.position,)
        flaws = self._misfits(ignored)
        if len(self.proven) > 1:
            (one, first), (other, later) = sorted(
                ((reading, self.proofs[reading]) for reading in self.proven), key=lambda item: item[1].row
            )
            problem = (
                f"{self.name} holds {later}, with {READINGS[other]}, but {place.spot(first.row, at)} holds "
                f"{first}, with {READINGS[one]}. Write the whole column in one way."
            )
            flaws.append(Flaw(later.row, at, problem))
        elif self.is_undecided:
            doubt = self.proofs[DOUBT]
            fixes = ways_to_settle(self.type, doubt.value)
            ways = " or ".join(f"{fix} for {READINGS[str(fix.value)]}" for fix in fixes)
            problem = (
                f"{self.name} holds {doubt}, which can be read in two ways, and the other values do not "
                f"settle which. Set {ways}."
            )
            flaws.append(Flaw(doubt.row, at, problem, fixes=fixes))
        if swapped := swaps.suspect([(p.rows, p.values, p.typed_by_hand, p.date_cells) for p in self.pieces]):
            problem = (
                f"{self.name} holds the date {Example(*swapped)}, but every date past the 12th is text. "
                "Excel does that when it swaps days and months. Import the dates again, in the right order."
            )
            flaws.append(Flaw(swapped[0], at, problem))
        return flaws + self._mixed_units(place, ignored) + self._mixed_labels(place, ignored)

    def _mixed_units(self, place: TablePlace, ignored: Sequence[int]) -> list[Flaw]:
        units = sorted((seen for seen in self.units.values() if seen.row not in ignored), key=lambda s: s.row)
        if len(units) < 2:
            return []
        at = (self.position,)
        found = f"{self.name} holds {units[1]}, but {place.spot(units[0].row, at)} holds {units[0]}"
        advice = (
            "they may not both mean true. Write true in one way."
            if self.type.kind is Kind.BOOLEAN
            else "they may not be in the same currency or unit. Give every value the same sign, or none."
        )
        return [Flaw(units[1].row, at, f"{found}, so {advice}")]

    def _mixed_labels(self, place: TablePlace, ignored: Sequence[int]) -> list[Flaw]:
        """An unformatted number is taken to share the currency of the rest, but not their side."""
        rows = {
            label: seen.row
            for piece in reversed(self.pieces)
            for label, seen in piece.labels.items()
            if seen.row not in ignored
        }
        has_sides = any(side in rows for side in SIDES)
        labels = sorted((label for label in rows if label or has_sides), key=rows.__getitem__)
        if len(labels) < 2:
            return []
        at, (one, other) = (
            (self.position,),
            (quoted(label) if label else "a bare number" for label in labels[:2]),
        )
        found = f"{self.name} is formatted as {other}, but {place.spot(rows[labels[0]], at)} as {one}"
        advice = (
            'the sign is in the format alone. Say which is negative, as in signs = { CR = "+", DR = "-" }'
            if has_sides
            else "they may not be in the same currency. Give the currency a column, and all one format"
        )
        return [Flaw(rows[labels[1]], at, f"{found}, so {advice}.")]

    def at_best(self, piece: Piece) -> Piece:
        """A value that fits in one of its two readings is no misfit."""
        if piece.undecided is None or piece.wrong is None or self.type.kind not in NUMERIC:
            return piece
        tried = (self.read(piece.undecided, piece.rows, way) for way in readings_of(self.type))
        return min(tried, key=lambda trial: 0 if trial.wrong is None else len(trial.wrong))

    def _misfit(self, row: int, value: object) -> Flaw:
        context = self._context()
        problem, fixes = misfit(self.name, value, context), fixes_for(value, context)
        if (
            isinstance(self.spec, LayoutConfig)
            and self.type.kind in TEMPORAL
            and re.match(SERIAL, spelled(value))
        ):
            fixes = (Fix("serial_dates", True),) * (not self.spec.serial_dates)
            problem += "".join(f" If it is Excel's number for a day, set {fix}." for fix in fixes)
        # Words where a date belongs, or at the start of a row, may well make it a note or a balance.
        is_label = type(value) is str and re.match(r"\W*([^\W\d]{3}|[^\x00-\u2e7f])", value)
        is_placed = self.type.kind in TEMPORAL or not self.position
        if isinstance(self.spec, LayoutConfig) and is_label and not any(fix.is_sure for fix in fixes):
            skip = skipping(str(value), self.name if self.position and self.spec.columns else None)
            problem += f" If the row is not data, set {skip}." * is_placed
            is_sentence = " " in str(value) and not self.position
            fixes = (skip, *fixes) if is_sentence else (*fixes, skip) if is_placed or fixes else ()
        return Flaw(row, (self.position,), problem, fixes=fixes)

    def _misfits(self, ignored: Sequence[int]) -> list[Flaw]:
        failed = [piece for piece in map(self.at_best, self.pieces) if piece.wrong is not None]
        if not failed:
            return []
        wrong = pa.chunked_array([piece.wrong for piece in failed])
        total = len(wrong) - (pc.sum(pc.is_in(wrong, pa.array(ignored, pa.int64()))).as_py() or 0)
        skipped = set(ignored)
        shown = [seen for piece in failed for seen in piece.examples if seen.row not in skipped]
        flaws = [self._misfit(*seen) for seen in shown[:FAULTS_SHOWN]]
        if total and not flaws:
            row = next(row for row in wrong.to_pylist() if row not in skipped)
            flaws = [
                Flaw(row, (self.position,), f'{self.name} is not of the type "{self.type}". Correct it.')
            ]
        return [*flaws[:-1], flaws[-1]._replace(more=total - len(flaws))] if flaws else []


def read_together(
    blocks: Sequence[tuple[Column, Cells, pa.Array]], reading: str | None = None
) -> list[Piece]:
    """Type each column's cells, which come with their row numbers. None is swayed by the others."""
    prepared = [column.prepared(cells, reading) for column, cells, _ in blocks]
    converted = convert_all([(plain, context) for _, plain, context in prepared])
    return [
        column.piece(rows, values, *own)
        for (column, _, rows), values, own in zip(blocks, converted, prepared, strict=True)
    ]


def table_of(columns: Sequence[Column]) -> pa.Table:
    return pa.table(
        {c.name: pa.chunked_array([piece.values for piece in c.pieces], arrow_type(c.type)) for c in columns}
    )


def settle(columns: Sequence[Column], *, declared: bool = True) -> None:
    """Read doubtful text as its own column proves, or else as all the others do, or else as is customary."""
    anywhere = set().union(*(column.proven for column in columns))
    for column in columns:
        if column.is_undecided:
            elsewhere = anywhere & {*readings_of(column.type)}
            if len(proven := column.proven or elsewhere) == 1:
                column.decide(*proven)
    if any("," in column.proven for column in columns):
        return
    for column in columns:
        # That 1,200 is whole is known only if someone has said so.
        is_guess = not declared and column.type.kind is Kind.INTEGER
        if column.is_undecided and column.type.kind in NUMERIC and not is_guess:
            doubtful = [piece.undecided for piece in column.pieces if piece.undecided]
            if customs.has_decimal_point(doubtful, column.type, column.units.keys()):
                column.decide(".")
