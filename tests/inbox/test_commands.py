"""The drop folder as a new user meets it, through the command line."""

import pytest
from support.drops import HEADER, workbook


def test_intake_sql_force_and_undo(workspace):
    workspace.configure("""
        [inbox.orders]
        folder = "drop"
        columns = { order = "text", amount = "money" }
        load = "append"
        stable_for = "0s"
    """)
    workspace.write("drop/inbox/a.csv", f"{HEADER}1,Ann,10\n")
    (loaded,) = workspace.json("intake")["files"]
    assert (loaded["inbox"], loaded["file"], loaded["outcome"], loaded["rows"]) == (
        "orders",
        "a.csv",
        "loaded",
        1,
    )

    workspace.write("drop/inbox/b.csv", f"{HEADER}1,Ann,10\n")
    workspace.write("drop/inbox/c.csv", f"{HEADER}2,Bo,TBC\n")
    assert workspace.cli("intake").returncode == 3
    assert workspace.cli("intake", "--force", "nothing.csv").returncode == 2
    assert workspace.cli("intake", "--force", "drop/done/b.csv").returncode == 0
    assert workspace.cli("undo", loaded["delivery"]).returncode == 0

    assert workspace.json("sql", "select _file, amount from orders") == [
        {"_file": "b.csv", "amount": "10.00"}
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "Sales 2027-01.xlsx",
            workbook([("A1", "Ann", 1.5), ("A2", "Ann", 2)], ("Order id", "Who's {it}", 'Net "£"')),
        ),
        ("order.csv", b"day;amount\n31.01.2027;1,50\n31.01.2027;1,50\n"),
    ],
    ids=["with a key", "without one"],
)
def test_init_gets_from_a_sample_to_a_report(workspace, name, content):
    workspace.write(name, content)
    assert workspace.cli("init", name).returncode == 0
    project = workspace.project
    (report,), (inbox,) = project.config.project.reports, project.config.project.inboxes

    assert project.check().faults == []
    assert project.run(report).status == "CLEAN"

    assert project.sql(f"select count(*) as n from {inbox}") == [{"n": 2}]
    assert workspace.read(f"out/{inbox}.xlsx")


def test_init_without_a_sample_is_a_sound_project(workspace):
    assert workspace.cli("init").returncode == 0
    assert workspace.project.check().faults == []
