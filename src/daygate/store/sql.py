"""DuckDB, in memory, over stored files: no process can lock another out."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import duckdb

from daygate.calendar import Period
from daygate.errors import Fault
from daygate.limits import Overran, stopped_after
from daygate.wording import duration

if TYPE_CHECKING:
    import pyarrow as pa

Connection = duckdb.DuckDBPyConnection

_start = partial(
    duckdb.connect, config={"autoinstall_known_extensions": False, "python_enable_replacements": False}
)
_new_database: ContextVar[Callable[[], Connection]] = ContextVar("new_database", default=_start)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def parquet_path(path: Path) -> str:
    """A path as DuckDB's readers take it. They would read `[2027]` in a folder's name as a pattern."""
    return literal(re.sub(r"[\[*?]", r"[\g<0>]", path.as_posix()))


def read_parquet(path: Path) -> str:
    """SQL for one stored file. A folder called `year=2027` must not add a column."""
    return f"read_parquet({parquet_path(path)}, hive_partitioning = false)"


def dated_in(rows: str, column: str, days: Period) -> str:
    """A SELECT for those of another's rows that are dated on these days, or have no date."""
    is_in = f"try_cast({identifier(column)} as date) between '{days.start}' and '{days.end}'"
    return f"select * from ({rows}) where coalesce({is_in}, true)"


def up_to(rows: str, column: str | None, last: date | None) -> str:
    """A SELECT without those of its rows that are dated after `last`, if there is a column to tell by."""
    return dated_in(rows, column, Period(date.min, last)) if column and last else rows


def without_columns(rows: str, names: Sequence[str]) -> str:
    """Return a SELECT without those of these columns that it has."""
    listed = ", ".join(f"'{name}'" for name in names)
    return f"select columns(lambda name: name not in ({listed})) from ({rows})" if names else rows


def have_the_same_rows(connection: Connection, one: str, other: str) -> bool:
    """Whether two SELECTs have the same columns, and the same rows as many times, in any order."""
    ours, theirs = connection.sql(one), connection.sql(other)
    if (ours.columns, ours.types) != (theirs.columns, theirs.types):
        return False
    digest = "select count(*), sum(hash(every_column)::hugeint) from ({}) every_column"
    return (
        connection.execute(digest.format(one)).fetchall()
        == connection.execute(digest.format(other)).fetchall()
    )


@contextmanager
def connect(zone: ZoneInfo) -> Iterator[Connection]:
    """Open a new, empty database."""
    with TemporaryDirectory(prefix="daygate-") as spill, _new_database.get()() as connection:
        connection.execute(
            f"set temp_directory = {literal(spill)}; set global TimeZone = {literal(zone.key)}; "
            "set enable_progress_bar = false"
        )
        yield connection


@contextmanager
def starting_ahead(databases: int) -> Iterator[None]:
    """Start each of the block's first so many databases before `connect` is asked for it.

    That takes DuckDB 12 to 20 ms, during which Python is free to do other work.
    """

    def take() -> Connection:
        with turn:
            ready.extend(islice(starts, 1))
            started = ready.popleft() if ready else None
        return started.result() if started else _start()

    def start() -> Connection:
        # A run begins by parsing its SQL, and the first parse is the dear one.
        return _start().execute("select json_serialize_sql('select 1')")

    with ThreadPoolExecutor(1) as background:
        starts = (background.submit(start) for _ in range(databases))
        ready, turn = deque(islice(starts, 1)), Lock()
        token = _new_database.set(take)
        try:
            yield
        finally:
            _new_database.reset(token)


@contextmanager
def blamed_on(subject: str) -> Iterator[None]:
    """Turn DuckDB's errors into a Fault that names whose SQL it was."""
    try:
        yield
    except duckdb.Error as error:
        place = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
        raise Fault(f"{subject}: {' '.join(str(error).split('LINE ')[0].split())}{place}") from error


@contextmanager
def placed_in(file: str | None, connection: Connection, query: str) -> Iterator[None]:
    """Inside `blamed_on`: add the query's file, if it has one, and the line that an error is on."""
    try:
        yield
    except duckdb.Error as error:
        if file:
            line = _line_of(error, connection, query)
            error.add_note(f"{file}, line {line}" if line else file)
        raise


@contextmanager
def time_limit(connection: Connection, limit: timedelta, subject: str) -> Iterator[None]:
    """Interrupt the block's queries after `limit`, and raise a Fault that names whose they were."""
    try:
        with stopped_after(limit, connection.interrupt):
            yield
    except Overran:
        raise Fault(f"{subject} was stopped after {duration(limit)}, its `timeout`.") from None


def select(connection: Connection, query: str, parameters: Mapping[str, object]) -> duckdb.DuckDBPyRelation:
    """One query of the user's, with those of the parameters that it names."""
    statements = connection.extract_statements(query)
    # MULTI is a PIVOT, which DuckDB itself splits in two.
    if len(statements) != 1 or statements[0].type.name not in ("SELECT", "MULTI"):
        raise duckdb.InvalidInputException("Only a single SELECT can be run here.")
    named = {name.lower() for name in statements[0].named_parameters}
    return connection.sql(query, params={k: v for k, v in parameters.items() if k in named} or None)


def fetch(relation: duckdb.DuckDBPyRelation) -> "pa.Table":
    return relation.to_arrow_table()


def _line_of(error: duckdb.Error, connection: Connection, query: str) -> int | None:
    """DuckDB counts lines rightly only for a query that it is given bare, so it is asked again that way."""
    try:
        (statement,) = connection.extract_statements(query)
        if statement.type.name == "SELECT":
            connection.execute(f"explain {query}", dict.fromkeys(statement.named_parameters, date.min))
    except (duckdb.Error, ValueError) as again:
        if type(again) is type(error) and (found := re.search(r"^LINE (\d+):", str(again), re.MULTILINE)):
            return int(found[1])
    # It failed on its rows, and quotes the line that did.
    quoted = re.search(r"^LINE \d+: (?:\.\.\.)?(.{1,30})", str(error), re.MULTILINE)
    start = query.find(quoted[1].strip()) if quoted else -1
    return query.count("\n", 0, start) + 1 if start >= 0 else None
