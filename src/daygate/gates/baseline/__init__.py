"""How many rows to expect, from the counts of earlier dates."""

from daygate.gates.baseline.band import Band, Count, expect

__all__ = ["Band", "Count", "expect"]
