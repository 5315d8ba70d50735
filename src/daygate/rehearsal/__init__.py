"""The real engine on a simulated clock, with nothing behind it that can be harmed."""

from daygate.rehearsal.month import Month
from daygate.rehearsal.simulation import simulate

__all__ = ["Month", "simulate"]
