"""What the cells of a workbook mean, given its styles and its shared strings."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from enum import IntEnum
from functools import cached_property, lru_cache, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from daygate.reading.arrays import first_of, only, per_distinct, raw, without
from daygate.reading.batches import end_to_end
from daygate.reading.cells import NO_RESULT, Block, Cells, check_spread, clock_time
from daygate.reading.formats.archive import elements
from daygate.reading.formats.refusals import too_large
from daygate.reading.formats.xlsx import strict
from daygate.reading.formats.xlsx.markup import RawCells, restored
from daygate.reading.formats.xlsx.strings import SharedStrings
from daygate.reading.rejection import damaged
from daygate.reading.values.number_formats import FormattedCells, NumberFormat, telling_format, with_formats


class Code(IntEnum):
    NUMBER = 0
    SHARED = 1
    TEXT = 2
    BOOLEAN = 3
    ERROR = 4
    DATE = 5
    DURATION = 6
    UNCALCULATED = 7
    SPELLED_DATE = 8
    PADDED = 9  # Plus the width, for a format such as 00000.
    TELLING = 32  # Plus the place of its format among the telling ones.


class Styles(NamedTuple):
    codes: Sequence[int] = ()
    telling: Sequence[NumberFormat] = ()


Owners = Callable[[], pa.Array]  # Gives the place, among the sheets, of each cell's own.

_CODES = 1 << 12
_BY_TYPE = {"s": Code.SHARED, "b": Code.BOOLEAN, "e": Code.ERROR, "d": Code.SPELLED_DATE}
_DATE_FORMATS = {*range(14, 23), *range(27, 37), 45, 47, *range(50, 59), *range(71, 79), 80, 81}
_MOST_TEXT_IN_BLOCK = 200_000_000
_ROW_BITS = 31
_DAY = 86_400_000.0  # In milliseconds, which is all that Excel keeps.
_LAST_SERIAL = 2_958_466


def styles_in(part: bytes) -> Styles:
    found = elements(part, "numFmt", "xf")
    codes = dict.fromkeys(_DATE_FORMATS, int(Code.DATE)) | {46: Code.DURATION, 79: Code.DURATION}
    telling: dict[NumberFormat, int] = {}
    for _, parent, format in found:
        if parent == "numFmts":
            code = _format_code(text := format.get("formatCode", ""))
            if code == Code.NUMBER and (meaning := telling_format(text)):
                code = telling.setdefault(meaning, Code.TELLING + len(telling))
            if code >= _CODES:
                raise damaged("it has far more number formats than Excel allows")
            codes[int(format["numFmtId"])] = code
    used = (int(xf.get("numFmtId") or 0) for _, parent, xf in found if parent == "cellXfs")
    return Styles(tuple(codes.get(number, 0) for number in used), tuple(telling))


@lru_cache(maxsize=1024)
def _format_code(format: str) -> int:
    if re.fullmatch("0{2,15}", format):
        return Code.PADDED + len(format)
    bare = re.sub(r'"[^"]*"|[\\_*].', "", format).lower()
    if re.search(r"\[(h+|m+|s+)\]", bare):
        return Code.DURATION
    bare = re.sub(r"\[[^\]]*\]|general|standard", "", bare).partition(";")[0]
    is_date = re.search("[dmyhs]", bare) and not re.search(r"[#?]|(?<![s.0])0", bare)
    return Code.DATE if is_date else Code.NUMBER


class Book:
    """What the sheets of one workbook share."""

    def __init__(
        self, strings: SharedStrings, styles: Styles, *, from_1904: bool, uncalculated: bool, text_limit: int
    ) -> None:
        self.strings, self.styles = strings, styles
        self.from_1904, self.uncalculated = from_1904, uncalculated
        self.text_limit, self.text_size = text_limit, 0
        self.likeness = styles, from_1904, uncalculated  # Books that are alike can be decoded together.

    @cached_property
    def lengths(self) -> pa.Array:
        return pc.binary_length(self.strings().texts)


class _SeveralMeanings(Exception):
    """What these cells mean depends on the others in their sheet, so no other sheet may be mixed in."""


def blocks_in(cells: RawCells, books: Sequence[Book]) -> list[Block | None]:
    """Return the block of each sheet that was scanned, given its book. None for one with no values."""
    block = _Decoder(books).block(cells)
    if block is None or len(books) == 1:
        return [block] * len(books)
    edges = pc.search_sorted(block.rows, pa.arange(0, (len(books) + 1) << _ROW_BITS, 1 << _ROW_BITS))
    block = replace(block, rows=pc.bit_wise_and(block.rows, pa.scalar((1 << _ROW_BITS) - 1, pa.int64())))
    return [_own(block, slice(*ends)) if ends[0] < ends[1] else None for ends in pairwise(edges.to_pylist())]


def _own(joint: Block, rows: slice) -> Block:
    """Return one sheet's rows, without the columns and the formats that only the others have."""
    columns = {}
    for at, cells in joint.take(rows).columns.items():
        if isinstance(cells, FormattedCells):
            used = tuple(pair for pair in cells.formats if pair[1].null_count < cells.size)
            cells = with_formats(Cells(cells.size, cells.text, cells.native, cells.errors), used)
        if cells.layers:
            columns[at] = cells
    return Block(joint.rows[rows], columns)


class _Decoder:
    """Decodes several sheets as one, in which each has its own place in the high bits of its row numbers."""

    def __init__(self, books: Sequence[Book]) -> None:
        self._books, self._is_joint = books, len(books) > 1
        (self.styles, self.telling), self.from_1904, self.uncalculated = books[0].likeness

    def block(self, cells: RawCells) -> Block | None:
        rows, columns, codes, values = self._filled(cells)
        if not len(rows):
            return None
        order = pc.add(pc.shift_left(rows, pa.scalar(16, pa.int64())), columns)
        if pc.greater_equal(order[:-1], order[1:]).true_count:
            if len(pc.unique(order)) < len(order):
                raise damaged("it holds a cell twice")
            rows, columns, codes, values = (
                a.take(pc.sort_indices(order)) for a in (rows, columns, codes, values)
            )
        by_row = pc.run_end_encode(rows)
        numbers = by_row.values
        places = pc.run_end_decode(
            pa.RunEndEncodedArray.from_arrays(by_row.run_ends, pa.arange(0, len(numbers)))
        )
        # Numbers in a narrow range are sorted by counting, which is several times as fast.
        width = pc.max(codes).as_py() + 1
        groups = pc.add(pc.multiply(columns, pa.scalar(width, pa.int32())), codes)
        by_group = pc.sort_indices(groups)
        runs = pc.run_end_encode(groups.take(by_group))
        check_spread(len(numbers), len(runs.values))
        layers: dict[int, dict[str, list[pa.Array]]] = defaultdict(lambda: defaultdict(list))
        formats: dict[int, list[tuple[NumberFormat, pa.Array]]] = defaultdict(list)
        places, values, start = places.take(by_group), values.take(by_group), 0
        for group, end in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
            (column, code), own = divmod(group, width), places[start:end]
            owners = partial(_owners, numbers, own)
            for role, layer in self._decoded(code, values[start:end], owners):
                layers[column][role].append(_spread(layer, own, len(numbers)))
                if code >= Code.TELLING and role == "number":
                    formats[column].append((self.telling[code - Code.TELLING], layers[column][role][-1]))
            start = end
        plain = ((column, _cells(len(numbers), roles)) for column, roles in layers.items())
        return Block(numbers, {at: with_formats(cells, tuple(formats[at])) for at, cells in plain})

    def _alone(self) -> None:
        if self._is_joint:
            raise _SeveralMeanings

    def _filled(self, cells: RawCells) -> tuple[pa.Array, ...]:
        """Rows, columns, codes and values, without the cells that are only formatted."""
        kinds = [kind.split(" ") for kind in cells.kinds.dictionary.to_pylist()]
        indices, values = cells.kinds.indices, cells.values
        codes = pa.array([self._code(type, int(style)) for type, style, _ in kinds], pa.int32()).take(indices)
        values = without(values, pc.equal(pc.binary_length(values), pa.scalar(0, pa.int32())))
        if any(formula for *_, formula in kinds):
            # An empty result is a result if it is marked as text.
            formulas = pa.array([bool(f) and t not in ("str", "inlineStr") for t, _, f in kinds]).take(
                indices
            )
            missing = pc.and_(formulas, values.is_null())
            # Libraries that cannot calculate store 0 for every formula, and ask Excel to put that right.
            if self.uncalculated and formulas.true_count:
                self._alone()
                missing = missing if raw(values.filter(formulas)).strip(b"0") else formulas
            codes = pc.if_else(missing, pa.scalar(Code.UNCALCULATED, pa.int32()), codes)
            values = pc.if_else(missing, str(NO_RESULT), values)
        found = [cells.rows, cells.columns, codes, values, *([] if cells.owners is None else [cells.owners])]
        if values.null_count:
            found = [array.filter(values.is_valid()) for array in found]
        rows, columns, codes, values, *owners = found
        low, high = pc.min_max(rows).as_py().values()
        if len(rows) and not 0 < low <= high < 1 << _ROW_BITS:
            raise damaged("a cell has no proper address")
        if owners:
            rows = pc.add(rows, pc.shift_left(owners[0], pa.scalar(_ROW_BITS, pa.int64())))
        return rows, columns, codes, values

    def _code(self, type: str, style: int) -> int:
        if type == "n":
            return self.styles[style] if 0 <= style < len(self.styles) else Code.NUMBER
        return _BY_TYPE.get(type, Code.TEXT)

    def _decoded(self, code: int, values: pa.Array, owners: Owners) -> Iterator[tuple[str, pa.Array]]:
        if code == Code.TEXT:
            yield "text", restored(values)
        elif code in (Code.ERROR, Code.UNCALCULATED):
            yield "errors", values
        elif code == Code.SPELLED_DATE:
            yield from strict.dates_in(values)
        elif code == Code.BOOLEAN:
            yield "boolean", _parsed(values, pa.bool_())
        elif code == Code.SHARED:
            yield "text", self._shared(_parsed(values, pa.int32()), owners)
        else:
            try:
                numbers = _parsed(values, pa.float64())
            except pa.ArrowInvalid:  # Some programs forget to mark text as text.
                self._alone()
                yield "text", values
                return
            if b"n" in raw(values).lower():
                yield "errors", without(values, pc.is_finite(numbers))
                numbers = only(numbers, pc.is_finite(numbers))
            yield from self._formatted(code, numbers)

    def _shared(self, indices: pa.Array, owners: Owners) -> pa.Array:
        if self._is_joint:
            strings, starts, sizes = self._all_strings
            sheets = owners()
            if pc.min(indices).as_py() < 0 or pc.less(indices, sizes.take(sheets)).false_count:
                self._alone()
            return strings.take(pc.add(indices, starts.take(sheets))).cast(pa.string())
        book = self._books[0]
        # One long string, used in every cell, would take far more memory than the file's size suggests.
        if book.strings().may_be_long:
            size = pc.sum(book.lengths.take(indices)).as_py()
            book.text_size += size
            if size > _MOST_TEXT_IN_BLOCK or book.text_size > book.text_limit:
                raise too_large(book.text_limit)
        return book.strings().texts.take(indices).cast(pa.string())

    @cached_property
    def _all_strings(self) -> tuple[pa.Array, pa.Array, pa.Array]:
        """The strings of all the books, and for each sheet where its own start and how many they are."""
        texts = {book: book.strings().texts for book in self._books}
        starts = dict(zip(texts, accumulate(map(len, texts.values()), initial=0), strict=False))
        return (
            end_to_end([*texts.values()]),
            pa.array([starts[book] for book in self._books], pa.int64()),
            pa.array([len(texts[book]) for book in self._books], pa.int32()),
        )

    def _formatted(self, code: int, numbers: pa.Array) -> Iterator[tuple[str, pa.Array]]:
        if code == Code.NUMBER or code >= Code.TELLING:
            yield "number", numbers
            return
        low, high = pc.min_max(numbers).as_py().values()
        if code == Code.DATE and low is not None and low >= 61 and high < _LAST_SERIAL:
            yield "moment", self._moments(numbers)
            return
        taken = pc.and_(pc.greater_equal(numbers, 0.0), pc.less(numbers, float(_LAST_SERIAL)))
        if code >= Code.PADDED:
            width = code - Code.PADDED
            taken = pc.and_(
                pc.less(pc.abs(numbers), 10.0 ** (width - 1)), pc.equal(pc.abs(pc.floor(numbers)), numbers)
            )
            yield "text", pc.ascii_lpad(only(numbers, taken).cast(pa.int64()).cast(pa.string()), width, "0")
        else:
            is_time = taken if code == Code.DURATION else pc.and_(taken, pc.less(numbers, 1.0))
            yield (
                "text",
                per_distinct(only(numbers, is_time), lambda days: clock_time(timedelta(days)), pa.string()),
            )
            days = only(numbers, pc.and_not(taken, is_time))
            if not self.from_1904:  # Excel counts a 29 February 1900, which never was.
                days = pc.if_else(pc.less(days, 60.0), pc.add(days, 1.0), days)
            yield "moment", self._moments(days)
        yield "number", without(numbers, taken)

    def _moments(self, serials: pa.Array) -> pa.Array:
        milliseconds = pc.round(pc.multiply(serials, pa.scalar(_DAY, pa.float64()))).cast(pa.int64())
        epoch = pa.scalar(int(_DAY) * (24_107 if self.from_1904 else 25_569), pa.int64())
        return pc.subtract(milliseconds, epoch).view(pa.timestamp("ms")).cast(pa.timestamp("us"))


def _owners(numbers: pa.Array, places: pa.Array) -> pa.Array:
    return pc.shift_right(numbers.take(places), pa.scalar(_ROW_BITS, pa.int64()))


def _spread(values: pa.Array, places: pa.Array, rows: int) -> pa.Array:
    """Each value in its own row's place, with nulls between."""
    size, rest = len(values), rows - len(values)
    if not rest:
        return values
    # A heading above a column of numbers is the usual case.
    if places[-1].as_py() == size - 1:
        return pa.concat_arrays([values, pa.nulls(rest, values.type)])
    if places[0].as_py() == rest:
        return pa.concat_arrays([pa.nulls(rest, values.type), values])
    return pc.scatter(values, places, max_index=rows - 1)


def _parsed(values: pa.Array, type: pa.DataType) -> pa.Array:
    try:
        return values.cast(type)
    except pa.ArrowInvalid:
        return pc.ascii_trim_whitespace(values).cast(type)


def _cells(size: int, roles: dict[str, list[pa.Array]]) -> Cells:
    layers = {role: layer for role, parts in roles.items() if (layer := first_of(parts)).null_count < size}
    text, errors = layers.pop("text", None), layers.pop("errors", None)
    return Cells(size, text, tuple(layers[role] for role in sorted(layers, reverse=True)), errors)
