"""Says why one cell does not fit its column, and what to do about it."""

import re
from datetime import date

from msgspec.structs import replace

from daygate.config.inputs import ColumnType, Kind
from daygate.reading.cells import NO_RESULT, CellError, Cells, spelled
from daygate.reading.rejection import Fix, quoted
from daygate.reading.values import NUMERIC, TEMPORAL, convert
from daygate.reading.values.context import ColumnContext
from daygate.reading.values.dates import ORDERS, SHORT_DATE
from daygate.reading.values.numbers import MARKS
from daygate.reading.values.signs import SIDE
from daygate.reading.values.text import EXACT_BELOW, ROUNDED_ID
from daygate.wording import count

READINGS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
    "ymd": "the year first",
}
PLACEHOLDERS = ("N/A", "NA", "NULL", "NAN", "NONE", "-", "--", "---", "–", "—", "\\N", "#N/A")
_EXPECTED = {
    Kind.TEXT: "text",
    Kind.INTEGER: "a whole number",
    Kind.DECIMAL: "a number",
    Kind.FLOAT: "a number",
    Kind.DATE: "a date",
    Kind.DATETIME: "a date and time",
    Kind.BOOLEAN: "true or false",
}
_EXAMPLES = {
    Kind.DATE: "a real date, such as 2027-01-31",
    Kind.DATETIME: "a real date and time, such as 2027-01-31 14:30",
    Kind.BOOLEAN: "TRUE or FALSE, yes or no, 1 or 0",
}


def readings_of(type: ColumnType) -> tuple[str, str]:
    return MARKS if type.kind in NUMERIC else ORDERS


def key_for(type: ColumnType) -> str:
    """The key that settles how this type's text is read."""
    return "decimal" if type.kind in NUMERIC else "date_order"


def ways_to_settle(type: ColumnType, doubt: object) -> tuple[Fix, ...]:
    """Each setting that would give a doubtful value one reading."""
    year_first = ["ymd"] if type.kind in TEMPORAL and re.match(SHORT_DATE, str(doubt)) else []
    return tuple(Fix(key_for(type), way) for way in (*readings_of(type), *year_first))


def misfit(name: str, value: object, context: ColumnContext) -> str:
    if value is None:
        return f"{name} is required, but it is empty. Fill it in, or use skip_rows."
    if value == NO_RESULT and isinstance(value, CellError):
        # LibreOffice would keep the zeros that stand in for the results.
        advice = "Open the workbook in Excel and save it again. In LibreOffice, press Ctrl+Shift+F9 first."
        return f"{name} holds {value}. {advice}"
    shown = quoted(spelled(value))
    found = f"{name} must be {_EXPECTED[context.type.kind]}, but it holds"
    if isinstance(value, CellError) and not value.startswith(("#", "Err:")):
        return f"{found} {shown + ', with a NUL character in it' if chr(0) in value else value}. Correct it."
    if isinstance(value, CellError) and not value.strip("#"):
        return (
            f"{found} {shown}, which Excel shows for a value that it cannot fit in. Export the value itself."
        )
    if isinstance(value, CellError):
        return f"{found} the error {shown}. Correct it or, if it means nothing, list it in null_values."
    if context.type.kind is Kind.DECIMAL and isinstance(value, str) and _is_rounded(value):
        return (
            f"{name} holds {shown}, which is how Excel shortens a large number, so digits may be lost. "
            'Format the column as Number and export it again, or declare it as "float".'
        )
    if context.type.kind in (Kind.TEXT, Kind.INTEGER, Kind.DECIMAL) and _is_rounded(value):
        return (
            f"{name} holds {shown}, which is too long for a number cell: Excel has already rounded it. "
            "Format the column as Text, and enter or export the values again."
        )
    return f"{found} {shown}. {_remedy(value, context)}"


def fixes_for(value: object, context: ColumnContext) -> tuple[Fix, ...]:
    """The settings under which the cell would fit."""
    kind, text = context.type.kind, spelled(value)
    if value is None or value == NO_RESULT:
        return ()
    if kind in TEMPORAL and context.years_from is None and _fits(value, context, years_from=1950):
        return (Fix("years_from", 1950, is_sure=True),)
    if kind is Kind.DECIMAL and _fits(value, context, round=True):
        return (Fix("round", True),)
    if kind in NUMERIC and (side := SIDE.search(text)):
        debit = "DB" if "DB" in side[0].upper() else "DR"
        return Fix("signs", {"CR": "+", debit: "-"}), Fix("signs", {"CR": "-", debit: "+"})
    if not re.search("[1-9]", text) or isinstance(value, CellError):
        return (Fix("null_values", [text], is_sure=text.upper() in PLACEHOLDERS),)
    return ()


def _fits(value: object, context: ColumnContext, **changes: object) -> bool:
    trial = replace(context, proofs={}, units={}, **changes)
    return not convert(Cells.from_python([value]), trial).null_count


def _is_rounded(value: object) -> bool:
    if isinstance(value, float):
        return EXACT_BELOW <= abs(value) < float("inf")
    return isinstance(value, str) and re.match(ROUNDED_ID, value) is not None


def _remedy(value: object, context: ColumnContext) -> str:
    """Found by trying what would have made the value fit."""
    type = context.type

    def fits(type: ColumnType = type, **changes: object) -> bool:
        return _fits(value, context, type=type, **changes)

    if context.reading and fits(reading=None):
        return (
            f'With {key_for(type)} = "{context.reading}" it must have {READINGS[context.reading]}. '
            "Correct the value, or the key."
        )
    if type.kind in TEMPORAL:
        if fits(any_year=True):
            return (
                "Its year is a slip, or of another calendar. Write the Gregorian year. "
                "If dates before 1753 are meant, set years_from = 1000."
            )
        if fits(years_from=2000):
            order = ", with date_order" if re.match(SHORT_DATE, str(value)) and not context.reading else ""
            return (
                f"Write the year with four digits, or say which century is meant: years_from = 1950{order}."
            )
        if not context.reading and fits(reading="ymd", years_from=2000):
            return 'Write the year with four digits, or set date_order = "ymd" and years_from.'
        if re.fullmatch(r"0+\W0+\W0[0\W]*|0{8}", spelled(value)):
            return "That is not a real date. If it means an empty cell, clear it or list it in null_values."
        if zone := re.search(
            r":\d\d(?:[.,]\d+)? ?(?:[AP]M )?(?!GMT)([A-Z]{1,4}T|MES?Z|MSK)\b", spelled(value)
        ):
            return (
                f"A zone's short name, such as {zone[1]}, can stand for several zones. "
                "Write its offset instead, as in +01:00, or leave it out if the time is local."
            )
        if fits(ColumnType(Kind.DATETIME)):
            return 'Remove the time of day, or declare the column as "datetime".'
        if isinstance(value, float) or re.fullmatch(r"\d{5}([.,]\d+)?", spelled(value)):
            return "That is a plain number."
    if type.kind in NUMERIC:
        if isinstance(value, date):
            return "The cell is formatted as a date. Format it as a number, and check its value."
        if fits(ColumnType(Kind.FLOAT)):
            if type.kind is Kind.DECIMAL and fits(round=True):
                return f"It may have {count(type.scale, 'decimal place')}. Round it, or set round = true."
            return f'It does not fit the type "{type}". Correct it, or declare a wider type.'
        if SIDE.search(spelled(value)):
            return f"Say which side is negative, as in {fixes_for(value, context)[0]}."
        if value == "-":
            return "If it means zero, enter 0. If it means an empty cell, clear it or list it in null_values."
    enter = f"Enter {_EXAMPLES.get(type.kind, 'a number alone, with no words or units')}"
    if isinstance(value, str) and not re.search(r"\d", value):
        return f"{enter}. If it means an empty cell, clear it or list it in null_values."
    return f"{enter}."
