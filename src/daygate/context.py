"""What a source or a destination is told about the run that it serves."""

from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import Struct

from daygate.calendar import Period
from daygate.clock import Clock
from daygate.retry import Retrier


class Context(Struct, frozen=True, kw_only=True):
    root: Path  # The project folder, which relative paths start from.
    zone: ZoneInfo
    period: Period
    clock: Clock
    retrier: Retrier
