"""Real processes, killed outright or racing."""

import subprocess
import sys

import pytest
from support.mornings import DAY, FIRST, export, project, published
from support.projects import COMMAND

from daygate import Status

SECOND = FIRST + DAY
DIES_AT = """
import os, sys, daygate
class Dies(daygate.Listener):
    def began(self, step):
        if sys.argv[1:] == ["before", step.kind]: os._exit(9)
    def ended(self, step):
        if sys.argv[1:] == ["after", step.kind]: os._exit(9)
daygate.Project(listener=Dies()).run("daily", "2027-03-02")
"""
CHECKED = 'checks = [{ name = "some", no_rows = "from total where orders = 0" }]'


@pytest.mark.parametrize(
    "moment",
    [
        *(("after", kind) for kind in ("look", "extract", "row count", "table", "check", "stage", "publish")),
        ("before", "publish"),
    ],
)
def test_a_run_that_is_killed_leaves_a_whole_report_and_a_rerun_finishes_the_job(workspace, moment):
    workspace.configure(project(report=CHECKED))
    export(workspace, FIRST)
    export(workspace, SECOND, 101)
    workspace.project.run("daily")
    workspace.go_to("07:00", days=1)

    assert subprocess.run([sys.executable, "-c", DIES_AT, *moment], cwd=workspace.root).returncode == 9

    had_swapped = moment == ("after", "publish")
    assert published(workspace) == ("2027-03-02,101,1010.00" if had_swapped else "2027-03-01,100,1000.00")
    assert workspace.statuses() == {"2027-03-01": Status.CLEAN, "2027-03-02": Status.WAITING}
    assert workspace.project.run("daily").status is Status.CLEAN
    assert published(workspace) == "2027-03-02,101,1010.00"
    assert workspace.statuses() == {"2027-03-01": Status.CLEAN, "2027-03-02": Status.CLEAN}
    assert len(workspace.heard.times("publish")) == (1 if had_swapped else 2)
    assert [path.name for path in (workspace.root / "out").rglob("*") if path.is_file()] == ["daily.csv"]


def test_an_older_date_does_not_replace_one_whose_swap_was_never_recorded(workspace):
    workspace.configure(project())
    export(workspace, FIRST)
    export(workspace, SECOND)
    subprocess.run([sys.executable, "-c", DIES_AT, "after", "publish"], cwd=workspace.root)

    assert "already shows 2027-03-02" in workspace.project.run("daily", FIRST).message
    assert published(workspace).startswith("2027-03-02")


def test_runs_that_start_at_once_publish_once(workspace):
    count = f"""command = ['{sys.executable}', '-c', 'open("ran", "a").write("x")']"""
    workspace.configure(project(report=count))
    export(workspace, FIRST)

    command = [*COMMAND, "run", "daily", "--date", str(FIRST)]
    racers = [subprocess.Popen(command, cwd=workspace.root, stdout=subprocess.DEVNULL) for _ in range(3)]

    assert [racer.wait() for racer in racers] == [0, 0, 0]
    assert workspace.read("ran") == b"x"
    assert published(workspace) == "2027-03-01,100,1000.00"
    assert workspace.statuses() == {"2027-03-01": Status.CLEAN}
