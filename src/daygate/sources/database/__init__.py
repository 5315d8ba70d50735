"""A query on a user's database, with a way of fetching rows for each family of them."""

from daygate.sources.database.source import DatabaseSource

__all__ = ["DatabaseSource"]
