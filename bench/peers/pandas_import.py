"""The usual recipe: read_excel, then to_sql."""

import sys
from pathlib import Path

import pandas as pd
import sqlalchemy

reader, url = sys.argv[1:]
with sqlalchemy.create_engine(url).begin() as connection:
    for path in Path("drop/inbox").glob("*.xlsx"):
        pd.read_excel(path, engine=reader).to_sql("orders", connection, if_exists="append", index=False)
