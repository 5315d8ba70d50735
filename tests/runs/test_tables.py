import pytest
from support.mornings import FIRST, SOURCE, export

from daygate import ConfigError, Status


def build(workspace, tables, checks=""):
    export(workspace, FIRST, 3)
    report = '[report.daily]\ntabs = { Out = "out" }\npublish = [{ file = "out.csv" }]'
    return workspace.configure(SOURCE, tables, report, checks).run("daily")


def rows(workspace):
    return [line.replace('"', "") for line in workspace.lines("out.csv")]


def test_tables_are_built_in_the_order_that_their_sql_gives(workspace):
    workspace.write("sql/middle.sql", "-- doubled\nselect id, amount * 2 as amount from First;\n")
    tables = """
        [table.out]
        sql = "select sum(m.amount + f.amount) as total from middle m join first f using (id)"
        [table.middle]
        sql_file = 'sql\\middle.sql'
        [table.first]
        sql = "with sales as (select * from sales where day = $date) select * from sales"
        [table.unused]
        sql = "select error('never built')"
    """
    assert build(workspace, tables).status is Status.CLEAN
    assert rows(workspace) == ["total", "90.00"]


def test_a_column_or_a_with_that_has_a_tables_name_is_no_cycle(workspace):
    tables = """
        [table.out]
        sql = "from revenue"
        [table.revenue]
        sql = "with out as (select sum(amount) as revenue from sales) select revenue from out"
    """
    assert build(workspace, tables).status is Status.CLEAN


def test_a_pivot_finds_what_it_reads(workspace):
    tables = """
        [table.out]
        sql = "pivot (select 'é' as k, id, amount from \\"Some Sales\\") on id using sum(amount)"
        [table."some sales"]
        sql = "from sales"
    """
    assert build(workspace, tables).status is Status.CLEAN
    assert rows(workspace) == ["k,0,1,2", "é,10.00,10.00,10.00"]


def test_a_cycle_is_a_config_error_that_spells_it_out(workspace):
    tables = '[table.out]\nsql = "from a"\n[table.a]\nsql = "from b"\n[table.b]\nsql = "from a, sales"'
    with pytest.raises(ConfigError, match=r"cycle.*a -> b -> a"):
        build(workspace, tables)
    assert workspace.statuses() == {}


def test_a_sum_of_integers_keeps_every_digit(workspace):
    build(workspace, '[table.out]\nsql = "select sum(id + 9007199254740993) as n from sales"')
    assert rows(workspace) == ["n", "27021597764222982"]


def test_python_tables_take_and_feed_sql_tables(workspace):
    workspace.write(
        "steps.py",
        "def tagged(sales, date):\n"
        "    return sales.append_column('tag', [[str(date)] * len(sales)])\n"
        "def last(middle: list[dict]):\n"
        "    return [{'tag': middle[0]['tag'], 'total': sum(row['amount'] for row in middle)}]\n",
    )
    tables = """
        [table.out]
        python = "steps:last"
        [table.middle]
        sql = "from tagged where id > 0"
        [table.tagged]
        python = "steps:tagged"
    """
    assert build(workspace, tables).status is Status.CLEAN
    assert rows(workspace) == ["tag,total", "2027-03-01,20.00"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('sql = "select amout from sales"', 'Table out: Binder Error: Referenced column "amout"'),
        ('sql = "selec 1"', "Table out: Parser Error"),
        ("sql = \"copy sales to 'leak.csv'\"", "Only a single SELECT"),
        ('python = "nowhere:f"', "nowhere:f could not be loaded"),
        ('python = "broken:f"', "broken:f failed. KeyError"),
    ],
)
def test_a_table_that_cannot_be_built_fails_the_run_with_a_sentence(workspace, table, words):
    workspace.write("broken.py", "def f(sales):\n    return {}['x']\n")
    result = build(workspace, f"[table.out]\n{table}")
    assert (result.status, result.exit_code) == (Status.FAILED, 1)
    assert words in result.message


@pytest.mark.parametrize(
    ("left", "right", "words"),
    [
        ("select sum(amount) from sales", "select 30", None),
        ("select 0.1::double + 0.2", "select 0.3", None),
        ("select id from sales order by id", "select id from sales order by id desc", None),
        ("select sum(amount) from sales", "select 30.01", "30.00 is not equal to 30.01"),
        ("select 50000000000.00::double", "select 50000000000.01", "is not equal to"),
        ("select sum(amount) from sales where false", "select 0", "NULL is not equal to 0"),
        ("select id from sales", "select 1", "3 rows against 1"),
    ],
)
def test_equal_checks(workspace, left, right, words):
    check = f'checks = [{{ name = "ties out", equal = ["{left}", "{right}"] }}]'
    result = build(workspace, '[table.out]\nsql = "from sales"', check)
    assert result.status is (Status.BLOCKED if words else Status.CLEAN)
    assert (words or "Published") in result.message


def test_a_project_folder_may_have_any_name(tmp_path):
    from support.projects import Workspace

    workspace = Workspace(tmp_path / "id=7" / "Q1 [draft] 100% 'é'")
    assert build(workspace, '[table.out]\nsql = "from sales where id = 2"').status is Status.CLEAN
    assert rows(workspace) == ["id,day,amount", "2,2027-03-01,10.00"]


def test_a_file_that_sql_names_is_taken_from_the_projects_folder(workspace):
    workspace.write("rates.csv", "rate\n2\n")
    assert build(workspace, "[table.out]\nsql = \"from 'rates.csv'\"").status is Status.CLEAN
    assert rows(workspace) == ["rate", "2"]


def test_a_source_that_has_never_had_rows_is_named_as_the_likely_cause(workspace):
    workspace.write("nothing.py", "def rows():\n    return []\n")
    source = '[source.invoices]\npython = "nothing:rows"\nfresh = "day"\nallow_empty = true'
    result = build(workspace, f'{source}\n[table.out]\nsql = "select sum(amount) from invoices"')
    assert result.status is Status.FAILED and "the columns of invoices may not be known" in result.message
