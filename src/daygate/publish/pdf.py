"""A PDF, set by typst from report.typ. What it says reaches typst as data."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from daygate.publish.about import about_rows
from daygate.publish.edition import Edition
from daygate.publish.shown.charts import chart_of
from daygate.publish.shown.drawing import FONTS, chart_svg
from daygate.publish.shown.headline import figures_of
from daygate.publish.shown.tabs import ShownTab, shown_tabs
from daygate.publish.shown.text import ShownCell, date_line, shown_length
from daygate.publish.shown.typesetting import typeset
from daygate.wording import count

MOST_ROWS = 2_000  # Some fifty pages.

# In characters of the tables' type, each column with its padding.
_PORTRAIT, _LANDSCAPE = 100, 150
_WIDEST_COLUMN, _PADDING = 44, 3
_CHART_WIDTH = 700


def write_pdf(edition: Edition, file: Path, zone: ZoneInfo) -> None:
    tabs = shown_tabs(edition, zone)
    is_wide = any(sum(_widths(tab)) > _PORTRAIT for tab in tabs)
    data = {
        "title": edition.title,
        "date": date_line(edition.period),
        "status": edition.status,
        "banner": edition.banner,
        "fonts": [*FONTS, "Libertinus Serif"],
        "landscape": is_wide,
        "figures": [(figure.heading, _cell(figure.cell)) for figure in figures_of(edition, zone)],
        "tabs": [_tab(tab, _LANDSCAPE if is_wide else _PORTRAIT) for tab in tabs],
        "about": [
            (row.role, [f"{cell:,}" if isinstance(cell, int) else cell for cell in row.cells])
            for row in about_rows(edition)
            if row.role not in ("banner", "title", "blank")
        ],
    }
    file.write_bytes(typeset(files("daygate.publish").joinpath("report.typ").read_bytes(), data, "pdf"))


def _tab(tab: ShownTab, room: int) -> dict[str, Any]:
    rows, widths, chart = list(tab.rows(MOST_ROWS)), _widths(tab), chart_of(tab)
    size = count(tab.size, "row")
    if len(rows) < tab.size:
        size = f"first {len(rows):,} of {size}" + ("; the totals are of all" if tab.totals_row else "")
    return {
        "title": tab.title,
        "size": size,
        "chart": chart and chart_svg(chart, _CHART_WIDTH * room // _PORTRAIT),
        "tables": [
            {
                "widths": _eased([widths[n] for n in group], [tab.headings[n] for n in group], room),
                "share": min(max(sum(widths[n] for n in group) * 2 / room, 0.5), 1),
                "right": [tab.columns[n].is_right_aligned for n in group],
                "headings": [tab.columns[n].heading for n in group],
                "cells": [_cell(row[n]) for row in rows for n in group],
                "totals": [_cell(tab.totals_row[n]) for n in group] if tab.totals else [],
            }
            for group in _column_groups(widths, room)
        ],
    }


def _cell(cell: ShownCell) -> str | tuple[str, str]:
    return (cell.text, cell.tone.value) if cell.tone.value else cell.text


def _widths(tab: ShownTab) -> list[int]:
    """Return the room that each column needs. Headings wrap between their words."""
    totals = [cell.text for cell in tab.totals_row] or [""] * len(tab.columns)
    return [
        min(max(column.cells.width, *map(shown_length, [total, *column.heading.split()])), _WIDEST_COLUMN)
        + _PADDING
        for column, total in zip(tab.columns, totals, strict=True)
    ]


def _eased(widths: list[int], headings: Sequence[str], room: int) -> list[int]:
    """Keep each heading on one line, if the page has room for that."""
    eased = [max(w, shown_length(h) + _PADDING) for w, h in zip(widths, headings, strict=True)]
    return eased if sum(eased) <= room else widths


def _column_groups(widths: Sequence[int], room: int) -> Iterator[list[int]]:
    """Split a table that is wider than the page into several, each led by its first column."""
    group = [0]
    for index in range(1, len(widths)):
        if sum(widths[n] for n in group) + widths[index] > room:
            yield group
            group = [0]
        group.append(index)
    yield group
