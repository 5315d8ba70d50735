"""What a workbook's number formats say that their numbers do not."""

from decimal import Decimal as D

import pytest
from support.reading import reason, rows
from support.tables import write_table

DEBIT, CREDIT = '""0.00" Dr"', '""0.00" Cr"'
EUROS, DOLLARS = "[$€-407]#,##0.00", "[$$-409]#,##0.00"


@pytest.fixture
def workbook(tmp_path):
    def write(*cells):
        def fill(book, sheet):
            for row, (value, code) in enumerate(cells, 2):
                sheet.write_row(row, 0, [f"r{row}"])
                write = sheet.write_formula if str(value).startswith("=") else sheet.write
                write(row, 1, value, book.add_format({"num_format": code}))

        return write_table(tmp_path / "t.xlsx", [["A title"], ["id", "v"]], edit=fill)

    return write


def column(path, type, **keys):
    return [value for _, value in rows(path, {"id": "text", "v": type}, **keys)]


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        (DEBIT, CREDIT, "the sign is in the format alone"),
        ("0.00", r"0.00\ \C\R", "the sign is in the format alone"),
        (EUROS, DOLLARS, "same currency"),
        ('"£"#,##0', r"#,##0.00\ [$CHF]", "same currency"),
    ],
)
def test_amounts_that_differ_only_in_their_format_are_rejected(workbook, one, other, cause):
    why = reason(workbook((5, one), (7, other)), {"v": "money"}, null_values=("n/a",))
    assert "cell B4" in why
    assert cause in why


@pytest.mark.parametrize(
    "cells",
    [
        [(5, EUROS), (-7, "General"), (0, DOLLARS)],
        [(5, DOLLARS), (-7, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)'), (0, "0")],
        [(5, DEBIT), (-7, DEBIT), (0, "0")],
        [(5, '0.00" Dr";0.00" Cr"'), (-7, "0.00"), (0, "0")],
    ],
)
def test_formats_that_agree_change_nothing(workbook, cells):
    assert column(workbook(*cells), "money") == [D(5), D(-7), D(0)]


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (5011234, r"00000\-0000", "00501-1234"),
        (12345678, r"000\-00\-0000", "012-34-5678"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (501, r"[<=99999]00000;00000\-0000", "00501"),
        (5011234, r"[<=99999]00000;00000\-0000", "00501-1234"),
        (7, '"INV-"0000', "INV-0007"),
        (7, '"R"0000', "R0007"),
        (1234567, '"INV-"0000', "INV-1234567"),
        (1234, "#,##0", "1234"),
        (1234, EUROS, "1234"),
    ],
)
def test_an_id_keeps_what_its_format_shows_in_a_text_column_alone(workbook, number, code, shown):
    path = workbook((number, code), ("x", code))
    assert column(path, "text") == [shown, "x"]
    assert column(path, "integer", null_values=("x",)) == [number, None]


def test_the_advice_for_an_uncalculated_formula_does_not_lead_to_zeros(workbook):
    assert "In LibreOffice, press Ctrl+Shift+F9 first" in reason(workbook(("=2*3", "0")), {"v": "money"})
