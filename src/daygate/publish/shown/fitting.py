"""Matches a description with the columns that its table turned out to have."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar
from zoneinfo import ZoneInfo

from daygate.config.formats import DateDisplay, DisplayFormat, parse_format
from daygate.config.reports import ReportConfig
from daygate.config.tabs import DescriptionConfig, TabConfig
from daygate.config.totals import aggregates_in, parse_total
from daygate.errors import Fault
from daygate.publish.cells import CellKind, kind_of
from daygate.store import StoredTable
from daygate.wording import suggestion

T = TypeVar("T")

_NUMBERS = (CellKind.NUMBER,)
_DATES = (CellKind.DATE, CellKind.DATETIME)
_ANYTHING = tuple(CellKind)


def position_of(name: str, names: Sequence[str]) -> int:
    """Find a column whatever its case, as SQL does. Raises ValueError if there is none."""
    return names.index(name) if name in names else [n.casefold() for n in names].index(name.casefold())


def entry_for(name: str, entries: Mapping[str, T]) -> T | None:
    """Return what a description says of a column, whatever the case in which it names it."""
    return next((entry for key, entry in entries.items() if key.casefold() == name.casefold()), None)


def kinds_shown_by(display: DisplayFormat) -> tuple[CellKind, ...]:
    if not isinstance(display, DateDisplay):
        return _NUMBERS
    return _DATES if display.has_date else (*_DATES, CellKind.TIME)


def check_descriptions(report: ReportConfig, files: Mapping[str, Path], zone: ZoneInfo) -> None:
    """Raise Fault with every key that names a missing column, or one of the wrong type."""
    faults = [
        f"{where}.{fault}"
        for where, description in descriptions_in(report).items()
        for fault in _faults(description, StoredTable(files[description.table]), zone)
    ]
    if faults:
        raise Fault("\n".join(dict.fromkeys(faults)))


def descriptions_in(report: ReportConfig) -> dict[str, DescriptionConfig]:
    """Return those of its tabs and its headline, each by its place in the config."""
    described: dict[str, DescriptionConfig] = {f"tabs.{t}": tab for t, tab in report.descriptions.items()}
    if report.headline:
        described["headline"] = report.headline
    return {f"report.{report.name}.{where}": description for where, description in described.items()}


def missing_columns(description: DescriptionConfig, names: Sequence[str]) -> list[str]:
    """Return a sentence for each key that names a column which is not among these."""
    present = set(map(str.casefold, names))
    return [
        f'{key}: {description.table} has no column "{name}". {suggestion(name, names)}'
        for key, name, _ in _needs(description)
        if name.casefold() not in present
    ]


def _faults(description: DescriptionConfig, table: StoredTable, zone: ZoneInfo) -> Iterator[str]:
    schema = table.schema
    yield from missing_columns(description, schema.names)
    present = set(map(str.casefold, schema.names))
    for key, name, wanted in _needs(description):
        if name.casefold() in present:
            field = schema.field(position_of(name, schema.names))
            # With no value to go by, a column's type may be a guess.
            kind = kind_of(field, zone)
            if kind not in wanted and table.read([field.name]).column(0).null_count < table.rows:
                yield (
                    f'{key}: This needs a {wanted[0].name.lower()} column, and "{name}" is a '
                    f"{kind.name.lower()} column. Change the key, or cast the column in the SQL."
                )


def _needs(description: DescriptionConfig) -> Iterator[tuple[str, str, tuple[CellKind, ...]]]:
    """Yield each key, a column that it names, and the kinds which that column may be of."""
    for name, code in description.formats.items():
        yield "formats", name, kinds_shown_by(parse_format(code))
    for name in description.colors:
        yield "colors", name, _NUMBERS
    for name, text in description.totals.items():
        yield "totals", name, _ANYTHING
        for function, column in aggregates_in(parse_total(text, name)):
            yield "totals", column, _ANYTHING if function == "count" else _NUMBERS
    if isinstance(description, TabConfig):
        yield from (("key", name, _ANYTHING) for name in description.key)
    if isinstance(description, TabConfig) and (chart := description.chart):
        yield "chart.x", chart.x, _ANYTHING
        yield from (("chart.y", name, _NUMBERS) for name in chart.y)
