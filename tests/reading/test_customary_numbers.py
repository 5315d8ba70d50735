"""Numbers with two readings, of which the kind of file or the currency leaves one."""

from decimal import Decimal as D

import pytest
from support.reading import reading, reason, rows


@pytest.fixture
def file_of(tmp_path):
    def write(*lines):
        path = tmp_path / "t.csv"
        path.write_text("\n".join([*lines, ""]), encoding="utf-8")
        return path

    return write


def test_a_point_among_commas_is_a_decimal_point(file_of):
    path = file_of("fuel,price", "diesel,1.234", "petrol,2")
    assert rows(path, {"fuel": "text", "price": "decimal"}) == [["diesel", D("1.234")], ["petrol", 2]]
    assert reading(path, {}).table["price"].to_pylist() == [D("1.234"), 2]


def test_an_undeclared_column_is_not_assumed_to_be_whole(file_of):
    assert reading(file_of("id,v", 'a,"1,200"'), {}).table["v"].to_pylist() == ["1,200"]


@pytest.mark.parametrize("type", ["integer", "money"])
@pytest.mark.parametrize(
    "lines",
    [
        ("id,v", 'a,"1,200"', "b,15"),
        ("id\tv", "a\t¥1,200", "b\t¥15"),
        ("id;v", "a;$1,200", "b;$15"),
        ("id|v", "a|1,200원", "b|15원"),
    ],
)
def test_a_whole_amount_has_commas_for_thousands(file_of, lines, type):
    assert rows(file_of(*lines), {"id": "text", "v": type}) == [["a", 1200], ["b", 15]]


@pytest.mark.parametrize(
    ("lines", "type"),
    [
        (("id;v", "a;1.234"), "decimal"),
        (("id;v", "a;1,200"), "money"),
        (("id;v", "a;1,200 €"), "money"),
        (("id;v", "a;$1.200"), "money"),
        (("id,v", 'a,"1,200"'), "decimal"),
        (("id,v", "a,1.200"), "integer"),
        (("id,v", "a,1.200"), "money"),
        (("id,v", "a,€1.200"), "decimal"),
        (("id,v", "a,1.234", 'b,"1,234"'), "float"),
        (("id,v,other", 'a,1.234,"2,50 €"'), "decimal"),
        (("id,v,other", 'a,"1,200","0,125"'), "money"),
        (("id,v,other", "a,1.234,1.234.567"), "decimal"),
    ],
)
def test_any_other_number_with_two_readings_is_rejected_for_that_alone(file_of, lines, type):
    why = reason(file_of(*lines), {"id": "text", "v": type})
    assert "can be read in two ways" in why
    assert "must be" not in why
