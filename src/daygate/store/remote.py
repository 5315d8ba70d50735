"""A store on S3. Its files never change, so each machine reads them from a cache that cannot go stale."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from daygate.connectors.files import Facts, Place, make_durable
from daygate.store.files import Store

# A query opens its files some time after it was given their paths, perhaps in another process.
_IN_USE_SECONDS = 3600
_TRIMS_PER_FILL = 10


class RemoteStore(Store):
    def __init__(self, home: Place, url: str, cache: Path, most_bytes: int) -> None:
        super().__init__(cache)
        self._home = home
        self._url = url.rstrip("/")
        self._most_bytes = most_bytes
        self._room = 0  # How much may be added before the cache is measured again.
        self._pending_check: Callable[[], None] | None = None

    def check_before_use(self, check: Callable[[], None]) -> None:
        """Put off until the server is needed, which an idle pass never does."""
        self._pending_check = check

    def path(self, key: str) -> Path:
        path = self._folder / key
        try:
            os.utime(path)
        except FileNotFoundError:
            # As in a folder, a file that is gone has a path at which there is nothing.
            with suppress(FileNotFoundError):
                self._fetch(key, path)
        return path

    @contextmanager
    def creating(self, key: str) -> Iterator[Path]:
        self._check()
        with super().creating(key) as path:
            yield path
            (self._home / key).upload(path)
        self._note_added(path)

    def remove(self, key: str) -> None:
        self._check()
        (self._home / key).remove()
        super().remove(key)

    def address(self, key: str) -> str:
        return f"{self._url}/{key}"

    def _listing(self, group: str) -> dict[str, Facts]:
        self._check()
        return super()._listing(group)

    def _check(self) -> None:
        if check := self._pending_check:
            check()
            self._pending_check = None

    def _fetch(self, key: str, path: Path) -> None:
        self._check()
        partial = self._folder / self.new_key("partial", "")
        for folder in (path.parent, partial.parent):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            (self._home / key).download(partial)
            make_durable(partial)
            with suppress(FileExistsError):  # On Windows, when another process has fetched it too.
                partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
        self._note_added(path)

    def _note_added(self, path: Path) -> None:
        added = path.stat()
        self._room -= added.st_size
        if self._room < 0:
            self._room = self._most_bytes // _TRIMS_PER_FILL
            self._trim(unused_since=added.st_mtime - _IN_USE_SECONDS)

    def _trim(self, unused_since: float) -> None:
        """The least recently used go first."""
        cached = Store(self._folder)._listing("")
        excess = sum(facts.size for facts in cached.values()) + self._room - self._most_bytes
        for key, facts in sorted(cached.items(), key=lambda item: item[1].modified):
            if excess <= 0 or facts.modified > unused_since:
                break
            with suppress(OSError):
                # Asked again, since a query may have been given it since the listing.
                if (self._folder / key).stat().st_mtime <= unused_since:
                    super().remove(key)
                    excess -= facts.size
