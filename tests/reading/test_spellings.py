"""The ways in which other countries and programs write numbers, dates and booleans."""

from datetime import date, datetime
from decimal import Decimal as D

import pytest
from support.reading import reason, rows
from support.tables import write_table


@pytest.fixture
def file_of(tmp_path):
    def write(*values, suffix=".tsv"):
        grid = [["id", "v"], *([f"r{n}", value] for n, value in enumerate(values))]
        return write_table(tmp_path / f"t{suffix}", grid)

    return write


def column(path, type, **keys):
    return [value for _, value in rows(path, {"id": "text", "v": type}, **keys)]


@pytest.mark.parametrize(
    "typed",
    [
        *("-1.234,50 kr.", "1.234,50 kr.-", "-1234.50 Fr.", "-1 234,50 Ft", "-1234,50 лв.", "-1234,50 грн"),
        *("-1234,50 р.", "S/ -1234.50", "-KSh 1,234.50", "-1234,50 kn", "-1234.50 BHD", "-Rs.1,234.50/-"),
        *("▲1,234.50円", "\u20111234.50", "\u202a-1234.50\u202c", "\u2066-\u200e1234.50\u2069", "'-1234.50"),
    ],
)
def test_an_amount_is_read_with_its_sign(file_of, typed):
    assert column(file_of(typed), "money") == [D("-1234.5")]


@pytest.mark.parametrize("typed", ["▲5", "12 ft", "12 kN", "12 KGS", "5M€-", "(5M€)", "5/"])
def test_what_may_change_an_amount_is_not_dropped(file_of, typed):
    assert "must be a number" in reason(file_of(typed), {"v": "money"})


def test_the_padded_dash_of_comma_style_is_zero(file_of):
    path = file_of(" 1,234.50 ", " -   ", suffix=".csv")
    assert column(path, "money") == [D("1234.5"), 0]
    assert column(path, "money", null_values=("-",)) == [D("1234.5"), None]
    assert column(path, "text") == ["1,234.50", "-"]


def test_a_shortened_amount_is_not_called_an_id(file_of):
    assert "Format the column as Number" in reason(file_of("1.5E+12"), {"v": "decimal"})


@pytest.mark.parametrize(
    "typed",
    [
        *("31.01.2027 14:05 Uhr", "31/01/2027 14h05", "31/01/2027 à 14:05", "31/01/2027 - 14:05"),
        *("2027-01-31-14.05.00.000000", "Jan 31 2027 02:05:00:000PM", "2027. 1. 31. 오후 2:05:00"),
        *("2027/1/31 下午 02:05:00", "2027年1月31日 14時05分", "202701311405", "31.01.2027 г. 14:05"),
        *("dimanche 31 janvier 2027 à 14h05", "Sonntag, 31. Januar 2027 um 14:05 Uhr"),
        *("31 stycznia 2027 14:05", "31 января 2027 г., 14:05", "31 Oca 2027 14:05"),
    ],
)
def test_a_time_is_read_in_its_local_spelling(file_of, typed):
    assert column(file_of(typed), "datetime") == [datetime(2027, 1, 31, 14, 5)]


def test_hours_alone_and_midnight_in_words(file_of):
    path = file_of("31/1/2027 2 PM", "2027. 1. 31. 오전 12:05", "30 Mayıs 2027", "2 listopada 2027 r.")
    moments = [(2027, 1, 31, 14), (2027, 1, 31, 0, 5), (2027, 5, 30), (2027, 11, 2)]
    assert column(path, "datetime") == [datetime(*moment) for moment in moments]


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("2027-01-31 14:05:00 CET", "such as CET"),
        ("0000-00-00", "null_values"),
        ("31/01/2570", "another calendar"),
        ("2570-01-31", "another calendar"),
        ("1448/08/23", "another calendar"),
        ("31/01/0027", "another calendar"),
        ("85-01-15", 'date_order = "ymd"'),
        ("2. listopada 2027.", "a real date"),
    ],
)
def test_an_unclear_date_is_rejected_with_its_cause(file_of, typed, advice):
    assert advice in reason(file_of(typed), {"v": "datetime"})


def test_stand_in_years_and_stated_old_ones_are_read(file_of):
    assert column(file_of("0001-01-01", "9999-12-31"), "date") == [date.min, date.max]
    assert column(file_of("14/10/1066"), "date", years_from=1000) == [date(1066, 10, 14)]


def test_a_short_date_does_not_prove_that_its_year_is_last(file_of):
    path = file_of("27-01-15", "27-01-16")
    assert 'date_order = "ymd"' in reason(path, {"v": "date"}, years_from=2000)
    assert column(path, "date", years_from=2000, date_order="ymd")[0] == date(2027, 1, 15)
    assert column(path, "date", years_from=2000, date_order="dmy")[0] == date(2015, 1, 27)
    assert column(file_of("27-01-15", "27-01-85"), "date", years_from=1950)[0] == date(2015, 1, 27)
    assert column(file_of("01/02/27", "01/13/27"), "date", years_from=1950)[0] == date(2027, 1, 2)
    assert "the year first" in reason(file_of("03/04/2027"), {"v": "date"}, date_order="ymd")


def test_ticks_are_true_unless_true_is_also_written_in_another_way(file_of):
    assert column(file_of("X", None, "x"), "boolean") == [True, None, True]
    assert column(file_of("J", "N"), "boolean") == [True, False]
    assert column(file_of(-1, 0, suffix=".xlsx"), "boolean") == [True, False]
    assert "both mean true" in reason(file_of("1", "-1"), {"v": "boolean"})
    assert "both mean true" in reason(file_of("Y", "X"), {"v": "boolean"})
    assert "both mean true" in reason(file_of(True, "X", suffix=".xlsx"), {"v": "boolean"})


def test_a_no_break_space_is_a_space(file_of):
    assert column(file_of("Müller\xa0GmbH", "Müller GmbH"), "text") == ["Müller GmbH"] * 2


@pytest.mark.parametrize("typed", ["Err:502", "########", "#NAMN?", "#Н/Д", "#SAKNAS!", "#I/T", "#YOK"])
def test_an_error_in_any_language_is_not_text(file_of, typed):
    assert typed in reason(file_of(typed), {"v": "text"})
    assert column(file_of(typed), "text", null_values=(typed,)) == [None]


def test_files_joined_with_their_byte_order_marks_are_one_table(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text('\ufeff"id","v"\n"a",1\n\ufeff"id","v"\n"b",2\n', encoding="utf-8")
    assert column(path, "text") == ["1", "2"]


@pytest.mark.parametrize("start", ["<h2>Statement</h2>", "<br/>", "<FONT size=2>", "<center>"])
def test_a_web_page_may_start_with_any_tag(tmp_path, start):
    path = tmp_path / "t.xls"
    path.write_text(f"{start}<table><tr><th>id<th>v<tr><td>a<td>1,50</table>", encoding="utf-8")
    assert column(path, "money") == [D("1.5")]
