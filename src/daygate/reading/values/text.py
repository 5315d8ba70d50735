"""Text: tidying it, and reading other cells as text or as booleans."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.reading.arrays import any_of, first_of, first_true, only, per_distinct, raw, without
from daygate.reading.cells import Cells, spelled
from daygate.reading.values.context import ColumnContext
from daygate.reading.values.number_formats import ZERO_DASH, with_formats

# Excel keeps 15 digits, and writes zeros for the rest.
EXACT_BELOW = 1e15
# How Excel saves a long id in a CSV file.
ROUNDED_ID = r"^\d([.,]\d{1,14})?E\+(1[1-9]|[2-9]\d)$"

_ASCII_SPACES = (b" ", b"\t", b"\n", b"\r", b"\x0b", b"\x0c")
_SPACES = "".join(map(chr, (*b" \t\n\r\x0b\x0c\x85\xa0", *range(0x2000, 0x200C), 0x202F, 0x205F, 0x3000)))
INVISIBLE = "\ufeff\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069"
_NO_BREAK_SPACES = ("\xa0", "\u202f")
_ASCII = bytes(range(0x80))
_BEFORE_ACCENTS = bytes(range(0xCC))  # The bytes of characters below U+0300, which are always in NFC.
_ERROR_NAMES = (
    "#N/A #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #GETTING_DATA "
    "#NV #BEZUG! #WERT! #ZAHL! #VALEUR! #NOM? #NOMBRE! #N/D #¡REF! #¡VALOR! #¡DIV/0! #¿NOMBRE? "
    "#VALORE! #RIF! #VALOR! #N/B #WAARDE! #VERW! #DEEL/0! #NAAM? #GETAL! #NOME? #NÚM! #¡NUM! #N/V "
    "#NAMN? #SAKNAS! #VÄRDEFEL! #REFERENS! #DIVISION/0! #OGILTIGT! #I/T #NAVN? #VÆRDI! #VERDI! #REFERENCE! "
    "#PUUTTUU! #ARVO! #JAKO/0! #NIMI? #VIITTAUS! #N/D! #ARG! #ADR! #DZIEL/0! #NAZWA? #LICZBA! "
    "#NENÍ_K_DISPOZICI #HODNOTA! #ODKAZ! #NÁZEV? #HIÁNYZIK #ÉRTÉK! #HIV! #NÉV? #ZÉRÓOSZTÓ! "
    "#Н/Д #ЗНАЧ! #ССЫЛКА! #ДЕЛ/0! #ИМЯ? #ЧИСЛО! #YOK #DEĞER! #BAŞV! #SAYI/0! #AD? #SAYI!"
)
_ERRORS = pa.array(_ERROR_NAMES.split(), pa.string())
_TRUE = "true t yes y 1 1.0 wahr ja j vrai oui verdadero sí si sì vero verdadeiro sim waar sant истина да 是"
_FALSE = "false f no n 0 0.0 falsch nein faux non falso não nao onwaar nee falskt nej ложь нет 否"
_BOOLEANS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_TICKS = ("x", "-1")  # True in SAP and in Access, but false or unknown beside another word for true.
_NOTHING = pa.scalar("", pa.string())


def trimmed(cells: Cells) -> Cells:
    """With its text trimmed and in NFC, and empty text as an empty cell."""
    text = cells.text
    if text is None:
        return cells
    data = raw(text)
    if not data.isascii():
        text, others = pc.utf8_trim(text, _SPACES + INVISIBLE), data.translate(None, _ASCII)
        for space in _NO_BREAK_SPACES:  # They look like spaces, so they must not make two keys of one.
            if space.encode() in others:
                text = pc.replace_substring(text, space, " ")
        may_combine = others.translate(None, _BEFORE_ACCENTS)
        if may_combine and not unicodedata.is_normalized("NFC", data.decode("utf-8", "replace")):
            text = per_distinct(text, lambda value: unicodedata.normalize("NFC", value), pa.string())
    elif any(space in data for space in _ASCII_SPACES):
        text = pc.ascii_trim_whitespace(text)
    if b"\r" in data:
        text = pc.replace_substring(text, "\r\n", "\n")
    return without_empty_text(replace(cells, text=without(text, pc.equal(text, _NOTHING))))


def without_empty_text(cells: Cells) -> Cells:
    is_empty = cells.text is not None and cells.text.null_count == cells.size
    return replace(cells, text=None) if is_empty else cells


def is_tidy(text: pa.Array) -> bool:
    """Whether `tidied` would leave every one of these texts as it is."""
    tidy = tidied(Cells(len(text), text)).text
    return tidy is not None and bool(tidy.equals(text))


def tidied(cells: Cells) -> Cells:
    """Trimmed, and with what a spreadsheet leaves in a file understood: "#N/A" is an error, not text."""
    if cells.text is None:
        return cells
    data = raw(cells.text)
    if b"=" in data and b'="' in data:  # How exports keep Excel from dropping leading zeros.
        cells = replace(cells, text=pc.replace_substring_regex(cells.text, r'^\s*="([^"]*)"\s*$', r"\1"))
    padded, cells = cells.text, trimmed(cells)
    if (text := cells.text) is None:
        return cells
    if b" " in data and b"-" in data and pc.sum(pc.binary_length(text)).as_py() < len(data):
        dashes = pc.is_in(padded, pa.array([" -   ", "-   "], pa.string()))
        cells = with_formats(cells, ((ZERO_DASH, only(dashes, dashes)),)) if dashes.true_count else cells
    suspects = [pc.is_in(text, _ERRORS)] if b"#" in data else []
    if (suspects and b"#####" in data) or (b"E" in data and b":" in data and b"Err:" in data):
        suspects.append(pc.match_substring_regex(text, r"^(#{5,}|Err:[57]\d\d)$"))
    if b"\0" in data:  # A sign of damage, which databases refuse.
        suspects.append(pc.match_substring(text, "\0"))
    if not suspects or not (wrong := any_of(suspects)).true_count:
        return cells
    errors = first_of([only(text, wrong), *([] if cells.errors is None else [cells.errors])])
    return replace(cells, text=without(text, wrong), errors=errors)


def without_nulls(cells: Cells, null_values: tuple[str, ...]) -> Cells:
    """With the texts that stand for an empty cell taken out, in any letter case."""
    if not null_values:
        return cells
    words = pa.array([word.strip().lower() for word in null_values], pa.string())
    numbers = pa.array([float(word) for word in null_values if re.fullmatch(r"-?\d+(\.\d+)?", word)], "f8")

    def emptied(layer: pa.Array | None) -> pa.Array | None:
        if layer is None:
            return None
        if layer.type == pa.string():
            return without(layer, pc.is_in(pc.utf8_lower(layer), words))
        if len(numbers) and (pa.types.is_floating(layer.type) or pa.types.is_integer(layer.type)):
            return without(layer, pc.is_in(layer.cast(pa.float64(), safe=False), numbers))
        return layer

    native = tuple(map(emptied, cells.native))
    return replace(cells, text=emptied(cells.text), native=native, errors=emptied(cells.errors))


def as_text(cells: Cells) -> pa.Array:
    """Every cell as someone would type it."""
    layers = [layer for layer in (cells.text, cells.errors) if layer is not None]
    layers += [per_distinct(layer, spelled, pa.string()) for layer in cells.native if not _is_far(layer)]
    return first_of(layers) if layers else pa.nulls(cells.size, pa.string())


def _is_far(layer: pa.Array) -> bool:
    """Whether it has a date that Python cannot hold."""
    try:
        pc.min_max(layer).as_py()
    except (OverflowError, ValueError):
        return True
    return False


def not_rounded(text: pa.Array) -> pa.Array:
    data = raw(text)
    if b"+" in data and b"E+" in data:
        return without(text, pc.match_substring_regex(text, ROUNDED_ID))
    return text


def number_as_text(numbers: pa.Array) -> pa.Array:
    if pa.types.is_decimal(numbers.type):
        return per_distinct(numbers, lambda number: f"{number:f}", pa.string())
    if not pa.types.is_floating(numbers.type):
        return numbers.cast(pa.string())
    numbers = only(numbers, pc.less(pc.abs(numbers), EXACT_BELOW))
    is_whole = pc.equal(pc.floor(numbers), numbers)
    texts = [only(numbers, is_whole).cast(pa.int64()).cast(pa.string())]
    if is_whole.false_count:
        texts.append(per_distinct(without(numbers, is_whole), spelled, pa.string()))
    return first_of(texts)


def moment_as_text(moments: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(moments.cast(pa.string()), r"( 00:00:00)?\.0+$", "")


def boolean(layer: pa.Array, context: ColumnContext) -> pa.Array:
    """Words, or the numbers 1 and 0. Each way of writing true that must stand alone is noted as a unit."""
    values = words = layer
    if layer.type != pa.bool_():
        words = layer if layer.type == pa.string() else number_as_text(layer.cast(pa.float64(), safe=False))
        values = per_distinct(words, lambda word: _BOOLEANS.get(word.lower()), pa.bool_())
    trues = {"": values}
    if values.null_count > layer.null_count:
        trues |= {tick: pc.equal(pc.ascii_lower(words), tick) for tick in _TICKS}
    for unit, mask in trues.items():
        if (row := first_true(mask)) is not None:
            context.units.setdefault(unit, row)
            values = pc.coalesce(values, only(mask, mask)) if unit else values
    return values
