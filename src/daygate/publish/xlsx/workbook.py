"""A new workbook: any Overview, the report's tabs, then About."""

from collections.abc import Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

from daygate.config.tabs import OVERVIEW
from daygate.publish.about import ABOUT, about_rows
from daygate.publish.cells import MOST_CHARACTERS
from daygate.publish.edition import Edition
from daygate.publish.shown.tabs import ShownTab, shown_tabs
from daygate.publish.xlsx.markup import (
    DECLARATION,
    MAIN,
    RELATIONSHIPS,
    XmlElement,
    append,
    escape,
    find_all,
)
from daygate.publish.xlsx.package import Package, Stream
from daygate.publish.xlsx.references import quoted
from daygate.publish.xlsx.rows import refuse_oversize
from daygate.publish.xlsx.sheets import about_sheet, add_title, data_area, data_sheet, header_row
from daygate.publish.xlsx.styles import BLANK_STYLES, StyleSheet


def write_workbook(edition: Edition, file: Path, zone: ZoneInfo) -> None:
    for title, table in edition.tabs.items():
        has_totals = title in edition.descriptions and bool(edition.descriptions[title].totals)
        refuse_oversize(title, table, header_row(edition) + has_totals)
    tabs = shown_tabs(edition, zone, MOST_CHARACTERS)
    package, styles = Package(), StyleSheet(BLANK_STYLES)
    package.add("", "officeDocument", "xl/workbook.xml", _blank_workbook(edition, tabs))
    if edition.has_overview:
        from daygate.publish.shown.charts import charts_of
        from daygate.publish.shown.headline import figures_of
        from daygate.publish.xlsx.overview import add_charts, overview_sheet

        figures, charts = figures_of(edition, zone), charts_of(tabs)
        part = add_sheet(package, OVERVIEW, overview_sheet(edition, figures, styles, has_charts=bool(charts)))
        if charts:
            add_charts(package, part, edition, figures, charts)
    for tab in tabs:
        sheet = data_sheet(edition, tab, styles, selected=tab is tabs[0] and not edition.has_overview)
        add_title(package, add_sheet(package, tab.title, sheet), edition, tab)
    rows = about_rows(edition, {tab.title: tab.cell_columns for tab in tabs})
    add_sheet(package, ABOUT, about_sheet(edition, rows, styles, selected=not tabs))
    package.add(package.workbook, "styles", "xl/styles.xml", styles.xml())
    package.save(file)


def add_sheet(package: Package, title: str, content: str | Stream) -> str:
    """Add a last tab, and return its part."""
    link = package.add(package.workbook, "worksheet", "xl/worksheets/sheet{}.xml", content)
    xml = package.read(package.workbook)
    number = max((int(sheet.get("sheetId")) for sheet in find_all(xml, "sheet")), default=0) + 1
    declared = f'xmlns:r="{RELATIONSHIPS}"' in xml.partition("<sheets")[0]
    relationship = {"xmlns:r": None if declared else RELATIONSHIPS, "r:id": link.id}
    sheet = XmlElement("sheet").having(name=title, sheetId=number, **relationship)
    package.write(package.workbook, append(xml, "sheets", sheet))
    return link.part


def _blank_workbook(edition: Edition, tabs: Sequence[ShownTab]) -> str:
    names = "".join(
        f'<definedName name="_xlnm._FilterDatabase" localSheetId="{index}" hidden="1">'
        f"{escape(quoted(tab.title))}!{data_area(edition, tab)}</definedName>"
        f'<definedName name="_xlnm.Print_Titles" localSheetId="{index}">'
        f"{escape(quoted(tab.title))}!$1:${header_row(edition)}</definedName>"
        for index, tab in enumerate(tabs, int(edition.has_overview))
    )
    return (
        f'{DECLARATION}<workbook xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}"><bookViews>'
        '<workbookView xWindow="0" yWindow="0" windowWidth="24000" windowHeight="14000"/></bookViews>'
        f"<sheets/>{XmlElement('definedNames', body=names) if names else ''}</workbook>"
    )
