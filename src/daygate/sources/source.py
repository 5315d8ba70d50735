"""What every kind of source must do."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import pyarrow as pa


class Source(Protocol):
    """Made for one run as `Kind(spec, context)`. Methods raise Transient, Fault, or Refused for bad data."""

    def read(self) -> Iterator["pa.Table"]:
        """The rows, in chunks with one schema: at least one, even if empty. A retry calls this again."""

    def may_be_fresh(self) -> bool:
        """The cheap question that is asked while the source is stale. It never raises.

        False only if there is surely no row whose `fresh` column has reached the start of the period.
        """

    def check(self) -> None:
        """Try the connection and the request, without pulling the rows."""
