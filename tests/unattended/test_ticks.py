import subprocess
import sys
import threading
from datetime import timedelta

from support.mornings import DAY, FIRST, export, project, published, sales, subjects

from daygate import Project, Status

AT = 'at = "07:00"\nnotify = ["team"]'
HOUR = timedelta(hours=1)


def test_a_first_tick_takes_that_days_run_and_none_earlier(workspace, team):
    workspace.configure(project(report=AT, more=team))
    export(workspace, FIRST - DAY)
    export(workspace, FIRST)
    workspace.go_to("15:00")

    workspace.tick_until(workspace.time("15:05"))

    assert workspace.statuses() == {"2027-03-01": Status.CLEAN}
    assert subjects(workspace) == ["[CLEAN] daily for 2027-03-01"]


def test_a_report_with_no_time_is_left_alone(workspace):
    workspace.configure(project())
    export(workspace, FIRST)
    assert workspace.tick_until(workspace.time("07:03")) == []


def test_a_tick_never_sleeps_keeps_to_the_polls_and_looks_early_when_a_file_changes(workspace, team):
    workspace.configure(project(report=AT, more=team))
    workspace.project.tick()
    assert workspace.clock.now() == workspace.time("07:00")
    workspace.clock.at(workspace.time("07:18"), lambda: export(workspace, FIRST))

    workspace.tick_until(workspace.time("07:30"))

    assert workspace.heard.times("look") == ["07:00", "07:01", "07:03", "07:07", "07:15", "07:18"]
    assert workspace.statuses() == {"2027-03-01": Status.CLEAN}


def test_a_blocked_date_is_tried_sparingly_told_once_and_mended_by_a_new_file(workspace, team):
    workspace.configure(project(report=AT, more=team))
    export(workspace, FIRST, amount="TBC")
    workspace.tick_until(workspace.time("12:00"), timedelta(minutes=5))
    assert len(workspace.heard.times("extract")) <= 8

    export(workspace, FIRST)
    workspace.project.tick()

    assert subjects(workspace) == [
        "[BLOCKED] daily for 2027-03-01",
        "[CLEAN] daily for 2027-03-01 (recovered)",
    ]


def test_a_stale_report_is_published_once_and_replaced_when_the_data_lands(workspace, team):
    workspace.configure(
        project(source='if_late = "stale"', report=AT, more=team).replace("daily.csv", "d.xlsx")
    )
    export(workspace, FIRST, dated=FIRST - DAY)
    workspace.clock.at(workspace.time("11:00"), lambda: export(workspace, FIRST))

    workspace.tick_until(workspace.time("12:00"), timedelta(minutes=5))

    assert workspace.heard.times("publish") == ["07:45", "11:00"]
    assert subjects(workspace) == ["[STALE] daily for 2027-03-01", "[CLEAN] daily for 2027-03-01 (recovered)"]


def test_trying_ends_with_keep_trying(workspace, team):
    workspace.configure(project(report=f'{AT}\nkeep_trying = "2h"', more=team))
    workspace.clock.at(workspace.time("09:20"), lambda: export(workspace, FIRST))

    workspace.tick_until(workspace.time("12:00"), timedelta(minutes=5))

    assert workspace.statuses() == {"2027-03-01": Status.LATE}
    assert workspace.heard.times("look")[-1] <= "09:00"


def test_downtime_is_caught_up_oldest_first_and_what_cannot_be_is_missed(workspace, team):
    workspace.configure(project(report=AT, more=team))
    export(workspace, FIRST)
    workspace.project.tick()
    for later in (1, 3, 5):
        export(workspace, FIRST + later * DAY)
    workspace.go_to("09:00", days=5)
    assert workspace.project.history().totals["waiting"] == 5
    assert "daygate schedule" in workspace.project.status()[0].message

    workspace.tick_until(workspace.time("09:02"))

    assert list(workspace.statuses().values()) == ["CLEAN", "CLEAN", "MISSED", "CLEAN", "MISSED", "CLEAN"]
    assert [step.date.day for step in workspace.heard.steps if step.kind == "publish"] == [1, 2, 4, 6]
    assert [subject for subject in subjects(workspace) if "MISSED" in subject] == [
        "[MISSED] daily for 2 dates"
    ]


def test_a_source_with_no_date_is_not_rebuilt_for_the_past(workspace, team):
    workspace.configure(project(report=AT, more=team).replace("_{date}", ""))
    workspace.write("exports/sales.csv", sales(FIRST))
    workspace.project.tick()
    workspace.go_to("07:00", days=3)
    workspace.write("exports/sales.csv", sales(FIRST + 3 * DAY))

    workspace.project.tick()

    assert list(workspace.statuses().values()) == ["CLEAN", "MISSED", "MISSED", "CLEAN"]
    assert len(workspace.heard.times("extract")) == 2


def test_a_corrected_file_revises_the_report_but_one_saved_again_does_not(workspace, team):
    workspace.configure(project(report=AT, more=team).replace('"0s"', '"2m"'))
    export(workspace, FIRST)
    workspace.clock.at(workspace.time("07:10"), lambda: export(workspace, FIRST, amount="10.0"))
    workspace.clock.at(workspace.time("07:20"), lambda: export(workspace, FIRST, amount="12.00"))

    workspace.tick_until(workspace.time("07:30"))

    assert workspace.heard.times("publish") == ["07:02", "07:22"]
    assert published(workspace) == "2027-03-01,100,1200.00"
    assert subjects(workspace) == ["[CLEAN] daily for 2027-03-01", "[CLEAN] daily for 2027-03-01 (revised)"]
    assert [run.revision for run in workspace.project.history().runs] == [1]


def test_a_bad_correction_is_blocked_and_the_report_stays_up(workspace, team):
    workspace.configure(project(report=AT, more=team))
    export(workspace, FIRST)
    workspace.project.tick()
    export(workspace, FIRST, amount="TBC")

    (run,) = workspace.tick_until(workspace.time("07:03"))

    assert run.status is Status.BLOCKED and "was corrected" in run.message and "still up" in run.message
    assert published(workspace) == "2027-03-01,100,1000.00"


def test_a_correction_that_comes_too_late_is_told_once_and_not_rebuilt(workspace, team):
    workspace.configure(project(report=AT, more=team))
    for later in range(4):
        export(workspace, FIRST + later * DAY)
    workspace.tick_until(workspace.time("08:00", days=3), 6 * HOUR)
    export(workspace, FIRST, amount="12.00")

    workspace.tick_until(workspace.time("12:00"), HOUR)

    assert subjects(workspace)[4:] == ["[CHANGED] daily for 2027-03-01"]
    assert len(workspace.heard.times("publish")) == 4


def test_tomorrows_version_of_an_undated_file_does_not_revise_today(workspace, team):
    workspace.configure(project(report=AT, more=team).replace("_{date}", ""))
    workspace.write("exports/sales.csv", sales(FIRST))
    workspace.clock.at(
        workspace.time("05:00", 1), lambda: workspace.write("exports/sales.csv", sales(FIRST + DAY))
    )

    workspace.tick_until(workspace.time("08:00", days=1), HOUR)

    assert subjects(workspace) == ["[CLEAN] daily for 2027-03-01", "[CLEAN] daily for 2027-03-02"]


def test_a_report_that_waits_for_another_follows_in_the_same_tick(workspace):
    workspace.configure(
        '[report.after]\nat = "07:00"\nwait = [{ report = "daily" }]', project(report='at = "07:00"')
    )
    workspace.tick_until(workspace.time("07:20"))
    export(workspace, FIRST)

    assert [(run.report, run.status) for run in workspace.project.tick().runs] == [
        ("daily", "CLEAN"),
        ("after", "CLEAN"),
    ]


def test_a_slow_report_holds_up_no_other_and_an_overlapping_tick_leaves_it_alone(workspace):
    script = (
        "import os, time; open('started', 'a').write('x')\nwhile not os.path.exists('go'): time.sleep(0.02)"
    )
    workspace.write("slow.py", script)
    workspace.configure(
        f"[report.a_slow]\nat = '00:00'\ncommand = ['{sys.executable}', 'slow.py']",
        "[report.b_quick]\nat = '00:00'",
    )
    project_now = Project(workspace.root)
    first = threading.Thread(target=project_now.tick)
    first.start()
    try:
        while not (workspace.root / "started").exists() or project_now.status("b_quick")[0].status != "CLEAN":
            assert first.is_alive()
            first.join(0.02)
        assert project_now.tick().runs == []
    finally:
        workspace.write("go")
        first.join()
    assert workspace.read("started") == b"x"
    assert project_now.history().totals["clean"] == 2


def test_retention_removes_old_extracts_and_copies_but_keeps_history_and_the_last_good_extract(workspace):
    workspace.configure(project(top='retention = "2d"', report='at = "07:00"'))
    for later in range(3):
        export(workspace, FIRST + later * DAY)

    workspace.tick_until(workspace.time("07:00", days=7), DAY)

    with workspace.project.site() as site:
        assert len(site.store.keys("extracts")) == 1 and site.store.keys("built") == []
    assert workspace.project.history().totals["clean"] == 3
    assert workspace.project.sql("select max(day) as day from sales") == [{"day": FIRST + 2 * DAY}]


def test_history_warns_of_an_input_that_drifts_toward_the_deadline(workspace):
    workspace.configure(
        '[report.r]\nat = "07:00"\npoll = "5m"\nwait = [{ marker = "a_{date}" }, { marker = "b_{date}" }]'
    )
    for number in range(12):
        day = FIRST + number * DAY
        workspace.write(f"a_{day}")
        workspace.clock.at(
            workspace.time("07:05" if number < 6 else "07:40"), lambda d=day: workspace.write(f"b_{d}")
        )
        workspace.project.run("r")
        workspace.go_to("07:00", days=1)

    steady, drifting = workspace.project.history().arrivals

    assert (steady.usually_at, steady.warning) == ("07:00", None)
    assert "used to arrive at 07:05, and now comes at 07:40, 5m before the deadline" in drifting.warning


def test_an_idle_tick_imports_nothing_heavy(workspace, local_state):
    inbox = '[inbox.i]\nfolder = "drop"\nload = "append"\ncolumns = { a = "text" }'
    workspace.configure('[calendar]\nholidays = "US"', project(report="at = '00:00'\ndeadline = '0s'"), inbox)
    workspace.cli("tick")
    probe = "from sys import modules; before = {*modules}; import daygate; daygate.Project().tick()"
    probe += "; print(*{*modules} - before)"

    loaded = subprocess.run(
        [sys.executable, "-c", probe], cwd=workspace.root, capture_output=True, text=True
    ).stdout

    heavy = {"duckdb", "pyarrow", "sqlalchemy", "holidays", "apprise", "rich", "httpx", "filelock"}
    heavy |= {"shutil", "tempfile", "logging", "subprocess", "daygate.run.driver", "daygate.config.formats"}
    assert "daygate.scheduler.tick" in loaded.split() and not heavy & set(loaded.split())
