"""Numbers, as people type them and as spreadsheets store them.

A "numeral" is a number as plain text, such as -1234.5. Whatever cannot be read becomes a null.
"""

import decimal
import re
import unicodedata
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.config.inputs import Kind
from daygate.reading.arrays import (
    cast_or_none,
    first_of,
    first_true,
    first_value,
    only,
    per_distinct,
    raw,
    without,
)
from daygate.reading.values.context import ColumnContext
from daygate.reading.values.currencies import currency
from daygate.reading.values.text import EXACT_BELOW, INVISIBLE, not_rounded

MARKS = (".", ",")
EXACT = decimal.Context(prec=120, rounding=decimal.ROUND_HALF_UP, traps=[])

_PLAIN = b"0123456789-."
_PROVES_POINT = re.compile(r"-?(?![1-9]\d{0,2}\.\d{3}$)\d*\.\d+")
_MOST_DIGITS = 38
_FULL_WIDTH = {0xFF00 + offset: 0x20 + offset for offset in range(1, 0x5F)}
_PLAINER = str.maketrans("−–‐", "---", INVISIBLE)
_SURROUNDINGS = r"^(?P<before>(?:\D*?\pL\.)?\D*?)(?P<body>[.,]?\d(?:.*\d)?\.?)(?P<after>\D*)$"
_SIGNS = {"#": "", "+#": "", "#+": "", "-#": "-", "#-": "-", "(#)": "-"}


def _pattern(mark: str) -> str:
    other = re.escape("," if mark == "." else ".")
    groups = [rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+" for gap in (other, "['’`´]", "[ \xa0\u202f\u2009]")]
    indian = [r"[1-9]\d?(?:,\d\d)+,\d{3}"] if mark == "." else []
    units, point = "|".join([r"\d+", *groups, *indian]), re.escape(mark)
    return rf"^-?(?:(?:{units})(?:{point}\d*)?|{point}\d+|\d*{point}?\d+[eE][-+]?\d{{1,3}})$"


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_GAPS = ("'", "’", "`", "´", " ", "\xa0", "\u202f", "\u2009")


def from_text(text: pa.Array, arrow: pa.DataType, context: ColumnContext) -> pa.Array:
    strays = raw(text).translate(None, _PLAIN)
    if not strays and (values := _plain(text, arrow, context)) is not None:
        return values
    if b"\xef\xbc" in strays:
        text = per_distinct(text, lambda value: value.translate(_FULL_WIDTH), pa.string())
    if context.type.kind is not Kind.FLOAT:
        text = not_rounded(text)
    text, percent = _undecorated(text, context)
    numerals = context.either(MARKS, lambda mark: _numerals(text, mark))
    if percent is not None:
        hundredths = per_distinct(only(numerals, percent), _hundredth, pa.string())
        numerals = pc.coalesce(hundredths, numerals)
    return from_numerals(numerals, arrow, context)


def _plain(text: pa.Array, arrow: pa.DataType, context: ColumnContext) -> pa.Array | None:
    """The quick way, for text such as -1234.5 whose point is known to be a decimal point."""
    proof = None
    if context.reading != "." and b"." in raw(text):
        start = (text.drop_null() if text.null_count else text)[:20].to_pylist()
        proof = next(filter(_PROVES_POINT.fullmatch, start), None)
        if context.reading or proof is None:
            return None
    values = _cast(text, arrow)
    if values is not None:
        if proof is not None:
            context.proofs["."] = pc.index(text, pa.scalar(proof, pa.string())).as_py()
        note_bare(text, context)
    return values


def note_bare(layer: pa.Array, context: ColumnContext) -> None:
    if (row := first_value(layer)) is not None:
        context.units.setdefault("", row)


def _undecorated(text: pa.Array, context: ColumnContext) -> tuple[pa.Array, pa.Array | None]:
    """Digits with a leading minus at most, and which of them are percentages."""
    if pc.match_substring_regex(text, r"^-?\d([\d.,' ]*\d)?$").false_count == 0:
        note_bare(text, context)
        return text, None
    if re.search(b"[.,](-|\xe2\x80)", raw(text)):  # 12.- is twelve whole francs, not minus twelve.
        text = pc.replace_substring_regex(text, r"(\d[.,])[-–—]{1,2}", r"\100")
    if b"-" in raw(text):  # Excel's accounting format shows zero as a currency sign and a dash.
        text = pc.replace_substring_regex(text, r"^(\p{Sc}\s*-|-\s*\p{Sc})$", "0")
    before, body, after = pc.extract_regex(text, _SURROUNDINGS).flatten()
    frames = pc.binary_join_element_wise(before, after, "#").dictionary_encode()
    meanings = [_sign_and_unit(frame) for frame in frames.dictionary.to_pylist()]
    signs, units = (pa.array([m[i] for m in meanings], pa.string()).take(frames.indices) for i in (0, 1))
    # Zero is the same in every unit, and exports often leave its sign off.
    telling = only(units, pc.match_substring_regex(body, "[1-9]"))
    for unit in {unit for _, unit in meanings if unit is not None}:
        if (row := first_true(pc.equal(telling, unit))) is not None:
            context.units[unit] = row
    percent = pc.equal(units, "%")
    return pc.binary_join_element_wise(signs, body, ""), percent if percent.true_count else None


def _sign_and_unit(frame: str) -> tuple[str | None, str | None]:
    """What is written around a number, which stands here as #: "(€#)" is negative, and in euros."""
    frame = "".join(unicodedata.normalize("NFKC", frame).translate(_PLAINER).split())
    # An apostrophe keeps Excel from seeing a formula in a sign. In India, 500/- is 500 and no paise.
    frame = re.sub(r"^'(?=[-+])|(?<=#)/-$", "", frame)
    if "¥" in frame or "円" in frame:  # Outside Japan, a triangle means a rise.
        frame = re.sub("[▲△]", "-", frame)
    words = re.findall(r"[^-+()#]+", frame)
    sign = _SIGNS.get(re.sub(r"[^-+()#]", "", frame))
    word = "".join(words)
    unit = word if word in ("", "%") else currency(word)
    is_scaled = re.search(r"#[A-Za-z]+[^-+().\w]", frame)  # As in 5M€.
    if sign is None or unit is None or len(words) > 1 or is_scaled:
        return None, None
    return sign, unit


def _numerals(text: pa.Array, mark: str) -> pa.Array:
    text = only(text, pc.match_substring_regex(text, _PATTERNS[mark]))
    data = raw(text)
    for gap in (*_GAPS, "," if mark == "." else "."):
        if gap.encode() in data:
            text = pc.replace_substring(text, gap, "")
    return pc.replace_substring(text, ",", ".") if mark == "," else text


def _hundredth(numeral: str) -> str:
    return str(Decimal(numeral).scaleb(-2, EXACT))


def _cast(numerals: pa.Array, arrow: pa.DataType) -> pa.Array | None:
    # Arrow's decimals wrap around in silence when there are too many digits.
    longest = pc.max(pc.binary_length(numerals)).as_py() or 0
    if longest > _MOST_DIGITS - getattr(arrow, "scale", 0):
        return None
    return cast_or_none(numerals, arrow)


def from_numerals(numerals: pa.Array, arrow: pa.DataType, context: ColumnContext) -> pa.Array:
    if context.type.kind is Kind.FLOAT:
        floats = numerals.cast(arrow)
        return only(floats, pc.is_finite(floats))
    digits, places = digits_of(arrow)
    sure = min(digits, 18) if arrow == pa.int64() else digits
    fraction = rf"(\.\d{{0,{places}}})?" if places else ""
    fitting = rf"^-?0*\d{{0,{sure}}}{fraction}$"
    if (fits := pc.match_substring_regex(numerals, fitting)).false_count:
        trimmed = pc.ascii_rtrim(pc.ascii_rtrim(numerals, "0"), ".")  # 12.000 is 12.
        numerals = pc.if_else(pc.match_substring_regex(numerals, r"\.\d*$"), trimmed, numerals)
        numerals = pc.if_else(pc.is_in(numerals, pa.array(["", "-"])), "0", numerals)  # That was .000
        fits = pc.match_substring_regex(numerals, fitting)
    values = cast_or_none(only(numerals, fits), arrow)
    if values is not None and not fits.false_count:
        return values
    if values is None:
        return per_distinct(numerals, lambda numeral: _fitted(numeral, arrow, context), arrow)
    # A short numeral holds no binary noise, so its extra places are real.
    rest = without(numerals, fits)
    is_short = pc.match_substring_regex(rest, r"^-?[\d.]{1,14}$")
    found = [values]
    if context.round and arrow != pa.int64():
        exact = only(rest, is_short).cast(pa.decimal128(38, 14))
        rounded = pc.round(exact, places, "half_towards_infinity")
        if digits < 15:
            rounded = only(rounded, pc.less(pc.abs(rounded), pa.scalar(Decimal(10**digits), exact.type)))
        found.append(rounded.cast(arrow))
    long = without(rest, is_short)
    return first_of([*found, per_distinct(long, lambda numeral: _fitted(numeral, arrow, context), arrow)])


def digits_of(arrow: pa.DataType) -> tuple[int, int]:
    """How many digits a type has before the point, and after it."""
    return (19, 0) if arrow == pa.int64() else (arrow.precision - arrow.scale, arrow.scale)


def _fitted(numeral: str, arrow: pa.DataType, context: ColumnContext) -> Decimal | int | None:
    digits, places = digits_of(arrow)
    number = Decimal(numeral)
    if not number.is_finite() or (number and number.adjusted() >= digits):
        return None
    step = Decimal(1).scaleb(-places)
    fitted = number.quantize(step, context=EXACT)
    if fitted != number:
        if not context.exact and len(number.as_tuple().digits) >= 15 and abs(number) < 1e13:
            number = Decimal(f"{number:.15g}")
            fitted = number.quantize(step, context=EXACT)
            if abs(fitted - number) <= _slack(places):
                number = fitted
        if fitted != number and not (context.round and arrow != pa.int64()):
            return None
    if arrow == pa.int64():
        return int(fitted) if -(2**63) <= fitted < 2**63 else None
    return fitted if not fitted or fitted.adjusted() < digits else None


def _slack(places: int) -> float:
    """Subtracting leaves noise within the first 15 digits: 1234.56 - 1234.5 is 0.0599999999999454."""
    return min(5e-11, 10.0 ** -(places + 5))


def from_floats(floats: pa.Array, arrow: pa.DataType, context: ColumnContext) -> pa.Array:
    if context.type.kind is Kind.FLOAT:
        return floats
    if arrow == pa.int64():
        values = cast_or_none(floats, arrow)
        if values is not None and (pc.max(pc.abs(floats)).as_py() or 0) < EXACT_BELOW:
            return values
    digits, places = digits_of(arrow)
    # A float that is the nearest one to some decimal of 15 digits or fewer is that decimal.
    exact = []
    for scale in sorted({min(places, 2), min(places, 6)}):
        factor = pa.scalar(10.0**scale, pa.float64())
        scaled = pc.round(pc.multiply(floats, factor))
        in_range = pc.less(pc.abs(scaled), pa.scalar(10.0 ** min(15, digits + scale), pa.float64()))
        fits = pc.and_(pc.equal(pc.divide(scaled, factor), floats), in_range)
        exact.append(only(scaled, fits).cast(pa.int64()).view(pa.decimal64(18, scale)).cast(arrow))
        if not fits.false_count:
            return first_of(exact)
        floats = without(floats, fits)
    floats = only(floats, pc.less(pc.abs(floats), EXACT_BELOW))
    numerals = floats.cast(pa.string())
    # Above 1e13 the sixteenth digit is a real one: a cent.
    noisy = pc.and_(pc.greater(pc.binary_length(numerals), 16), pc.less(pc.abs(floats), 1e13))
    shortened = per_distinct(only(floats, noisy), "{:.14e}".format, pa.string())
    return first_of([*exact, from_numerals(pc.coalesce(shortened, numerals), arrow, context)])


def from_native(layer: pa.Array, arrow: pa.DataType, context: ColumnContext) -> pa.Array:
    if pa.types.is_floating(layer.type):
        return from_floats(layer, arrow, context)
    if pa.types.is_integer(layer.type) and pa.types.is_decimal(arrow):
        layer = layer.cast(pa.decimal128(20, 0))
    # Arrow's decimal to float is not always the nearest float, as its text to float is.
    direct = not (pa.types.is_decimal(layer.type) and context.type.kind is Kind.FLOAT)
    values = cast_or_none(layer, arrow) if direct else None
    if values is not None:
        return values
    return from_numerals(layer.cast(pa.string()), arrow, replace(context, exact=True))
