from support.mornings import FIRST, export, project


def test_a_sound_project_has_no_faults_and_check_changes_nothing(workspace):
    workspace.configure(project(report='checks = [{ name = "x", no_rows = "from total where revenue < 0" }]'))
    export(workspace, FIRST)

    done = workspace.cli("check")

    assert (done.returncode, done.stdout) == (0, "No faults found.\n")
    assert workspace.statuses() == {} and not (workspace.root / "out").exists()


def test_every_fault_is_listed_at_once(workspace):
    workspace.sqlite("shop.db", "create table orders (day)")
    export(workspace, FIRST)
    workspace.configure(
        project(
            report='checks = [{ name = "x", no_rows = "from total where revenu < 0" }]\ncommand = ["no-such"]'
        ),
        """
        [source.typo]
        file = "x.csv"
        stable_for = 5
        [source.gone]
        database = "sqlite:///gone.db"
        query = "select 1"
        fresh = false
        [source.bad_query]
        database = "sqlite:///shop.db"
        query = "select nope from orders"
        fresh = false
        [table.syntax]
        sql = "selec 1"
        [table.column]
        sql = "select amout from sales"
        [table.innocent]
        sql = "select a.x from typo a, syntax, bad_query"
        [table.a]
        sql = "from b"
        [table.b]
        sql = "from a"
        """,
    )

    done = workspace.json("check")

    assert [fault.split(":")[0] for fault in done["faults"]] == [
        "report.daily.checks[1]",
        "report.daily.command",
        "source.bad_query",
        "source.gone",
        "source.typo.stable_for",
        "table.a",
        "table.column",
        "table.syntax",
    ]
    assert done["ok"] is False and workspace.cli("check").returncode == 2
    assert not (workspace.root / "gone.db").exists()


def test_a_table_that_does_not_exist_and_an_unknown_calendar_are_faults(workspace):
    export(workspace, FIRST)
    workspace.configure(project(more='[calendar]\nholidays = "Narnia"').replace("from sales", "from sale"))

    calendar, table = workspace.project.check().faults

    assert calendar.startswith('calendar.holidays: "Narnia" is not known')
    assert table.startswith("table.total") and '"sales"' in table
