"""How deliveries that were read together share one stored file.

Each has its part's number in the high bits of `_row`. So a file with one delivery is just its rows.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from daygate.ledger.deliveries import Delivery, Stored
from daygate.store.files import StoredTable

if TYPE_CHECKING:
    import pyarrow as pa

_WORTH_A_PACK = 20
_ROW_BITS = 40
ROW_SQL, PART_SQL = f"_row & {(1 << _ROW_BITS) - 1}", f"(_row >> {_ROW_BITS})"


def joined(tables: Sequence["pa.Table"]) -> "pa.Table":
    """Return the rows of the file that holds these parts."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if len(tables) == 1:
        return tables[0]
    rows = pa.concat_tables(tables).combine_chunks()
    ends = pa.array(accumulate(map(len, tables)), pa.int64())
    parts = pc.search_sorted(ends, pa.arange(0, len(rows)), side="right").cast(pa.int64())
    return _with_rows(rows, pc.add(rows["_row"], pc.shift_left(parts, _ROW_BITS)))


def packs_to_read(files: Sequence[Stored]) -> list[str]:
    """Return the packs that hold enough of these deliveries to be read in place of their own files."""
    wanted = Counter(file.pack_key for file in files)
    return [key for key, members in wanted.items() if key and members >= _WORTH_A_PACK]


def part_of(file: StoredTable, delivery: Delivery, columns: Sequence[str] = ()) -> "pa.Table":
    """Return one delivery's own rows, with these columns or else with all."""
    if delivery.batch_key is None:
        return file.read(list(columns) or None)
    rows, parts = _parts(file, tuple(columns))
    return rows[parts[delivery.part] if delivery.part < len(parts) else slice(0)]


# Those that share a file are mostly asked for one after another, and it is small and never changes.
@lru_cache(maxsize=2)
def _parts(file: StoredTable, columns: tuple[str, ...]) -> tuple["pa.Table", list[slice]]:
    import pyarrow as pa
    import pyarrow.compute as pc

    columns = columns or tuple(file.schema.names)
    rows = file.read(list(dict.fromkeys([*columns, "_row"]))).combine_chunks()
    parts = pc.shift_right(rows["_row"], _ROW_BITS)
    edges = pc.search_sorted(parts, pa.arange(0, (pc.max(parts).as_py() or 0) + 2)).to_pylist()
    rows = _with_rows(rows, pc.bit_wise_and(rows["_row"], (1 << _ROW_BITS) - 1))
    return rows.select(columns), [slice(*ends) for ends in pairwise(edges)]


def _with_rows(table: "pa.Table", numbers: "pa.ChunkedArray") -> "pa.Table":
    return table.set_column(table.column_names.index("_row"), "_row", numbers)
