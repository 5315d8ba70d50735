"""Short transactions, locks and the format version, the same on every database."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from daygate.errors import Fault, UsageError, import_extra

FORMAT_VERSION = 2
_MIGRATIONS = Path(__file__).parent / "migrations"

_NESTED = (dict, list, tuple, msgspec.Struct)

Record = TypeVar("Record", bound=msgspec.Struct)


class LedgerFault(Fault):
    """The ledger's own file has failed, and not the work that was being done in a transaction."""


class Backend(Protocol):
    """What differs between databases. Errors are raised as Fault, or as LockLost."""

    def translate(self, migration: str) -> str:
        """In this database's own words. `{id}` stands for a key that numbers itself."""

    def prepare(self) -> None:
        """Make room for the tables, inside the transaction that creates them."""

    def execute(self, sql: str, values: Sequence[object]) -> list[dict[str, Any]]:
        """Run one statement, whose parameters are marked `?`."""

    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        """Writers take turns; a reader sees one consistent state."""

    def tables(self) -> list[str]: ...

    def skip_ids(self, table: str, last: int) -> None:
        """Have the table number its new rows from above `last`."""

    def lock(self, name: str, *, wait: bool) -> AbstractContextManager[bool]: ...

    def confirm_locks(self) -> None: ...

    def close(self) -> None: ...


class Transaction:
    """SQL that both SQLite and PostgreSQL accept.

    Dates and instants are stored as ISO text that sorts, booleans as 0 and 1, and anything nested as
    JSON in a column whose name ends in `_json`, which fills the record's field of the name without it.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def execute(self, sql: str, *values: object) -> list[dict[str, Any]]:
        return self._backend.execute(sql, [_stored(value) for value in values])

    def tables(self) -> list[str]:
        return self._backend.tables()

    def skip_ids(self, table: str, last: int) -> None:
        self._backend.skip_ids(table, last)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(sql, *values)
        return next(iter(rows[0].values())) if rows else None

    def all(self, record: type[Record], sql: str, *values: object) -> list[Record]:
        rows = self.execute(sql, *values)
        for name in [name for row in rows[:1] for name in row if name.endswith("_json")]:
            for row in rows:
                row[name.removesuffix("_json")] = msgspec.json.decode(row.pop(name))
        return [msgspec.convert(row, record, strict=False) for row in rows]

    def first(self, record: type[Record], sql: str, *values: object) -> Record | None:
        return next(iter(self.all(record, sql, *values)), None)

    def insert(self, table: str, record: msgspec.Struct, *, replacing: Iterable[str] = ()) -> Any:
        """Add a record, or overwrite the one with its `replacing` key. Returns the id chosen for a 0."""
        fields = msgspec.structs.asdict(record)
        needs_id = "id" in fields and not fields["id"]
        if needs_id:
            del fields["id"]
        names = [f"{name}_json" if isinstance(value, _NESTED) else name for name, value in fields.items()]
        sql = f"insert into {table} ({', '.join(names)}) values ({', '.join('?' * len(names))})"
        if key := ", ".join(replacing):
            sql += f" on conflict ({key}) do update set {', '.join(f'{n} = excluded.{n}' for n in names)}"
        return self.value(sql + " returning id" * needs_id, *fields.values())


def _stored(value: object) -> object:
    if value is None or type(value) is int:
        return value
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, str):
        # PostgreSQL cannot hold NUL, and neither database the half-characters of an undecodable file name.
        return str(value).replace("\0", "\ufffd").encode(errors="backslashreplace").decode()
    return msgspec.json.encode(value).decode() if isinstance(value, _NESTED) else value


class Ledger:
    """One connection, which threads share. Keep transactions short: never do other work inside one."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._turn = threading.RLock()
        self.failure: LedgerFault | None = None  # Of a write, whoever has caught it since.
        try:
            self._migrate()
        except BaseException:
            backend.close()
            raise

    @classmethod
    def in_folder(cls, folder: Path) -> "Ledger":
        from daygate.ledger.sqlite import SqliteBackend

        return cls(SqliteBackend(folder))

    @classmethod
    def in_postgresql(cls, url: str, schema: str, lease: timedelta) -> "Ledger":
        import_extra("psycopg", "postgres", "A shared ledger")
        from daygate.ledger.postgres import PostgresBackend

        return cls(PostgresBackend(url, schema, lease))

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._turn, self._backend.transaction(write=False):
            yield Transaction(self._backend)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Commits on the way out. Raises LockLost if a lock that this ledger took is no longer its own."""
        try:
            with self._turn, self._backend.transaction(write=True):
                yield Transaction(self._backend)
        except LedgerFault as error:
            self.failure = error
            raise

    def lock(self, name: str, *, wait: bool = False) -> AbstractContextManager[bool]:
        """Yields whether the lock was taken. It excludes other threads too, and dies with its process."""
        return self._backend.lock(name, wait=wait)

    def confirm_locks(self) -> None:
        """Raise LockLost unless every lock is still held. Call it just before changing anything outside."""
        self._backend.confirm_locks()

    def close(self) -> None:
        with self._turn:
            self._backend.close()

    def _version(self, tx: Transaction) -> int:
        version = tx.value("select version from format") if "format" in tx.tables() else 0
        if version > FORMAT_VERSION:
            raise UsageError(
                f"This project's state has format {version}, and this daygate reads up to {FORMAT_VERSION}. "
                "Nothing was changed. Upgrade daygate."
            )
        return int(version)

    def _migrate(self) -> None:
        with self.read() as tx:
            if self._version(tx) == FORMAT_VERSION:
                return
        with self.write() as tx:
            self._backend.prepare()
            # Asked again, since another process may have got here first.
            for version in range(self._version(tx) + 1, FORMAT_VERSION + 1):
                for script in sorted(_MIGRATIONS.glob(f"{version:03}_*.sql")):
                    text = self._backend.translate(script.read_text(encoding="utf-8"))
                    for statement in filter(str.strip, text.split(";\n")):
                        tx.execute(statement)
                if version == 2:
                    from daygate.ledger import format_2

                    format_2.convert(tx)
            tx.execute("update format set version = ?", FORMAT_VERSION)
