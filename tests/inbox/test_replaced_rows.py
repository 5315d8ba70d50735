"""A pass says how many earlier rows each file has removed or replaced, and whose they were."""

import random

import pytest
from support.drops import BY_BRANCH, UPSERT, Drop
from support.projects import Workspace


def replaced(outcome):
    return {old.file: old.rows for old in outcome.replaced}


def test_the_command_says_it_in_text_and_in_json(tmp_path):
    drop, workspace = Drop(tmp_path, **UPSERT), Workspace(tmp_path)
    drop.deliver("a.csv", "1,Ann,10\n2,Bo,20\n3,Cy,30")
    drop.deliver("b.csv", "3,Cy,31")
    drop.send("c.csv", "1,Ann,12\n2,Bo,22\n3,Cy,32\n4,Di,40")
    said = "It removed or replaced 3 earlier rows: 2 from a.csv (delivery 1) and 1 from b.csv (delivery 2)."
    assert said in workspace.cli("intake").stdout
    drop.send("d.csv", "4,Di,41")
    assert workspace.json("intake")["files"][0]["replaced"] == [{"delivery": 3, "file": "c.csv", "rows": 1}]


def test_a_file_that_replaces_a_whole_one_counts_all_of_its_rows(tmp_path):
    drop = Drop(tmp_path, **BY_BRANCH)
    drop.deliver("leeds_20270104.csv", "1,Ann,10\n2,Bo,20")
    assert replaced(drop.deliver("york_20270104.csv", "3,Cy,30")) == {}
    drop.send("leeds_20270104 v2.csv", "1,Ann,11")
    drop.send("leeds_20270104 v3.csv", "")
    assert list(map(replaced, drop.intake())) == [{"leeds_20270104.csv": 2}, {"leeds_20270104 v2.csv": 1}]


@pytest.mark.parametrize("keys", [["customer"], ["customer", "order"]])
@pytest.mark.parametrize("dated", [False, True])
def test_the_counts_are_what_the_table_lost(tmp_path, keys, dated):
    """One project takes the files one by one and is measured, and another takes them four at a time."""
    dates = {"columns": '{ order = "text", customer = "text", amount = "date" }', "fresh": '"amount"'}
    single, several = (
        Drop(tmp_path / name, load=f"{{ replace = {keys} }}", **dates if dated else {}) for name in "ab"
    )
    chance, measured, said = random.Random(3), [], []

    def rows_by_file():
        return {
            row["_file"]: row["n"] for row in single.sql("select _file, count(*) n from orders group by 1")
        }

    for number in range(12):
        lines = [
            f"{chance.randrange(3)},{chance.choice('ABCDE')},"
            + (f"2026-{chance.randint(1, 3):02}-{number + 1:02}" if dated else str(number))
            for _ in range(chance.randrange(6))
        ]
        before = rows_by_file()
        single.deliver(f"{number}.csv", "\n".join(lines))
        after = rows_by_file()
        measured.append({file: lost for file, rows in before.items() if (lost := rows - after.get(file, 0))})
        several.send(f"{number}.csv", "\n".join(lines))
        said += map(replaced, several.intake()) if number % 4 == 3 else []
    assert said == measured and sum(map(len, measured)) > 5


def test_a_late_file_replaces_only_the_rows_that_are_not_newer(tmp_path):
    drop = Drop(tmp_path, columns='{ order = "text", day = "date" }', fresh='"day"', **UPSERT)
    drop.deliver("a.csv", b"order,day\n1,2027-01-01\n2,2027-01-03\n")
    assert replaced(drop.deliver("late.csv", b"order,day\n1,2027-01-02\n2,2027-01-02\n")) == {"a.csv": 1}
    newest = drop.deliver("c.csv", b"order,day\n1,2027-01-04\n2,2027-01-04\n")
    assert replaced(newest) == {"a.csv": 1, "late.csv": 1}


@pytest.mark.parametrize("load", ["upsert", "replace"])
def test_a_correction_stands_although_it_gives_an_earlier_time_of_day(tmp_path, load):
    keys = {"columns": '{ order = "text", at = "datetime" }', "fresh": '"at"'}
    drop = Drop(tmp_path, load=f'{{ {load} = ["order"] }}', **keys)
    drop.deliver("a.csv", b"order,at\n1,2027-01-02 17:00\n2,2027-01-03 09:00\n")
    fixed = drop.deliver("fixed.csv", b"order,at\n1,2027-01-02 12:00\n2,2027-01-02 12:00\n")
    standing = {row["order"]: row["_file"] for row in drop.sql('select "order", _file from orders')}
    assert (standing, replaced(fixed)) == ({"1": "fixed.csv", "2": "a.csv"}, {"a.csv": 1})


def test_a_file_named_for_an_earlier_date_replaces_nothing_newer(tmp_path):
    drop = Drop(tmp_path, pattern='"sales_{day:%Y%m%d}.csv"', **UPSERT)
    drop.deliver("sales_20270101.csv", "1,Ann,10")
    drop.deliver("sales_20270103.csv", "2,Bo,20")
    late = drop.deliver("sales_20270102.csv", "1,Ann,11\n2,Bo,21")
    assert replaced(late) == {"sales_20270101.csv": 1}
    assert late.reason.startswith("The table keeps its own version of 1 row, which has a later date")


def test_rows_are_counted_among_hundreds_of_deliveries_but_not_an_undone_one(tmp_path):
    drop = Drop(tmp_path, **UPSERT)
    for number in range(510):
        drop.send(f"{number:03}.csv", f"{number},Ann,10")
    ids = {outcome.file: outcome.delivery for outcome in drop.intake()}
    Workspace(tmp_path).cli("undo", str(ids["008.csv"]))
    new = drop.deliver("new.csv", "7,Bo,1\n8,Bo,2\n505,Bo,3")
    assert replaced(new) == {"007.csv": 1, "505.csv": 1}
