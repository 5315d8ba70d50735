"""Tells totals rows from data, which they would double."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from daygate.config.inputs import Kind
from daygate.reading.arrays import any_of, positions
from daygate.reading.cells import Block, spelled
from daygate.reading.columns import Column
from daygate.reading.rejection import Flaw, quoted
from daygate.reading.values import NUMERIC

_WORDS = (
    "(grand|sub|sous)?[ -]?(totals?|totale|totales|totaal|totalt|totaux)|sum|summe|summa|suma|somme|soma|"
    "(gesamt|zwischen|end)summe|gesamt(betrag|ergebnis)?|insgesamt|ergebnis|(overall )?result|eindtotaal|"
    "razem|celkem|összesen|yhteensä|i alt|toplam|итого|всего"
)
_LABEL = rf"(?i)^\PL*({_WORDS})(\PL|$)|\s({_WORDS})\PL*$|^\PL*(合\s*[计計]|总计|總計|総計|小[计計]|합계)"
_MOST_LABELS = 2000
_CHANCE_RULED_OUT = 5  # Among fewer numbers, one may well happen to be the sum of the others.


class Label(NamedTuple):
    """A row with a word such as "Total" in it, which may also be a customer's name."""

    row: int
    position: int
    text: str
    alone: bool  # The table's other descriptive columns are empty.


def labels_in(block: Block, columns: Sequence[Column]) -> list[Label]:
    descriptive = [column.position for column in columns if column.type.kind not in NUMERIC]
    if len(descriptive) == len(columns) or not len(block):
        return []
    if len(descriptive) > 1:
        # Searching every cell would be slow, and a totals row has gaps or is at one end.
        gaps = [
            pc.invert(cells.filled()) for at in descriptive if (cells := block.column(at)).count < len(block)
        ]
        ends = pa.array(sorted({0, len(block) - 1}), pa.uint64())
        rows = pc.unique(pa.concat_arrays([ends, pc.indices_nonzero(any_of(gaps))])) if gaps else ends
    else:
        rows = pa.arange(0, len(block))
    texts = {at: cells.text.take(rows) for at, cells in block.columns.items() if cells.text is not None}
    if not texts:
        return []
    hits = pc.match_substring_regex(pa.concat_arrays(list(texts.values())), _LABEL)
    labels: dict[int, Label] = {}
    for hit in positions(hits, _MOST_LABELS):
        position, index = list(texts)[hit // len(rows)], rows[hit % len(rows)].as_py()
        others = [block.column(at)[index] for at in descriptive if at != position]
        alone = bool(others) and all(value is None for value in others)
        text = str(block.columns[position][index])
        labels.setdefault(index, Label(block.rows[index].as_py(), position, text, alone))
    return list(labels.values())


class Totals:
    """Compares rows of a typed table with the sums of other rows."""

    def __init__(self, table: pa.Table, rows: pa.Array, columns: Sequence[Column]) -> None:
        self.table, self.rows = table, rows
        self.numeric = [column for column in columns if column.type.kind in NUMERIC]

    def _stated(self, index: int) -> list[tuple[Column, Any]]:
        values = ((column, self.table[column.name][index].as_py()) for column in self.numeric)
        return [(column, value) for column, value in values if value is not None]

    def _sum(self, column: Column, start: int, stop: int) -> Any:
        values = self.table[column.name][start:stop]
        if column.type.kind is Kind.INTEGER:  # A sum of long ids would wrap around.
            values = values.cast(pa.decimal128(38, 0))
        return pc.sum(values, min_count=0).as_py()

    def _agrees(self, column: Column, stated: Any, start: int, stop: int) -> bool:
        total = self._sum(column, start, stop)
        if column.type.kind is Kind.FLOAT:
            return bool(abs(total - stated) <= 1e-9 * max(1.0, abs(total)))
        rounded = column.spec.round and column.type.kind is Kind.DECIMAL
        slack = Decimal(stop - start + 1).scaleb(-column.type.scale) / 2 if rounded else 0
        return bool(abs(total - stated) <= slack)

    def _sums_up(self, index: int, start: int, stop: int) -> list[Column]:
        """The columns in which this row is the sum of those rows."""
        stated = self._stated(index) if stop > start else []
        return [column for column, value in stated if value and self._agrees(column, value, start, stop)]

    def labelled(self, labels: Sequence[Label]) -> dict[int, str]:
        """The rows whose label is borne out by their shape or their numbers, and that label."""
        found: dict[int, str] = {}
        start, size = 0, len(self.table)
        for label in sorted(labels)[:_MOST_LABELS]:
            index = pc.search_sorted(self.rows, pa.scalar(label.row, pa.int64())).as_py()
            # With one row above it, a customer called Total may simply have bought the same.
            spans = [(start, index)] if 2 <= index - start <= 10_000 else []
            spans += [(0, index)] if index == size - 1 > 1 else [(1, size)] if index == 0 < size - 2 else []
            if index == 1 == size - 1 and label.text.casefold().strip(": ") in ("total", "grand total"):
                spans.append((0, 1))
            if (label.alone and self._stated(index)) or any(self._sums_up(index, *span) for span in spans):
                found[label.row], start = label.text, index + 1
        return found

    def ends_in_total(self, last: Mapping[int, object], usually_filled: set[int]) -> bool:
        """Whether the last row, whatever it is called, is the sum of the others."""
        index = len(self.table) - 1
        summed = self._sums_up(index, 0, index)
        if not summed:
            return False
        if usually_filled - last.keys():
            return index > 1 or len(last) == len(summed)
        positive = (pc.sum(pc.greater(self.table[c.name][:index], 0)).as_py() or 0 for c in summed)
        return max(positive) >= _CHANCE_RULED_OUT

    def verify_last(self) -> list[Flaw]:
        index = len(self.table) - 1
        row, stated = self.rows[index].as_py(), self._stated(index)
        if not stated:
            problem = (
                "totals_row is set, but the last row has no number to check. "
                "Add the totals row, or remove whatever is below it."
            )
            return [Flaw(row, (), problem)]
        return [
            Flaw(
                row,
                (column.position,),
                f"the total of {column.name} is given as {_plain(value)}, but the rows above add up to "
                f"{_plain(self._sum(column, 0, index))}. Look for missing rows, or a missing or outdated total.",
            )
            for column, value in stated
            if not self._agrees(column, value, 0, index)
            and not (column.type.kind is Kind.INTEGER and value == index and len(stated) > 1)  # A row count.
        ]


def _plain(number: object) -> str:
    text = f"{number:f}" if isinstance(number, Decimal) else spelled(number)
    return text.rstrip("0").rstrip(".") if len(text.partition(".")[2]) > 2 and "e" not in text else text


def unwanted(row: int, label: str, *, is_last: bool) -> Flaw:
    advice = ", or set totals_row = true to have it checked and left out" if is_last else ""
    named = f" ({quoted(label)})" if label else ""
    return Flaw(row, (), f"this is a totals row{named}, which would be counted twice. Remove it{advice}.")
