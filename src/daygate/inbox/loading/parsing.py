"""Turns an inbox's files into the rows that are stored, and gives the hashes of those."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from msgspec import structs
from msgspec.structs import replace

from daygate.config.inboxes import InboxConfig
from daygate.config.inputs import ColumnType, Kind
from daygate.config.loads import Mode
from daygate.inbox.site import InboxSite
from daygate.ledger.deliveries import Delivery
from daygate.ledger.layouts import Layout
from daygate.reading import ReadTable, arrow_type, read_tables
from daygate.reading.arrays import repeated
from daygate.reading.batches import each
from daygate.reading.fingerprints import fingerprint_all

_FIELD_VALUES: dict[Kind, Any] = {
    Kind.TEXT: str,
    Kind.INTEGER: int,
    Kind.DATE: date.fromisoformat,
    Kind.DATETIME: datetime.fromisoformat,
}


class Parsed(NamedTuple):
    rows: pa.Table  # As they are stored.
    note: str  # What was left out of them.


def parse(site: InboxSite, files: Sequence[tuple[Delivery, Path]]) -> list[Parsed | Exception]:
    """Return the rows of each delivery's file, or its error."""
    spec = site.spec
    keys = tuple(key for key in spec.load.keys if key in spec.columns)
    required = tuple(column for column in dict.fromkeys(spec.required + keys) if column in spec.columns)
    unique = keys if spec.load.mode is Mode.UPSERT else ()
    named = [(path, delivery.file) for delivery, path in files]
    readings = read_tables(named, structs.replace(spec, required=required), zone=site.zone, unique=unique)
    pairs = zip(readings, files, strict=True)
    found = (one if isinstance(one, Exception) else (one, delivery) for one, (delivery, _) in pairs)
    return each(lambda pair: _as_stored(spec, *pair), found)


def _as_stored(spec: InboxConfig, reading: ReadTable, delivery: Delivery) -> Parsed:
    """Add the fields of the file's name, and the rows' lineage."""
    table = reading.table
    for name, kind in spec.captured.items():
        value = pa.scalar(_FIELD_VALUES[kind.kind](delivery.fields[name]), arrow_type(kind))
        table = table.append_column(name, repeated(value, len(table)))
    return Parsed(replace(reading, table=table).with_lineage(delivery.file), " ".join(reading.notes))


def row_hashes(
    spec: InboxConfig, rows: pa.Table, sizes: Sequence[int], earlier: Iterable[Layout]
) -> list[tuple[str, ...]]:
    """Return, for each run of so many rows, its hash and then those under any earlier columns."""
    hashes = (_hashes(rows, sizes, columns) for columns in _column_sets(spec, earlier))
    return list(zip(*hashes, strict=True))


def rows_hash(table: pa.Table, columns: Mapping[str, ColumnType]) -> str:
    """Of those of the columns that the table has, whatever case they are declared in."""
    return _hashes(table, [len(table)], columns)[0]


def _hashes(table: pa.Table, sizes: Sequence[int], columns: Mapping[str, ColumnType]) -> list[str]:
    types = {name.casefold(): arrow_type(kind) for name, kind in columns.items()}
    found = {name.casefold(): table[name] for name in table.column_names if name.casefold() in types}
    typed = {name: c if c.type == types[name] else c.cast(types[name]) for name, c in found.items()}
    return fingerprint_all(pa.table(typed), [size if typed else 0 for size in sizes])


def _column_sets(spec: InboxConfig, earlier: Iterable[Layout]) -> Iterator[Mapping[str, ColumnType]]:
    """Appending must not double rows that were first loaded before a column was declared."""
    yield (declared := spec.columns)
    once_declared = {frozenset(map(str.casefold, layout.columns)) for layout in earlier}
    for had in once_declared if spec.load.mode is Mode.APPEND else ():
        shared = {name: kind for name, kind in declared.items() if name.casefold() in had}
        if 0 < len(shared) < len(declared):
            yield shared
