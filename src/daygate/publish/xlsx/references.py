"""Cell addresses, and how the references in a formula follow data that has grown or shrunk."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

from daygate import workbooks
from daygate.workbooks import MOST_ROWS

_CORNER = r"\$?[A-Z]{1,3}\$?\d+"
_SHEET = r"(?:'(?:[^']|'')++'|(?:\[\d+\])?[\w.]++)!"
_TOKEN = rf"""(?x)(?<![\w.$])(?P<sheet>{_SHEET})?
        (?P<area>{_CORNER}(?::(?P=sheet)?{_CORNER})? | \$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}} | \$?\d+:\$?\d+)
        (?![\w.(\[!])
    | "(?:[^"]|"")*+" | '(?:[^']|'')*+' | \[(?:'.|[^\[\]])*+\]  # These only look like references.
    """


def letters(column: int) -> str:
    """1 is A, and 27 is AA."""
    return workbooks.letters(column - 1)


def quoted(sheet: str) -> str:
    return "'" + sheet.replace("'", "''") + "'"


class Corner(NamedTuple):
    """A cell. The row is 0 for a whole column, and the column for a whole row."""

    column: int
    row: int
    column_mark: str = ""  # "$", or nothing.
    row_mark: str = ""

    @classmethod
    def parse(cls, address: str) -> Self:
        found = re.fullmatch(r"(?:(\$?)([A-Z]+))?(?:(\$?)(\d+))?", address)
        if not found:
            raise ValueError(f"{address} is not a cell's address.")
        column_mark, name, row_mark, row = found.groups("")
        return cls(workbooks.column_number(name) + 1, int(row or 0), column_mark, row_mark)

    def copied(self, across: int, down: int) -> Self:
        return self._replace(
            column=self.column + across if self.column and not self.column_mark else self.column,
            row=self.row + down if self.row and not self.row_mark else self.row,
        )

    def __str__(self) -> str:
        return (
            f"{self.column_mark}{letters(self.column) if self.column else ''}{self.row_mark}{self.row or ''}"
        )


class Area(NamedTuple):
    start: Corner
    end: Corner
    is_range: bool = True

    @classmethod
    def parse(cls, address: str) -> Self:
        start, colon, end = address.partition(":")
        return cls(Corner.parse(start), Corner.parse(end.rpartition("!")[2] or start), bool(colon))

    def holds(self, column: int, row: int) -> bool:
        return self.start.column <= column <= self.end.column and self.start.row <= row <= self.end.row

    def meets(self, columns: range, rows: range) -> bool:
        across = self.start.column < columns.stop and self.end.column >= columns.start
        return across and self.start.row < rows.stop and self.end.row >= rows.start

    def __str__(self) -> str:
        return f"{self.start}:{self.end}" if self.is_range else str(self.start)


def rewrite(formula: str, change: Callable[[str | None, Area], Area | str]) -> str:
    """Replace each reference. `change` is told its sheet, or None if it names none."""

    def changed(found: re.Match[str]) -> str:
        if not found["area"]:
            return found[0]
        sheet, area = _reference(found)
        new = change(sheet, area)
        return found[0] if new == area else f"{found['sheet'] or ''}{new}"

    return re.sub(_TOKEN, changed, formula)


def references(formula: str) -> list[tuple[str | None, Area]]:
    return [_reference(found) for found in re.finditer(_TOKEN, formula) if found["area"]]


def _reference(found: re.Match[str]) -> tuple[str | None, Area]:
    prefix = found["sheet"] or ""
    sheet = prefix[1:-2].replace("''", "'") if prefix.startswith("'") else prefix[:-1]
    return sheet or None, Area.parse(found["area"])


def copied(formula: str, across: int, down: int) -> str:
    """The formula as it reads when pasted that far away."""
    return rewrite(
        formula,
        lambda _, area: Area(area.start.copied(across, down), area.end.copied(across, down), area.is_range),
    )


class Resize(NamedTuple):
    """How the data on one sheet changes. What lies beneath it moves, and what lies beside it does not."""

    columns: range
    first: int  # The first row of data.
    old_last: int
    new_last: int
    has_footer: bool

    def row_of(self, column: int, row: int) -> int:
        """Where a cell that is not data ends up."""
        moves = self.has_footer and row > self.old_last and column in self.columns
        return min(row + self.new_last - self.old_last, MOST_ROWS) if moves else row

    def follow(self, area: Area, *, lone_cell_grows: bool = False) -> Area:
        start, end, is_range = area
        if (
            not (start.row and start.column)
            or end.column < self.columns.start
            or start.column >= self.columns.stop
        ):
            return area
        if start.row > self.old_last:
            if start.column not in self.columns or end.column not in self.columns:
                return area
            start, end = (at._replace(row=self.row_of(at.column, at.row)) for at in (start, end))
            return Area(start, end, is_range)
        if start.row > self.first or end.row < self.old_last:
            return area
        if not (is_range or lone_cell_grows):
            return area
        if end.row == self.old_last:
            last = self.new_last
        else:
            last = max(self.row_of(self.columns.start, end.row), self.new_last)
        return area if last == end.row else Area(start, end._replace(row=last))


class Resizes:
    """The changes to all the data sheets."""

    def __init__(self, by_sheet: Mapping[str, Resize]) -> None:
        self._by_sheet = {sheet.casefold(): resize for sheet, resize in by_sheet.items()}

    def area(self, sheet: str, area: Area, *, lone_cell_grows: bool = False) -> Area:
        resize = self._by_sheet.get(sheet.casefold())
        return resize.follow(area, lone_cell_grows=lone_cell_grows) if resize else area

    def formula(self, formula: str, home: str = "", *, lone_cell_grows: bool = False) -> str:
        """`home` is the sheet that the formula is on."""
        return rewrite(
            formula, lambda sheet, area: self.area(sheet or home, area, lone_cell_grows=lone_cell_grows)
        )
