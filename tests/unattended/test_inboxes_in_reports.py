from datetime import timedelta

import pytest
from support.mornings import DAY, FIRST, published, subjects

from daygate import Status

BRANCHES = [
    "bath",
    "derby",
    "ely",
    "exeter",
    "hull",
    "leeds",
    "luton",
    "poole",
    "ripon",
    "truro",
    "wells",
    "york",
]
PROJECT = """
[inbox.orders]
folder = "drop"
pattern = "{{branch}}_{{week:%Y%m%d}}*.csv"
columns = {{ id = "integer", amount = "money" }}
load = {{ replace = ["branch", "week"] }}
stable_for = "0s"
baseline = "last"
{inbox}
[table.total]
sql = "select $date as day, count(*) as orders, sum(amount) as revenue from orders where week = $date"

[report.weekly]
at = "07:00"
on = ["mon"]
tabs = {{ Total = "total" }}
publish = [{{ file = "out/daily.{ending}" }}]
{report}
"""


def configure(workspace, inbox="", report="", ending="csv"):
    return workspace.configure(PROJECT.format(inbox=inbox, report=report, ending=ending))


def drop(workspace, branch, week=FIRST, rows=10, amount="1.00", suffix=""):
    lines = "".join(f"{number},{amount}\n" for number in range(rows))
    return workspace.write(f"drop/inbox/{branch}_{week:%Y%m%d}{suffix}.csv", f"id,amount\n{lines}")


def test_expect_names_who_is_missing(workspace):
    project = configure(
        workspace, report=f'wait = [{{ inbox = "orders", expect = {{ branch = {BRANCHES} }} }}]'
    )
    for branch in BRANCHES[:-1]:
        drop(workspace, branch.title())
    drop(workspace, "york", FIRST - 7 * DAY)

    assert "11 of 12 branches are in; york is missing." in project.run("weekly").message

    drop(workspace, "york", rows=0)
    assert project.run("weekly").status is Status.CLEAN
    assert published(workspace) == "2027-03-01,110,110.00"


def test_expect_may_go_by_a_column(workspace):
    project = configure(workspace, report='wait = [{ inbox = "orders", expect = { id = [1, 11] } }]')
    drop(workspace, "york")
    assert "1 of 2 ids are in; 11 is missing." in project.run("weekly").message


@pytest.mark.parametrize(("if_late", "status"), [("refuse", Status.LATE), ("stale", Status.STALE)])
def test_a_week_in_which_nobody_delivers_is_never_clean(workspace, if_late, status):
    project = configure(workspace, inbox=f'if_late = "{if_late}"', ending="xlsx")
    assert project.run("weekly").status is Status.LATE
    drop(workspace, "york")
    assert project.run("weekly").status is Status.CLEAN

    workspace.go_to("07:00", days=7)
    result = project.run("weekly")

    assert result.status is status and "Nothing has been delivered for 2027-03-08" in result.message


@pytest.mark.parametrize("fresh", ["", 'fresh = "week"'])
def test_the_row_count_is_of_what_came_for_the_date_not_of_the_growing_table(workspace, fresh):
    project, outcomes = configure(workspace, inbox=fresh), []
    for week, rows in enumerate([100, 100, 65]):
        drop(workspace, "york", FIRST + 7 * week * DAY, rows, amount=f"1.0{week}")
        outcomes.append(project.run("weekly").status)
        workspace.go_to("07:00", days=7)
    assert outcomes == [Status.CLEAN, Status.CLEAN, Status.BLOCKED]


def test_a_file_that_is_still_arriving_holds_the_report(workspace):
    project = workspace.configure(PROJECT.format(inbox="", report="", ending="csv").replace('"0s"', '"30s"'))
    drop(workspace, "york")
    workspace.clock.at(workspace.time("07:00") + timedelta(seconds=20), lambda: drop(workspace, "bath"))

    assert project.run("weekly").status is Status.CLEAN
    assert published(workspace) == "2027-03-01,20,20.00"


@pytest.mark.parametrize("remedy", ["removed", "sent again"])
def test_a_rejected_file_holds_the_report_until_it_is_dealt_with(workspace, remedy):
    project = configure(workspace)
    drop(workspace, "york")
    drop(workspace, "bath", amount="TBC")
    result = project.run("weekly")
    assert result.status is Status.LATE and "bath_20270301.csv was rejected" in result.message

    if remedy == "removed":
        (workspace.root / "drop/rejected/bath_20270301.csv").unlink()
    else:
        drop(workspace, "bath", suffix="_v2")
    assert [run.status for run in project.tick().runs] == [Status.CLEAN]


def test_a_correction_and_an_undo_each_revise_the_report_and_a_replay_keeps_to_its_deliveries(
    workspace, team
):
    project = configure(workspace, report=f'notify = ["team"]\n{team}')
    drop(workspace, "york")
    project.tick()
    workspace.go_to("09:00")
    drop(workspace, "york", amount="2.00", suffix="_v2")
    workspace.tick_until(workspace.time("09:02"))
    assert published(workspace) == "2027-03-01,10,20.00"

    workspace.go_to("10:00")
    project.undo("york_20270301_v2.csv")
    workspace.tick_until(workspace.time("10:05"))
    assert published(workspace) == "2027-03-01,10,10.00"

    workspace.go_to("10:00", days=3)
    drop(workspace, "york", amount="3.00", suffix="_v3")
    workspace.tick_until(workspace.time("10:05"))
    project.run("weekly", FIRST, replay=True)

    assert published(workspace) == "2027-03-01,10,10.00"
    assert [subject.replace("weekly for 2027-03-01", "") for subject in subjects(workspace)] == [
        "[CLEAN] ",
        "[CLEAN]  (revised)",
        "[CLEAN]  (revised)",
        "[CHANGED] ",
    ]


def test_a_correction_counts_for_its_date_although_a_later_file_repeats_the_row(workspace):
    workspace.configure("""
        [inbox.sales]
        folder = "drop"
        pattern = "sales_{sent:%Y%m%d}*.csv"
        columns = { id = "text", day = "date", amount = "integer" }
        load = { upsert = ["id"] }
        fresh = "day"
        ready = "rename"
        [table.total]
        sql = "select sum(amount) as amount from sales"
        [report.daily]
        tabs = { Total = "total" }
        publish = [{ file = "{date}.csv" }]
    """)
    for name, rows in (
        ("20261202", "A,2026-12-01,1000\nB,2026-12-02,5"),
        ("20261201_fixed", "A,2026-12-01,100\nC,2026-12-01,1"),
    ):
        workspace.write(f"drop/inbox/sales_{name}.csv", f"id,day,amount\n{rows}\n")
        workspace.project.intake()

    for day, total in (("2026-12-01", "101"), ("2026-12-02", "1006")):
        assert workspace.project.run("daily", day).status is Status.CLEAN
        assert (workspace.root / f"{day}.csv").read_text("utf-8-sig").split() == ["amount", total]
