"""Immutable Parquet files, and the SQL engine that reads them."""

from daygate.store.files import Store, StoredTable

__all__ = ["Store", "StoredTable"]
