"""Excel's .xlsx and .xlsm.

Read here rather than by a library, for what libraries lose: formulas with no stored result, formats that add
leading zeros, and the sparseness of a sheet. It also makes no Python object for a cell.
"""

from contextlib import ExitStack

from daygate.reading.cells import Sheet
from daygate.reading.formats.archive import Archive, elements
from daygate.reading.formats.xlsx.decoding import Book, Styles, styles_in
from daygate.reading.formats.xlsx.strings import SharedStrings
from daygate.reading.formats.xlsx.worksheets import Worksheet, read_ahead
from daygate.workbooks import linked_part, links_part


def main_part(archive: Archive) -> str | None:
    if "xl/workbook.xml" in archive:
        return "xl/workbook.xml"
    targets = (target for kind, target in _relations(archive, "").values() if kind == "officeDocument")
    return next((target for target in targets if "workbook" in target.lower()), None)


def _relations(archive: Archive, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the name of each part that this one refers to."""
    listed = links_part(part)
    links = elements(archive.read(listed), "Relationship") if listed in archive else ()
    return {
        link["Id"]: (link.get("Type", "").rpartition("/")[2], linked_part(part, link.get("Target", "")))
        for _, _, link in links
    }


def sheets_in(archive: Archive, main: str, stack: ExitStack) -> list[Sheet]:
    relations = _relations(archive, main)
    parts = {"styles": "xl/styles.xml", "sharedStrings": "xl/sharedStrings.xml"} | dict(relations.values())
    described = elements(archive.read(main), "sheet", "workbookPr", "calcPr")
    switches = {key for element in described for key, on in element.attributes.items() if on in ("1", "true")}
    book = Book(
        SharedStrings(archive, parts["sharedStrings"]),
        styles_in(archive.read(parts["styles"])) if parts["styles"] in archive else Styles(),
        from_1904="date1904" in switches,
        uncalculated="fullCalcOnLoad" in switches,
        text_limit=archive.limit,
    )

    sheets: list[Sheet] = []
    seen: set[str] = set()
    for name, parent, attributes in described:
        if (name, parent) == ("sheet", "sheets"):
            kind, part = relations[attributes["id"]] if attributes.get("id") else ("", "")
            if kind == "worksheet" and part not in seen:
                seen.add(part)
                rows = Worksheet(archive, part, book, stack)
                hidden = attributes.get("state", "visible") != "visible"
                sheets.append(Sheet(attributes["name"], rows, rows.merges, hidden, read_ahead=read_ahead))
    return sheets
