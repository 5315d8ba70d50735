"""Why a file was turned away, in words for the person who sent it."""

from collections.abc import Sequence
from typing import NamedTuple

from daygate.errors import Refused
from daygate.secrets import redact
from daygate.wording import count

FAULTS_SHOWN = 20
_LONGEST_QUOTE = 60


class Rejected(Refused):
    """The file's content is wrong. `str()` is the whole reason, and `summary` is one line."""

    def __init__(self, *faults: str, total: int = 0) -> None:
        shown = list(faults[:FAULTS_SHOWN])
        total = max(total, len(faults))
        if total > len(shown):
            shown.append(f"... and {count(total - len(shown), 'more fault')}.")
        super().__init__("\n".join(shown))
        self.total = total
        self.summary = redact(faults[0] + (f" ({count(total - 1, 'more fault')})" if total > 1 else ""))


class Broken(Rejected):
    """The file's structure is incomplete, so it may still be arriving."""


class Unreadable(Exception):
    """Raised by a file format, which does not know the name under which the file is reported."""

    def __init__(self, problem: str, *, line: int | None = None, incomplete: bool = False) -> None:
        super().__init__(problem)
        self.line = line
        self.incomplete = incomplete


def damaged(detail: object) -> Unreadable:
    detail = " ".join(str(detail).split())[:120] or type(detail).__name__
    problem = f"the file is incomplete or damaged ({detail}). Save it again and send it again."
    return Unreadable(problem, incomplete=True)


class Place(NamedTuple):
    """A table, and how its rows and cells are pointed at."""

    file: str
    sheet: str | None = None
    unit: str = "row"  # "cell" in a spreadsheet, "line" in a text file

    def __str__(self) -> str:
        return self.file if self.sheet is None else f"{self.file}, sheet {quoted(self.sheet)}"

    def spot(self, row: int, columns: Sequence[int] = ()) -> str:
        if self.unit != "cell":
            return f"{self.unit} {row}"
        if not columns:
            return f"row {row}"
        cells = ", ".join(f"{letters(column)}{row}" for column in columns)
        return f"cells {cells}" if len(columns) > 1 else f"cell {cells}"


class Flaw(NamedTuple):
    """One fault, which stands for `more` others that are only counted."""

    row: int
    columns: tuple[int, ...]
    problem: str
    more: int = 0


def rejection(place: Place, flaws: Sequence[Flaw], kind: type[Rejected] = Rejected) -> Rejected:
    first = sorted(flaws, key=lambda flaw: flaw[:2])[:FAULTS_SHOWN]
    lines = [f"{place}, {place.spot(flaw.row, flaw.columns)}: {flaw.problem}" for flaw in first]
    return kind(*lines, total=sum(1 + flaw.more for flaw in flaws))


def letters(column: int) -> str:
    """A column's name in a spreadsheet: 0 is A."""
    rest, last = divmod(column, 26)
    return (letters(rest - 1) if rest else "") + chr(ord("A") + last)


def quoted(text: str) -> str:
    """Someone's text, short enough for a sentence, with anything invisible spelled out."""
    text = redact(text)
    short = text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in short) + '"'
