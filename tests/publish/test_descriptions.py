"""A tab's formats, totals, colours and chart, and the headline, from the project file to what is shown."""

import re
import sys
from datetime import timedelta

import openpyxl
import pytest
from support.editions import BANNER, ZONE, edition_of, published
from support.workbooks import parts_of, pdf_pages, sheets_of, tables_of

from daygate.errors import ConfigError, Fault, Refused
from daygate.publish import pdf
from daygate.publish.shown.charts import chart_of
from daygate.publish.shown.headline import figures_of
from daygate.publish.shown.tabs import shown_tab
from daygate.publish.shown.text import ShownCell, Tone
from daygate.publish.shown.typesetting import chart_png

BRANCHES = """select *, net_sales / budget - 1 as variance
    from (values ('Leeds', 12345.5, 12000), ('York', 7975.0, 10000)) as t(branch, net_sales, budget)"""
LOOKS = {
    "formats": {"net_sales": "£#,##0", "variance": "0.0%"},
    "totals": {"net_sales": "sum", "variance": "sum(net_sales) / sum(budget) - 1"},
    "colors": {"variance": "higher is better"},
    "chart": {"x": "branch", "y": ["net_sales", "budget"]},
}
PROJECT = """
    [source.sales]
    file = "sales.csv"
    columns = { branch = "text", amount = "money" }
    fresh = false
    stable_for = "0s"

    [table.figures]
    sql = "select sum(amount) as amount from sales"

    [table.names]
    sql = "select branch from sales order by branch"

    [report.daily]
    publish = [{ file = "out.xlsx" }]
"""


def shown(root, query, **keys):
    return shown_tab(edition_of(root, {"Tab": query}, described={"Tab": keys}), "Tab", ZONE)


def run(workspace, keys, rows="Leeds,1200.50\nYork,800\n"):
    (workspace.root / "sales.csv").write_text(f"branch,amount\n{rows}", encoding="utf-8")
    workspace.configure(PROJECT, keys)
    workspace.clock.advance(timedelta(minutes=1))
    return workspace.project.run("daily", again=True)


def test_the_keys_reach_the_workbook_and_leave_a_csv_alone(workspace):
    keys = """headline = "figures"
        tabs.Sales = { table = "sales", formats = { Amount = "£#,##0" }, totals = { amount = "sum" } }"""
    (workspace.root / "sales.csv").write_text("branch,amount\nLeeds,1200.50\nYork,800\n", encoding="utf-8")
    workspace.configure(PROJECT.replace("}]", '}, { file = "out.csv" }]'), keys)

    assert workspace.project.run("daily").status == "CLEAN"

    book = openpyxl.load_workbook(workspace.root / "out.xlsx", data_only=True)
    assert book.sheetnames == ["Overview", "Sales", "About"]
    assert (book["Overview"]["A5"].value, book["Overview"]["A5"].number_format) == (2000.5, '"£"#,##0')
    assert list(book["Sales"].values)[-1] == ("Total", 2000.5)
    assert workspace.read("out.csv").decode("utf-8-sig").split() == [
        "branch,amount",
        "Leeds,1200.50",
        "York,800.00",
    ]


def test_another_headline_or_look_is_another_edition_and_the_same_ones_are_not(workspace):
    keys = 'tabs = { Names = "names" }\nheadline = "figures"'
    run(workspace, keys)

    first = sheets_of(workspace.root / "out.xlsx")["About"]  # Its About sheet says when it was built.
    run(workspace, keys)
    assert sheets_of(workspace.root / "out.xlsx")["About"] == first

    run(workspace, keys, "Leeds,1\nYork,2\n")
    assert sheets_of(workspace.root / "out.xlsx")["Overview"][4] == [3]

    described = 'tabs.Names = { table = "names", totals = { branch = "count" } }\nheadline = "figures"'
    run(workspace, described, "Leeds,1\nYork,2\n")
    assert sheets_of(workspace.root / "out.xlsx")["Names"][-1] == [2]


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ('formats = { amount = "0.0 kg" }', "formats.amount: Not every destination can show 'kg'"),
        ('formats = { amount = "[Red]0" }', "For colours, use `colors`"),
        ('formats = { amount = "0.0#" }', "Write the digits once"),
        ('formats = { amount = "" }', "Give a format for a number or a date"),
        ('formats = { amount = "0 d" }', "Give a format for a number or a date"),
        ('totals = { amount = "median" }', "totals.amount: Give one of sum, avg"),
        ("totals = { amount = \"__import__('os')\" }", "totals.amount: Give one of sum, avg"),
        ('colors = { amount = "green" }', '"higher is better" or "lower is better"'),
        ('chart = { x = "branch", y = [] }', "chart.y: Name 1 to 6 columns"),
        ('format = { amount = "0" }', 'Did you mean "formats"'),
    ],
)
def test_a_key_that_cannot_be_shown_is_a_fault_of_the_project_file(workspace, keys, fault):
    with pytest.raises(ConfigError, match=re.escape(fault)):
        run(workspace, f'tabs.Sales = {{ table = "sales", {keys} }}')


def test_every_column_that_is_missing_or_of_the_wrong_type_is_named_and_nothing_goes_out(workspace):
    result = run(workspace, 'tabs.S = { table = "sales", formats.amont = "0", totals.branch = "sum" }')

    assert result.status == "FAILED"
    assert 'tabs.S.formats: sales has no column "amont". Did you mean "amount"?' in result.message
    assert 'tabs.S.totals: This needs a number column, and "branch" is a text column' in result.message
    assert not (workspace.root / "out.xlsx").exists()


def test_check_finds_a_described_column_that_is_missing_before_any_run(workspace):
    workspace.configure("""
        [table.t]
        sql = "select 'Leeds' as branch, 5 as amount -- for the pivot"
        [table.turned]
        sql = "select Leeds from (pivot t on branch using sum(amount))"
        [report.daily]
        tabs.T = { table = "t", key = ["brunch"], totals.AMOUNT = "sum" }
        tabs.Turned = { table = "turned", formats.Leeds = "0" }
        publish = [{ file = "out.xlsx" }]
    """)
    assert workspace.project.check().faults == [
        'report.daily.tabs.T.key: t has no column "brunch". Did you mean "branch"?'
    ]


def test_a_column_with_no_values_today_stops_nothing(workspace):
    workspace.configure(
        """
        table.t.sql = "select 'a' as name, null::text as v"
        [report.daily]
        publish = [{ file = "out.xlsx" }]
        tabs.T = { table = "t", formats.v = "0%", totals.v = "sum", chart = { x = "name", y = "v" } }
        """
    )

    assert workspace.project.run("daily").status == "CLEAN"
    assert sheets_of(workspace.root / "out.xlsx")["T"][-1] == ["Total", 0]


def test_a_figure_with_a_colour_has_a_sign_too(tmp_path):
    query = "select unnest([0.031, 0, -0.2025, null]) as v"
    tab = shown(tmp_path, query, formats={"v": "0.0%"}, colors={"v": "lower is better"})

    assert [cell for (cell,) in tab.rows()] == [
        ShownCell("▲ 3.1%", Tone.BAD),
        ShownCell("0.0%"),
        ShownCell("▼ -20.3%", Tone.GOOD),
        ShownCell(""),
    ]


def test_names_become_headings_unless_somebody_chose_them(tmp_path):
    tab = shown(tmp_path, 'select 1 as net_sales, 1 as sku_id, 1 as "eBay_fees", 1 as _stale, 1 as "per day"')

    assert tab.headings == ["Net sales", "SKU ID", "eBay_fees", "_stale", "per day"]


@pytest.mark.parametrize(
    ("values", "total", "text"),
    [
        ("1, 2, null", "avg", "1.50"),
        ("1, 2, null", "count", "2"),
        ("1, 2", "-min(v) * (2 + MAX(V))", "-4"),
        ("0, 0", "sum(v) / sum(v)", ""),
        ("null::int", "max", ""),
        ("null::int", "sum", "0"),
        ("0.1::double, 0.2", "sum", "0.30"),
        ("9223372036854775807, 1", "sum", "9223372036854775808"),
        ("999999999999999, 2", "sum", "1000000000000001"),
        ("1, 'nan'::double", "sum", "NaN"),
    ],
)
def test_totals_are_exact(tmp_path, values, total, text):
    tab = shown(tmp_path, f"select 'a' as name, unnest([{values}]) as v", totals={"v": total})

    assert [cell.text for cell in tab.totals_row] == ["Total", text]


def test_totals_are_of_all_the_rows_however_few_are_asked_for(tmp_path):
    tab = shown(tmp_path, "select 1 as v from range(200000)", totals={"v": "sum"})

    assert (len(list(tab.rows(20))), tab.size, tab.totals_row[0].text) == (20, 200_000, "200,000")


def test_a_workbook_s_totals_are_formulas_with_stored_results_outside_the_filter(tmp_path):
    path = published(tmp_path, "out.xlsx", {"B": BRANCHES}, described={"B": LOOKS})

    sheet = openpyxl.load_workbook(path)["B"]
    assert sheet["B4"].value == "=SUBTOTAL(109,B2:B3)"
    assert sheet.auto_filter.ref == "A1:D3"
    assert sheets_of(path)["B"][0] == ["branch", "net_sales", "budget", "variance"]
    assert sheets_of(path)["B"][3] == ["Total", 20320.5, None, pytest.approx(20320.5 / 22000 - 1)]


def test_a_workbook_s_chart_is_native_and_remembers_its_points(tmp_path):
    path = published(tmp_path, "out.xlsx", {"Bob's": BRANCHES}, BANNER, described={"Bob's": LOOKS})

    overview = openpyxl.load_workbook(path)["Overview"]
    first, second = overview._charts[0].series
    assert (first.val.numRef.f, second.val.numRef.f) == ("'Bob''s'!$B$3:$B$4", "'Bob''s'!$C$3:$C$4")
    assert [float(point.v) for point in first.val.numRef.numCache.pt] == [12345.5, 7975]
    assert overview["A3"].value == BANNER


def test_with_no_keys_a_workbook_has_a_title_and_a_date_and_still_starts_with_its_header(tmp_path):
    path = published(tmp_path, "out.xlsx", {"B": BRANCHES})

    parts = parts_of(path)
    assert re.findall(b"<a:t>(.*?)<", parts["xl/drawings/drawing1.xml"]) == [
        b"Daily sales: B",
        b"Monday 1 March 2027",
    ]
    assert b";;;&quot;Net sales&quot;" in parts["xl/styles.xml"]
    assert sheets_of(path)["B"][0][1] == "net_sales"


def test_a_headline_is_one_row_or_the_totals_of_many(tmp_path):
    def figures(headline):
        edition = edition_of(tmp_path, {"B": BRANCHES}, described={"B": LOOKS}, headline=headline)
        return [(figure.heading, figure.cell.text) for figure in figures_of(edition, ZONE)]

    assert figures("select 0.05 as Variance, 'Leeds' as best") == [("Variance", "▲ 5.0%"), ("Best", "Leeds")]
    assert figures((BRANCHES, {"totals": {"net_sales": "sum"}})) == [("Net sales", "£20,321")]
    assert figures("select 1 where false") == []
    with pytest.raises(Refused, match="The headline must be one row, and figures has 2"):
        figures(BRANCHES)


@pytest.mark.parametrize("kind", ["bar", "line"])
@pytest.mark.parametrize("x", ["name", "n"])
@pytest.mark.parametrize("values", ["0", "null::int", "-5, 1e300, 'nan'::double, null", "1e-9, 2e-9"])
def test_any_figures_can_be_drawn(tmp_path, kind, x, values):
    query = f"select '<svg>&\x01' || repeat('é', 99) as name, 1 as n, unnest([{values}]) as v"
    tab = shown(tmp_path, query, chart={"type": kind, "x": x, "y": ["v", "n"]})

    assert chart_png(chart_of(tab)).startswith(b"\x89PNG")


def test_a_chart_says_when_it_leaves_rows_out(tmp_path):
    tab = shown(
        tmp_path, "select range::text as name, 1 as v from range(30)", chart={"x": "name", "y": ["v"]}
    )

    assert chart_of(tab).title == "V by Name (first 24 of 30 rows)"


@pytest.mark.parametrize("ending", ["xlsx", "html", "pdf"])
def test_a_described_tab_with_no_rows_goes_out(tmp_path, ending):
    tabs = {"B": f"{BRANCHES} where false"}

    path = published(tmp_path, f"out.{ending}", tabs, described={"B": LOOKS}, headline=tabs["B"])

    if ending == "pdf":
        assert path.read_bytes().startswith(b"%PDF")
    elif ending == "html":
        assert tables_of(path)[0][1:] == [["Total", "£0", "", ""]]
    else:
        assert sheets_of(path)["B"][1][:2] == ["Total", 0]


def test_markup_in_a_chart_a_headline_or_a_format_stays_text(tmp_path):
    text = "</text><script>alert(1)</script>"
    described = {"formats": {"v": '0"<script>"'}, "chart": {"x": "name", "y": ["v"], "title": text}}
    query = f"select '{text}' as name, 1 as v"

    page = published(tmp_path, "out.html", {"A": query}, described={"A": described}, headline=query)
    book = published(tmp_path, "out.xlsx", {"A": query}, described={"A": described}, headline=query)

    assert "<script" not in page.read_text("utf-8")
    assert not any(b"<script" in part for part in parts_of(book).values())


def test_a_pdf_without_its_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)

    with pytest.raises(Fault, match='needs the "pdf" extra'):
        published(tmp_path, "out.pdf", {"A": "select 1"})


@pytest.mark.slow
def test_every_page_of_a_pdf_has_the_header_its_number_and_any_warning(tmp_path):
    query = f"select range as row_id, 1 as units from range({pdf.MOST_ROWS + 1})"

    path = published(tmp_path, "out.pdf", {"A": query}, BANNER, {"A": {"totals": {"units": "sum"}}})

    pages = [" ".join(" ".join(lines).split()) for lines in pdf_pages(path)]
    for number, page in enumerate(pages, 1):
        assert page.startswith("STALE") and f"Page {number} of {len(pages)}" in page
    assert all("Row ID Units" in page for page in pages[:-1])
    assert "first 2,000 of 2,001 rows" in pages[0] and "Total 2,001" in " ".join(pages)


@pytest.mark.slow
def test_a_pdf_loses_no_column_of_a_wide_table(tmp_path):
    query = "select 'North' as region, " + ", ".join(f"{1000000 + n} as week_{n}" for n in range(40))

    text = " ".join(line for page in pdf_pages(published(tmp_path, "o.pdf", {"A": query})) for line in page)

    assert re.findall(r"1,000,0(\d\d)", text) == [f"{n:02}" for n in range(40)]
    assert text.count("North") > 1
