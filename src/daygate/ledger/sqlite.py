"""The ledger in a SQLite file, with locks in files beside it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daygate.errors import Fault, explain


class SqliteBackend:
    identity_column = "integer primary key autoincrement"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._errors():
            folder.mkdir(parents=True, exist_ok=True)
            # The default journal, not WAL, which does not work on the shares where projects end up.
            self._connection = sqlite3.connect(
                folder / "ledger.sqlite", timeout=60, isolation_level=None, check_same_thread=False
            )
        self._connection.row_factory = sqlite3.Row

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise Fault(f"The ledger in {self._folder} cannot be used. {explain(error)}") from error

    def execute(self, sql: str, values: Sequence[object]) -> list[dict[str, Any]]:
        with self._errors():
            return [dict(row) for row in self._connection.execute(sql, values)]

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        self.execute("begin immediate" if write else "begin", ())
        try:
            yield
            self.execute("commit", ())
        finally:
            if self._connection.in_transaction:
                self._connection.rollback()

    def has_table(self, name: str) -> bool:
        return bool(self.execute("select 1 from sqlite_master where name = ?", [name]))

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

    def close(self) -> None:
        self._connection.close()
