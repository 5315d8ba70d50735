"""The sheets that daygate lays out itself: a tab of data, and About."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, count, repeat
from math import ceil
from zlib import crc32

from daygate.config.totals import Aggregate, aggregates_in
from daygate.publish.about import AboutRow
from daygate.publish.cells import CellColumn, CellKind
from daygate.publish.edition import Edition
from daygate.publish.shown.fitting import position_of
from daygate.publish.shown.tabs import ShownColumn, ShownFigure, ShownTab
from daygate.publish.shown.text import date_line, shown_length
from daygate.publish.shown.totals import formula_for
from daygate.publish.xlsx.drawings import (
    DRAWING_POINTER,
    Frame,
    FrameEnd,
    Lettering,
    add_drawing,
    add_text_box,
)
from daygate.publish.xlsx.layout import (
    POINTS_A_CHARACTER,
    PORTRAIT_WIDTH,
    lines_of,
    merged_cells,
    print_setup,
    sheet_head,
    sheet_row,
)
from daygate.publish.xlsx.markup import escape
from daygate.publish.xlsx.package import Package, Stream
from daygate.publish.xlsx.references import Area, Corner, letters
from daygate.publish.xlsx.rows import Fed, stream_rows, text_cell, value_cell
from daygate.publish.xlsx.styles import BANNER, GREY, HEADER, NAVY, TINT, CellLook, StyleSheet

TITLE_BOX = "Report title"

_USUAL_WIDTH, _WIDEST, _SCREEN = 9, 60, 130  # In characters.
_LONGEST_HEADING = 24  # A longer one wraps.
_TITLE_POINTS = 44


def header_row(edition: Edition) -> int:
    return 2 if edition.banner else 1


def data_area(edition: Edition, tab: ShownTab) -> Area:
    """The header and the rows."""
    top = header_row(edition)
    return Area(Corner(1, top, "$", "$"), Corner(len(tab.columns), top + tab.size, "$", "$"))


def column_width(column: CellColumn) -> int:
    # The heading shares its cell with the filter's button.
    heading = min(shown_length(column.name), _LONGEST_HEADING) + 5
    return max(min(ceil(column.width * 1.1) + 2, _WIDEST), heading, 10)


def header_look(column: CellColumn) -> CellLook:
    return HEADER._replace(align="right", indent=2) if column.kind is CellKind.NUMBER else HEADER


def data_sheet(edition: Edition, tab: ShownTab, styles: StyleSheet, *, selected: bool) -> Stream:
    """Return a tab's sheet, which `add_title` completes."""
    top, widths, columns = header_row(edition), _widths(tab), tab.cell_columns
    area = str(data_area(edition, tab)).replace("$", "")
    extent = f"A1:{letters(len(columns))}{top + tab.size + bool(tab.totals)}"
    banner, merged = _banner(edition.banner, widths, styles) if edition.banner else ("", "")
    headings = "".join(
        text_cell(f"{letters(n)}{top}", styles.number_of(header_look(c)._replace(vertical="bottom")), c.name)
        for n, c in enumerate(columns, 1)
    )
    lines = max(lines_of(column.name, width - 4) for column, width in zip(columns, widths, strict=True))
    pane = f'<pane ySplit="{top}" topLeftCell="A{top + 1}" activePane="bottomLeft" state="frozen"/>'
    head = sheet_head(edition, extent, widths, pane, selected)
    head += banner + sheet_row(top, headings, lines, more_points=_TITLE_POINTS)
    tail = (
        f'{_totals_row(tab, top, styles)}</sheetData><autoFilter ref="{area}"/>{merged_cells([merged])}'
        f"{''.join(_rules(tab, top, styles))}{print_setup(edition, sum(widths))}"
        f'<ignoredErrors><ignoredError sqref="{extent}" numberStoredAsText="1"/></ignoredErrors>'
        f"{DRAWING_POINTER}</worksheet>"
    )
    slots = [
        Fed(n + 1, styles.number_of(look), n, columns[n], wraps_at=widths[n] if look.wrap else 0)
        for n, look in enumerate(map(_body_look, tab.columns))
    ]
    return lambda: chain([head.encode()], stream_rows(tab.table, slots, top + 1, {}), [tail.encode()])


def add_title(package: Package, sheet: str, edition: Edition, tab: ShownTab) -> None:
    """Put the title and date in a box in the tall header row, so that programs find the header in row 1."""
    title, date = words = title_words(edition, tab.title)
    needed = min(max(shown_length(title.text) * 1.7, len(date.text)) + 2, _SCREEN)
    edges = enumerate(accumulate(chain(_widths(tab), repeat(_USUAL_WIDTH))), 2)
    column, width = next(edge for edge in edges if edge[1] >= needed)
    row = header_row(edition)
    frame = Frame(row, int(width * POINTS_A_CHARACTER), _TITLE_POINTS, FrameEnd(column, row, _TITLE_POINTS))
    add_text_box(package, add_drawing(package, sheet)[0], TITLE_BOX, frame, NAVY, words)


def title_words(edition: Edition, tab: str) -> tuple[Lettering, Lettering]:
    title = edition.title if edition.title.casefold() == tab.casefold() else f"{edition.title}: {tab}"
    return Lettering(title, 15, bold=True), Lettering(date_line(edition.period), 10)


def about_sheet(edition: Edition, rows: Sequence[AboutRow], styles: StyleSheet, *, selected: bool) -> str:
    names = [str(row.cells[0]) for row in rows if len(row.cells) > 1]
    widths = [min(max(20, *(shown_length(name) + 3 for name in names)), 40), 14, 24, 40]
    body, merges = [], []
    for number, row in enumerate(rows, 1):
        # A row's last cell runs on to the right-hand edge.
        used = len(row.cells)
        spans = [*widths[: used - 1], sum(widths[used - 1 :])]
        cells = "".join(
            _about_cell(f"{letters(n + 1)}{number}", row, n, styles)
            for n in range(len(widths) if used else 0)
        )
        if 0 < used < len(widths):
            merges.append(f"{letters(used)}{number}:{letters(len(widths))}{number}")
        lines = max(
            (lines_of(str(cell), span) for cell, span in zip(row.cells, spans, strict=False)), default=1
        )
        body.append(sheet_row(number, cells, lines * 2 if row.role == "title" else lines))
    head = sheet_head(edition, f"A1:{letters(len(widths))}{len(rows)}", widths, "", selected)
    tail = merged_cells(merges) + print_setup(edition, PORTRAIT_WIDTH)
    return f"{head}{''.join(body)}</sheetData>{tail}</worksheet>"


def _about_cell(address: str, row: AboutRow, index: int, styles: StyleSheet) -> str:
    value = row.cells[index] if index < len(row.cells) else ""
    look = {
        "banner": BANNER,
        "title": CellLook(bold=True, size=18, colour=NAVY, wrap=True),
        "fact": CellLook(colour=GREY) if index == 0 else CellLook(bold=True),
        "heading": HEADER,
    }.get(row.role, CellLook(ruled=True, wrap=True))
    if index == 1 and len(row.cells) > 2:
        look = look._replace(number_format="#,##0", align="right", indent=1)
    return value_cell(address, styles.number_of(look), value)


def _body_look(column: ShownColumn) -> CellLook:
    if column.is_right_aligned:
        return _figure_look(column.number_format)
    wraps = column.cells.width > _WIDEST or column.cells.has_line_breaks
    return CellLook(column.number_format, ruled=True, align="left", wrap=wraps)


def _figure_look(number_format: str) -> CellLook:
    # LibreOffice drops the indent of a cell that differs from its neighbour only in number format,
    # so each format has a black of its own.
    black = bytes(byte & 7 for byte in crc32(number_format.encode()).to_bytes(4)[:3]).hex().upper()
    return CellLook(number_format, ruled=True, align="right", indent=2, colour=black)


def _banner(text: str, widths: Sequence[int], styles: StyleSheet) -> tuple[str, str]:
    """Its row, and the cells to merge: about a screen's width, even if the table is narrower."""
    spanned: list[int] = []
    for width in chain(widths, [_USUAL_WIDTH] * 6):
        if sum(spanned) > (_SCREEN if len(spanned) < len(widths) else _WIDEST):
            break
        spanned.append(width)
    cell = text_cell("A1", styles.number_of(BANNER), text)
    return sheet_row(1, cell, lines_of(text, int(sum(spanned) * 0.85))), f"A1:{letters(len(spanned))}1"


def _widths(tab: ShownTab) -> list[int]:
    widths = list(map(column_width, tab.cell_columns))
    for index, cell in enumerate(tab.totals_row):
        widths[index] = max(widths[index], min(ceil(len(cell.text) * 1.2) + 3, _WIDEST))
    return widths


def _rules(tab: ShownTab, header: int, styles: StyleSheet) -> Iterator[str]:
    """Yield the conditional formats: the figures' tones, and `net_sales` shown as "Net sales".

    A heading's cell keeps the name that formulas and programs use. A rule changes how it shows, since a
    plain format would go on showing that heading whatever was typed in its place.
    """
    priorities = count(1)

    def rule(area: str, condition: str, look: int) -> str:
        return (
            f'<conditionalFormatting sqref="{area}"><cfRule type="expression" dxfId="{look}" '
            f'priority="{next(priorities)}"><formula>{escape(condition)}</formula></cfRule>'
            "</conditionalFormatting>"
        )

    for index, column in enumerate(tab.columns):
        letter = letters(index + 1)
        heading, first = f"{letter}{header}", f"{letter}{header + 1}"
        if column.heading_format:
            look = styles.conditional_format(column.heading_format)
            yield rule(heading, f'{heading}="{column.cells.name}"', look)
        for tone, side in zip(column.tones, "><", strict=True) if column.preference else ():
            area = f"{first}:{letter}{header + max(tab.size + bool(tab.totals), 1)}"
            yield rule(area, f"N({first}){side}0", styles.conditional_colour(tone.ink("")))


def _totals_row(tab: ShownTab, header: int, styles: StyleSheet) -> str:
    row, cells = header + tab.size + 1, ""
    for index, total in enumerate(tab.totals):
        column = tab.columns[index]
        look = (
            _figure_look(total.number_format)
            if total.term or column.is_right_aligned
            else CellLook(ruled=True)
        )
        style = styles.number_of(look._replace(bold=True, fill=TINT, is_total=True))
        value = total.cell.text if total.number is None else float(total.number)
        cells += value_cell(f"{letters(index + 1)}{row}", style, value, _total_formula(total, tab, header))
    return sheet_row(row, cells) if cells else ""


def _total_formula(total: ShownFigure, tab: ShownTab, header: int) -> str:
    """Return a total's formula, or nothing where it would skip figures that are written as text."""
    names = [column.name for column in tab.cell_columns]
    if total.term is None or not tab.size:
        return ""
    if any(tab.cell_columns[position_of(part.column, names)].note for part in aggregates_in(total.term)):
        return ""

    def cells_of(name: str) -> str:
        column = letters(position_of(name, names) + 1)
        return f"{column}{header + 1}:{column}{header + tab.size}"

    formula = formula_for(total.term, cells_of)
    return formula if isinstance(total.term, Aggregate) else f'IFERROR({formula},"")'
