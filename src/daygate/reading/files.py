"""Reads one table file."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from daygate.config.inputs import ColumnType, FileInputConfig
from daygate.reading.body import Body, locate
from daygate.reading.formats import sheets_in
from daygate.reading.rejection import Broken, Rejected, Unreadable
from daygate.reading.table import Reading, read_body


@dataclass(frozen=True)
class Proposal:
    """A config for files like a sample."""

    sheet: str | None  # Only where it has to be named.
    columns: dict[str, ColumnType]
    key: tuple[str, ...]  # Columns that tell the sample's rows apart; empty if none is likely to.
    keys: dict[str, object]  # Other keys that the sample needs, such as totals_row.
    remarks: tuple[str, ...]  # What a person should look over.
    rows: int


def read_table(
    path: Path, spec: FileInputConfig, *, name: str, zone: ZoneInfo, unique: Sequence[str] = ()
) -> Reading:
    """Every row of the file, typed, or Rejected. `name` is for messages, and `unique` is an upsert key."""
    with opened(path, spec, name) as body:
        return read_body(body, spec, zone, unique)


def propose(path: Path, *, zone: ZoneInfo) -> Proposal:
    from daygate.reading.proposals import proposal_for

    with _naming(path.name):
        return proposal_for(path, zone)


@contextmanager
def opened(path: Path, spec: FileInputConfig, name: str) -> Iterator[Body]:
    """The file is closed on the way out, so that Windows lets the caller move it."""
    with _naming(name), ExitStack() as stack:
        yield locate(sheets_in(path, spec, stack), spec.columns, name, spec.sheet)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        where = name if error.line is None else f"{name}, line {error.line}"
        raise (Broken if error.incomplete else Rejected)(f"{where}: {error}") from None
