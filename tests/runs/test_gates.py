import io
from datetime import date

import openpyxl
import pytest
from support.mornings import DAY, FIRST, export, project, published, sales

from daygate import Status, UsageError

SECOND = FIRST + DAY
DATABASE = """
[source.orders]
database = "sqlite:///shop.db"
query = "select * from orders"
fresh = "day"
baseline = "last"
{more}
[report.daily]
tabs = {{ Orders = "orders" }}
publish = [{{ file = "out/daily.xlsx" }}]
"""


def add_orders(workspace, day, rows):
    values = ", ".join(f"('{day}', {number})" for number in range(rows))
    workspace.sqlite(
        "shop.db", f"create table if not exists orders (day, n); insert into orders values {values}"
    )


def first_cell(workspace):
    return openpyxl.load_workbook(io.BytesIO(workspace.read("out/daily.xlsx"))).worksheets[0]["A1"].value


def second_morning(workspace, **settings):
    """Publishes a good first morning, and returns its bytes."""
    workspace.configure(project(**settings).replace("daily.csv", "daily.xlsx"))
    export(workspace, FIRST)
    assert workspace.project.run("daily").status is Status.CLEAN
    workspace.go_to("07:00", days=1)
    return workspace.read("out/daily.xlsx")


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ({"header": "id,day,amount_gbp"}, Status.BLOCKED, ["schema gate", "sales", "amount_gbp"]),
        ({"amount": "TBC"}, Status.BLOCKED, ["schema gate", "TBC"]),
        ({"rows": 65}, Status.BLOCKED, ["row count gate", "65 rows", "35% fewer", "100 on 2027-03-01"]),
        ({"rows": 121}, Status.BLOCKED, ["21% more"]),
        ({"amount": "-1.00"}, Status.BLOCKED, ['"no refunds" failed on 100 rows', "amount = -1.00"]),
        ({"dated": FIRST}, Status.LATE, ["newest day is 2027-03-01"]),
        ({"dated": date(2072, 3, 2)}, Status.LATE, ["in the future"]),
        ({"rows": 0}, Status.LATE, ["no rows"]),
    ],
)
def test_a_bad_morning_is_refused_and_the_last_good_report_stays_up(workspace, fault, status, words):
    check = 'checks = [{ name = "no refunds", no_rows = "select * from sales where amount < 0" }]'
    before = second_morning(workspace, report=check)
    export(workspace, SECOND, **fault)

    result = workspace.project.run("daily")

    assert result.status is status
    assert all(word in result.message for word in [*words, "the report for 2027-03-01 stays up"]), (
        result.message
    )
    assert workspace.read("out/daily.xlsx") == before
    assert [path.name for path in (workspace.root / "out").iterdir()] == ["daily.xlsx"]


@pytest.mark.parametrize("rows", [80, 120])
def test_a_count_exactly_on_the_limit_passes(workspace, rows):
    second_morning(workspace)
    export(workspace, SECOND, rows)
    assert workspace.project.run("daily").status is Status.CLEAN


def test_a_blocked_count_does_not_become_the_baseline(workspace):
    second_morning(workspace)
    for day in (SECOND, SECOND + DAY):
        export(workspace, day, 65)
        assert workspace.project.run("daily", day).status is Status.BLOCKED


@pytest.mark.parametrize("arrives", [{"dated": FIRST}, {"rows": 0}, None])
def test_stale_rows_go_out_under_the_banner_only_if_asked_for_and_only_at_the_deadline(workspace, arrives):
    second_morning(workspace, source='if_late = "stale"')
    if arrives:
        export(workspace, SECOND, **arrives)

    result = workspace.project.run("daily")

    assert result.status is Status.STALE
    assert workspace.heard.times("publish")[-1] == "07:45"
    assert first_cell(workspace).startswith("STALE") and "sales" in first_cell(workspace)
    assert result.inputs[0].rows == 100


def test_stale_rows_that_are_also_too_few_are_blocked(workspace):
    second_morning(workspace, source='if_late = "stale"')
    export(workspace, SECOND, 65, dated=FIRST)
    assert workspace.project.run("daily").status is Status.BLOCKED

    workspace.project.accept("sales", SECOND, "a short day")
    assert workspace.project.run("daily").status is Status.STALE


def test_a_source_that_lands_while_we_poll_is_extracted_again_and_only_then(workspace):
    workspace.configure(DATABASE.format(more="max_change = false"))
    add_orders(workspace, FIRST - DAY, 50)
    workspace.clock.at(workspace.time("07:20"), lambda: add_orders(workspace, FIRST, 50))

    result = workspace.project.run("daily")

    assert (result.status, result.inputs[0].rows) == (Status.CLEAN, 100)
    assert workspace.heard.times("extract") == ["07:00", "07:25"]


def test_half_a_day_does_not_hide_in_a_cumulative_table(workspace):
    workspace.configure(DATABASE.format(more=""))
    for back in range(20):
        add_orders(workspace, FIRST - back * DAY, 100)
    assert workspace.project.run("daily").status is Status.CLEAN

    workspace.go_to("07:00", days=1)
    add_orders(workspace, SECOND, 50)
    result = workspace.project.run("daily")

    assert result.status is Status.BLOCKED and "50 rows dated 2027-03-02" in result.message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            "alter table orders rename column n to number",
            'The column "n" is missing. Was it renamed to "number"?',
        ),
        ("update orders set n = 'x'", '"n" has changed from number to text'),
        ("alter table orders add column extra", None),
        ("update orders set n = n + 0.5", None),
        ("update orders set n = null", None),
    ],
)
def test_undeclared_columns_are_held_to_the_last_that_passed(workspace, change, words):
    workspace.configure(DATABASE.format(more=""))
    add_orders(workspace, FIRST, 10)
    workspace.project.run("daily")
    workspace.go_to("07:00", days=1)
    workspace.sqlite("shop.db", f"update orders set day = '{SECOND}'; {change}")

    result = workspace.project.run("daily")

    assert result.status is (Status.BLOCKED if words else Status.CLEAN)
    assert (words or "Published") in result.message


def test_the_users_own_change_to_a_query_is_not_taken_for_drift(workspace):
    workspace.configure(DATABASE.format(more=""))
    add_orders(workspace, FIRST, 10)
    workspace.project.run("daily")
    workspace.go_to("07:00", days=1)
    workspace.sqlite("shop.db", f"update orders set day = '{SECOND}'")
    workspace.configure(DATABASE.format(more="").replace("select *", "select day"))

    assert workspace.project.run("daily").status is Status.CLEAN


def test_with_no_date_column_a_file_must_differ_from_the_previous_dates(workspace):
    text = project().replace('fresh = "day"', "").replace("_{date}", "")
    workspace.configure(text)
    workspace.write("exports/sales.csv", sales(FIRST))
    workspace.project.run("daily")
    workspace.go_to("07:00", days=1)
    header, *rows = sales(FIRST).splitlines()
    workspace.write("exports/sales.csv", "\r\n".join([header, *reversed(rows)]).replace(",", ";"))

    assert "the same as on 2027-03-01" in workspace.project.run("daily").message
    workspace.configure(text.replace("[table", "fresh = false\n[table"))
    assert workspace.project.run("daily").status is Status.CLEAN


def test_a_fresh_instant_counts_for_its_day_in_the_projects_zone(workspace):
    workspace.configure('timezone = "Australia/Sydney"', DATABASE.format(more=""), 'deadline = "0s"')
    add_orders(workspace, "2027-02-28T12:59:00Z", 1)
    assert workspace.project.run("daily").status is Status.LATE

    add_orders(workspace, "2027-02-28T13:00:00Z", 1)
    assert workspace.project.run("daily").status is Status.CLEAN


def test_a_fresh_column_that_holds_no_dates_is_named(workspace):
    workspace.configure(DATABASE.format(more=""))
    add_orders(workspace, "01/03/2027", 3)
    result = workspace.project.run("daily")
    assert result.status is Status.BLOCKED and "Declare it as a date" in result.message


def test_an_empty_date_passes_only_where_it_is_allowed_and_is_no_baseline(workspace):
    second_morning(workspace, source="allow_empty = true")
    export(workspace, SECOND, 0)
    assert workspace.project.run("daily").status is Status.CLEAN
    export(workspace, SECOND + DAY, 100)
    assert workspace.project.run("daily", SECOND + DAY).status is Status.CLEAN


def test_one_message_lists_every_source_at_fault(workspace):
    stock = '[source.stock]\nfile = "stock.csv"\nstable_for = "0s"\nfresh = false\ncolumns = { sku = "text" }'
    workspace.configure(project(report='sources = ["stock"]', more=stock))
    export(workspace, FIRST, header="id,day,total")
    workspace.write("stock.csv", "sku\n")

    message = workspace.project.run("daily").message

    assert "sales: The schema gate" in message and "stock: The row count gate" in message


@pytest.mark.parametrize(("last_day", "status"), [(26, Status.CLEAN), (24, Status.LATE)])
def test_a_month_of_daily_rows_must_reach_its_last_workday(workspace, last_day, status):
    workspace.configure(project(report='business_date = "previous month"'))
    rows = "".join(f"{day},2027-02-{day:02},1.00\n" for day in range(1, last_day + 1))
    workspace.write("exports/sales_2027-02-28.csv", f"id,day,amount\n{rows}")

    assert workspace.project.run("daily").status is status


def test_a_monthly_file_may_be_dated_on_any_day_of_its_month(workspace):
    workspace.configure(project(report='business_date = "previous month"'))
    export(workspace, date(2027, 2, 28), dated=date(2027, 2, 1))

    assert workspace.project.run("daily", "2027-02-10").status is Status.CLEAN
    assert published(workspace) == "2027-02-28,100,1000.00"


def test_only_a_blocked_count_can_be_accepted_and_only_at_about_that_size(workspace):
    second_morning(workspace)
    with pytest.raises(UsageError, match="none to accept"):
        workspace.project.accept("sales", SECOND, "why not")
    export(workspace, SECOND, 65)
    workspace.project.run("daily")
    workspace.project.accept("sales", SECOND, "a strike", who="finance")

    export(workspace, SECOND, 20)
    assert workspace.project.run("daily").status is Status.BLOCKED
    export(workspace, SECOND, 66)
    assert "Accepted by finance: a strike" in workspace.project.run("daily").inputs[0].reason
