"""Tells totals rows from data, which they would double."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from daygate.config.inputs import Kind
from daygate.reading.arrays import any_of
from daygate.reading.cells import Block, spelled
from daygate.reading.columns import Column
from daygate.reading.rejection import Flaw, quoted
from daygate.reading.values import NUMERIC

_WORDS = (
    "(grand|sub|sous)?[ -]?(totals?|totale|totales|totaal|totalt|totaux)|sum|summe|summa|suma|somme|soma|"
    "(gesamt|zwischen|end)summe|gesamt(betrag|ergebnis)?|insgesamt|ergebnis|(overall )?result|eindtotaal|"
    "razem|celkem|összesen|yhteensä|i alt|toplam|итого|всего"
)
_ASIAN = r"合\s*[计計]|总计|總計|総計|小[计計]|합계"
_LABEL = re.compile(rf"(?i)^\W*({_WORDS})\b|\s({_WORDS})\W*$|^\W*({_ASIAN})")
_BARE_LABEL = rf"(?i)\W*({_WORDS}|{_ASIAN})\W*"
_MOST_LABELS = 1000  # From each end of the table.
_CHANCE_RULED_OUT = 5  # Among fewer numbers, one may well happen to be the sum of the others.


class Label(NamedTuple):
    """A cell with a word such as "Total" in it, which may also be a customer's name."""

    row: int
    position: int
    text: str


def labels_in(block: Block, columns: Sequence[Column]) -> list[Label]:
    descriptive = [block.column(column.position) for column in columns if column.type.kind not in NUMERIC]
    if len(descriptive) == len(columns):
        return []
    texts = {at: cells.text for at, cells in block.columns.items() if cells.text is not None}
    rows = block.rows
    if len(descriptive) > 1:
        # Searching every cell would be slow, and a totals row has gaps or is at one end.
        gaps = [pc.invert(cells.filled()) for cells in descriptive if cells.count < len(block)]
        chosen = pa.array([0, len(block) - 1], pa.uint64())
        if gaps:
            chosen = pa.concat_arrays([chosen, pc.indices_nonzero(any_of(gaps))])
        texts, rows = {at: text.take(chosen) for at, text in texts.items()}, rows.take(chosen)
    if not texts:
        return []
    cells, at = pa.concat_arrays(list(texts.values())), list(texts)
    hits = pa.arange(0, len(cells))
    if len(cells) > 300:  # Below that, compiling the pattern costs more than it saves.
        hits = pc.indices_nonzero(pc.match_substring_regex(cells, f"(?i){_WORDS}|{_ASIAN}"))
        cells = cells.take(hits)
    found = zip(hits.to_pylist(), cells.to_pylist(), strict=True)
    labels = [(divmod(hit, len(rows)), text) for hit, text in found if text and _LABEL.search(text[:200])]
    return [Label(rows[index].as_py(), at[column], text) for (column, index), text in labels]


class Totals:
    """Compares rows of a typed table with the sums of other rows."""

    def __init__(self, table: pa.Table, rows: pa.Array, columns: Sequence[Column]) -> None:
        self.table, self.rows = table, rows
        self.descriptive = [column for column in columns if column.type.kind not in NUMERIC]
        self.numeric = [column for column in columns if column.type.kind in NUMERIC]

    def _stated(self, index: int) -> list[tuple[Column, Any]]:
        values = ((column, self.table[column.name][index].as_py()) for column in self.numeric)
        return [(column, value) for column, value in values if value is not None]

    def _sum(self, column: Column, start: int, stop: int) -> Any:
        values = self.table[column.name][start:stop]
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
        ordered, start, size = sorted(set(labels)), 0, len(self.table)
        for label in ordered[:_MOST_LABELS] + ordered[_MOST_LABELS:][-_MOST_LABELS:]:
            index = pc.search_sorted(self.rows, pa.scalar(label.row, pa.int64())).as_py()
            # With one row to add up, a customer called Total may simply have bought the same.
            spans = [(start, index)] if 2 <= index - start <= 10_000 else []
            spans += [(0, index)] if index == size - 1 > 1 else [(1, size)] if index == 0 < size - 2 else []
            if self._looks_like_total(label, index) or any(self._sums_up(index, *span) for span in spans):
                found.setdefault(label.row, label.text)
                start = index + 1
        return found

    def _looks_like_total(self, label: Label, index: int) -> bool:
        """It has numbers, and nothing else that the table's rows usually have."""
        others = [self.table[c.name] for c in self.descriptive if c.position != label.position]
        usual = [values for values in others if values.null_count * 2 <= len(values) + 1]
        if not self._stated(index) or any(values[index].is_valid for values in others):
            return False
        if usual:
            return True
        # With nothing else to go by, "Total" may be a name unless it comes last. "Subtotal" is not.
        is_last = 0 < index == len(self.table) - 1
        return bool(re.fullmatch(_BARE_LABEL, label.text)) and (is_last or len(label.text) > len("Result"))

    def ends_in_total(self, has_gaps: bool) -> bool:
        """Whether the last row, whatever it is called, is the sum of the others beyond coincidence."""
        index = len(self.table) - 1
        summed = self._sums_up(index, 0, index)
        if not summed:
            return False
        stated = {column.name: value for column, value in self._stated(index)}
        parts = max(pc.sum(pc.greater(self.table[c.name][:index], 0)).as_py() or 0 for c in summed)
        if not has_gaps:
            return parts >= _CHANCE_RULED_OUT and len(summed) == len(stated)
        if self.descriptive and not any(self.table[c.name][index].is_valid for c in self.descriptive):
            return True
        digits = max(len(re.sub(r"\D", "", _plain(stated[c.name])).strip("0")) for c in summed)
        return parts >= _CHANCE_RULED_OUT or (index > 1 and digits > 2)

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
                f"{_plain(self._sum(column, 0, index))}. "
                "Look for missing rows, or a missing or outdated total.",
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
