"""The engine's own readiness checks, with what they look at arriving when the rehearsal says."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from daygate.clock import Clock
from daygate.config.functions import Function
from daygate.config.reports import ReportConfig
from daygate.config.waits import PythonWait
from daygate.connectors.files import Facts
from daygate.readiness import Check, FileArrived, MarkerWritten, NotYet, Ready, Watched
from daygate.readiness.file import Seen, Window


class Landing(Struct, frozen=True):
    clock: Clock
    moment: datetime | None  # None is never.

    def has_come(self) -> bool:
        return self.moment is not None and self.clock.now() >= self.moment


def played(check: Check, landing: Landing) -> Check:
    """A file must still settle, or have its marker. Anything else is simply ready once it has landed."""

    def standing_in(file: Watched) -> Watched:
        return _PlayedFile(file.name, file.place, file.ledger, file.clock, landing)

    if isinstance(check, FileArrived):
        marker = check.marker and standing_in(check.marker)
        return structs.replace(check, file=standing_in(check.file), marker=marker, window=Window())
    if isinstance(check, MarkerWritten):
        return MarkerWritten(standing_in(check.marker))
    return _PlayedCondition(check.name, landing)


class _PlayedFile(Watched, frozen=True):
    landing: Landing

    def see(self) -> Seen | None:
        moment = self.landing.moment
        if moment is None or not self.landing.has_come():
            return None
        return Seen(Facts(size=1, modified=moment.timestamp(), changed=None, stamp="played"), moment, moment)

    def absent(self) -> NotYet:
        return NotYet(f"{self.name} has not arrived.")


class _PlayedCondition(Struct, frozen=True):
    name: str
    landing: Landing

    def look(self) -> Ready | NotYet:
        if self.landing.has_come():
            return Ready("It is taken to be ready: a rehearsal does not ask.")
        return NotYet("It is not ready yet.")


def without_importing_waits(report: ReportConfig) -> ReportConfig:
    """A module that is only imported may already open a connection."""
    waits = [
        structs.replace(wait, python=_NameOnly(wait.python)) if isinstance(wait, PythonWait) else wait
        for wait in report.wait
    ]
    return structs.replace(report, wait=tuple(waits))


class _NameOnly(Function):
    __slots__ = ()

    def load(self, root: Path) -> Callable[..., Any]:
        def never_called() -> None: ...

        never_called.__name__ = self.partition(":")[2]
        return never_called
