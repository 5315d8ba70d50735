"""read_sql. It keeps nothing, so it prints totals to be checked."""

import sys

import pandas as pd
import sqlalchemy

url, table = sys.argv[1:]
orders = pd.read_sql(f"select * from {table}", sqlalchemy.create_engine(url))
print(*orders.shape, orders["quantity"].sum(), f"{orders['amount'].sum():.2f}")
