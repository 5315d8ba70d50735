"""CSV and Parquet files are exact, safe to open, and say so when they are stale."""

import csv
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.editions import BANNER, published


def csv_rows(root, rows, banner=None):
    with published(root, "out.csv", {"Tab": rows}, banner).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def test_a_csv_is_utf8_with_the_mark_that_excel_needs(tmp_path):
    path = published(tmp_path, "out.csv", {"Tab": "select 'Zoë' as name, '' as blank, null as missing"})

    assert path.read_bytes() == '\ufeffname,blank,missing\r\nZoë,"",\r\n'.encode()


@pytest.mark.parametrize(
    ("value", "field"),
    [
        ("-12345678901234567890.10", "-12345678901234567890.10"),
        ("0::decimal(38,10)", "0.0000000000"),
        ("0.0000000012::decimal(38,10)", "0.0000000012"),
        ("0.1::double + 0.2::double", "0.30000000000000004"),
        ("'-inf'::double", "-Infinity"),
        ("date '1850-01-01'", "1850-01-01"),
        ("timestamp '2027-03-01 10:00:00'", "2027-03-01 10:00:00"),
        ("timestamp '2027-03-01 10:00:00.000120'", "2027-03-01 10:00:00.00012"),
        ("timestamptz '2027-10-31 00:30:00+00'", "2027-10-31 01:30:00+01:00"),
        ("timestamptz '2027-10-31 01:30:00+00'", "2027-10-31 01:30:00+00:00"),
        ("'infinity'::timestamptz", "infinity"),
        ("['a', 'b']", '["a", "b"]'),
        ("null::int", ""),
        ("'-12.5'", "-12.5"),
    ],
)
def test_values_are_exact(tmp_path, value, field):
    assert csv_rows(tmp_path, f"select {value} as v") == [["v"], [field]]


def test_text_that_would_run_as_a_formula_gets_an_apostrophe(tmp_path):
    risky = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", "\r=1", "＝1"]

    assert csv_rows(tmp_path, pa.table({"=a": risky})) == [[f"'{text}"] for text in ["=a", *risky]]


def test_a_semicolon_cannot_start_a_cell_where_excel_splits_at_them(tmp_path):
    assert b'"a;=1+1"' in published(tmp_path, "out.csv", {"Tab": "select 'a;=1+1' as v"}).read_bytes()


def test_random_text_comes_back_unchanged(tmp_path):
    chance = random.Random(1)
    texts = ["a" + "".join(chance.choices("\",;\r\n\t =é😀'\\", k=chance.randrange(6))) for _ in range(500)]

    assert csv_rows(tmp_path, pa.table({"a,b": texts, "c": texts})) == [
        ["a,b", "c"],
        *([t, t] for t in texts),
    ]


def test_stale_rows_each_carry_the_banner_without_hiding_a_column(tmp_path):
    assert csv_rows(tmp_path, "select 1 as _stale", BANNER) == [["_stale", "__stale"], ["1", BANNER]]
    assert csv_rows(tmp_path, "select 1 as n where false", BANNER) == [["n", "_stale"]]


@pytest.mark.parametrize("banner", [None, BANNER + " It's late."])
def test_parquet_keeps_every_type(tmp_path, banner):
    query = "select 1.50 as d, interval 3 day as i, [1, 2] as l, 18446744073709551615::ubigint as u"

    path = published(tmp_path, "out.parquet", {"Tab": query}, banner)

    label = (banner,) if banner else ()
    assert duckdb.read_parquet(str(path)).fetchall() == [duckdb.sql(query).fetchall()[0] + label]
    assert (pq.read_metadata(path).metadata or {}).get(b"stale") == (banner and banner.encode())


def test_tab_picks_one_of_several(tmp_path):
    path = published(tmp_path, "out.csv", {"A": "select 1 as a", "B": "select 2 as b"}, tab="B")

    assert path.read_text("utf-8-sig").split() == ["b", "2"]
