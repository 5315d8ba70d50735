"""Every destination shows the same text for each cell. LibreOffice is the judge of what a format shows."""

import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
import xlsxwriter
from support.editions import ZONE, context_in, edition_of, file_destination, put_up
from support.fake_sheets import SHEET_ID, FakeSheets
from support.mail import cells_of
from support.workbooks import pdf_pages, shown_by_libreoffice, tables_of

from daygate.config.google import GoogleSheetDestinationConfig
from daygate.publish import open_destination
from daygate.publish.mail.drawing import MailBody
from daygate.publish.shown.headline import figures_of
from daygate.publish.shown.tabs import shown_tabs

NUMBER_FORMATS = [
    *("£#,##0", "0.0%", "#,##0.00 €", '#,##0,"k"', '0.0,,"m"', "#,##0.00;(#,##0.00)", '#,##0;-#,##0;"nil"'),
    *("00000", "0.00E+00", "[$$-409]#,##0.00_)", "+0.0;-0.0;0.0", None),
]
DATE_FORMATS = ["d mmm yyyy", "dd/mm/yy", "dddd d mmmm", "ddd hh:mm", "h:mm AM/PM", "mm.yyyy", "mm:ss", None]
EDGES = [0, 0.5, -0.5, 2.675, 1.005, 0.285, -0.2025, 999.995, 1_499_999.5, -0.0001, 0.0004]


def sample(seed):
    """Tabs of two or three described columns each, so that they fit a page."""
    chance = random.Random(seed)
    numbers = [*EDGES, *(round(chance.uniform(-1, 1) * 10 ** chance.randint(0, 7), 3) for _ in range(9))]
    moments = [datetime(2027, 1, 1) + timedelta(seconds=chance.randrange(10**8)) for _ in numbers]
    names = [f"row {n}" for n in range(len(numbers))]
    tabs, described = {}, {}
    for n, code in enumerate(NUMBER_FORMATS):
        money = [Decimal(str(number)).quantize(Decimal("0.0001")) for number in numbers]
        tabs[f"N{n}"] = pa.table({"name": names, "a_float": map(float, numbers), "exact": money})
        described[f"N{n}"] = {
            "formats": {"a_float": code, "exact": code} if code else {},
            "totals": {"a_float": "max", "exact": "sum(exact) / count(name) - 1"},
            "colors": {"exact": "lower is better"},
        }
    for n, code in enumerate(DATE_FORMATS):
        tabs[f"D{n}"] = pa.table({"name": names, "moment": moments, "day": [m.date() for m in moments]})
        described[f"D{n}"] = {"formats": {"moment": code, "day": code} if code else {}}
    tabs["Odd"] = pa.table(
        {
            "words": ["=1+1", "#emph[a] $x$ <b>&amp;", "007"],
            "paid": [True, False, True],
            "order_id": [12345, 2, 3],
            "huge": [12345678901234567, 1, 2],
            "ratio": [1.5, float("nan"), float("inf")],
            "old": [date(1850, 1, 1), date(2027, 3, 1), date(2027, 3, 2)],
        }
    )
    totals = {"paid": "count", "order_id": "avg", "huge": "sum", "ratio": "sum", "old": "count"}
    described["Odd"] = {"formats": {"old": "d mmm", "ratio": "0.0"}, "totals": totals}
    return tabs, described


def copy_of_google_sheet(root, edition):
    """What was sent to Google, values and formats, as a workbook for LibreOffice to show."""
    context = context_in(root)
    with FakeSheets(context.clock) as google, xlsxwriter.Workbook(root / "google.xlsx") as book:
        google.write_key(root / "key.json")
        spec = GoogleSheetDestinationConfig(google_sheet=SHEET_ID, credentials="key.json", api_url=google.url)
        put_up(open_destination(spec, context), edition)
        for title, rows in google.visible().items():
            sheet, tab = book.add_worksheet(title), google.tab(title)
            for row, values in enumerate(rows):
                for column, value in enumerate(values):
                    pattern = tab.format(row, column).get("numberFormat", {}).get("pattern", "General")
                    write = sheet.write_string if isinstance(value, str) else sheet.write
                    write(row, column, value, book.add_format({"num_format": pattern}))
    return root / "google.xlsx"


@pytest.mark.slow
def test_every_output_shows_the_same_text_for_each_cell(tmp_path):
    tabs, described = sample(seed=15)
    headline = ("select 48210.5 as net_sales, -0.2025 as exact", {"formats": {"net_sales": "£#,##0"}})
    edition = edition_of(tmp_path, tabs, described=described, headline=headline)
    for name in ("new.xlsx", "out.html", "out.pdf"):
        put_up(file_destination(tmp_path, name), edition)
    put_up(file_destination(tmp_path, "refilled.xlsx", template="new.xlsx"), edition)
    books = [tmp_path / "new.xlsx", tmp_path / "refilled.xlsx", copy_of_google_sheet(tmp_path, edition)]

    spreadsheets = shown_by_libreoffice(books, tmp_path / "office")
    page = dict(zip(tabs, tables_of(tmp_path / "out.html"), strict=True))
    printed = [line.replace(" ", "") for lines in pdf_pages(tmp_path / "out.pdf") for line in lines]

    for tab in shown_tabs(edition, ZONE):
        cells = [*tab.rows(), *([tab.totals_row] if tab.totals_row else [])]
        expected = [tab.headings, *([cell.text for cell in row] for row in cells)]
        assert page[tab.title] == expected
        mail, _ = MailBody(edition, [], [tab.title], tab.size, [], ZONE).drawn("", is_revised=False)
        assert cells_of(mail) == expected
        for book, sheets in zip(books, spreadsheets, strict=True):
            assert sheets[tab.title][1:] == expected[1:], (book.name, described[tab.title])
        assert spreadsheets[2][tab.title][0] == tab.headings
        rest = iter(printed[printed.index(f"{tab.title}{tab.size}rows") :])
        assert all("".join(row).replace(" ", "") in rest for row in expected), tab.title
    figures = [figure.cell.text for figure in figures_of(edition, ZONE)]
    assert figures == ["£48,211", "▼ -£0"]
    assert [sheets["Overview"][4][:2] for sheets in spreadsheets] == [figures] * 3
    assert re.findall("<dd.*?>(.*?)</dd>", (tmp_path / "out.html").read_text("utf-8")) == figures
    assert "".join(figures).replace(" ", "") in printed
