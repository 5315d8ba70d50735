"""The real engine on a simulated clock, with nothing behind it that can be harmed."""

from daygate.rehearsal.month import DEFAULTS, Month
from daygate.rehearsal.rehearsing import Rehearsal, rehearse
from daygate.rehearsal.simulation import simulate

__all__ = ["DEFAULTS", "Month", "Rehearsal", "rehearse", "simulate"]
