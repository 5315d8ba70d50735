"""Finds the keys under which a sample loads, by reading it and following what the reader advises."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import pyarrow.compute as pc
from msgspec import Struct

from daygate.config.inputs import ColumnType
from daygate.reading import labels
from daygate.reading.columns import Column
from daygate.reading.grid import sift
from daygate.reading.patterns import first_cells, sparing
from daygate.reading.proposing import layout, odd_rows
from daygate.reading.proposing.sample import NEED_NO_COLUMNS, Keys, Sample, UntypedTable, spec_of
from daygate.reading.proposing.types import types_of
from daygate.reading.proposing.upsert_key import likely_key
from daygate.reading.rejection import Fix, Flaw, Rejected, quoted
from daygate.reading.shapes import Shape, shape_of
from daygate.reading.table import ReadTable
from daygate.reading.values import TEMPORAL
from daygate.wording import count, listing

T = TypeVar("T")

_MOST_ROUNDS = 25
_MOST_QUESTIONS = 6
_MOST_PATTERNS = 25
_LONGEST_CODE = 3  # Of a kind of record, such as H for a file's head and T for its trailer.


class Question(NamedTuple):
    text: str
    answers: tuple[Fix, ...]  # Empty if only the sender can put it right.


Ask = Callable[[Question], Fix | None]  # None leaves the question open.


class Proposal(Struct, frozen=True):
    """A config for files like a sample, and how the sample reads under it."""

    keys: dict[str, Any]  # As in daygate.toml, with `columns`.
    key: tuple[str, ...]  # The column that names each row, if one is sure to.
    look: UntypedTable
    other_sheets: tuple[str, ...]  # Those that hold something, and are not read.
    questions: tuple[Question, ...]  # While one is open, the sample may not load.
    reading: ReadTable | None  # With the first answer to each, if it loads then.


def propose(path: Path, *, zone: ZoneInfo, ask: Ask = lambda question: None) -> Proposal:
    return _Proposer(Sample(path, zone), ask).run()


def _with(keys: Keys, fix: Fix) -> dict[str, Any]:
    old, new = keys.get(fix.key), fix.value
    if isinstance(old, list) and isinstance(new, list) and new:
        new = old + [item for item in new if item not in old]
    elif isinstance(old, dict) and isinstance(new, dict):
        new = old | new
    return {**keys, fix.key: new}


class _Proposer(Struct):
    sample: Sample
    ask: Ask
    settled: dict[str, Any] = {}
    open: list[Question] = []

    @property
    def keys(self) -> dict[str, Any]:
        """What is settled, and the first answer to each open question, so that the next can be found."""
        return reduce(_with, (q.answers[0] for q in self.open if q.answers), dict(self.settled))

    def run(self) -> Proposal:
        tables = self._split(lambda: layout.tables_in(self.sample, self.keys))
        sheet = self._choose(tables)
        reading, seen = None, None
        for _ in range(_MOST_ROUNDS):
            untyped = [self.keys.get(key) for key in (*NEED_NO_COLUMNS, "skip_rows")]
            if untyped != seen:
                look, seen = self._split(lambda: self.sample.look(self.keys, sheet)), untyped
                types = types_of(look, self.keys.get("null_values", ()), self.sample.zone)
            if self._doubt_layout(look) or self._adopt(odd_rows.edge_notes(look, types), look, types):
                continue
            try:
                reading = self.sample.read(self._complete(self.keys, types))
            except Rejected as rejected:
                reading = None
                if not self._follow(rejected, look, types):
                    break
            else:
                if not self._doubt_rows(reading, look, types):
                    break
        if reading is None and not self.open:
            self.open.append(Question(f"{self.sample.name} has too many rows that are not data.", ()))
        keys = self._complete(self.settled, types) | self._date_order(look, types)
        is_one = (
            reading
            and not {"unpivot", "fill_down"} & keys.keys()
            and not spec_of(self.keys | keys).sheet_pattern
        )
        key = likely_key(reading.table, spec_of(keys).columns) if reading and is_one else ()
        is_all = "{" in self.keys.get("sheet", "")
        others = (t.sheet or "" for t in tables if t.sheet != sheet and not is_all)
        return Proposal(keys, key, look, tuple(others), tuple(map(self._in_full, self.open)), reading)

    def _in_full(self, question: Question) -> Question:
        """With each answer as its key's whole value, so that it can stand in for the line that is there."""
        answers = (fix._replace(value=_with(self.settled, fix)[fix.key]) for fix in question.answers)
        return question._replace(answers=tuple(answers))

    def _split(self, split: Callable[[], T]) -> T:
        """Split the sample into cells. A key may be needed even for that."""
        try:
            return split()
        except Rejected as rejected:
            if not rejected.fixes or rejected.fixes[0].key in self.keys:
                raise
            self._put(Question(rejected.faults[0], rejected.fixes))
            return self._split(split)

    def _choose(self, tables: Sequence[layout.Table]) -> str | None:
        """The sheet whose columns are proposed."""
        if not tables:
            return None
        best = tables[0]
        twins = [t for t in tables if t.headings == best.headings and t.size and not t.is_hidden]
        rivals = [t for t in tables if t.size * 2 > best.size > 0 and not t.is_hidden]
        names = [table.sheet or "" for table in (twins if len(twins) > 1 else rivals)]
        if len(names) > 1:
            are = "have the same headings" if len(twins) > 1 else "each hold a table"
            answers = [Fix("sheet", "{sheet}")] * (len(twins) > 1) + [
                Fix("sheet", name) for name in names[:9]
            ]
            self._put(Question(f"The sheets {listing(map(quoted, names[:20]))} {are}.", tuple(answers)))
            best = next((table for table in tables if table.sheet == self.keys["sheet"]), best)
        elif len(tables) > 1 and (len(twins) < sum(t.headings == best.headings for t in tables) or best.keys):
            self.settled["sheet"] = best.sheet
        self.settled |= best.keys
        if (
            "widths" in best.keys and "header" in best.keys
        ):  # With no headings, where a column ends is a guess.
            widths = Fix("widths", self.settled.pop("widths"))
            self._put(
                Question(f"{self.sample.name} seems to have columns of fixed widths. Check each.", (widths,))
            )
        return best.sheet

    def _complete(self, keys: Keys, types: dict[str, ColumnType]) -> dict[str, Any]:
        """The keys with `columns`, in which an answer has the last word."""
        columns = {name: str(type) for name, type in types.items()}
        more: dict[str, Any] = {}
        if months := layout.months_across(types):
            widest = max(
                (columns[name] for name in months),
                key=["integer", "money", "decimal", *columns.values()].index,
            )
            columns = {n: t for n, t in columns.items() if n not in months and not labels.is_bare(n)}
            names, values = (
                next(n + "_" * k for k in range(9) if n + "_" * k not in map(str.lower, columns))
                for n in ("period", "value")
            )
            columns |= {names: "date", values: widest.replace("integer", "decimal")}
            more["unpivot"] = {"names": names, "values": values}
        # The columns that daygate adds, as in a file that it wrote, need other names.
        for name in [name for name in columns if name.casefold() in ("_file", "_row", "_delivery")]:
            columns[f"sent{name}"] = columns.pop(name)
            more = _with(more, Fix("headings", {f"sent{name}": [name]}))
        return {**keys, **more, "columns": columns | keys.get("columns", {})}

    def _put(self, question: Question) -> None:
        if answer := self.ask(question) if question.answers else None:
            self.settled = _with(self.settled, answer)
        else:
            self.open.append(question)

    def _adopt(self, fixes: Iterable[Fix], look: UntypedTable, types: dict[str, ColumnType]) -> bool:
        """Set those keys that the sample leaves no doubt about. Whether that changed anything."""
        before = self.keys
        for fix in fixes:
            if not fix.is_sure or _with(self.keys, fix) == self.keys:
                continue
            if fix.key != "skip_rows" or self._skips_no_data(fix, look, types):
                self.settled = _with(self.settled, fix)
        return self.keys != before

    def _skips_no_data(self, fix: Fix, look: UntypedTable, types: dict[str, ColumnType]) -> bool:
        if len(self.settled.get("skip_rows", ())) >= _MOST_PATTERNS:
            return False
        spec = spec_of({fix.key: fix.value})
        for block in look.blocks:
            skipped = pc.is_in(block.rows, sift(block, look.body, spec).skipped)
            if skipped.true_count and odd_rows.has_figures(
                block.take(pc.indices_nonzero(skipped)), look, types
            ):
                return False
        return True

    def _follow(self, rejected: Rejected, look: UntypedTable, types: dict[str, ColumnType]) -> bool:
        """Act on a rejection. Whether there is anything new to try."""
        flaws = [self._with_answers(flaw, look) for flaw in rejected.flaws]
        if self._adopt((fix for flaw in flaws for fix in flaw.fixes), look, types):
            return True
        before, text = self.keys, rejected.faults[0]
        answers = tuple(
            fix for fix in (flaws[0].fixes if flaws else rejected.fixes) if _with(before, fix) != before
        )
        if all(question.text != text for question in self.open):
            self._put(Question(text, answers))
        return self.keys != before and len(self.open) < _MOST_QUESTIONS

    def _with_answers(self, flaw: Flaw, look: UntypedTable) -> Flaw:
        """Add to the reader's own: that an uneven line at an end is no row, or a column is text after all."""
        keys = {fix.key for fix in flaw.fixes}
        if "uneven_rows" in keys and (first := odd_rows.at_an_end(flaw.row, look)):
            fixes = tuple(fix._replace(is_sure=False) for fix in flaw.fixes)
            others = [first_cells(block).filter(pc.not_equal(block.rows, flaw.row)) for block in look.data]
            skips = sparing(first, others)
            if len(first) <= _LONGEST_CODE or labels.is_label(first):
                return flaw._replace(fixes=(*skips, *fixes))
            return flaw._replace(fixes=(*fixes, *skips)) if shape_of(first) is Shape.WORDS else flaw
        names = [name for name, at in look.body.header.positions.items() if (at,) == flaw.columns]
        if keys & {"date_order", "decimal", "fill_down"} or "merged" in flaw.problem:
            return flaw
        return flaw._replace(fixes=(*flaw.fixes, *(Fix("columns", {name: "text"}) for name in names)))

    def _doubt_layout(self, look: UntypedTable) -> bool:
        """Ask about a header that may be data, and about a second table. Whether that changed the keys."""
        before, place, header = self.keys, look.body.place, look.body.header
        numbers = [text for text in header.names.values() if shape_of(text) is Shape.NUMBER]
        if header.row and "header" not in before and len(numbers) == 1 and look.body.sheet.unit != "row":
            text = f"{place}, {place.spot(header.row)}: {quoted(numbers[0])} may be a heading or a value."
            self._put(Question(text, (Fix("header", True), Fix("header", False))))
        elif "stop_at_blank_row" not in before and (row := odd_rows.second_table(look)):
            cells = quoted(" | ".join(row[1].values()))
            text = f"{place}, {place.spot(row[0])}: {cells} seems to head another table."
            self._put(Question(text, (Fix("stop_at_blank_row", True), Fix("stop_at_blank_row", False))))
        return self.keys != before

    def _doubt_rows(self, reading: ReadTable, look: UntypedTable, types: dict[str, ColumnType]) -> bool:
        """Ask about rows that load, but are unlike the others. Whether there were any."""
        table = reading.table
        if (
            "required" in self.settled
            or len(table) < 3
            or not (odd := odd_rows.unlike_the_rest(table, types))
        ):
            return False
        place, index = look.body.place, odd.indices[0]
        cells = (str(value) for value in table.slice(index, 1).to_pylist()[0].values() if value is not None)
        text = (
            f"{place}, {place.spot(reading.row_numbers[index].as_py())}: {quoted(', '.join(cells))} "
            f"{odd.what}. In all, {odd.column} is empty in {count(len(odd.indices), 'row')}."
        )
        self.settled["required"] = [odd.column]  # Until someone has answered, this keeps them from loading.
        fills = [Fix("fill_down", [odd.heads])] if odd.heads else []
        self._put(Question(text, (*fills, Fix("skip_rows", [{odd.column: ""}]), Fix("required", []))))
        return True

    def _date_order(self, look: UntypedTable, types: dict[str, ColumnType]) -> dict[str, str]:
        """The order that the sample proves, since the next file may have no day past the 12th."""
        if "date_order" in self.keys:
            return {}
        spec, orders = (
            spec_of({key: self.keys[key] for key in ("years_from",) if key in self.keys}),
            set[str](),
        )
        for name, at in look.body.header.positions.items():
            if types[name].kind in TEMPORAL:
                column = Column(name, types[name], at, spec, self.sample.zone)
                for block in look.data:
                    column.add(column.read(block.column(at), block.rows))
                orders |= column.proven
        return {"date_order": orders.pop()} if len(orders) == 1 else {}
