"""One immutable file per delivery, extract or built copy. Only the ledger says which of them count."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from daygate.connectors.files import Facts, LocalPlace, Place, make_durable

if TYPE_CHECKING:
    import pyarrow as pa

ROWS_PER_GROUP = 122_880


class StoredTable(Struct, frozen=True):
    """A Parquet file on this machine, read a batch at a time."""

    path: Path

    @property
    def schema(self) -> "pa.Schema":
        with self._open() as file:
            return file.schema_arrow

    @property
    def rows(self) -> int:
        with self._open() as file:
            return int(file.metadata.num_rows)

    def batches(self, size: int = 16_384, columns: list[str] | None = None) -> Iterator["pa.RecordBatch"]:
        with self._open() as file:
            # Group by group: reading across groups holds on to memory for the whole file.
            for group in range(file.num_row_groups):
                yield from file.iter_batches(size, [group], columns, _is_worth_threads(file))

    def read(self, columns: list[str] | None = None) -> "pa.Table":
        with self._open() as file:
            return file.read(columns, _is_worth_threads(file))

    def _open(self) -> "pa.parquet.ParquetFile":
        import pyarrow.parquet as pq

        return pq.ParquetFile(self.path, pre_buffer=False)


def _is_worth_threads(file: "pa.parquet.ParquetFile") -> bool:
    """Handing a short table's columns to other threads takes longer than reading them."""
    return bool(file.metadata.num_rows > 5_000)


class Store:
    """Files are named by keys such as "extracts/9f2c.parquet", which the ledger keeps."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._home: Place = LocalPlace(folder)

    @staticmethod
    def new_key(group: str, suffix: str = ".parquet") -> str:
        return f"{group}/{os.urandom(12).hex()}{suffix}"

    def path(self, key: str) -> Path:
        """Where the file can be read on this machine."""
        return self._folder / key

    def table(self, key: str) -> StoredTable:
        return StoredTable(self.path(key))

    @contextmanager
    def creating(self, key: str) -> Iterator[Path]:
        """Write to the path that this yields. The file is durable on the way out, or gone on an error."""
        path = self._folder / key
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield path
            make_durable(path)
            make_durable(path.parent)
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def write(self, group: str, chunks: Iterable["pa.Table"]) -> str:
        """Save one table that comes in chunks (one at least, all with one schema), and return its key."""
        key = self.new_key(group)
        with self.creating(key) as path:
            write_parquet(path, chunks)
        return key

    def remove(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def keys(self, group: str = "") -> list[str]:
        """Every file that is there, whether the ledger lists it or not."""
        return list(self._listing(group))

    def ages(self, group: str) -> dict[str, float]:
        """When each file of a group was written, as a timestamp."""
        return {key: facts.modified for key, facts in self._listing(group).items()}

    def address(self, key: str) -> str:
        """Where a person can find the file."""
        return str(self._folder / key)

    def original(self, key: str) -> AbstractContextManager[Path]:
        """What the store itself holds, never a cached copy. If that is nothing: FileNotFoundError."""
        return (self._home / key).local_copy()

    def _listing(self, group: str) -> dict[str, Facts]:
        try:
            children = (self._home / group if group else self._home).children()
        except FileNotFoundError:
            return {}
        found: dict[str, Facts] = {}
        for name, facts in children.items():
            key = f"{group}/{name}" if group else name
            found |= self._listing(key) if facts.is_folder else {key: facts}
        return found


def write_parquet(path: Path, chunks: Iterable["pa.Table"]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    rest = iter(chunks)
    first = next(rest)
    with (
        pa.output_stream(path, compression=None, buffer_size=1 << 16) as file,
        pq.ParquetWriter(file, first.schema, **_encodings(first.schema)) as writer,
    ):
        for chunk in chain([first], rest):
            writer.write_table(chunk, row_group_size=ROWS_PER_GROUP)


def _encodings(schema: "pa.Schema") -> dict[str, Any]:
    """Parquet's defaults build a dictionary of every column, which takes most of the time to write."""
    from pyarrow import types

    texts = [field.name for field in schema if types.is_string(field.type)]
    whole = [
        field.name
        for field in schema
        if types.is_signed_integer(field.type)
        or types.is_date32(field.type)
        or types.is_timestamp(field.type)
        or (types.is_decimal(field.type) and field.type.precision <= 18)
    ]
    return {
        "store_decimal_as_integer": True,
        "use_dictionary": texts,
        "dictionary_pagesize_limit": 1 << 16,
        "column_encoding": dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
        "write_statistics": whole,
    }
