"""The ledger in a SQLite file, with locks in files beside it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daygate.errors import UsageError, explain
from daygate.ledger.core import LedgerFault

FILE_NAME = "ledger.sqlite"


class SqliteBackend:
    def __init__(self, folder: Path, *, even_if_moved: bool = False) -> None:
        self._folder = folder
        self._even_if_moved = even_if_moved
        with self._errors():
            folder.mkdir(parents=True, exist_ok=True)
            # The default journal, not WAL, which does not work on the shares where projects end up.
            self._connection = sqlite3.connect(
                folder / FILE_NAME, timeout=60, isolation_level=None, check_same_thread=False
            )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._fault(error) from error

    def _fault(self, error: Exception) -> LedgerFault:
        return LedgerFault(f"The ledger in {self._folder} cannot be used. {explain(error)}")

    def translate(self, migration: str) -> str:
        return migration.replace("{id}", "integer primary key autoincrement")

    def prepare(self) -> None:
        """The file is all that they need."""

    def execute(self, sql: str, values: Sequence[object]) -> list[dict[str, Any]]:
        try:
            cursor = self._connection.execute(sql, values)
            rows = cursor.fetchall()
        except sqlite3.Error as error:
            raise self._fault(error) from error
        names = [column[0] for column in cursor.description] if rows else []
        return [dict(zip(names, row, strict=True)) for row in rows]

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        self.execute("begin immediate" if write else "begin", ())
        try:
            # Each time, since a process that was already running must stop too.
            if not self._even_if_moved and self.execute(
                "select 1 from sqlite_master where name = 'moved'", ()
            ):
                raise UsageError(
                    f"The state in {self._folder} has been moved to a shared one, and is out of date. "
                    "daygate.toml needs its [shared] section, and a running daygate must be restarted."
                )
            yield
            self.execute("commit", ())
        finally:
            if self._connection.in_transaction:
                self._connection.rollback()

    def tables(self) -> list[str]:
        rows = self.execute("select name from sqlite_master where type = 'table' order by name", ())
        return [row["name"] for row in rows if not row["name"].startswith("sqlite_")]

    def skip_ids(self, table: str, last: int) -> None:
        if not self.execute(
            "update sqlite_sequence set seq = max(seq, ?) where name = ? returning 1", (last, table)
        ):
            self.execute("insert into sqlite_sequence values (?, ?)", (table, last))

    @contextmanager
    def lock(self, name: str, *, wait: bool) -> Iterator[bool]:
        from hashlib import sha256

        from filelock import FileLock, Timeout

        lock = FileLock(self._folder / "locks" / sha256(name.encode()).hexdigest()[:24], thread_local=False)
        with self._errors():
            try:
                lock.acquire(blocking=wait)
            except Timeout:
                taken = False
            else:
                taken = True
        try:
            yield taken
        finally:
            lock.release()

    def confirm_locks(self) -> None:
        """A file lock lasts as long as its process."""

    def close(self) -> None:
        self._connection.close()
