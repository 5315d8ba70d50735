import random
from datetime import timedelta

import pytest
from support.mornings import DAY, FIRST, export, project, published, sales

import daygate
from daygate import NotYet, Status

LOAD_STATUS = "create table load_status (table_name, business_date, status, rows);"
MORNING = """
[source.sales]
file = "exports/sales_{date}.csv"
marker = "exports/sales_{date}.done"
columns = { id = "integer", day = "date", amount = "money" }

[report.daily]
at = "07:00"
deadline = "07:45"
wait = [{ database = "sqlite:///warehouse.db", load_status = "orders" }]
tabs = { Sales = "sales" }
publish = [{ file = "out/daily.xlsx" }]
"""


@pytest.fixture
def morning(workspace):
    workspace.sqlite(
        "warehouse.db", LOAD_STATUS + "insert into load_status values ('orders', '2027-03-01', 'running', 0)"
    )
    workspace.clock.at(workspace.time("07:05"), lambda: export(workspace, FIRST))
    workspace.clock.at(workspace.time("07:06"), lambda: workspace.write("exports/sales_2027-03-01.done"))
    return workspace.configure(MORNING)


def test_polls_double_and_the_report_goes_out_at_the_first_look_that_finds_everything(workspace, morning):
    complete = "update load_status set status = 'complete', rows = 500"
    workspace.clock.at(workspace.time("07:13"), lambda: workspace.sqlite("warehouse.db", complete))

    result = morning.run("daily")

    assert result.status is Status.CLEAN
    assert workspace.heard.times("look") == ["07:00", "07:01", "07:03", "07:07", "07:15"]
    assert workspace.heard.times("publish") == ["07:15"]


def test_the_last_look_is_exactly_at_the_deadline_and_says_what_is_missing(workspace, morning):
    result = morning.run("daily")

    assert (result.status, result.exit_code) == (Status.LATE, 4)
    assert workspace.heard.times("look")[3:] == ["07:07", "07:15", "07:25", "07:35", "07:45"]
    assert workspace.clock.now() == workspace.time("07:45")
    sales_input, orders = result.inputs
    assert (
        sales_input.ready and "sales_2027-03-01.csv" in sales_input.reason and ".done" in sales_input.reason
    )
    assert (orders.name, orders.ready) == ("orders", False)
    assert 'The load of orders for 2027-03-01 is "running"' in result.message
    assert not (workspace.root / "out").exists()


@pytest.mark.parametrize("seed", range(12))
def test_no_look_is_past_the_deadline_and_whatever_lands_by_it_is_seen(workspace, seed):
    draw = random.Random(seed)
    first, deadline, lands = draw.randint(1, 9), draw.randint(0, 90), draw.randint(0, 100)
    poll = draw.choice([f"{first}m", f"{first}m..{first + draw.randint(0, 20)}m"])
    start, looks = workspace.clock.now(), []

    def landed():
        looks.append(workspace.clock.now() - start)
        return looks[-1] >= timedelta(minutes=lands)

    result = daygate.wait(landed, deadline=f"{deadline}m", poll=poll, clock=workspace.clock)

    assert result.status is (Status.CLEAN if lands <= deadline else Status.LATE)
    assert looks == sorted(set(looks)) and looks[-1] <= timedelta(minutes=deadline)
    assert lands <= deadline or looks[-1] == timedelta(minutes=deadline)


def test_a_file_is_read_only_once_it_has_stopped_growing(workspace):
    workspace.configure(project().replace('stable_for = "0s"', ""))
    export(workspace, FIRST, 40)
    workspace.clock.at(workspace.time("07:01") - timedelta(seconds=5), lambda: export(workspace, FIRST, 100))

    assert workspace.project.run("daily").status is Status.CLEAN
    assert published(workspace) == "2027-03-01,100,1000.00"
    assert workspace.heard.times("publish") == ["07:03"]


def test_a_run_that_starts_past_its_deadline_looks_once_but_watches_a_file_settle(workspace):
    workspace.configure(project(report='deadline = "06:00"').replace('stable_for = "0s"', ""))
    assert workspace.project.run("daily").status is Status.LATE
    assert workspace.heard.times("look") == ["07:00"]

    export(workspace, FIRST)
    assert workspace.project.run("daily").status is Status.CLEAN
    assert workspace.heard.times("publish") == ["07:02"]


def test_an_empty_file_and_a_misspelt_one_are_named(workspace):
    workspace.configure(project(report='deadline = "0s"'))
    workspace.write("exports/sales_2027-03-01.csv.csv", sales(FIRST))
    assert '"sales_2027-03-01.csv.csv" is there' in workspace.project.run("daily").message

    workspace.write("exports/sales_2027-03-01.csv")
    assert "it is empty" in workspace.project.run("daily").message


@pytest.mark.parametrize("entry", ['{ file = "rates.csv", stable_for = "0s" }', '{ marker = "rates.csv" }'])
def test_an_undated_file_must_have_arrived_since_the_last_published_date(workspace, entry):
    workspace.configure(project(report=f"wait = [{entry}]"))
    workspace.write("rates.csv", "a\n1\n")
    export(workspace, FIRST)
    export(workspace, FIRST + DAY)
    assert workspace.project.run("daily").status is Status.CLEAN
    assert workspace.project.run("daily", again=True).status is Status.CLEAN

    workspace.go_to("07:00", days=1)
    result = workspace.project.run("daily")
    assert (
        result.status is Status.LATE
        and "nothing has arrived since the report for 2027-03-01" in result.message
    )

    workspace.write("rates.csv", "a\n1\n")
    assert workspace.project.run("daily").status is Status.CLEAN


def test_yesterdays_undated_marker_does_not_vouch_for_todays_half_written_file(workspace):
    workspace.configure(project(source='marker = "exports/done"'))
    export(workspace, FIRST)
    workspace.write("exports/done")
    assert workspace.project.run("daily").status is Status.CLEAN

    workspace.go_to("07:00", days=1)
    export(workspace, FIRST + DAY, 90)
    workspace.clock.at(workspace.time("07:20"), lambda: export(workspace, FIRST + DAY))
    workspace.clock.at(workspace.time("07:21"), lambda: workspace.write("exports/done"))

    assert workspace.project.run("daily").status is Status.CLEAN
    assert published(workspace) == "2027-03-02,100,1000.00"


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("('orders', '2027-02-28', 'complete', 5)", "no row in load_status"),
        ("('orders', '2027-03-01', 'complete', 0)", "with no rows"),
        ("('orders', '2027-03-01', 'failed', 5)", '"failed"'),
        ("('Orders', '2027-03-01 00:00:00', 'COMPLETE', 5)", "is complete, with 5 rows"),
    ],
)
def test_a_load_is_ready_only_when_it_is_complete_with_rows_for_this_date(workspace, rows, reason):
    workspace.sqlite("w.db", f"{LOAD_STATUS} insert into load_status values {rows}")
    check = {"database": "sqlite:///w.db", "load_status": "orders"}

    result = daygate.wait(check, deadline="0s", folder=workspace.root, clock=workspace.clock, timezone="UTC")

    assert reason in result.inputs[0].reason
    assert result.inputs[0].ready == ("5 rows" in reason)


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("select count(*) > 0 from fx where day = $date", Status.CLEAN),
        ("select count(*) from fx where day > $date", Status.LATE),
        ("select 1 from fx where day > $date", Status.LATE),
        ("select null", Status.LATE),
        ("select 'running'", Status.FAILED),
        ("select * from nowhere", Status.FAILED),
    ],
)
def test_a_sql_condition(workspace, query, status):
    workspace.sqlite("w.db", "create table fx (day); insert into fx values ('2027-03-01')")
    check = {"database": "sqlite:///w.db", "query": query}

    assert daygate.wait(check, folder=workspace.root, clock=workspace.clock, timezone="UTC").status is status
    assert (workspace.clock.now() == workspace.time("07:45")) == (status is Status.LATE)


def test_one_report_waits_for_another(workspace):
    workspace.configure(project(more='[report.after]\nwait = [{ report = "daily" }]\ndeadline = "0s"'))
    assert "has not run yet" in workspace.project.run("after").message

    export(workspace, FIRST)
    workspace.project.run("daily")
    assert workspace.project.run("after").status is Status.CLEAN


def test_a_users_function_is_a_check_in_the_api_and_in_the_project_file(workspace):
    workspace.write("my_checks.py", "def signed_off(date):\n    return date.day == 1 or 'Not signed off.'\n")
    workspace.configure(project(report='wait = [{ python = "my_checks:signed_off" }]'))
    export(workspace, FIRST)
    export(workspace, FIRST + DAY)

    def vpn_is_up():
        return workspace.clock.now() >= workspace.time("07:02") or NotYet("The VPN is down.")

    assert workspace.project.run("daily", wait=[vpn_is_up]).status is Status.CLEAN
    assert workspace.heard.times("publish") == ["07:03"]
    assert "Not signed off." in workspace.project.run("daily", FIRST + DAY).message
    assert "ZeroDivisionError" in workspace.project.run("daily", FIRST + DAY, wait=[lambda: 1 / 0]).message


def test_override_looks_once_and_publishes_under_a_banner_that_says_what_was_missing(workspace):
    text = project(report='wait = [{ marker = "ledger.done" }]').replace("daily.csv", "daily.html")
    workspace.configure(text)
    export(workspace, FIRST)

    result = workspace.project.run("daily", override=True)

    assert (result.status, result.exit_code) == (Status.STALE, 5)
    assert workspace.heard.times("look") == ["07:00"]
    assert b"STALE" in workspace.read("out/daily.html") and b"ledger.done has not" in workspace.read(
        "out/daily.html"
    )


def test_override_still_blocks_a_short_extract_and_cannot_conjure_a_missing_file(workspace):
    workspace.configure(project().replace("daily.csv", "daily.xlsx"))
    assert workspace.project.run("daily", override=True).status is Status.LATE
    export(workspace, FIRST)
    assert workspace.project.run("daily", override=True).status is Status.CLEAN

    export(workspace, FIRST + DAY, 65)
    assert workspace.project.run("daily", FIRST + DAY, override=True).status is Status.BLOCKED


def test_a_deadline_earlier_in_the_day_than_at_is_on_the_next_day(workspace):
    workspace.configure(project(report='at = "23:30"\ndeadline = "00:30"'))
    workspace.go_to("00:10", days=1)
    workspace.clock.at(workspace.time("00:25"), lambda: export(workspace, FIRST))

    result = workspace.project.run("daily")

    assert (result.status, result.date) == (Status.CLEAN, FIRST)
