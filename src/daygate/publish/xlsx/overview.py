"""The sheet that a workbook with a headline or charts opens at. The tabs' own sheets stay plain tables."""

from collections.abc import Sequence
from math import ceil

from daygate.publish.edition import Edition
from daygate.publish.shown.charts import ChartData
from daygate.publish.shown.headline import HeadlineFigure
from daygate.publish.shown.text import date_line
from daygate.publish.xlsx.charts import chart_height, chart_xml
from daygate.publish.xlsx.drawings import DRAWING_POINTER, Frame, FrameEnd, add_chart, add_drawing
from daygate.publish.xlsx.layout import (
    POINTS_A_CHARACTER,
    PORTRAIT_WIDTH,
    lines_of,
    merged_cells,
    print_setup,
    sheet_head,
    sheet_row,
)
from daygate.publish.xlsx.package import Package
from daygate.publish.xlsx.references import letters
from daygate.publish.xlsx.rows import text_cell, value_cell
from daygate.publish.xlsx.sheets import header_row
from daygate.publish.xlsx.styles import BANNER, GREY, NAVY, TINT, CellLook, StyleSheet

TOP_ROWS = range(1, 6)  # The title, the date, any banner, and the headline's names and figures.

_WIDTH = 92  # In characters.
_ROW_POINTS = 15


def overview_sheet(
    edition: Edition, figures: Sequence[HeadlineFigure], styles: StyleSheet, *, has_charts: bool
) -> str:
    widths = _widths(figures)
    last = letters(len(widths))
    merges = [f"A3:{last}3"] if edition.banner and len(widths) > 1 else []
    return (
        f"{sheet_head(edition, f'A1:{last}{TOP_ROWS[-1]}', widths, '', selected=True)}"
        f"{top_rows(edition, edition.banner, figures, styles)}</sheetData>{merged_cells(merges)}"
        f"{print_setup(edition, max(sum(widths), PORTRAIT_WIDTH))}{DRAWING_POINTER * has_charts}</worksheet>"
    )


def top_rows(
    edition: Edition, banner: str | None, figures: Sequence[HeadlineFigure], styles: StyleSheet
) -> str:
    title = text_cell("A1", styles.number_of(CellLook(bold=True, size=22, colour=NAVY)), edition.title)
    date = text_cell("A2", styles.number_of(CellLook(size=12, colour=GREY)), date_line(edition.period))
    warning = text_cell("A3", styles.number_of(BANNER), banner) if banner else ""
    card = CellLook(fill=TINT, align="center", is_card=True)
    name_style = styles.number_of(card._replace(colour=GREY, vertical="bottom"))
    names = values = ""
    for n, figure in enumerate(figures, 1):
        look = card._replace(number_format=figure.number_format, bold=True, size=20)
        look = look._replace(colour=figure.cell.tone.ink(NAVY))
        names += text_cell(f"{letters(n)}4", name_style, figure.heading)
        values += value_cell(f"{letters(n)}5", styles.number_of(look), figure.value)
    return (
        sheet_row(1, title, 2)
        + sheet_row(2, date)
        + sheet_row(3, warning, lines_of(banner, int(_WIDTH * 0.85)) if banner else 0, more_points=6)
        + (sheet_row(4, names, more_points=4) + sheet_row(5, values, 2) if figures else "")
    )


def add_charts(
    package: Package,
    sheet: str,
    edition: Edition,
    figures: Sequence[HeadlineFigure],
    charts: dict[str, ChartData],
) -> None:
    """Put each tab's chart beneath the last. `charts` is by the tab's title."""
    drawing, _ = add_drawing(package, sheet)
    row = TOP_ROWS[-1] + 2 if figures else 4
    widths = _widths(figures)
    for title, chart in charts.items():
        end = row + ceil(chart_height(chart) / _ROW_POINTS)
        frame = Frame(
            row, int(sum(widths) * POINTS_A_CHARACTER), chart_height(chart), FrameEnd(len(widths) + 1, end)
        )
        add_chart(package, drawing, frame, chart.title, chart_xml(chart, title, header_row(edition)))
        row = end + 1


def _widths(figures: Sequence[HeadlineFigure]) -> list[int]:
    """Share the width among the figures, giving each what it needs not to show as ####."""
    needs = (max(len(figure.cell.text) * 2 + 4, len(figure.heading) + 3) for figure in figures)
    return [min(max(need, _WIDTH // len(figures)), 120) for need in needs] or [_WIDTH]
