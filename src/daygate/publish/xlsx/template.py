"""Refreshes the data sheets of the user's own workbook, and changes only what depends on them."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain, count
from pathlib import Path
from zoneinfo import ZoneInfo

from daygate.config.tabs import OVERVIEW
from daygate.errors import Fault, Refused
from daygate.publish.about import ABOUT, about_rows
from daygate.publish.cells import (
    DATES_FROM_1900,
    DATES_FROM_1904,
    MOST_CHARACTERS,
    MOST_DIGITS,
    DateSystem,
)
from daygate.publish.edition import Edition
from daygate.publish.shown.headline import HeadlineFigure, figures_of
from daygate.publish.shown.tabs import ShownTab, shown_tabs
from daygate.publish.xlsx import banner, dependents
from daygate.publish.xlsx.block import Misfit, find_block
from daygate.publish.xlsx.charts import unbounded
from daygate.publish.xlsx.drawings import moved_with_data, reword_text_box
from daygate.publish.xlsx.grid import SheetGrid, text_of
from daygate.publish.xlsx.layout import redated, was_published
from daygate.publish.xlsx.markup import XmlElement, edit, find, find_all, insert
from daygate.publish.xlsx.overview import TOP_ROWS, top_rows
from daygate.publish.xlsx.package import Link, Package, unreadable
from daygate.publish.xlsx.references import Area, Resizes
from daygate.publish.xlsx.refill import Refill
from daygate.publish.xlsx.rows import refuse_oversize
from daygate.publish.xlsx.sheets import TITLE_BOX, about_sheet, title_words
from daygate.publish.xlsx.styles import BLANK_STYLES, StyleSheet
from daygate.publish.xlsx.thinning import thinned
from daygate.publish.xlsx.workbook import add_sheet
from daygate.wording import suggestion
from daygate.workbooks import MOST_ROWS

_RULE_FORMULAS = "formula[12]?|xm:f"
_TABLE_FORMULAS = "calculatedColumnFormula|totalsRowFormula"


def fill_template(template: Path, edition: Edition, file: Path, zone: ZoneInfo) -> None:
    package = Package.open(template)
    with _understood(template):
        book = _Book(package, template.name)
    tabs = shown_tabs(edition, zone, MOST_CHARACTERS, book.dates)
    _refuse_figures_as_text(tabs)
    figures = figures_of(edition, zone, book.dates) if book.overview else []
    with _understood(template):
        book.refresh(edition, tabs, figures)
    package.save(file)


class _Book:
    def __init__(self, package: Package, name: str) -> None:
        self._package, self._name = package, name
        xml = package.read(package.workbook)
        links = {link.id: link for link in package.links(package.workbook)}
        self._sheets = {sheet.get("name"): links.get(_link_id(sheet)) for sheet in find_all(xml, "sheet")}
        self._grids: dict[str, SheetGrid] = {}
        self._changed: set[str] = set()  # The sheets whose cells may now show other values.
        if not package.linked(package.workbook, "styles"):
            package.add(package.workbook, "styles", "xl/styles{}.xml", BLANK_STYLES)
        self._styles_part = package.linked(package.workbook, "styles")[0]
        self._styles = StyleSheet(package.read(self._styles_part))
        self.overview = OVERVIEW if self._was_published(OVERVIEW) else None
        is_1904 = (find(xml, "workbookPr") or XmlElement("")).get("date1904") in ("1", "true")
        self.dates: DateSystem = DATES_FROM_1904 if is_1904 else DATES_FROM_1900

    def refresh(self, edition: Edition, tabs: Sequence[ShownTab], figures: Sequence[HeadlineFigure]) -> None:
        package = self._package
        if dependents.has_idle_data_model(package):
            raise Fault(
                f"The template {self._name} copies its tables into the Data Model, whose pivots would show "
                'old figures. In each connection\'s properties, tick "Refresh data when opening the file".'
            )
        refills = dict(map(self._refill, tabs))
        resizes = Resizes({name: refill.resize for name, refill in refills.items()})
        about = self._about_title(taken=refills)
        for name, link in self._sheets.items():
            if link is None or name == about:
                continue
            if link.kind == "worksheet":
                self._refuse_old_figures(
                    name, link.part, is_refreshed=name in refills or name == self.overview
                )
                if name == self.overview and name not in refills:
                    self._refresh_overview(link.part, edition, figures)
                self._refresh_sheet(name, link.part, refills.get(name), resizes, edition)
            elif edition.banner and link.kind == "chartsheet":
                package.write(link.part, banner.marked(package.read(link.part)))
        dependents.refresh_workbook(package, resizes)
        dependents.refresh_charts(package, resizes, self._changed)
        dependents.refresh_pivot_caches(package, resizes)
        self._write_about(about, edition, tabs)
        package.write(self._styles_part, self._styles.xml())

    @cached_property
    def _strings(self) -> list[str]:
        parts = self._package.linked(self._package.workbook, "sharedStrings")
        return [string.body for part in parts for string in find_all(self._package.read(part), "si")]

    def _worksheet(self, title: str) -> tuple[str, Link] | None:
        sheets = ((name, link) for name, link in self._sheets.items() if link and link.kind == "worksheet")
        return next((sheet for sheet in sheets if sheet[0].casefold() == title.casefold()), None)

    def _was_published(self, name: str) -> bool:
        link = self._sheets.get(name)
        return bool(link and link.kind == "worksheet" and was_published(self._package.read(link.part)))

    def _grid(self, part: str) -> SheetGrid:
        if part not in self._grids:
            self._grids[part] = SheetGrid(self._package.read(part))
        return self._grids[part]

    def _refill(self, tab: ShownTab) -> tuple[str, Refill]:
        title, table, columns = tab.title, tab.table, tab.cell_columns
        found = self._worksheet(title)
        if found is None:
            raise Fault(
                f'The template {self._name} has no sheet "{title}" for the tab of that name. '
                f"Add an empty one, or rename the tab. {suggestion(title, self._sheets)}"
            )
        name, part = found[0], found[1].part
        names, pivots = [column.name for column in columns], dependents.pivot_areas(self._package, part)
        tables = {table: self._package.read(table) for table in self._package.linked(part, "table")}
        try:
            grid = self._grids[part] = SheetGrid(
                thinned(self._package.read(part), self._strings, tables, names)
            )
            grid.clear_values(pivots)
            block = find_block(grid, self._strings, tables, names)
            others = (next(find_all(xml, "table")) for other, xml in tables.items() if other != block.table)
            for area in [*pivots, *(Area.parse(other.get("ref")) for other in others)]:
                if area.meets(block.columns, range(block.header, MOST_ROWS + 1)):
                    raise Misfit(
                        f"the table or pivot at {area} is in the data's way. Move it to another sheet."
                    )
            drawings = "".join(map(self._package.read, self._package.linked(part, "drawing")))
            refill = Refill(name, grid, block, tab, drawings)
        except Misfit as error:
            raise Fault(f'In the template {self._name}, sheet "{name}": {error}') from error
        refuse_oversize(title, table, refill.other_rows, block.columns[-1] - len(columns))
        return name, refill

    def _refresh_sheet(
        self, name: str, part: str, refill: Refill | None, resizes: Resizes, edition: Edition
    ) -> None:
        package, follow = self._package, partial(resizes.formula, home=name)
        for table in package.linked(part, "table"):
            xml = dependents.change_formulas(package.read(table), _TABLE_FORMULAS, follow)
            package.write(table, refill.table_xml(xml) if refill and refill.block.table == table else xml)
        pivots = dependents.pivot_areas(package, part)
        xml = package.read(part)
        if refill or name == self.overview or pivots or find(xml, "f"):
            self._changed.add(name)
        elif not edition.banner:
            package.write(part, dependents.change_formulas(xml, _RULE_FORMULAS, follow))
            return
        grid = self._grid(part)
        if refill:
            refill.make_room(self._styles, resizes)
            for drawing in package.linked(part, "drawing"):
                moved = moved_with_data(package.read(drawing), refill.resize)
                package.write(drawing, reword_text_box(moved, TITLE_BOX, title_words(edition, name)))
        if refill or name == self.overview:
            grid.frame = redated(grid.frame, edition)
        grid.change_formulas(follow)
        grid.clear_values(pivots)
        grid.frame = dependents.change_formulas(grid.frame, _RULE_FORMULAS, follow)
        if edition.banner:
            grid.frame = banner.marked(grid.frame)
            banner.add_banner(package, part, grid, edition.banner, self._styles)
        package.write(part, refill.stream() if refill else grid.xml())

    def _refuse_old_figures(self, name: str, part: str, *, is_refreshed: bool) -> None:
        """Refuse a sheet whose figures would be blank, or would pass for this edition's."""
        if dependents.pivot_areas(self._package, part) and dependents.is_protected(self._package.read(part)):
            raise Fault(
                f'In the template {self._name}, sheet "{name}" is protected, so its pivots could not '
                "refresh. Choose Review > Unprotect Sheet."
            )
        if not is_refreshed and self._was_published(name):
            raise Fault(
                f'In the template {self._name}, sheet "{name}" is from an earlier report, and no tab fills '
                "it now, so its old rows would pass for new. Delete it, or give the report a tab of that "
                "name. If it is your own work by now, remove the date from its page header."
            )

    def _refresh_overview(self, part: str, edition: Edition, figures: Sequence[HeadlineFigure]) -> None:
        """Write the title, the date and the headline anew. Its charts follow the data as any others do."""
        rows = top_rows(edition, None, figures, self._styles)
        self._grid(part).replace_rows(TOP_ROWS, SheetGrid(f"<sheetData>{rows}</sheetData>"))
        package = self._package
        package.write(part, self._grid(part).xml())
        for drawing in package.linked(part, "drawing"):
            for chart in package.linked(drawing, "chart"):
                package.write(chart, unbounded(package.read(chart)))

    def _about_title(self, taken: Collection[str]) -> str:
        """Return the name of daygate's own About sheet, if the template has one, or else a free name."""
        for name, link in self._sheets.items():
            if link is None or link.kind != "worksheet" or name in taken:
                continue
            # A template is often a published report, saved under another name.
            is_likely = self._was_published(name) or re.fullmatch(rf"(?i){ABOUT}( \(\d+\))?", name)
            if is_likely:
                labels = {text_of(cell, self._strings) for _, _, cell in self._grid(link.part)}
                if labels >= {"Business date", "Status", "Built"}:
                    return name
        names = {name.casefold() for name in self._sheets}
        titles = chain([ABOUT], (f"{ABOUT} ({n})" for n in count(2)))
        return next(title for title in titles if title.casefold() not in names)

    def _write_about(self, title: str, edition: Edition, tabs: Sequence[ShownTab]) -> None:
        columns = {tab.title: tab.cell_columns for tab in tabs}
        package, is_stale = self._package, bool(edition.banner)
        content = about_sheet(edition, about_rows(edition, columns), self._styles, selected=is_stale)
        if link := self._sheets.get(title):
            package.write(link.part, content)
        else:
            add_sheet(package, title, content)
        if is_stale:
            xml = package.read(package.workbook)
            if not find(xml, "bookViews"):
                xml = insert(xml, "<bookViews><workbookView/></bookViews>", before=["sheets"])
            position = [*self._sheets, title].index(title)
            xml = edit(
                xml, "sheet", lambda sheet: sheet.having(state=None) if sheet.get("name") == title else sheet
            )
            package.write(
                package.workbook, edit(xml, "workbookView", lambda view: view.having(activeTab=position))
            )


def _link_id(sheet: XmlElement) -> str:
    return next((value for name, value in sheet.items() if name.endswith(":id")), "")


def _refuse_figures_as_text(tabs: Sequence[ShownTab]) -> None:
    """A long id may be text. A figure may not, since the template's SUM would skip it without a word."""
    for tab in tabs:
        for column in tab.cell_columns:
            if column.too_precise and column.places:
                raise Refused(
                    f'Tab "{tab.title}", column "{column.name}" has figures of more than {MOST_DIGITS} '
                    "digits, which the template's formulas cannot use. In the SQL, round() or cast them "
                    "to double."
                )


@contextmanager
def _understood(template: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, StopIteration, ValueError) as error:
        raise unreadable(template) from error
