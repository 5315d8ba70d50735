"""What the table holds after loads, undos and changes of settings, in the store and in each database."""

import random

import pytest
from support.databases import execute
from support.drops import BY_BRANCH, UPSERT, Drop, in_database

from daygate.errors import DaygateError, Fault, UsageError
from daygate.inbox import batch_files
from daygate.inbox.loading import packing

WIDER = '{ order = "text", customer = "text", amount = "decimal", note = "text" }'
# What each mode goes by, given (branch, order, customer, amount).
MODES = {
    '"append"': None,
    '"snapshot"': lambda row: (),
    '{ replace = ["branch"] }': lambda row: row[0],
    '{ replace = ["customer"] }': lambda row: row[2],
    '{ upsert = ["order"] }': lambda row: row[1],
    '{ upsert = ["branch", "order"] }': lambda row: row[:2],
}


def expected(files, key):
    table = []
    for rows in files.values():
        table = [row for row in table if not key or key(row) not in map(key, rows)] + rows
    return sorted((order, amount) for _, order, _, amount in table)


@pytest.mark.parametrize("load", MODES)
def test_any_run_of_loads_and_undos_gives_the_same_table_everywhere(tmp_path, database_url, load):
    chance, files = random.Random(load + database_url[:5]), {}
    drop = Drop(tmp_path, pattern='"{branch}_*"', load=load, database=database_url)
    for step in range(7):
        if files and step % 2 == 0:
            number = chance.choice(list(files))
            drop.undo(number)
            del files[number]
        else:
            sent = {}
            for n in range(chance.randint(1, 3)):
                branch, orders = chance.choice("xy"), chance.sample(["a", "A", "b", "007", "7"], 3)
                rows = [(branch, order, chance.choice("pqr"), step * 10 + n + 0.25) for order in orders]
                sent[f"{branch}_{n}.csv"] = rows
                drop.send(f"{branch}_{n}.csv", "\n".join(",".join(map(str, row[1:])) for row in rows))
            files |= {found.delivery: sent[found.file] for found in drop.intake()}
        assert drop.amounts() == in_database(database_url) == expected(files, MODES[load])
        assert {n for (n,) in execute(database_url, "select delivery from loaded_files")} == set(files)


def test_dates_and_numbers_are_matched_as_keys(tmp_path, database_url):
    columns = '{ day = "date", at = "datetime", n = "money", order = "text", amount = "float" }'
    drop = Drop(tmp_path, columns=columns, load='{ upsert = ["day", "at", "n"] }', database=database_url)
    for amount in (1, 2):
        drop.deliver(
            "a.csv", f"day,at,n,order,amount\n2027-01-04,2027-01-04 09:30,0.10,x,{amount}\n".encode()
        )
    assert drop.amounts() == in_database(database_url) == [("x", 2)]


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
def test_files_wait_while_the_database_is_down_and_load_once_it_is_back(tmp_path, request, kind):
    url = request.getfixturevalue(f"{kind}_url")
    drop = Drop(tmp_path, database=url, **UPSERT)
    first = drop.deliver("a.csv", "1,Ann,10")
    with request.getfixturevalue(f"{kind}_server").down():
        assert drop.intake() == []
        found = drop.deliver("b.csv", "1,Ann,11")
        assert (found.outcome, found.fault) == ("waiting", True)
        with pytest.raises(Fault):
            drop.undo(first.delivery)
        assert drop.amounts() == [("1", 10)]
        assert drop.project.check().faults

    assert drop.outcomes() == {"b.csv": "loaded"}
    assert drop.amounts() == in_database(url) == [("1", 11)]


def test_a_file_that_the_database_turns_down_is_rejected_and_holds_up_no_other(tmp_path, database_url):
    order = "`order`" if database_url.startswith("mysql") else '"order"'
    execute(database_url, f"create table mine ({order} text, amount numeric(9,2) check (amount > 0))")
    drop = Drop(tmp_path, database=database_url, table='"mine"', **BY_BRANCH)
    drop.send("leeds_20270104.csv", "1,Ann,10")
    drop.send("leeds_20270104 v2.csv", "1,Ann,11\n2,Bo,-1")
    drop.send("york_20270104.csv", "3,Cy,30")

    assert sorted(drop.outcomes().values()) == ["loaded", "loaded", "rejected"]

    assert drop.amounts() == in_database(database_url, "mine") == [("1", 10), ("3", 30)]
    assert "leeds_20270104 v2.csv" in drop.names("rejected")


def test_a_database_catches_up_when_it_is_added_widened_or_emptied(tmp_path, database_url):
    drop = Drop(tmp_path, **UPSERT)
    drop.deliver("a.csv", "1,Ann,10\n2,Bo,20")
    drop.deliver("b.csv", "1,Ann,11")
    drop.configure(database=database_url)
    assert drop.project.check().faults == drop.intake() == []
    assert in_database(database_url) == [("1", 11), ("2", 20)]

    execute(database_url, "drop table orders")
    drop.configure(columns=WIDER)
    drop.deliver("c.csv", b"order,customer,amount,note\n3,Cy,0.125,new\n")
    assert drop.amounts() == in_database(database_url) == [("1", 11), ("2", 20), ("3", 0.125)]


def test_a_table_that_another_project_filled_is_left_alone(tmp_path, sqlite_url):
    Drop(tmp_path / "one", database=sqlite_url).deliver("a.csv", "1,Ann,10")
    found = Drop(tmp_path / "two", database=sqlite_url, load='"snapshot"').deliver("b.csv", "2,Bo,20")
    assert found.fault and "did not load" in found.reason
    assert in_database(sqlite_url) == [("1", 10)]


def test_an_undone_file_can_be_sent_again_but_not_undone_again(tmp_path):
    drop = Drop(tmp_path)
    first = drop.deliver("a.csv", "1,Ann,10")
    drop.undo(first.delivery)
    assert drop.sql("select count(*) as n, typeof(sum(amount)) as t from orders") == [
        {"n": 0, "t": "DECIMAL(38,2)"}
    ]
    with pytest.raises(UsageError, match="already undone"):
        drop.undo(first.delivery)
    assert drop.deliver("a.csv", "1,Ann,10").outcome == "loaded"


def test_an_empty_key_is_rejected(tmp_path):
    assert Drop(tmp_path, **UPSERT).deliver("a.csv", "1,Ann,10\n,Bo,20").outcome == "rejected"


@pytest.mark.parametrize("columns", [WIDER, '{ Amount = "money", order = "text" }'])
def test_changed_columns_keep_earlier_rows_and_still_know_them_for_duplicates(tmp_path, columns):
    drop = Drop(tmp_path)
    drop.deliver("a.csv", "1,Ann,10")
    drop.configure(columns=columns)

    assert drop.deliver("b.csv", b"note,order,customer,amount\nx,1,Ann,10\n").outcome == "duplicate"
    assert drop.deliver("c.csv", b"note,order,customer,amount\nx,2,Bo,20\n").outcome == "loaded"
    assert drop.sql("select sum(amount)::int as total from orders") == [{"total": 30}]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"columns": '{ order = "integer", customer = "text", amount = "money" }'}, "was loaded as text"),
        ({"columns": '{ order = "text", customer = "text", net = "money" }'}, "new name"),
        (BY_BRANCH, "earlier deliveries lack"),
    ],
)
def test_a_change_that_would_spoil_earlier_rows_is_refused(tmp_path, keys, said):
    drop = Drop(tmp_path)
    drop.deliver("a.csv", "1,Ann,10")
    drop.configure(**keys)

    found = drop.deliver("leeds_20270104.csv", "2,Bo,20")

    assert found.fault and said in found.reason
    with pytest.raises(DaygateError, match=said):
        drop.sql("from orders")


@pytest.mark.parametrize(
    ("load", "after"),
    [
        ('{ upsert = ["order"] }', [("1", 12), ("2", 20), ("2", 20)]),
        ('{ replace = ["branch"] }', [("1", 12)]),
    ],
)
def test_a_new_load_mode_applies_from_the_next_file_on(tmp_path, sqlite_url, load, after):
    drop = Drop(tmp_path, pattern='"{branch}_*"', database=sqlite_url)
    drop.deliver("x_1.csv", "1,Ann,10\n2,Bo,20")
    drop.deliver("x_2.csv", "1,Ann,11\n2,Bo,20")
    before = drop.amounts()
    drop.configure(load=load)
    assert drop.amounts() == before

    last = drop.deliver("x_3.csv", "1,Ann,12")
    assert drop.amounts() == in_database(sqlite_url) == after
    drop.undo(last.delivery)
    assert drop.amounts() == in_database(sqlite_url) == before


def test_packed_deliveries_can_still_be_undone_and_replayed(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "FILES_PER_PACK", 4)
    monkeypatch.setattr(batch_files, "_WORTH_A_PACK", 2)
    drop = Drop(tmp_path / "a=1 [x] it's", **UPSERT)
    for n in range(9):
        drop.send(f"{n}.csv", f"{n % 3},Ann,{n}")
    drop.intake()
    assert len(drop.stored_files()) == 3  # The one that they share, and two packs.

    drop.undo(8)

    assert drop.amounts() == [("0", 6), ("1", 4), ("2", 8)]
    assert "6.csv" in drop.deliver("again.csv", "0,Ann,0").reason
    replayed = drop.ask("table_sql", [1, 2, 8])
    assert drop.sql(f"select _delivery from ({replayed})") == [{"_delivery": 1}, {"_delivery": 8}]


def test_awkward_column_names_every_type_and_an_empty_file(tmp_path, database_url):
    columns = (
        '{ "No. :1 %" = "integer", order = "text", amount = "decimal(9,3)", "it\'s" = "boolean", '
        'filename = "date", file_index = "datetime", "Größe" = "float" }'
    )
    load = '{ replace = ["shop", "No. :1 %"] }'
    drop = Drop(tmp_path, columns=columns, pattern='"{shop:d}.csv"', load=load, database=database_url)
    header = "No. :1 %,order,amount,it's,filename,file_index,Größe\n"
    for name, rows in [("1", ["1,a,1", "1,b,2", "2,c,3"]), ("2", ["1,d,4"]), ("01", ["1,e,5"]), ("1", [])]:
        lines = "".join(f"{row},yes,2027-01-04,2027-01-04 09:30,0.5\n" for row in rows)
        assert drop.deliver(f"{name}.csv", (header + lines).encode()).outcome == "loaded"

    assert drop.amounts() == in_database(database_url) == [("c", 3), ("d", 4), ("e", 5)]
    assert drop.sql("select distinct filename::text as a, file_index::text as b from orders") == [
        {"a": "2027-01-04", "b": "2027-01-04 09:30:00"}
    ]


def test_the_next_snapshot_may_have_any_columns(tmp_path):
    drop = Drop(tmp_path, load='"snapshot"')
    drop.deliver("a.csv", "x,Ann,10")
    drop.configure(columns='{ order = "integer", net = "float" }')
    assert drop.deliver("a.csv", b"order,net\n1,0.5\n").outcome == "loaded"
    assert drop.sql('select "order", net from orders') == [{"order": 1, "net": 0.5}]


def test_a_database_that_fails_after_the_ledger_has_committed_catches_up(tmp_path, sqlite_url):
    drop = Drop(tmp_path, database=sqlite_url, **UPSERT)
    drop.deliver("a.csv", "1,Ann,10")
    execute(sqlite_url, "create trigger broken after insert on orders begin delete from nowhere; end")

    found = drop.deliver("b.csv", "1,Ann,11")

    assert (found.outcome, found.fault, drop.names("processing")) == ("waiting", True, ["b.csv"])
    assert "nowhere" in drop.ask("pending")[0].reason
    assert in_database(sqlite_url) == [("1", 10)]
    execute(sqlite_url, "drop trigger broken")
    assert drop.outcomes() == {"b.csv": "loaded"}
    assert drop.amounts() == in_database(sqlite_url) == [("1", 11)]
