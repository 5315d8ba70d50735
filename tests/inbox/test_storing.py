"""Whatever encoding a column is stored in, both readers get the same values back."""

import random
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa

from daygate.store.files import Store

EXTREMES = {
    pa.int8(): [-128, 127, 0],
    pa.int32(): [-(2**31), 2**31 - 1, 0],
    pa.int64(): [-(2**63), 2**63 - 1, 0, 1],
    pa.date32(): [date.min, date.max],
    pa.timestamp("us"): [datetime(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 999_999)],
    pa.decimal128(9, 2): [Decimal("-9999999.99"), Decimal("9999999.99")],
    pa.decimal128(18, 0): [Decimal(1 - 10**18), Decimal(10**18 - 1)],
    pa.decimal128(19, 0): [Decimal(1 - 10**19), Decimal(10**19 - 1)],
    pa.string(): ["", *(f"text number {n}" for n in range(20_000))],
}


def test_extreme_values_come_back_unchanged(tmp_path):
    pick = random.Random(1).choices
    columns = [pa.array(pick([*values, None], k=30_000), type) for type, values in EXTREMES.items()]
    table = pa.table(columns, [f"a.{n}" for n in range(len(columns))])
    store = Store(tmp_path)

    key = store.write("rows", [table[:1], table[:0], table[1:]])

    assert store.table(key).read() == table
    assert duckdb.read_parquet(str(store.path(key))).to_arrow_table().cast(table.schema) == table
