"""Turns sheets into one typed table, or rejects them all.

sheets -> body: the header -> grid: rows that may be data -> typing -> totals -> reshaping
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
from msgspec.structs import replace

from daygate.config.layouts import FILE_LINEAGE, LayoutConfig
from daygate.reading import grid, keys, labels, reshaping
from daygate.reading.arrays import first_true, repeated, whole
from daygate.reading.assembly import Assembly, type_small
from daygate.reading.batches import each, jointly, result_of
from daygate.reading.body import Body, locate, read_ahead
from daygate.reading.cells import Sheet
from daygate.reading.columns import settle
from daygate.reading.rejection import Fix, Flaw, Rejected, TablePlace, quoted, rejection
from daygate.reading.reshaping import Rows
from daygate.reading.sums import digits
from daygate.reading.values import NUMERIC
from daygate.wording import count, listing

_ROWS_NAMED = 5


class ReadTable(Struct, frozen=True):
    table: pa.Table
    row_numbers: pa.ChunkedArray  # Where each row is in the file: its row on the sheet, or its first line.
    notes: tuple[str, ...] = ()  # A sentence for each thing that was left out.

    def with_lineage(self, file: str) -> pa.Table:
        """The table with `_file` and `_row`, unless it has columns of those names itself."""
        table = self.table
        for name, values in zip(
            FILE_LINEAGE, (repeated(pa.scalar(file), len(table)), self.row_numbers), strict=True
        ):
            table = (
                table if name in map(str.casefold, table.column_names) else table.append_column(name, values)
            )
        return table


class NamedSheets(NamedTuple):
    name: str  # Of their file, for messages.
    sheets: Sequence[Sheet]


class _Located(NamedTuple):
    """A file's tables, under their headers."""

    assemblies: list[Assembly]
    spec: LayoutConfig
    required: Sequence[str]
    unique: Sequence[str]
    notes: list[str]


def read_sheets(
    sheets: Sequence[Sheet], spec: LayoutConfig, name: str, zone: ZoneInfo, unique: Sequence[str] = ()
) -> ReadTable:
    return result_of(read_batch([NamedSheets(name, sheets)], spec, zone, unique))


def read_batch(
    files: Sequence[NamedSheets | Exception], spec: LayoutConfig, zone: ZoneInfo, unique: Sequence[str]
) -> list[ReadTable | Exception]:
    """Return each file's table, or its error. Every file passes one stage before any starts on the next."""
    read_ahead([sheet for file in files if isinstance(file, NamedSheets) for sheet in file.sheets], spec)
    located = each(lambda file: _located(file, spec, zone, unique), files)
    return each(lambda file: _judged(file, zone), jointly(_typed, located))


def _located(file: NamedSheets, spec: LayoutConfig, zone: ZoneInfo, unique: Sequence[str]) -> _Located:
    bodies, notes = locate(file.sheets, spec, file.name)
    unique = [key for key in unique if key in spec.columns or key in bodies[0].header.found]
    required = (*spec.required, *unique)
    # A label is empty until it is filled down, and so is the rest of a section's title.
    spec = replace(spec, required=tuple(key for key in required if not spec.fill_down))
    return _Located([_assembly(body, spec, zone, notes) for body in bodies], spec, required, unique, notes)


def _typed(files: list[_Located]) -> list[_Located]:
    type_small([assembly for file in files for assembly in file.assemblies])
    return files


def _judged(file: _Located, zone: ZoneInfo) -> ReadTable:
    assemblies, spec, required, unique, notes = file
    constants = [reshaping.lone_cells(assembly.body, spec, zone) for assembly in assemblies]
    settle([column for columns in (*(a.columns for a in assemblies), *constants) for column in columns])
    parts = []
    for sheet, cells in zip(assemblies, constants, strict=True):
        rows = reshaping.filled_down(Rows(*sheet.judged()), sheet, notes)
        rows = reshaping.completed(reshaping.unpivoted(rows, sheet, zone, notes), sheet, cells)
        _check_required(rows, sheet, required)
        parts.append((sheet, rows))
    parts = _without_summaries(parts, spec, notes)
    table = pa.concat_tables(rows.table for _, rows in parts)
    numbers = pa.chunked_array([chunk for _, rows in parts for chunk in rows.numbers.chunks], pa.int64())
    if unique:
        _check_keys(parts, table, unique)
    return ReadTable(table, numbers, tuple(dict.fromkeys([*notes, *_left_out(assemblies)])))


def _assembly(body: Body, spec: LayoutConfig, zone: ZoneInfo, notes: list[str]) -> Assembly:
    if spec.stop_at_blank_row:
        body.blocks = grid.until_blank_row(body, body.blocks, notes)
    types = spec.columns
    if not types:
        from daygate.reading.inference import infer_types

        types = infer_types(body, spec, zone)
    placed = {name: (types[name], at) for name, at in body.header.positions.items()}
    if spec.unpivot:
        placed |= {
            name: (types[spec.unpivot.values], at) for name, at in reshaping.across(body, spec).items()
        }
    if lacking := [quoted(name) for name in spec.optional if name not in placed]:
        notes.append(f"There is no column {listing(lacking, 'or')}.")
    return Assembly(body, placed, spec, zone)


def _left_out(assemblies: Sequence[Assembly]) -> Iterator[str]:
    totals = [(a, a.rows.take(pa.array(a.totals.rows, pa.int64()))) for a in assemblies if a.totals.rows]
    skipped = [(a, a.skipped) for a in assemblies if len(a.skipped)]
    for found, noun, why in ((totals, "total row", ", after checking"), (skipped, "row", " by skip_rows")):
        if number := sum(len(rows) for _, rows in found):
            sheet, rows = found[0]
            spots = listing(map(sheet.body.place.spot, rows[:_ROWS_NAMED].to_pylist()))
            where = f": {spots}" if len(assemblies) == 1 and number <= _ROWS_NAMED else ""
            yield f"Left out {count(number, noun)}{why}{where}."


def _check_required(rows: Rows, sheet: Assembly, required: Sequence[str]) -> None:
    """For the columns that typing could not check, since they have been filled or made since."""
    for name in (name for name in required if name in rows.table.column_names):
        if rows.table[name].null_count:
            row = rows.numbers[first_true(whole(rows.table[name].is_null())) or 0].as_py()
            raise rejection(sheet.body.place, [Flaw(row, (), f"{name} is required, but it is empty.")])


def _without_summaries(
    parts: list[tuple[Assembly, Rows]], spec: LayoutConfig, notes: list[str]
) -> list[tuple[Assembly, Rows]]:
    """A sheet that adds up all the others is a total too."""
    numeric = [name for name, type in spec.columns.items() if type.kind in NUMERIC]
    numeric = [name for name in numeric if name not in {*spec.cells, *spec.sheet_fields}]
    if len(parts) < 2 or spec.totals_row == "never":
        return parts
    sums = [[pc.sum(rows.table[name], min_count=0).as_py() for name in numeric] for _, rows in parts]
    totals = [sum(column) for column in zip(*sums, strict=True)]
    for (sheet, _), own in zip(parts, sums, strict=True):
        name = sheet.body.place.sheet or ""
        agreeing = [v for v, total in zip(own, totals, strict=True) if v and abs(total - 2 * v) < 0.005]
        is_labelled = labels.names_a_total(name)
        if is_labelled and agreeing:
            notes.append(f"Left out the total sheet {quoted(name)}, after checking.")
            return _without_summaries([part for part in parts if part[0] is not sheet], spec, notes)
        if (labels.is_bare(name) and any(own)) or (len(parts) > 2 and sum(map(digits, agreeing)) > 2):
            found = "does not add up" if is_labelled else "is the sum of the other sheets"
            fixes = Fix("skip_sheets", [name]), Fix("totals_row", "never")
            raise Rejected(
                f"{sheet.body.place}: this looks like a total, and {found}. To leave it out, set "
                f"{fixes[0]}. If it is data, set {fixes[1]}.",
                fixes=fixes,
            )
    return parts


def _check_keys(parts: Sequence[tuple[Assembly, Rows]], table: pa.Table, unique: Sequence[str]) -> None:
    for sheet, rows in parts:
        at = [sheet.body.header.positions[name] for name in unique if name in sheet.body.header.found]
        if flaws := keys.repeats(rows.table.select(unique), rows.numbers, at, sheet.body.place):
            raise rejection(sheet.body.place, flaws)
    if len(parts) > 1 and keys.first_rows(table.select(unique)) is not None:
        place = TablePlace(parts[0][0].body.place.file)
        raise Rejected(
            f"{place}: the same {listing(unique)} is on several sheets. Add the sheet's field to the key."
        )
