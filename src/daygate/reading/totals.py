"""Tells totals rows from data, which they would double."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from daygate.config.inputs import Kind
from daygate.reading.arrays import all_of, any_of
from daygate.reading.cells import Block, Cells, spelled
from daygate.reading.columns import Column
from daygate.reading.rejection import Flaw, quoted
from daygate.reading.values import NUMERIC, TEMPORAL

_WORDS = (
    "(grand|sub|sous)?[ -]?(totals?|totale|totales|totaal|totalt|totaux)|sum|summe|summa|suma|somme|soma|"
    "(gesamt|zwischen|end)summe|gesamt(betrag|ergebnis)?|insgesamt|ergebnis|(overall )?result|eindtotaal|"
    "total(summa?|betrag|beløb)|totaalbedrag|razem|ogółem|celkem|spolu|ukupno|kokku|összesen|yhteensä|i alt|"
    'toplam|jumlah|tổng( cộng)?|итого|всего|разом|σύνολο|المجموع|סה["״]כ'
)
_ASIAN = r"合\s*[计計]|总计|總計|総計|小[计計]|計$|총?합계|[총소]계|รวม"
_BALANCE = (
    "(opening|closing|beginning|ending) balance|balance (brought|carried) forward|"
    "(anfangs|end|schluss|begin|eind)saldo|(saldo|solde) (ini[ctz]iale?|finale?)"
)
_STARS = r"^\*+$"  # SAP's mark for a subtotal.
_LABEL = re.compile(rf"(?i)^\W*({_WORDS}|{_BALANCE})\b|\s({_WORDS})\W*$|^\W*({_ASIAN})|{_STARS}")
_BARE_LABEL = rf"(?i)\W*({_WORDS}|{_ASIAN})\W*"
_MOST_LABELS = 1000  # From each end of the table.
_MOST_WORDLESS = 20  # From each end of a block.
_CHANCE_RULED_OUT = 5  # Among fewer numbers, one may well happen to be the sum of the others.


class Label(NamedTuple):
    """A cell with a word such as "Total" in it, which may also be a customer's name."""

    row: int
    position: int
    text: str  # Empty for a row that has only numbers.


def labels_in(block: Block, columns: Sequence[Column]) -> list[Label]:
    descriptive = [block.column(column.position) for column in columns if column.type.kind not in NUMERIC]
    if len(descriptive) == len(columns):
        return []
    return _worded(block, descriptive) + _wordless(block, descriptive)


def _wordless(block: Block, descriptive: Sequence[Cells]) -> list[Label]:
    if not descriptive or any(cells.count == len(block) for cells in descriptive):
        return []
    bare = pc.invert(any_of(cells.filled() for cells in descriptive))
    if not 0 < bare.true_count <= len(block) // 2 + 1:
        return []
    part = block.take(pc.indices_nonzero(bare))
    texts = [cells.text for cells in part.columns.values() if cells.text is not None]
    no_words = [pc.invert(pc.match_substring_regex(text, r"\pL{4}").fill_null(False)) for text in texts]
    rows = part.rows.filter(all_of(no_words)) if no_words else part.rows
    return [
        Label(row, -1, "") for row in rows[:_MOST_WORDLESS].to_pylist() + rows[-_MOST_WORDLESS:].to_pylist()
    ]


def _worded(block: Block, descriptive: Sequence[Cells]) -> list[Label]:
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
        hits = pc.indices_nonzero(
            pc.match_substring_regex(cells, f"(?i){_WORDS}|{_ASIAN}|{_BALANCE}|{_STARS}")
        )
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
            if self._is_total(label, index, spans):
                found[label.row] = found.get(label.row) or label.text
                start = index + 1
        return found

    def _is_total(self, label: Label, index: int, spans: list[tuple[int, int]]) -> bool:
        if not label.text:
            return self._is_wordless_total(index, spans)
        if re.search(_STARS, label.text) and self._described_by(index, label):
            return False
        if re.search(f"(?i){_BALANCE}", label.text):
            # In a column of running balances, which nobody adds up, it does no harm.
            if all(re.search("(?i)balance|saldo|solde", column.name) for column, _ in self._stated(index)):
                return False
        elif self._names_row_above(label, index):
            spans = [*spans, (index - 1, index)]
        return (
            self._looks_like_total(label, index)
            or any(self._sums_up(index, *span) for span in spans)
            or self._is_dated_total(label, index)
        )

    def _described_by(self, index: int, label: Label) -> list[Column]:
        """The descriptive columns that this row has, besides its label."""
        others = (column for column in self.descriptive if column.position != label.position)
        return [column for column in others if self.table[column.name][index].is_valid]

    def _texts_beside(self, label: Label) -> pa.ChunkedArray | None:
        own = (c for c in self.descriptive if c.position == label.position and c.type.kind is Kind.TEXT)
        return next((self.table[column.name] for column in own), None)

    def _names_row_above(self, label: Label, index: int) -> bool:
        """As "North Total" does, under "North"."""
        texts = self._texts_beside(label)
        above = texts[index - 1].as_py() if texts is not None and index else None
        return bool(
            above and above != label.text and re.fullmatch(_BARE_LABEL, label.text.replace(above, ""))
        )

    def _is_dated_total(self, label: Label, index: int) -> bool:
        """A last row with a date, a label that no other row has, and the largest number."""
        texts = self._texts_beside(label)
        if texts is None or not 1 < index == len(self.table) - 1 or not re.fullmatch(_BARE_LABEL, label.text):
            return False
        if any(column.type.kind not in TEMPORAL for column in self._described_by(index, label)):
            return False
        stated = self._stated(index)
        largest = (pc.max(pc.abs(self.table[column.name][:index])).as_py() for column, _ in stated)
        is_largest = [top is not None and abs(v) > top for top, (_, v) in zip(largest, stated, strict=True)]
        return bool(stated) and all(is_largest) and texts.index(label.text).as_py() == index

    def _is_wordless_total(self, index: int, spans: list[tuple[int, int]]) -> bool:
        stated = [(column, value) for column, value in self._stated(index) if value]
        texts = [self.table[column.name] for column in self.descriptive]
        if not stated or not any(values.null_count * 2 <= len(values) for values in texts):
            return False
        always = sum(not values[:index].null_count for values in texts)
        for span in spans:
            summed = self._sums_up(index, *span)
            # Where rows often lack a name, 1, 1, 2 is chance.
            is_rare = any(values.null_count == 1 for values in texts)
            if summed and (
                is_rare or any(_digits(value) > 2 or value >= 100 for c, value in stated if c in summed)
            ):
                return True
        below = [self.table[column.name][index + 1 :] for column in self.numeric]
        # A total or two, such as a sum and an average, at the foot of rows that all have their names.
        if index < 2 or not always or any(len(values) - values.null_count > 2 for values in below):
            return False
        if any(self._is_data(later) for later in range(index + 1, min(index + 10, len(self.table)))):
            return False
        numbers_above = min(index - self.table[column.name][:index].null_count for column, _ in stated)
        return (always > 1 and numbers_above > 2) or all(
            self._summarises(column, value, index) for column, value in stated
        )

    def _is_data(self, index: int) -> bool:
        return bool(self._stated(index)) and any(self.table[c.name][index].is_valid for c in self.descriptive)

    def _summarises(self, column: Column, stated: Any, index: int) -> bool:
        """Whether it is the mean of the rows above, or a sum whose range has not grown with them."""
        above = self.table[column.name][:index].drop_null().cast(pa.float64(), safe=False)
        if len(above) < 2:
            return False
        results = [pc.mean(above).as_py()] if pc.count_distinct(above).as_py() > 1 else []
        results += pc.cumulative_sum(above)[1:][-20:].to_pylist() if _digits(stated) > 2 else []
        return any(abs(result - float(stated)) <= 0.005 for result in results)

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
        digits = max(_digits(stated[c.name]) for c in summed)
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


def _digits(number: object) -> int:
    return len(re.sub(r"\D", "", _plain(number)).strip("0"))


def _plain(number: object) -> str:
    text = f"{number:f}" if isinstance(number, Decimal) else spelled(number)
    return text.rstrip("0").rstrip(".") if len(text.partition(".")[2]) > 2 and "e" not in text else text


def unwanted(row: int, label: str, *, is_last: bool) -> Flaw:
    advice = ", or set totals_row = true to have it checked and left out" if is_last else ""
    if re.search(f"(?i){_BALANCE}", label):
        return Flaw(
            row, (), f"this is a balance ({quoted(label)}), which would count as an entry. Remove it."
        )
    if not label:
        problem = f"this looks like a totals row, which would be counted twice. Remove it{advice}."
        return Flaw(row, (), f"{problem} If it is data, fill in its other cells.")
    problem = f"this is a totals row ({quoted(label)}), which would be counted twice. Remove it{advice}."
    return Flaw(row, (), problem)
