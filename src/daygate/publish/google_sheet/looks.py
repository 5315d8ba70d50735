"""The formats that daygate gives to a Google Sheet's cells."""

from typing import Any

from daygate.config.formats import NumberDisplay
from daygate.publish.cells import CellKind
from daygate.publish.shown.tabs import ShownColumn
from daygate.publish.shown.text import Tone

CellFormat = dict[str, Any]

NAVY = "1F3552"
_TONES = {Tone.GOOD: "[Color10]", Tone.BAD: "[Red]", Tone.PLAIN: ""}
OURS = "userEnteredFormat(backgroundColorStyle,textFormat,numberFormat,wrapStrategy,horizontalAlignment)"


def colour(code: str) -> dict[str, Any]:
    """Spell a colour such as "1F3552" as Google does."""
    shares = (round(part / 255, 3) for part in bytes.fromhex(code))
    return {"rgbColor": dict(zip(("red", "green", "blue"), shares, strict=True))}


def bold(ink: str, **more: object) -> CellFormat:
    return {"textFormat": {"bold": True, "foregroundColorStyle": colour(ink), **more}}


def aligned(side: str) -> CellFormat:
    return {"horizontalAlignment": side}


def number_format(kind: str, pattern: str) -> CellFormat:
    return {"numberFormat": {"type": kind, "pattern": pattern}}


def column_format(column: ShownColumn) -> CellFormat:
    """Return a column's number format, which also gives each figure its tone."""
    display, pattern = column.cells.display, column.number_format
    if column.preference and isinstance(display, NumberDisplay):
        sections = zip((*column.tones, Tone.PLAIN), display.sections, strict=True)
        pattern = ";".join(_TONES[tone] + section.code for tone, section in sections)
    return format_of(column.cells.kind, pattern)


def format_of(kind: CellKind, pattern: str) -> CellFormat:
    if kind is CellKind.BOOLEAN:
        return {}
    if not pattern:
        return number_format("TEXT", "@")
    return number_format("DATE_TIME" if kind is CellKind.DATETIME else kind.name, pattern)


HEADER = {"backgroundColorStyle": colour("E6EBF2"), **bold("000000")}
ALARM = {"backgroundColorStyle": colour("B42318"), **bold("FFFFFF")}
LARGE = bold(NAVY, fontSize=18)
