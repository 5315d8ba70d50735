"""A program that streams one SQLite query as Arrow.

It imports nothing of daygate, so that it starts quickly.
"""

import json
import sys

import adbc_driver_sqlite
import pyarrow as pa
from adbc_driver_manager import AdbcConnection, AdbcStatement


def main() -> None:
    uri, (sql, values), chunk_rows = json.load(sys.stdin.buffer)
    statement = AdbcStatement(AdbcConnection(adbc_driver_sqlite.connect(uri)))
    statement.set_options(**{"adbc.sqlite.query.batch_rows": str(chunk_rows)})
    statement.set_sql_query(sql)
    if values:
        statement.bind(
            pa.record_batch([[value] for value in values], names=list(map(str, range(len(values)))))
        )
    batches = pa.RecordBatchReader.from_stream(statement.execute_query()[0])
    with pa.ipc.new_stream(sys.stdout.buffer, batches.schema) as stream:
        for batch in batches:
            batch.validate(full=True)  # A blob may have been passed off as text.
            stream.write_batch(batch)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
