"""A fingerprint depends on the rows and on nothing else."""

import itertools
import random
from datetime import date, datetime
from decimal import Decimal as D

import pyarrow as pa

from daygate.reading import fingerprint

TABLE = pa.table(
    {
        "text": ["a", "é" * 100, None, ""],
        "integer": [1, -1, None, 0],
        "money": pa.array([D("1.50"), D("-1.50"), None, D(0)], pa.decimal128(18, 2)),
        "float": [0.5, -0.5, None, 0.0],
        "date": [date(2027, 1, 31), date(1900, 1, 1), None, date(1970, 1, 1)],
        "datetime": [datetime(2027, 1, 31, 9), datetime(1900, 1, 1), None, datetime(1970, 1, 1)],
        "boolean": [True, True, None, False],
    }
)


def test_stored_fingerprints_stay_valid():
    assert fingerprint(TABLE) == "3efca948453f264c1fb30797812ecf1a320607362b1f76bc88ce22d37922cff9"


def test_order_and_chunking_do_not_matter():
    picks = [0] * 40_000 + [1, 2, 3] * 10
    table = TABLE.take(picks)
    random.Random(1).shuffle(picks)
    shuffled = TABLE.take(picks).select(TABLE.column_names[::-1])
    assert fingerprint(pa.concat_tables([shuffled[:7], shuffled[7:]])) == fingerprint(table)


def test_every_different_multiset_of_rows_has_its_own():
    texts = [None, "", "a", "a\0", "12345678a", "x" * 70, "x" * 69 + "y"]
    choices = list(itertools.product(texts, [None, 0, -(2**63)]))
    schema = pa.schema({"a": pa.string(), "b": pa.int64()})
    bags = [bag for size in (1, 2) for bag in itertools.combinations_with_replacement(choices, size)]
    tables = [pa.table(list(map(list, zip(*bag, strict=True))), schema=schema) for bag in bags]
    assert len(set(map(fingerprint, tables))) == len(bags)


def test_swapping_any_two_cells_between_rows_changes_it():
    swapped = [
        TABLE.set_column(at, name, TABLE[name].take([0, 1, 3, 2]))
        for at, name in enumerate(TABLE.column_names)
    ]
    assert len({fingerprint(table) for table in [TABLE, *swapped]}) == 1 + len(swapped)
