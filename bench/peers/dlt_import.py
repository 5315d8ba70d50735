"""dlt at its quickest: Arrow tables from end to end, so that nothing is normalised row by row.

Appends go to Parquet files and merges to a Delta table. Each was quicker than its DuckDB destination.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dlt
from dlt.sources.filesystem import filesystem


def read(item):
    if item["file_name"].endswith(".csv"):
        import pyarrow as pa
        import pyarrow.csv

        types = {"day": pa.date32(), "price": pa.decimal128(18, 2), "amount": pa.decimal128(18, 2)}
        options = pyarrow.csv.ConvertOptions(column_types=types)
        return pyarrow.csv.read_csv(item.local_file_path, convert_options=options)
    import fastexcel

    types = {"day": "date", "quantity": "int"}
    return fastexcel.read_excel(item.local_file_path).load_sheet(0, dtypes=types, eager=True)


@dlt.transformer
def orders(items):
    import pyarrow as pa

    with ThreadPoolExecutor() as pool:
        yield pa.concat_tables(map(pa.table, pool.map(read, items)))


files = filesystem(Path("drop/inbox").resolve().as_uri(), files_per_page=1000)
files.apply_hints(incremental=dlt.sources.incremental("modification_date"))
hints = {"primary_key": "order_id", "table_format": "delta"} if sys.argv[1] == "merge" else {}
destination = dlt.destinations.filesystem(Path("loaded").resolve().as_uri())
pipeline = dlt.pipeline("drop", destination=destination, dataset_name="shop")
pipeline.run(files | orders, write_disposition=sys.argv[1], loader_file_format="parquet", **hints)
