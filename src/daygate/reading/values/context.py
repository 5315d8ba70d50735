"""What converting a column needs to know, and what it finds out."""

from collections.abc import Callable
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from daygate.config.inputs import ColumnType
from daygate.reading.arrays import first_true

DOUBT = "doubt"


class ColumnContext(Struct):
    """One column of one block. `proofs` and `units` map each finding to the first row that shows it."""

    type: ColumnType
    zone: ZoneInfo
    reading: str | None = None  # The decimal mark or the order of day and month, once it is known.
    round: bool = False
    exact: bool = False  # The numbers were never floats, so they hold no binary noise.
    years_from: int | None = None
    any_year: bool = False  # Even one that looks like a slip.
    proofs: dict[str, int] = {}  # By reading, or DOUBT where two differ.
    units: dict[str, int] = {}  # By currency or "%"; "" for a bare number.

    def either(self, readings: tuple[str, str], read: Callable[[str], pa.Array]) -> pa.Array:
        """Read text that has two possible conventions, and note what it proves."""
        if self.reading:
            return read(self.reading)
        one, other = map(read, readings)
        if one is other:
            return one
        for reading, own, rival in ((readings[0], one, other), (readings[1], other, one)):
            if (row := first_true(pc.and_not(own.is_valid(), rival.is_valid()))) is not None:
                self.proofs[reading] = row
        if not self.proofs and (row := first_true(pc.not_equal(one, other))) is not None:
            self.proofs[DOUBT] = row
        return pc.coalesce(other, one) if readings[1] in self.proofs else pc.coalesce(one, other)
