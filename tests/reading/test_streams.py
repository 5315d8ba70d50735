"""Rows from databases, APIs and functions get the same typing as files."""

from datetime import UTC, date, datetime
from decimal import Decimal as D
from uuid import UUID

import pyarrow as pa
import pytest
from support.reading import LONDON, spec

from daygate.reading import Rejected, conform


def conformed(chunks, columns, **keys):
    tables = conform(map(pa.table, chunks), spec(columns, **keys), name="sales", zone=LONDON)
    return pa.concat_tables(tables).to_pydict()


@pytest.mark.parametrize(
    ("values", "type", "meant"),
    [
        ([2**62], "text", str(2**62)),
        ([2**62], "decimal", D(2**62)),
        ([D("12.500")], "money", D("12.5")),
        ([D("12.000")], "integer", 12),
        ([D("0.1")], "float", 0.1),
        (pa.array([0.1], pa.float32()), "money", D("0.1")),
        ([float("nan")], "money", None),
        (["1.234"], "decimal", D("1.234")),
        (["#N/A"], "text", "#N/A"),
        ([1], "boolean", True),
        ([20270131], "date", date(2027, 1, 31)),
        ([datetime(2027, 1, 31)], "date", date(2027, 1, 31)),
        ([datetime(2050, 7, 1, 23, 30, tzinfo=UTC)], "datetime", datetime(2050, 7, 2, 0, 30)),
        (pa.array(["x"]).dictionary_encode(), "text", "x"),
        ([UUID(int=1)], "text", str(UUID(int=1))),
        ([{"a": 1}], "text", '{"a": 1}'),
        ([None], "date", None),
    ],
)
def test_any_arrow_type_becomes_the_declared_one(values, type, meant):
    assert conformed([{"Other": [0], "The Value": values}], {"the_value": type}) == {"the_value": [meant]}


@pytest.mark.parametrize(
    ("value", "type"),
    [
        (D("1.005"), "money"),
        (D("1234567890123.454"), "money"),
        (1000, "decimal(4,2)"),
        (1000.0, "decimal(4,2)"),
    ],
)
def test_a_value_that_does_not_fit_is_rejected_with_its_row(value, type):
    with pytest.raises(Rejected, match="sales, row 3: v must be a number"):
        conformed([{"v": [1, 2]}, {"v": [value]}], {"v": type})


def test_a_later_chunk_settles_an_earlier_one():
    chunks = [{"d": ["03/04/2027"]}, {"d": ["04/13/2027"]}, {"d": ["05/06/2027"]}]
    assert conformed(chunks, {"d": "date"})["d"] == [date(2027, 3, 4), date(2027, 4, 13), date(2027, 5, 6)]
    with pytest.raises(Rejected, match="date_order"):
        conformed(chunks[:1], {"d": "date"})


def test_chunks_are_passed_on_as_they_come():
    chunks = iter([pa.table({"v": ["1.5"]})] * 3)
    next(conform(chunks, spec({"v": "money"}), name="sales", zone=LONDON))
    assert len(list(chunks)) == 2


def test_a_missing_column_is_rejected():
    with pytest.raises(Rejected, match='"amounts" its new name'):
        conformed([{"amounts": [1]}], {"amount": "money"})
