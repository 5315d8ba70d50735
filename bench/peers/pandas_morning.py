"""The morning as a bare script: no waiting, retries, history or saved extracts."""

import json
import sqlite3
import sys
from pathlib import Path

import pandas as pd
from pandas_publish import write_workbook

DAY = sys.argv[1]


def gated(name, frame, columns, fresh=None):
    assert list(frame.columns) == columns.split(), "schema"
    assert fresh is None or frame[fresh].max() >= pd.Timestamp(DAY), "freshness"
    counted = Path(f"{name}.count")
    last = json.loads(counted.read_text("utf-8")) if counted.exists() else len(frame)
    assert len(frame) and abs(len(frame) - last) <= 0.2 * last, "row count"
    counted.write_text(str(len(frame)), "utf-8")
    return frame


def orders():
    query = "select * from orders where day <= ?"
    frame = pd.read_sql(query, sqlite3.connect("shop.sqlite"), params=[DAY], parse_dates={"day": "%Y-%m-%d"})
    return gated("orders", frame, "id day customer_id product quantity amount", "day")


def payments():
    assert Path(f"payments_{DAY}.done").exists()
    frame = pd.read_csv(f"payments_{DAY}.csv", parse_dates=["day"], date_format="%Y-%m-%d")
    return gated("payments", frame, "reference day customer_id paid", "day")


def customers():
    return gated(
        "customers", pd.read_excel("customers.xlsx", engine="calamine"), "customer_id customer region"
    )


def report(orders, payments, customers):
    sold = orders.groupby("customer_id").agg(orders=("id", "size"), sales=("amount", "sum"))
    paid = payments.groupby("customer_id")[["paid"]].sum()
    by_customer = customers.join(sold, "customer_id", how="inner").join(paid, "customer_id", how="inner")
    by_customer = by_customer.sort_values("customer_id").drop(columns="customer_id")
    by_region = by_customer.groupby("region", as_index=False)[["orders", "sales", "paid"]].sum()
    assert not (orders["amount"] < 0).any()
    assert abs(orders["amount"].sum() - by_region["sales"].sum()) < 0.005
    write_workbook("out.xlsx", {"Regions": by_region, "Customers": by_customer})


if __name__ == "__main__":
    report(orders(), payments(), customers())
