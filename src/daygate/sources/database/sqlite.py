"""Fetches rows from a SQLite file, where any value may be of any type."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from threading import Timer

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from daygate.connectors.database import NOT_A_QUERY, bind
from daygate.connectors.database_sqlite import reading_sqlite, sqlite_path, sqlite_uri
from daygate.connectors.workers import start_worker
from daygate.errors import Fault
from daygate.sources.database.generic import chunks_of, rows_after
from daygate.sources.database.query import Query, StartAgain
from daygate.store.arrays import EXACT_IN_A_FLOAT

# Starting a process pays only for a large result, and only if the query is cheap to begin again.
_LARGE_FILE = 10_000_000
_COSTLY_STEPS = 8_000_000


def fetch(query: Query) -> Iterator[pa.Table]:
    statement = bind(query.sql, query.parameters, "sqlite", "qmark")
    with reading_sqlite(query.url, query.root, query.timeout) as connection:
        costly: list[bool] = []
        connection.set_progress_handler(lambda: costly.append(True), _COSTLY_STEPS)
        cursor = connection.execute(*statement)
        if cursor.description is None:
            raise Fault(NOT_A_QUERY)
        chunks = chunks_of(cursor.fetchmany, [column[0] for column in cursor.description])
        start = list(islice(chunks, 2))
        has_more = len(start) == 2 and start[1].num_rows == rows_after(start[0])
        is_large = has_more and sqlite_path(query.url, query.root).stat().st_size > _LARGE_FILE
        if costly or not (query.in_bulk and is_large):
            yield from start
            yield from chunks
            return
        cursor.close()
    yield from _in_bulk(query, statement, rows_after(start[1]))


def _in_bulk(query: Query, statement: object, chunk_rows: int) -> Iterator[pa.Table]:
    """Arrow's own driver makes no Python objects, but it gives up on a column that changes its type.

    It has a process to itself. It cannot be interrupted, and it carries a second copy of SQLite, which in
    this process would drop the first one's file locks.
    """
    request = json.dumps([sqlite_uri(query.url, query.root, read_only=True), statement, chunk_rows])
    script = str(Path(__file__).with_name("sqlite_worker.py"))
    with suppress(OSError, pa.ArrowException), start_worker(script) as worker:
        assert worker.stdin and worker.stdout
        timer = Timer(query.timeout.total_seconds(), worker.kill)
        timer.daemon = True
        timer.start()
        try:
            with worker.stdin:
                worker.stdin.write(request.encode("ascii"))
            for number, batch in enumerate(pa.ipc.open_stream(worker.stdout)):
                if any(_may_be_altered(column, number == 0) for column in batch.columns):
                    break
                yield pa.table([_untyped_if_empty(column) for column in batch.columns], batch.schema.names)
            else:
                if worker.wait() == 0:
                    return
        finally:
            timer.cancel()
            worker.kill()
    raise StartAgain(structs.replace(query, in_bulk=False))


def _may_be_altered(values: pa.Array, is_first: bool) -> bool:
    """The driver rounds a long integer among floats, and in its first batch a float among texts."""
    if pa.types.is_floating(values.type):
        return bool((pc.max(pc.abs(values)).as_py() or 0) >= EXACT_IN_A_FLOAT)
    if is_first and pa.types.is_string(values.type):
        return bool(pc.match_substring_regex(values, r"^-?\d\.\d{6}e[+-]\d+$").true_count)
    return False


def _untyped_if_empty(values: pa.Array) -> pa.Array:
    return pa.nulls(len(values)) if values.null_count == len(values) else values
