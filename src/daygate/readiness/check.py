"""What every readiness check is."""

from datetime import datetime
from typing import Protocol

from msgspec import Struct


class Ready(Struct, frozen=True):
    """It is there. `since` is when it arrived, if that is known."""

    reason: str = "It is ready."
    since: datetime | None = None
    stamp: str = ""


class NotYet(Struct, frozen=True):
    """It is not there yet, and `reason` says why. `settles_at` is when time alone will mend that."""

    reason: str
    settles_at: datetime | None = None
    stamp: str = ""


class Check(Protocol):
    @property
    def name(self) -> str: ...

    def look(self) -> Ready | NotYet:
        """Never sleeps. Raises Transient when it cannot see, and Fault when it never will."""
