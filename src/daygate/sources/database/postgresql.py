"""Fetches rows from PostgreSQL with COPY, so that no value becomes a Python object."""

from collections.abc import Iterator
from selectors import EVENT_READ, DefaultSelector
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from daygate.connectors.database import bind
from daygate.sources.database import generic
from daygate.sources.database.query import Query
from daygate.store.arrays import INSTANT, MOMENT, MOST_DIGITS, decimals_from, from_text, times_from

_CHUNK_BYTES = 4 << 20
# The server's numbers for types. Any other arrives as its text.
_BOOLEAN, _MONEY, _TIME, _TIMESTAMPTZ, _NUMERIC = 16, 790, 1083, 1184, 1700
_TYPES = {
    **dict.fromkeys((20, 21, 23, 26), pa.int64()),
    **dict.fromkeys((700, 701), pa.float64()),
    **dict.fromkeys((1114, _TIMESTAMPTZ), MOMENT),
    1082: pa.date32(),
}
# Their own text depends on the server's locale and on the zone's history.
_PLAINER = {_MONEY: "{}::numeric", _TIMESTAMPTZ: "{} at time zone 'UTC'"}


def fetch(query: Query) -> Iterator[pa.Table]:
    with query.connect() as connection:
        if connection.dialect.driver != "psycopg":
            yield from generic.fetch_on(connection, query)
            return
        from psycopg import ClientCursor

        connection.begin()
        # COPY takes no parameters on the server, so the driver binds them.
        driver: Any = connection.connection.driver_connection
        cursor = ClientCursor(driver)
        columns = cursor.execute(*_bound(query.inside("select *", "limit 0"))).description or []
        aliases = [f"c{n}" for n in range(len(columns))]
        picks = (_PLAINER.get(column.type_code, "{}").format(f"c{n}") for n, column in enumerate(columns))
        sql, values = _bound(query.inside(f"select {', '.join(picks)}", f"({', '.join(aliases)})"))
        with cursor.copy(f"copy ({cursor.mogrify(sql, values)}) to stdout (format csv)"):
            for lines in _blocks(driver.pgconn, ",".join(aliases).encode("ascii") + b"\n"):
                texts = _parse(lines, aliases)
                arrays = [_convert(texts[n].combine_chunks(), column) for n, column in enumerate(columns)]
                yield pa.table(arrays, [column.name for column in columns])


def _bound(query: Query) -> tuple[str, Any]:
    return bind(query.sql, query.parameters, "postgresql", "pyformat")


def _blocks(libpq: Any, header: bytes) -> Iterator[bytearray]:
    """Whole rows, since each comes in a message of its own. psycopg's own loop over them is slower."""
    from psycopg import errors, pq

    block, next_row = bytearray(header), libpq.get_copy_data
    with DefaultSelector() as socket:
        socket.register(libpq.socket, EVENT_READ)
        while True:
            size, row = next_row(True)
            if size > 0:
                block += row
                if len(block) > _CHUNK_BYTES:
                    yield block
                    block = bytearray(header)
            elif size == 0:
                # With a time limit, since TLS may hold bytes that the socket no longer shows.
                socket.select(0.1)
                libpq.consume_input()
            else:
                break
    # A query that fails part-way ends just as one that is whole does. Only its result tells.
    for result in list(iter(libpq.get_result, None)):
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise errors.error_from_result(result)
    yield block


def _parse(lines: bytearray, names: list[str]) -> pa.Table:
    return csv.read_csv(
        pa.BufferReader(lines),
        csv.ReadOptions(use_threads=False, block_size=len(lines) + 1),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def _convert(texts: pa.Array, column: Any) -> pa.Array:
    code = column.type_code
    if code == _BOOLEAN:
        return pc.equal(texts, "t")
    if code == _TIME:
        return times_from(texts)
    if code == _NUMERIC and 0 <= (column.scale or 0) <= (column.precision or -1) <= MOST_DIGITS:
        return from_text(texts, pa.decimal128(column.precision, column.scale))
    if code in (_NUMERIC, _MONEY):
        return decimals_from(texts)
    values = from_text(texts, _TYPES[code]) if code in _TYPES else texts
    if code != _TIMESTAMPTZ:
        return values
    if values.type == MOMENT:
        return values.cast(INSTANT)
    # "infinity" keeps the column text, in which the others must still say that they are UTC.
    return pc.replace_substring_regex(values, r"(\d)$", r"\1Z")
