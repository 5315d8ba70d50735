"""What a format says that its number does not: a currency, a side of a ledger, an id's zeros."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.reading.arrays import any_of, first_of, first_true, first_value, only, per_distinct, without
from daygate.reading.cells import Cells, Pick
from daygate.reading.values.currencies import currency

SIDES = ("Dr", "Cr")

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|.', re.S | re.I)
_CONDITION = re.compile(r"\[([<>]=?|=)(\d+)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIGITS = ("0", "#", "?")


def _literal(token: str) -> str:
    """The text that a token shows, if it is not a digit's place."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in '"\\':
        return token[1:].removesuffix('"')
    return "" if token[0] in "[_*0#?.," or len(token) > 1 else token


class NumberFormat(NamedTuple):
    sections: tuple[tuple[str, ...], ...]  # The tokens of each.
    label: str = ""  # A currency, or one of SIDES.
    is_id: bool = False  # Such as 000-00-0000.

    def id_of(self, number: float) -> str | None:
        """A whole number as the format shows it."""
        tokens = next((tokens for tokens in self.sections if _applies(tokens, number)), None)
        places = sum(token in _DIGITS for token in tokens or ())
        if tokens is None or not places:
            return None
        digits, shown = f"{number:.0f}", []
        for token in reversed(tokens):
            if token in _DIGITS:
                places -= 1
                cut = -1 if places else 0  # The first place takes all the digits that are left.
                shown.append(digits[cut:] or ("0" if token == "0" else ""))
                digits = digits[:cut]
            else:
                shown.append(_literal(token))
        return "".join(reversed(shown)).strip()


def _applies(tokens: tuple[str, ...], number: float) -> bool:
    conditions = filter(None, map(_CONDITION.fullmatch, tokens))
    return all(_COMPARISONS[condition[1]](number, int(condition[2])) for condition in conditions)


def telling_format(code: str) -> NumberFormat | None:
    """None if the format only changes how the number looks."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    first = sections[0]
    words = "".join(map(_literal, first)).strip(" \xa0()+-")
    side = words.rstrip(".").title()
    # With a section of its own for negative numbers, the side is in the number's sign already.
    shows_sign = len(sections) > 1 and "".join(map(_literal, sections[1])).strip(" .").title() in {*SIDES} - {
        side
    }
    label = side if side in SIDES and not shows_sign else currency(words) or ""
    places = "".join(token for token in first if token in _DIGITS)
    is_whole = not {".", ",", "%", "?", "E", "e"} & {*first}
    is_id = is_whole and len(places) > 1 and (places[0] == "0" or "0000" in places)
    if label and not (is_id and label.isalpha()):  # The R of "R"0000 is more likely a prefix than rand.
        is_id = False
    return NumberFormat(tuple(map(tuple, sections)), label, is_id) if label or is_id else None


# Excel's Comma Style shows zero as a padded dash, and saves it so in a CSV file.
ZERO_DASH = NumberFormat(())


class FormattedCells(Cells, frozen=True):
    """Each format comes with a layer that is null in the rows that do not have it."""

    formats: tuple[tuple[NumberFormat, pa.Array], ...] = ()
    # In a text file: whether its separator and all its fields rule out a decimal comma.
    in_commas: Callable[[], bool] | None = None

    def picked(self, pick: Pick, size: int) -> Cells:
        plain = Cells.picked(self, pick, size)
        formats = tuple((format, pick(at)) for format, at in self.formats)
        return FormattedCells(size, plain.text, plain.native, plain.errors, formats, self.in_commas)


def with_formats(cells: Cells, formats: tuple[tuple[NumberFormat, pa.Array], ...]) -> Cells:
    if isinstance(cells, FormattedCells):
        return replace(cells, formats=formats)
    return FormattedCells(cells.size, cells.text, cells.native, cells.errors, formats) if formats else cells


def _numbers(cells: Cells) -> pa.Array | None:
    return next((layer for layer in cells.native if layer.type == pa.float64()), None)


def ids_in(cells: FormattedCells) -> pa.Array | None:
    """The whole numbers that are formatted as ids, as they are shown."""
    formats = [(format, at) for format, at in cells.formats if format.is_id]
    if not formats or (numbers := _numbers(cells)) is None:
        return None
    exact = only(numbers, pc.and_(pc.equal(pc.abs(pc.floor(numbers)), numbers), pc.less(numbers, 1e15)))
    return first_of([per_distinct(only(exact, at.is_valid()), f.id_of, pa.string()) for f, at in formats])


def zero_dashes(cells: FormattedCells) -> pa.Array | None:
    dashes = next((at for format, at in cells.formats if format is ZERO_DASH), None)
    return None if dashes is None or cells.text is None else pc.and_(dashes.is_valid(), cells.text.is_valid())


def labels_in(cells: Cells) -> dict[str, int]:
    """The first row with each label, and under "" the first number with none. Zero has no say."""
    if (numbers := _numbers(cells)) is None:
        return {}
    formats = (
        [(f.label, at) for f, at in cells.formats if f.label] if isinstance(cells, FormattedCells) else []
    )
    if not formats:
        return {} if (row := first_value(numbers)) is None else {"": row}
    telling = pc.not_equal(numbers, pa.scalar(0.0, pa.float64()))
    masks = [(label, pc.and_(telling, at.is_valid())) for label, at in formats]
    masks.append(("", without(telling, any_of(mask for _, mask in masks))))
    return {label: row for label, mask in masks if (row := first_true(mask)) is not None}
