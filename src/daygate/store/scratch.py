"""A store that is thrown away, for dry runs and rehearsals."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from daygate.store.files import Store


class ScratchStore(Store):
    """Reads what it did not write from `lender`, where nothing is ever written or removed."""

    def __init__(self, folder: Path, lender: Store | None = None) -> None:
        super().__init__(folder)
        self._lender = lender
        self._own: set[str] = set()

    def path(self, key: str) -> Path:
        return self._lender.path(key) if self._lender and key not in self._own else super().path(key)

    @contextmanager
    def creating(self, key: str) -> Iterator[Path]:
        self._own.add(key)
        path = self.path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path


@contextmanager
def scratch_store(lender: Store) -> Iterator[ScratchStore]:
    with TemporaryDirectory(prefix="daygate-", ignore_cleanup_errors=True) as folder:
        yield ScratchStore(Path(folder), lender)
