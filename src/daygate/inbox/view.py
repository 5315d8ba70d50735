"""An inbox's table, as a DuckDB query over the stored files of its deliveries."""

from collections.abc import Sequence
from itertools import groupby

from daygate.config.inputs import ColumnType, Kind
from daygate.errors import Fault
from daygate.inbox.changes import refuse_changes
from daygate.inbox.site import Site
from daygate.ledger import deliveries, layouts
from daygate.ledger.deliveries import Stored
from daygate.ledger.layouts import Layout
from daygate.store.sql import identifier, parquet_path

_TYPES = {Kind.TEXT: "varchar", Kind.INTEGER: "bigint", Kind.FLOAT: "double", Kind.DATETIME: "timestamp"}


def table_sql(site: Site, ids: Sequence[int] | None) -> str:
    with site.ledger.read() as tx:
        known, files = layouts.of(tx, site.name), deliveries.stored(tx, site.name)
    if ids is None:
        files = [file for file in files if file.in_effect]
    else:
        wanted = set(ids)
        files = [file for file in files if file.id in wanted]
        if missing := wanted - {file.id for file in files}:
            raise Fault(f'Inbox "{site.name}" has no loaded delivery {min(missing)}.')
    refuse_changes(site.layout, [known[layout] for layout in sorted({file.layout for file in files})])
    sql = ""
    # Each delivery acts on the rows before it as `load` said when it came.
    for keys, era in groupby(files, lambda file: known[file.layout].row_keys):
        parts = [_read(site, known[layout], list(run)) for layout, run in groupby(era, lambda f: f.layout)]
        newer = " union all ".join(parts)
        names = ", ".join(map(identifier, keys))
        if keys and sql:
            sql = f"select * from ({sql}) anti join ({newer}) using ({names})"
        if keys:
            newer = f"select * from ({newer}) qualify _delivery = max(_delivery) over (partition by {names})"
        sql = f"({sql}) union all ({newer})" if sql else newer
    return f"select * from ({sql})" if sql else empty_sql(site.layout)


def empty_sql(declared: Layout) -> str:
    lineage = "null::varchar as _file, null::bigint as _row, null::bigint as _delivery"
    return f"select {_columns(declared, ())}, {lineage} where false"


def _read(site: Site, layout: Layout, files: Sequence[Stored]) -> str:
    paths = ", ".join(parquet_path(site.store.path(file.store_key)) for file in files)
    ids = ",".join(str(file.id) for file in files)
    # Renamed by position, since a column of the user's might hide `file_index`.
    return (
        f"select {_columns(site.layout, tuple(layout.columns))}, _file, _row, "
        f"([{ids}]::bigint[])[file_index::bigint + 1] as _delivery "
        f"from read_parquet([{paths}], hive_partitioning = false)"
    )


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
