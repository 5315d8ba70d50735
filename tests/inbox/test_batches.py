"""A file that comes among many fares exactly as it would have alone."""

import random
from datetime import date, datetime, timedelta

import pytest
from support.databases import execute
from support.drops import Drop, in_database
from support.reading import LONDON, spec
from support.tables import write_csv, write_xlsx, write_zip, zip_parts

from daygate.reading import read_tables
from daygate.reading.formats.xlsx import worksheets
from daygate.store import files as store_files

COLUMNS = {"id": "text", "day": "date", "n": "integer", "amount": "money", "paid": "boolean"}
SHEET = "xl/worksheets/sheet1.xml"
# Each is harmless or fatal in its own file, and would change another file's rows if it leaked.
DAYS = [["03/04/2027"], ["03/04/2027", "13/04/2027"], ["03/04/2027", "04/13/2027"], [datetime(2027, 1, 2, 9)]]
AMOUNTS = [["1.200"], ["1.200", "1,5"], ["1.200", "1.5"], ["1,200"], ["€1", "€2"], ["$1"], [0.125], [None]]
TRUTHS = [["x"], ["yes"], ["x", "yes"], [1, 0]]
ODDITIES = [" padded ", "#N/A", "Total", "é", 7, True, "long " * 50, "1.23457E+11"]
RESPELLINGS = [
    (b"<v>2</v>", b"<v>two</v>"),
    (b't="s"><v>5<', b't="s"><v>40<'),
    (b't="s"><v>5<', b't="s"><v>-1<'),
    (b'r="A3"', b'r="A2"'),
    (b'r="A2"', b'r="A0"'),
    (b'r="A2"', b'r="A4294967298"'),
    (b'<c r="B2"', b"<c r='B2'"),
    (b"</sheetData>", b'<c r="A99"><v>1</sheetData>'),
]


def grid(chance, number):
    rows = [
        [f"{number}-{n}", date(2027, 1, 1) + timedelta(n), n, chance.randrange(10**5) / 100, n > 1]
        for n in range(chance.choice([0, 1, 4, 4, 9]))
    ]
    for at, choices in ((1, DAYS), (3, AMOUNTS), (4, TRUTHS)):
        values = chance.choice(choices) if chance.random() < 0.25 else []
        for n, row in enumerate(rows if values else ()):
            row[at] = values[n % len(values)]
    if rows and chance.random() < 0.2:
        chance.choice(rows)[chance.choice([0, 0, 2])] = chance.choice(ODDITIES)
    if chance.random() < 0.2:
        rows.append(["Total", None, sum(range(len(rows))) + chance.choice([0, 0, 1]), None, None])
    order = chance.sample(range(5), 5) if chance.random() < 0.2 else range(5)
    title = [["Orders"], []] * (chance.random() < 0.2)
    return title + [[row[at] for at in order] for row in (list(COLUMNS), *rows)]


def made_up_file(chance, folder, number, rows):
    def edit(book, sheet):
        formats = [book.add_format({"num_format": code}) for code in ("[$€-1]0.00", "[$$-1]0.00")]
        match chance.randrange(12):
            case 0:
                sheet.write_formula("C2", "=1-1", None, chance.choice([0, 3]))
            case 1:
                sheet.write("D2", 5, formats[0])
                sheet.write("D3", 6, chance.choice(formats))
            case 2:
                sheet.write("H2", "beside")

    if chance.random() < 0.3:
        write_csv(path := folder / f"{number}.csv", rows, delimiter=chance.choice(",;"))
        return path
    options = {"date_1904": chance.random() < 0.1, "constant_memory": chance.random() < 0.1}
    more = {"Notes": [["Read me"]]} if chance.random() < 0.1 else {}
    write_xlsx(path := folder / f"{number}.xlsx", rows, edit=edit, more_sheets=more, **options)
    if chance.random() < 0.2:
        parts = zip_parts(path)
        write_zip(path, parts | {SHEET: parts[SHEET].replace(*chance.choice(RESPELLINGS))})
    return path


def plain(result):
    if isinstance(result, Exception):
        return type(result), str(result)
    return result.with_lineage("").to_pylist(), result.notes


@pytest.mark.parametrize("seed", range(3))
def test_reading_a_batch_gives_each_file_its_own_rows_or_reason(tmp_path, seed):
    chance = random.Random(seed)
    paths = [made_up_file(chance, tmp_path, n, grid(chance, n)) for n in range(60)]
    for keys in ({}, {"round": True, "null_values": ["#N/A"], "skip_rows": ["Total"]}):

        def read(some, keys=keys):
            return list(
                map(plain, read_tables([(p, p.name) for p in some], spec(COLUMNS, **keys), zone=LONDON))
            )

        alone = {path: read([path])[0] for path in paths}
        for size in (2, 3, 5, 8) * 8 + (60,):
            some = chance.sample(paths, size)
            assert read(some) == [alone[path] for path in some]
        assert 10 < sum(isinstance(rows, list) for rows, _ in alone.values()) < 50


@pytest.mark.parametrize("load", ['"append"', '{ upsert = ["id"] }'])
def test_one_pass_over_many_files_ends_as_a_pass_for_each_does(tmp_path, load):
    chance, columns = random.Random(load), ", ".join(f'{name} = "{type}"' for name, type in COLUMNS.items())
    keys = {"columns": f"{{ {columns} }}", "load": load, "broken_for": '"0s"'}
    singly, together = drops = [Drop(tmp_path / name, **keys) for name in "ab"]
    grids = [grid(chance, n % 7) for n in range(12)]
    outcomes = []
    for number in range(20):
        path = made_up_file(chance, tmp_path, number, chance.choice(grids))
        outcomes.append(singly.deliver(path.name, path.read_bytes()))
        together.send(path.name, path.read_bytes())

    assert together.intake() == outcomes
    assert {found.outcome for found in outcomes} == {"loaded", "duplicate", "rejected"}
    assert len({str(drop.sql("from orders order by all")) for drop in drops}) == 1
    traits = [[(d.rows_hash, d.bytes_hash, d.sample) for d in drop.ask("loaded")] for drop in drops]
    assert traits[0] == traits[1]


def test_like_workbooks_are_scanned_once_and_stored_in_one_file(tmp_path, monkeypatch):
    calls, drop = [], Drop(tmp_path)
    for module, name in ((worksheets, "scan"), (store_files, "make_durable")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, real=real: calls.append(real.__name__) or real(*a))
    for n in range(10):
        write_xlsx(
            drop.folder / "inbox" / f"{n}.xlsx", [["order", "customer", "amount"], [f"A{n}", "Ann", n]]
        )
    drop.intake()
    assert (calls.count("scan"), calls.count("make_durable"), len(drop.amounts())) == (1, 2, 10)


@pytest.mark.parametrize("load", ['"append"', '{ upsert = ["order"] }', '{ replace = ["branch"] }'])
def test_deliveries_that_share_a_file_keep_their_own_fates(tmp_path, load):
    """Whether undone, turned down by the database, doubled, empty or read under new columns."""
    files = {
        "a_1.csv": "1,Ann,10\n\n2,Bo,20",
        "b_1.csv": "",
        "a_2.csv": "2,Bo,20\n1,Ann,10",
        "c_1.csv": "3,Cy,999",
        "a_3.csv": "2,Bo,21",
        "d_1.csv": "4,Di,40",
        "e_1.csv": "",
    }

    def story(name, *, singly):
        url = f"sqlite:///{(tmp_path / f'{name}.db').as_posix()}"
        drop = Drop(tmp_path / name, database=url, load=load, pattern='"{branch}_*"')
        drop.deliver("z_1.csv", "0,Zoe,1")
        execute(
            url,
            "create trigger small before insert on orders when new.amount > 100 "
            "begin select raise(abort, 'too much'); end",
        )
        for file, text in files.items():
            (drop.deliver if singly else drop.send)(file, text)
        drop.intake()

        def state():
            assert in_database(url) == drop.amounts() and drop.stray_files() == []
            return drop.sql("select * exclude (_delivery) from orders order by all")

        yield {found.file: found.outcome for found in drop.project.deliveries()}, state()
        drop.undo(next(found.id for found in drop.project.deliveries() if found.file == "a_3.csv"))
        yield state()
        drop.configure(columns='{ order = "text", amount = "money" }')
        yield drop.deliver("d_2.csv", "4,Somebody else,40").outcome, state()

    expected = list(story("singly", singly=True))
    assert list(story("together", singly=False)) == expected
    assert {"loaded", "duplicate", "rejected"} == set(expected[0][0].values())
    assert expected[-1][0] == "duplicate"
