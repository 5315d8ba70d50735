"""Puts a tab's rows in place of the old ones on a template's sheet."""

import re
from collections.abc import Sequence
from functools import partial
from html import unescape
from itertools import chain

from daygate.publish.shown.tabs import ShownTab
from daygate.publish.xlsx.block import DataBlock, Misfit
from daygate.publish.xlsx.drawings import has_any_beneath
from daygate.publish.xlsx.grid import SheetGrid, change_areas
from daygate.publish.xlsx.markup import XmlElement, body_of, edit, encode_text, escape, find_all, insert
from daygate.publish.xlsx.package import Stream
from daygate.publish.xlsx.references import Area, Corner, Resize, Resizes, letters, rewrite
from daygate.publish.xlsx.rows import Calculated, Fed, Surround, stream_rows, text_cell
from daygate.publish.xlsx.sheets import column_width, header_look
from daygate.publish.xlsx.styles import StyleSheet
from daygate.workbooks import MOST_ROWS

# Marks a relative row in a formula. XML cannot hold this character, so no formula does.
_ROW = "\x00"


class Refill:
    def __init__(self, name: str, grid: SheetGrid, block: DataBlock, tab: ShownTab, drawing: str) -> None:
        """`drawing` is the XML of what floats over the sheet. Raises Misfit for merged cells in the way."""
        self.block = block
        self._name, self._grid, self._tab = name, grid, tab
        self._table, self._columns = tab.table, tab.cell_columns
        self._slots: list[Fed | Calculated] = []
        beneath = [row for row, column, _ in grid if row > block.last and column in block.columns]
        merges = [
            area for area in grid.merges() if area.meets(block.columns, range(block.last + 1, MOST_ROWS))
        ]
        across = [area for area in merges if not {area.start.column, area.end.column} <= set(block.columns)]
        beneath += [area.end.row for area in merges if area not in across]
        self.other_rows = block.header + max(beneath, default=block.last) - block.last
        # A table, like a range, has one row at least.
        resize = Resize(
            block.columns, block.first, block.last, block.header + max(tab.size, 1), bool(beneath)
        )
        self.resize = resize._replace(has_footer=resize.has_footer or has_any_beneath(drawing, resize))
        self._refuse_merges(across, beneath)

    def make_room(self, styles: StyleSheet, resizes: Resizes) -> None:
        """Take the old rows out of the grid, and fit everything around them to the new."""
        self._slots = [
            self._slot(column, styles, resizes)
            for column in sorted(self.block.fed.keys() | self.block.formulas.keys())
        ]
        self._add_headings(styles)
        self._add_widths()
        self._move_cells()
        grid = self._grid
        grid.frame = edit(grid.frame, "hyperlink", lambda link: "" if self._is_on_data(link) else link)
        grid.frame = edit(grid.frame, "hyperlinks", lambda links: links if links.body.strip() else "")
        grid.frame = _unfiltered(grid.frame)
        grid.change_areas(self._follow)
        grid.frame = edit(grid.frame, "dimension", lambda dimension: dimension.having(ref=self._extent()))

    def table_xml(self, xml: str) -> str:
        """The block's own Excel table, at its new size."""
        block = self.block
        xml = change_areas(_unfiltered(xml), self._follow)
        xml = edit(xml, "table", lambda table: self._widened(table).having(insertRow=None))
        xml = edit(xml, "autoFilter", self._widened)
        numbers = [int(column.get("id")) for column in find_all(xml, "tableColumn")]
        added = "".join(
            str(
                XmlElement("tableColumn").having(
                    id=number, name=_table_column_name(self._columns[source].name)
                )
            )
            for number, source in enumerate(block.added.values(), max(numbers) + 1)
        )
        return edit(
            xml, "tableColumns", lambda old: old.holding(old.body + added).having(count=len(block.columns))
        )

    def stream(self) -> Stream:
        grid, columns = self._grid, self.block.columns
        span = range(self.block.first, self.block.first + self._table.rows)
        surrounds = {
            row: Surround(
                grid.row_attributes(row),
                grid.cells_xml(row, lambda column: column < columns.start),
                grid.cells_xml(row, lambda column: column >= columns.stop),
            )
            for row in grid.row_numbers()
            if row in span
        }
        head, tail = grid.around(span)
        rows = partial(stream_rows, self._table, self._slots, span.start, surrounds)
        return lambda: chain([head.encode()], rows(), [tail.encode()])

    def _refuse_merges(self, merges: Sequence[Area], beneath: Sequence[int]) -> None:
        """Merged cells that reach beyond the data's columns cannot move with it, so nothing may meet them."""
        resize, left = self.resize, self.block.columns.start
        if resize.new_last == resize.old_last:
            return
        touched = {*beneath, *(resize.row_of(left, row) for row in beneath)}
        for area in merges:
            if area.start.row <= resize.new_last or touched.intersection(
                range(area.start.row, area.end.row + 1)
            ):
                raise Misfit(
                    f"the merged cells {area} are wider than the data, and would hide some of its rows or "
                    "lose their text. Unmerge them, or move them above the data."
                )

    def _slot(self, position: int, styles: StyleSheet, resizes: Resizes) -> Fed | Calculated:
        block = self.block
        default = self._column_settings(position).get("style", "0")
        style = int(self._grid.at(block.first, position).get("s", default))
        if position in block.fed:
            source = block.fed[position]
            column = self._tab.columns[source]
            return Fed(position, styles.with_format(style, column.number_format), source, column.cells)
        first, second = (
            self._fillable(formula, position, min(block.first + index, block.last), resizes)
            for index, formula in enumerate(block.formulas[position])
        )
        return Calculated(position, style, first, second)

    def _fillable(self, formula: XmlElement, position: int, row: int, resizes: Resizes) -> list[str | int]:
        """The formula of this row, in the pieces from which any other row's is made."""

        def spelled(corner: Corner) -> str:
            if corner.row_mark or not corner.row:
                return str(corner)
            return f"{corner._replace(row=0)}{_ROW}{corner.row - row}{_ROW}"

        def filled(sheet: str | None, area: Area) -> str:
            if area.end.row_mark:
                area = resizes.area(sheet or self._name, area)
            return f"{spelled(area.start)}:{spelled(area.end)}" if area.is_range else spelled(area.start)

        if formula.get("t") == "array":
            formula = formula.having(ref=spelled(Corner(position, row)))
        pieces = str(formula.holding(escape(rewrite(unescape(formula.body), filled)))).split(_ROW)
        return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    def _add_headings(self, styles: StyleSheet) -> None:
        block = self.block
        beside = self._grid.at(block.header, max(block.headings, default=0)).get("s", "0")
        for position, source in block.added.items():
            column = self._columns[source]
            style = int(beside) if block.headings else styles.number_of(header_look(column))
            self._grid.put(block.header, position, next(find_all(text_cell("", style, column.name), "c")))

    def _add_widths(self) -> None:
        """To columns that have none, where a date would show as ####."""
        grid = self._grid
        added = [
            XmlElement("col").having(min=at, max=at, width=column_width(self._columns[source]), customWidth=1)
            for at, source in self.block.fed.items()
            if not self._column_settings(at).attributes
        ]
        if added:
            settings = sorted(
                [*find_all(body_of(grid.frame, "cols"), "col"), *added], key=lambda c: int(c.get("min"))
            )
            merged = XmlElement("cols", body="".join(map(str, settings)))
            grid.frame = insert(edit(grid.frame, "cols", lambda _: ""), merged, before=["sheetData"])

    def _move_cells(self) -> None:
        grid, block = self._grid, self.block
        beneath = []
        for row in grid.row_numbers():
            if row >= block.first:
                cells = grid.cells.get(row, {})
                taken = [(column, cells.pop(column)) for column in list(cells) if column in block.columns]
                if row > block.last:
                    beneath += [(row, column, cell) for column, cell in taken]
                # A filter that was on in the template must not hide today's rows.
                if row <= max(block.last, self.resize.new_last) and row in grid.rows:
                    grid.rows[row] = grid.rows[row].having(hidden=None)
                if row <= block.last and not cells:
                    grid.rows.pop(row, None)
                    grid.cells.pop(row, None)
        for row, column, cell in beneath:
            if (moved := self.resize.row_of(column, row)) > self.resize.new_last:
                grid.put(moved, column, cell.holding(change_areas(cell.body, self._follow)))

    def _column_settings(self, position: int) -> XmlElement:
        settings = find_all(body_of(self._grid.frame, "cols"), "col")
        return next(
            (c for c in settings if int(c.get("min")) <= position <= int(c.get("max"))), XmlElement("col")
        )

    def _follow(self, areas: str) -> str:
        return rewrite(areas, lambda _, area: self.resize.follow(area, lone_cell_grows=True))

    def _is_on_data(self, link: XmlElement) -> bool:
        rows = range(self.block.first, self.block.last + 1)
        return Area.parse(link.get("ref")).meets(self.block.columns, rows)

    def _widened(self, element: XmlElement) -> XmlElement:
        """To the block's columns, and to its rows with any totals row."""
        block, totals = self.block, int(element.get("totalsRowCount", "0"))
        end = Corner(block.columns[-1], self.resize.new_last + totals)
        return element.having(ref=Area(Corner(block.columns[0], block.header), end))

    def _extent(self) -> str:
        cells = self._grid.cells
        right = max(chain(self.block.columns, *cells.values()))
        return f"A1:{letters(right)}{max([self.resize.new_last, *(row for row in cells if cells[row])])}"


def _unfiltered(xml: str) -> str:
    """Every row is shown, in the report's order, so no button may claim otherwise."""
    xml = edit(xml, "sortState", lambda _: "")
    xml = edit(xml, "autoFilter", lambda old: old.holding(edit(old.body, "filterColumn", _button_only)))
    return edit(xml, "sheetPr", lambda old: old.having(filterMode=None))


def _button_only(column: XmlElement) -> XmlElement | str:
    return column.holding("") if column.get("hiddenButton") == "1" else ""


def _table_column_name(name: str) -> str:
    """Excel repairs a table whose column is not spelled exactly as its heading."""
    return re.sub("[\t\n\r]", lambda found: f"_x{ord(found[0]):04x}_", unescape(encode_text(name)))
