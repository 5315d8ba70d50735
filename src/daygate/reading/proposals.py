"""Proposes a config from a sample file."""

import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa

from daygate.config.inputs import ColumnType, FileInputConfig, Kind
from daygate.reading.body import SeveralSheets
from daygate.reading.files import Proposal, opened, read_table
from daygate.reading.inference import infer_types
from daygate.reading.keys import first_rows
from daygate.reading.rejection import Rejected, quoted
from daygate.reading.table import Assembly, cut_at_blank_row
from daygate.reading.values import TEMPORAL
from daygate.reading.values.advice import key_for, readings_of, ways_to_settle
from daygate.reading.values.context import DOUBT
from daygate.wording import listing

_ID = re.compile(
    r"(?i)(^|[\W_])(id|no|nr|num|number|code|key|ref|reference|sku|order|invoice|zip|postcode)\W*$|[a-z](?-i:Id|ID|No)$|#"
)
# A customer's or a product's id may be unique in a small sample, but the next file will repeat it.
_OWN_ID = re.compile(
    r"(?i)^\W*(id|key|ref|reference)\W*$|order(?!ed)|invoice|transaction|txn|ticket|receipt|booking|payment"
)
_MONEY = re.compile(r"(?i)amount|price|cost|total|revenue|sales|balance|debit|credit|fee|tax|betrag|montant")
_PLACEHOLDERS = ("N/A", "NULL", "NaN", "-", "--", "\\N", "#N/A")
_KEY_CANDIDATES = 6


def proposal_for(path: Path, zone: ZoneInfo) -> Proposal:
    keys: dict[str, Any] = {}
    remarks: list[str] = []
    try:
        sample = _Sample(path, None, zone)
    except SeveralSheets as several:
        keys["sheet"] = several.names[0]
        remarks.append(
            f"The sheets {listing(map(quoted, several.names))} hold tables. This is for the first."
        )
        sample = _Sample(path, keys["sheet"], zone)
    best = sample.trial(keys)

    def adopt(remark: str, **more: object) -> None:
        """Keep a key only if more of the sample's columns get a real type with it."""
        nonlocal best
        trial = sample.trial(keys | more)
        if _merit(trial) > _merit(best) and len(trial.table):
            best = trial
            keys.update(more)
            remarks.append(remark)

    adopt("What is below the first blank row is left out.", stop_at_blank_row=True)
    flaws = [flaw for part in best.parts for flaw in part.flaws]
    if flaws and all("stop_at_blank_row" in flaw.problem for flaw in flaws):
        shorter = sample.trial(keys | {"stop_at_blank_row": True})
        if len(shorter.table) == len(best.table):
            best, keys["stop_at_blank_row"] = shorter, True
            remarks.append("The notes below the first blank row are left out.")
    without_last = sample.trial(keys | {"totals_row": True})
    if len(without_last.rows) and without_last.rows[-1].as_py() in without_last.totals_rows():
        best, keys["totals_row"] = without_last, True
        remarks.append("The last row is a total: it is checked, then left out.")
    texts = [column for column in best.table.columns if column.type == pa.string()]
    if seen := tuple(word for word in _PLACEHOLDERS if any(text.index(word).as_py() >= 0 for text in texts)):
        adopt(f"{listing(map(quoted, seen))} will be read as an empty cell.", null_values=seen)
    adopt("Years have two digits, which will be read as 1950 to 2049. Check `years_from`.", years_from=1950)
    settled = dict(keys)
    for column in best.columns:
        if column.is_undecided and key_for(column.type) not in settled:
            # A guess here would be a silent wrong value later, so the key is left for a person to set.
            key = key_for(column.type)
            settled[key] = readings_of(column.type)[0]
            ways = ways_to_settle(column.type, column.proofs[DOUBT].value)
            remarks.append(
                f"{column.name} holds {column.proofs[DOUBT]}, which can be read in two ways. Set {ways}."
            )
    for column in best.columns:
        if len(column.proven) == 1 and column.type.kind in TEMPORAL:  # The next file may have no day past 12.
            orders = set().union(*(other.proven for other in best.columns if other.type.kind in TEMPORAL))
            keys.update({"date_order": orders.pop()} if len(orders) == 1 else {})
    columns = {column.name: _usual_type(column.name, column.type) for column in best.columns}
    table = best.table[:-1] if keys.get("totals_row") else best.table
    try:
        read_table(path, FileInputConfig(columns=columns, **settled | keys), name=path.name, zone=zone)
    except Rejected as rejected:
        remarks.append(f"The sample itself would be rejected. {rejected.summary}")
    sheet = keys.pop("sheet", None)
    return Proposal(sheet, columns, _likely_key(table, columns), keys, tuple(remarks), len(table))


class _Sample:
    """Read once, to be typed under several configs."""

    def __init__(self, path: Path, sheet: str | None, zone: ZoneInfo) -> None:
        with opened(path, FileInputConfig(sheet=sheet), path.name) as body:
            self.body, self.blocks, self.zone = body, list(body.blocks), zone

    def trial(self, keys: dict[str, Any]) -> Assembly:
        spec, body = FileInputConfig(**keys), replace(self.body, blocks=iter(self.blocks))
        cut_at_blank_row(body, spec)
        return Assembly(body, infer_types(body, spec, self.zone, bold=True), spec, self.zone)


def _merit(trial: Assembly) -> tuple[int, bool]:
    typed = sum(column.type.kind is not Kind.TEXT for column in trial.columns)
    return typed, all(part.ragged is None for part in trial.parts)


def _usual_type(name: str, type: ColumnType) -> ColumnType:
    """Allows for what the next file will hold: an id with a letter in it, or an amount with cents."""
    if type.kind is Kind.INTEGER and _ID.search(name):
        return ColumnType(Kind.TEXT)
    return ColumnType.parse("money") if type.kind is Kind.INTEGER and _MONEY.search(name) else type


def _counts_rows(values: pa.ChunkedArray) -> bool:
    """1, 2, 3 and so on, which the next file will start again."""
    counters = (pa.chunked_array([pa.arange(first, first + len(values))]) for first in (0, 1))
    return values.type == pa.int64() and any(map(values.equals, counters))


def _likely_key(table: pa.Table, columns: dict[str, ColumnType]) -> tuple[str, ...]:
    usable = [
        name
        for name, type in columns.items()
        if type.kind in (Kind.TEXT, Kind.INTEGER, Kind.DATE)
        and not table[name].null_count
        and not _counts_rows(table[name])
    ]
    are_events = any(type.kind in (*TEMPORAL, Kind.DECIMAL) for type in columns.values())
    named = [name for name in usable if _ID.search(name) and (_OWN_ID.search(name) or not are_events)]
    named = [name for name in named if not re.search("(?i)zip|post|phone", name)][:_KEY_CANDIDATES]
    singles = [(name,) for name in named]
    pairs = [pair for pair in combinations(usable[:_KEY_CANDIDATES], 2) if set(pair) & set(named)]
    return next(
        (key for key in (*singles, *pairs) if len(table) and first_rows(table.select(key)) is None), ()
    )
