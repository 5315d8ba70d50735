"""Records become columns without losing a digit or a field."""

import random
from datetime import date
from decimal import Decimal

import pytest

from daygate.errors import Refused


@pytest.fixture
def rows_of(serve, read):
    return lambda body, **keys: read(url=serve(lambda _: body).url, **keys)


def test_numbers_are_exact(rows_of):
    body = b'[{"a": 0.1, "b": 12345678901234567.89, "c": 9007199254740993, "d": 123456789012345678901234}, '
    body += b'{"a": 3, "b": 1E-2, "c": -1, "d": 1}]'
    assert rows_of(body) == [
        {
            "a": Decimal("0.1"),
            "b": Decimal("12345678901234567.89"),
            "c": 2**53 + 1,
            "d": 123456789012345678901234,
        },
        {"a": 3, "b": Decimal("0.01"), "c": -1, "d": 1},
    ]


def test_any_number_is_kept_exactly_or_as_the_nearest_float(rows_of):
    chance = random.Random(5)

    def number():
        whole, places = (chance.randrange(10 ** chance.randrange(1, size)) for size in (42, 25))
        return f"{chance.choice(['', '-'])}{whole}.{places}{chance.choice(['', '', 'e-7', 'E+12', 'e-50'])}"

    numbers = {f"n{index}": number() for index in range(500)}
    (row,) = rows_of(("[{" + ",".join(f'"{name}": {text}' for name, text in numbers.items()) + "}]").encode())
    assert {type(value) for value in row.values()} == {Decimal, float}
    assert row == {name: type(row[name])(text) for name, text in numbers.items()}


def test_declared_types_apply_to_numbers_and_to_text(rows_of):
    body = b'[{"id": 1.50, "Amount": 1.2, "rate": 1.234, "day": "2027-03-01", "fee": "10.50", "x": 1}]'
    columns = {"id": "text", "amount": "money", "rate": "decimal", "day": "date", "fee": "money"}
    assert rows_of(body, columns=columns) == [
        {
            "id": "1.50",
            "amount": Decimal("1.2"),
            "rate": Decimal("1.234"),
            "day": date(2027, 3, 1),
            "fee": 10.5,
        }
    ]
    with pytest.raises(Refused, match=r"1\.234"):
        rows_of(body, columns={"rate": "money"})


def test_nested_fields_become_columns_and_lists_stay_json(rows_of):
    body = b'[{"owner": {"name": "Ann", "at": {"city": "York"}}, "tags": ["a", 1.10]}, {"owner": null}]'
    assert rows_of(body, paths={"first_tag": "tags.0"}) == [
        {"owner_name": "Ann", "owner_at_city": "York", "tags": '["a",1.10]', "first_tag": "a"},
        {"owner_name": None, "owner_at_city": None, "tags": None, "first_tag": None},
    ]
    columns = {"owner.name": "text", "owner_at_city": "text"}
    assert rows_of(body, columns=columns)[0] == {"owner.name": "Ann", "owner_at_city": "York"}


def test_a_nested_field_never_takes_a_plain_ones_place(rows_of):
    body = [{"owner": {"id": 1}, "owner_id": 2}]
    assert rows_of(body) == [{"owner.id": 1, "owner_id": 2}]
    assert rows_of(body, columns={"owner_id": "integer"}) == [{"owner_id": 2}]
    assert rows_of(body, columns={"owner.id": "integer"}) == [{"owner.id": 1}]


def test_a_declared_name_finds_its_field_in_any_spelling(rows_of):
    body = [{"invoiceDate": "2027-03-01", "_id": "a", "id": "b", "Bill-To": {"postCode": "Y1"}}]
    columns = {"invoice_date": "date", "id": "text", "bill to post code": "text"}
    assert rows_of(body, columns=columns) == [
        {"invoice_date": date(2027, 3, 1), "id": "b", "bill to post code": "Y1"}
    ]


def test_a_late_field_or_type_is_not_lost(rows_of):
    body = [{"n": n, "mixed": n} for n in range(20_000)] + [{"n": 0.5, "mixed": True, "late": "x"}]
    rows = rows_of(body)
    assert rows[7] == {"n": 7, "mixed": "7", "late": None}
    assert rows[-1] == {"n": Decimal("0.5"), "mixed": "true", "late": "x"}


def test_a_renamed_field_is_refused_rather_than_read_as_empty(rows_of):
    body = [{"id": 1, "amounts": 5, "owner": None}]
    with pytest.raises(Refused, match="amounts"):
        rows_of(body, columns={"id": "integer", "amount": "money"})
    with pytest.raises(Refused, match=r'no record with "totals\.net"'):
        rows_of(body, paths={"net": "totals.net"})
    columns = {"id": "integer", "amount": "money", "owner_name": "text"}
    assert rows_of(body, columns=columns, optional=["amount"]) == [
        {"id": 1, "amount": None, "owner_name": None}
    ]


def test_no_records_still_gives_the_declared_columns(serve, source):
    (table,) = source(url=serve(lambda _: []).url, columns={"id": "text", "day": "date"}).read()
    assert (table.num_rows, list(map(str, table.schema.types))) == (0, ["string", "date32[day]"])


def test_objects_keyed_by_id_are_refused_unless_they_are_ignored(rows_of):
    body = [{"id": n, "votes": {f"user{n}": 1}} for n in range(2500)]
    with pytest.raises(Refused, match="more than 2,000 different fields"):
        rows_of(body)
    assert rows_of(body, columns={"id": "integer", "votes": "text"})[3] == {"id": 3, "votes": '{"user3":1}'}


def test_a_byte_order_mark_is_skipped(rows_of):
    assert rows_of('\ufeff[{"name": "Zoë"}]'.encode()) == [{"name": "Zoë"}]
