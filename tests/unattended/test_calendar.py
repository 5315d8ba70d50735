from datetime import UTC, date, datetime, timedelta

import pytest
from support.mornings import subjects
from support.projects import Workspace

from daygate import Status

ENGLAND = '[calendar]\nholidays = "GB-ENG"'


def dates_run(tmp_path, report, first, last, calendar=ENGLAND):
    """(day run, business date) for each run of a report that is ticked every morning."""
    workspace = Workspace(tmp_path, datetime.fromisoformat(f"{first}T07:00+00:00"))
    workspace.configure(calendar, f'[report.r]\nat = "07:00"\n{report}')
    runs = workspace.tick_until(datetime.fromisoformat(f"{last}T07:00+00:00"), timedelta(days=1))
    return [(f"{run.published_at:%m-%d}", f"{run.date:%m-%d}") for run in runs]


def test_the_previous_workday_steps_over_easter(tmp_path):
    report = 'on = "workdays"\nbusiness_date = "previous workday"'
    assert dates_run(tmp_path, report, "2027-03-25", "2027-03-31") == [
        ("03-25", "03-24"),
        ("03-30", "03-25"),
        ("03-31", "03-30"),
    ]


def test_closed_and_open_days_overrule_the_holidays(tmp_path):
    calendar = f"{ENGLAND}\nclosed = [2027-03-25]\nopen = [2027-03-27, 2027-03-29]"
    runs = dates_run(tmp_path, 'on = "workdays"', "2027-03-24", "2027-03-29", calendar)
    assert [day for day, _ in runs] == ["03-24", "03-27", "03-29"]


def test_workday_4_reports_the_previous_month(tmp_path):
    report = 'on = "workday 4"\nbusiness_date = "previous month"'
    assert dates_run(tmp_path, report, "2027-04-01", "2027-05-10") == [("04-06", "03-31"), ("05-07", "04-30")]


def test_the_last_workday_by_a_markets_calendar(tmp_path):
    runs = dates_run(
        tmp_path, 'on = "last workday"', "2027-05-25", "2027-06-01", '[calendar]\nholidays = "XNYS"'
    )
    assert runs == [("05-28", "05-28")]


def test_a_weekly_report_whose_day_is_a_holiday_moves_to_the_next_workday(tmp_path):
    report = 'on = ["Monday"]\nbusiness_date = "previous week"'
    assert dates_run(tmp_path, report, "2027-03-22", "2027-04-05") == [
        ("03-22", "03-21"),
        ("03-30", "03-28"),
        ("04-05", "04-04"),
    ]


def test_days_that_share_a_business_date_publish_it_once(tmp_path):
    runs = dates_run(tmp_path, 'business_date = "previous workday"', "2027-03-06", "2027-03-09")
    assert runs == [("03-06", "03-05"), ("03-09", "03-08")]


@pytest.mark.parametrize(
    ("day", "published_at"),
    [(date(2027, 3, 28), "01:30"), (date(2027, 10, 31), "00:30")],
    ids=["skipped", "repeated"],
)
def test_a_time_that_the_clocks_skip_or_repeat_is_due_once(tmp_path, day, published_at):
    workspace = Workspace(tmp_path, datetime(day.year, day.month, day.day, tzinfo=UTC))
    workspace.configure('timezone = "Europe/London"\n[report.r]\nat = "01:30"\ndeadline = "02:15"')

    runs = workspace.tick_until(workspace.time("04:00"), timedelta(minutes=10))

    assert [(run.date, f"{run.published_at:%H:%M}") for run in runs] == [(day, published_at)]


def test_a_holiday_raises_no_alarm(tmp_path, team):
    workspace = Workspace(tmp_path, datetime(2027, 3, 26, 6, tzinfo=UTC))
    report = '[report.r]\nat = "07:00"\non = "workdays"\nwait = [{ marker = "never" }]\nnotify = ["team"]'
    workspace.configure(ENGLAND, report, team)

    workspace.tick_until(workspace.time("23:00", days=3), timedelta(hours=1))

    assert workspace.statuses() == {} and subjects(workspace) == []
    workspace.go_to("08:00", days=1)
    assert workspace.statuses() == {"2027-03-30": Status.WAITING}
