"""An inbox's table, as a DuckDB query over the stored files of its deliveries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path

from daygate.config.inputs import ColumnType, Kind
from daygate.errors import Fault
from daygate.inbox.batch_files import PART_SQL, ROW_SQL, packs_to_read
from daygate.inbox.changes import refuse_changes
from daygate.inbox.site import InboxSite
from daygate.ledger import Ledger, deliveries, layouts
from daygate.ledger.deliveries import Stored
from daygate.ledger.layouts import Layout, TableShape
from daygate.store import Store
from daygate.store.sql import identifier, literal, parquet_path, up_to

_TYPES = {Kind.TEXT: "varchar", Kind.INTEGER: "bigint", Kind.FLOAT: "double", Kind.DATETIME: "timestamp"}


def table_sql(site: InboxSite, ids: Sequence[int] | None, through: date | None = None) -> str:
    """Return a SELECT for the rows of these deliveries, or of those in effect, dated up to `through`."""
    return shaped_sql(site.ledger, site.store, site.shape, ids, through)


def shaped_sql(
    ledger: Ledger, store: Store, shape: TableShape, ids: Sequence[int] | None, through: date | None
) -> str:
    """The same for any shape that the inbox has had, even if it is no longer declared."""
    declared = shape.layout
    with ledger.read() as tx:
        known, files = layouts.of(tx, declared.inbox), deliveries.stored(tx, declared.inbox)
    if ids is None:
        files = [file for file in files if file.in_effect]
    else:
        wanted = set(ids)
        files = [file for file in files if file.id in wanted]
        if missing := wanted - {file.id for file in files}:
            raise Fault(f'Inbox "{declared.inbox}" has no loaded delivery {min(missing)}.')
    refuse_changes(declared, [known[layout] for layout in sorted({file.layout for file in files})])
    sql = ""
    # Each delivery acts on the rows before it as `load` said when it came.
    for keys, found in groupby(files, lambda file: known[file.layout].row_keys):
        era = list(found)
        runs = groupby(era, lambda file: file.layout)
        newer = " union all ".join(
            part for n, run in runs for part in _reads(store, declared, known[n], list(run))
        )
        newer = up_to(newer, shape.date_column, through)
        names = ", ".join(map(identifier, keys))
        if keys and sql:
            sql = f"select * from ({sql}) anti join ({newer}) using ({names})"
        if keys and len(era) > 1:
            newer = _last_of_each_key(ranked(shape, newer, keys, era, through), keys)
        sql = f"({sql}) union all ({newer})" if sql else newer
    return f"select * from ({sql})" if sql else empty_sql(declared)


def _last_of_each_key(ranked_rows: str, keys: Sequence[str]) -> str:
    is_highest = f"_rank = max(_rank) over (partition by {', '.join(map(identifier, keys))})"
    return f"select * exclude (_rank) from ({ranked_rows}) qualify {is_highest} order by _delivery, _row"


def ranked(
    shape: TableShape, rows: str, keys: Sequence[str], files: Sequence[Stored], through: date | None = None
) -> str:
    """Return a SELECT that adds `_rank`. Of the rows of one key, those with the highest stand.

    That is the delivery that has the newest day for the key, then the newest date in its name, and then the
    last to arrive. A row's time of day is no guide, since it may be the very thing that is corrected.
    """
    partition = f"over (partition by {', '.join(map(identifier, keys))}"
    dates = [_named_date(shape, name, through) for name in shape.date_fields if name not in keys]
    if shape.date_column and shape.date_column not in keys:
        # A mistyped year is past every delivery's last day, and must not keep its row from being mended.
        horizon = max((file.last_day for file in files if file.last_day), default=str(date.max))
        day = f"{identifier(shape.date_column)}::date"
        dates.insert(0, f"max(if({day} <= '{horizon}', {day}, null)) {partition}, _delivery)")
    ranks = [f"coalesce({value}::timestamp, '-infinity')" for value in dates]
    rank = f"row({', '.join(ranks)}, _delivery)" if ranks else "_delivery"
    return f"select *, {rank} as _rank from ({rows})"


def _named_date(shape: TableShape, field: str, through: date | None) -> str:
    """Return SQL for a date in a file's name. For a report, a later one is no better than its own."""
    named = identifier(field)
    if through and shape.date_column and shape.layout.columns[field].kind is Kind.DATE:
        return f"if({named} > '{through}', '{through}'::date, {named})"
    return named


def empty_sql(declared: Layout) -> str:
    lineage = "null::varchar as _file, null::bigint as _row, null::bigint as _delivery"
    return f"select {_columns(declared, ())}, {lineage} where false"


def _reads(store: Store, declared: Layout, layout: Layout, files: Sequence[Stored]) -> Iterator[str]:
    columns = f"{_columns(declared, tuple(layout.columns))}, _file"
    packs = packs_to_read(files)
    if packed := [file.id for file in files if file.pack_key in packs]:
        source = _source([store.path(key) for key in packs])
        yield f"select {columns}, _row, _delivery from {source} where _delivery in (select unnest({packed}))"
    if loose := [file for file in files if file.pack_key not in packs]:
        yield f"from (select {columns}, {ROW_SQL} as _row, {_numbered(store, loose)}) where _delivery notnull"


def _numbered(store: Store, files: Sequence[Stored]) -> str:
    """Return the end of a SELECT, which gives each row its `_delivery`, or null if it is none of these.

    Rows are stored before their delivery has a number, so that is looked up by their file and their part.
    """
    parts: dict[str, dict[int, int]] = defaultdict(dict)
    for file in files:
        parts[file.file_key][file.part] = file.id
    ids = ([own.get(part, "null") for part in range(max(own) + 1)] for own in parts.values())
    by_file = ", ".join(f"[{', '.join(map(str, own))}]" for own in ids)
    names = ", ".join(literal(key.rpartition("/")[2]) for key in parts)
    number = f"([{by_file}]::bigint[][])[list_position([{names}], parse_filename(_delivery))][{PART_SQL} + 1]"
    return (
        f"{number} as _delivery from {_source(map(store.path, parts), 'filename = ' + literal('_delivery'))}"
    )


def _source(paths: Iterable[Path], *options: str) -> str:
    files = f"[{', '.join(map(parquet_path, paths))}]"
    return f"read_parquet({', '.join([files, 'hive_partitioning = false', *options])})"


def _columns(declared: Layout, stored: Sequence[str]) -> str:
    had = {name.casefold(): identifier(name) for name in stored}
    return ", ".join(
        f"{had.get(name.casefold(), 'null')}::{_type(kind)} as {identifier(name)}"
        for name, kind in declared.columns.items()
    )


def _type(declared: ColumnType) -> str:
    if declared.kind is Kind.DECIMAL:
        return f"decimal({declared.precision},{declared.scale})"
    return _TYPES.get(declared.kind, declared.kind.value)
