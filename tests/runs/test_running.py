import sys
from datetime import timedelta

import pytest
from support.mornings import DAY, FIRST, export, locked, project, published, sales

from daygate import Status

FLAKY = """
import pathlib, daygate
def rows(date):
    left = pathlib.Path(__file__).with_name("failures")
    if (count := int(left.read_text())) > 0:
        left.write_text(str(count - 1))
        raise daygate.Transient("The service is busy.")
    return [{"day": date, "n": 1}]
"""
FLAKY_PROJECT = """
[source.api]
python = "flaky:rows"
fresh = "day"
{source}
[report.daily]
tabs = {{ Rows = "api" }}
publish = [{{ file = "out/daily.xlsx" }}]
{report}
"""


def flaky(workspace, failures, source="", report=""):
    workspace.write("flaky.py", FLAKY)
    workspace.write("failures", str(failures))
    return workspace.configure(FLAKY_PROJECT.format(source=source, report=report))


def test_retries_are_counted_and_back_off_to_a_minute(workspace):
    start = workspace.clock.now()

    result = flaky(workspace, 7).run("daily")

    assert (result.status, result.retries, result.exit_code) == (Status.RETRIED, 7, 0)
    retries = [(s.started_at - start).seconds for s in workspace.heard.steps if s.kind == "retry"]
    assert retries == [0, 2, 6, 14, 30, 62, 122]
    assert workspace.clock.now() - start == timedelta(seconds=182)


def test_retries_end_at_the_deadline_but_there_are_at_least_four(workspace):
    result = flaky(workspace, 99, report='deadline = "0s"').run("daily")
    assert (result.status, result.retries) == (Status.FAILED, 4)
    assert "The service is busy. Gave up after 4 retries." in result.message

    result = flaky(workspace, 99, report='deadline = "07:10"').run("daily")
    assert result.status is Status.FAILED
    assert workspace.time("07:09") <= workspace.clock.now() <= workspace.time("07:10")


def test_an_outage_goes_out_stale_from_the_last_good_extract_if_asked(workspace):
    flaky(workspace, 0).run("daily")
    workspace.go_to("07:00", days=1)

    result = flaky(workspace, 999, source='if_late = "stale"').run("daily")

    assert result.status is Status.STALE and "extracted for 2027-03-01" in result.message


def test_a_tick_does_not_sleep_through_a_long_outage(workspace):
    flaky(workspace, 8, report='at = "07:00"').tick()
    assert workspace.clock.now() <= workspace.time("07:01")
    assert workspace.statuses() == {"2027-03-01": Status.WAITING}

    (*_, run) = workspace.tick_until(workspace.time("07:10"))
    assert (run.status, run.retries) == (Status.RETRIED, 8)


def test_a_published_date_is_left_alone_unless_asked_again(workspace):
    workspace.configure(project())
    export(workspace, FIRST)
    workspace.project.run("daily")
    export(workspace, FIRST, amount="11.00")

    assert "already published" in workspace.project.run("daily").message
    assert published(workspace) == "2027-03-01,100,1000.00"
    workspace.project.run("daily", again=True)
    assert published(workspace) == "2027-03-01,100,1100.00"
    assert workspace.statuses() == {"2027-03-01": Status.CLEAN}


def test_a_backfill_takes_the_reports_dates_and_never_replaces_a_newer_one(workspace):
    both = '[{ file = "out/daily.csv" }, { file = "out/{date}.csv" }]'
    workspace.configure(project(report='on = "workdays"').replace('[{ file = "out/daily.csv" }]', both))
    for back in (0, 3, 5):
        export(workspace, FIRST - back * DAY)
    workspace.project.run("daily")

    results = workspace.project.backfill("daily", "2027-02-24", "2027-02-28")

    assert [(r.date.day, r.status) for r in results] == [
        (24, Status.CLEAN),
        (25, Status.LATE),
        (26, Status.CLEAN),
    ]
    assert workspace.clock.now() == workspace.time("07:00")
    assert "out/daily.csv already shows 2027-03-01" in results[0].message
    assert published(workspace).startswith("2027-03-01")
    assert published(workspace, "out/2027-02-26.csv").startswith("2027-02-26")


def test_a_replay_uses_the_saved_extract_and_todays_sql(workspace):
    workspace.configure(project(report='wait = [{ marker = "go" }]'))
    assert "nothing is saved for sales" in workspace.project.run("daily", replay=True).message
    assert workspace.statuses() == {}
    file, marker = export(workspace, FIRST), workspace.write("go")
    workspace.project.run("daily")
    file.unlink()
    marker.unlink()
    workspace.go_to("07:00", days=9)
    workspace.configure(
        project(report='wait = [{ marker = "go" }]').replace("sum(amount)", "sum(amount) * 2")
    )

    assert workspace.project.run("daily", FIRST, replay=True).status is Status.CLEAN
    assert published(workspace) == "2027-03-01,100,2000.00"


def test_a_source_that_shows_only_the_present_is_never_read_for_an_older_date(workspace):
    workspace.configure(project().replace("_{date}", ""))
    workspace.write("exports/sales.csv", sales(FIRST))

    result = workspace.project.run("daily", FIRST - DAY)
    assert result.status is Status.FAILED and "show only the present" in result.message
    assert workspace.heard.times("extract") == []

    workspace.project.run("daily")
    workspace.go_to("07:00", days=1)
    workspace.write("exports/sales.csv", sales(FIRST + DAY, amount="99.00"))
    assert workspace.project.run("daily", FIRST, again=True).status is Status.CLEAN
    assert published(workspace) == "2027-03-01,100,1000.00"


def test_a_dry_run_judges_the_data_and_leaves_nothing_behind(workspace):
    workspace.configure(project(report='command = ["no-such-program"]'))
    export(workspace, FIRST)

    result = workspace.project.run("daily", dry_run=True)

    assert result.status is Status.CLEAN
    assert "would run no-such-program and publish to out/daily.csv" in result.message
    assert workspace.statuses() == {} and not (workspace.root / "out").exists()
    assert not list((workspace.root / ".daygate").rglob("*.parquet"))


def test_a_locked_destination_is_retried_and_the_built_copy_is_kept(workspace):
    workspace.configure(project(report='deadline = "5m"'))
    export(workspace, FIRST)
    with locked("daily.csv"):
        result = workspace.project.run("daily")

    assert result.status is Status.FAILED and result.retries > 4
    kept = result.message.split("The built copy is kept at ")[1].splitlines()[0].rstrip(".")
    assert published(workspace, kept) == "2027-03-01,100,1000.00"

    assert workspace.project.run("daily").status is Status.CLEAN
    assert published(workspace) == "2027-03-01,100,1000.00"


@pytest.mark.parametrize(("code", "status"), [(0, Status.CLEAN), (3, Status.FAILED)])
def test_the_users_own_script_runs_once_all_is_ready(workspace, code, status):
    script = "import sys; open('ran', 'a').write(sys.argv[1] + sys.argv[2]); print('so far'); sys.exit(%d)"
    workspace.write("old.py", script % code)
    workspace.configure(
        f"""[report.old]
        wait = [{{ marker = "go" }}]
        command = ['{sys.executable}', "old.py", "{{date:%Y%m%d}}", "; $(echo no) &"]"""
    )
    assert workspace.project.run("old").status is Status.LATE
    assert not (workspace.root / "ran").exists()

    workspace.write("go")
    result = workspace.project.run("old")

    assert result.status is status
    assert workspace.read("ran") == b"20270301; $(echo no) &"
    assert not code or "exit code 3.\nso far" in result.message


def test_a_script_that_hangs_is_stopped(workspace):
    command = f"['{sys.executable}', '-c', 'import time; time.sleep(60)']"
    result = workspace.configure(f'[report.old]\ncommand = {command}\ncommand_timeout = "0.2s"').run("old")
    assert result.status is Status.FAILED and "command_timeout" in result.message
