"""Results, as people read them."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from daygate.wording import count, some_of

if TYPE_CHECKING:
    from daygate.api.results import FileOutcome, InputResult, RunResult, Ticked

_COLOURS = {
    **dict.fromkeys(("clean", "retried", "ready", "loaded"), "green"),
    **dict.fromkeys(("warning", "stale", "late", "held", "waiting", "away", "duplicate", "undone"), "yellow"),
    **dict.fromkeys(("blocked", "failed", "missed", "rejected", "lost"), "red"),
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """A cell or a file name must not be able to move the cursor or recolour the terminal."""
    return _CONTROL.sub("?", text)


def coloured(word: str, width: int = 0) -> str:
    return click.style(str(word), fg=_COLOURS.get(word.lower()), bold=word.isupper()) + " " * (
        width - len(word)
    )


def indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in plain(text).splitlines())


def input_lines(inputs: Iterable["InputResult"], said: str = "") -> list[str]:
    """A reason that is in `said` is not given twice."""
    lines = []
    for one in inputs:
        reason = "" if one.reason in said else one.reason
        text = reason if reason.startswith(one.name) else f"{one.name}: {reason}" if reason else one.name
        lines.append(f"  {coloured(one.state, 8)}{plain(text)}")
    return lines


def warning_lines(warnings: Iterable[str]) -> list[str]:
    return [f"  {coloured('warning', 8)}{plain(warning)}" for warning in warnings]


def print_run(result: "RunResult") -> None:
    heading = f"{coloured(result.status)}  {result.report} for {result.date}" + f" at {result.time}" * bool(
        result.time
    )
    lines = [*input_lines(result.inputs, result.message), *warning_lines(result.warnings)]
    click.echo("\n".join([heading, indented(result.message), *lines]))


def print_files(files: Iterable["FileOutcome"]) -> None:
    for file in files:
        loaded = f": {count(file.rows or 0, 'row')}, as delivery {file.delivery}"
        rows = loaded if file.outcome == "loaded" else ""
        click.echo(f"{coloured(file.outcome, 10)}{plain(file.file or file.inbox)}{rows}")
        if file.replaced:
            parts = [f"{old.rows:,} from {old.file} (delivery {old.delivery})" for old in file.replaced]
            total = count(sum(old.rows for old in file.replaced), "earlier row")
            click.echo(indented(f"It removed or replaced {total}: {some_of(parts, 5)}."))
        if file.reason:
            click.echo(indented(file.reason))


def print_pass(done: "Ticked") -> None:
    print_files(done.files)
    for run in done.runs:
        print_run(run)
    for fault in done.faults:
        click.echo(plain(fault), err=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[bool] = ()) -> None:
    cells = [[" ".join(plain(cell).split("\n")) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        padded = [
            cell.rjust(width)
            if right and right[index]
            else coloured(cell, width)
            if cell.isupper() and cell.lower() in _COLOURS
            else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        line = "  ".join(padded).rstrip()
        click.echo(line if number else click.style(line, bold=True))
