"""A table file, on this machine or on a server. The engine has already waited for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from daygate.config.sources import FileSourceConfig
from daygate.connectors.files import Facts, locate
from daygate.context import Context
from daygate.errors import Fault, Refused, Transient, explain

if TYPE_CHECKING:
    import pyarrow as pa


class FileSource:
    def __init__(self, spec: FileSourceConfig, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._location = context.period.fill(spec.file)
        self._place = locate(context.root, self._location, spec.remote)

    def read(self) -> Iterator["pa.Table"]:
        try:
            table = self._read_unchanged()
        except OSError as error:
            # Windows refuses a file that its writer still holds, and shares come and go.
            is_lasting = self._place.path is None and isinstance(error, PermissionError)
            raise (Fault if is_lasting else Transient)(
                f"{self._location} cannot be read. {explain(error)}."
            ) from error
        yield table

    def may_be_fresh(self) -> bool:
        return True

    def check(self) -> None:
        """The file itself may not be due yet, so only the way to it is tried."""
        try:
            self._facts()
        except OSError as error:
            raise Fault(f"{self._location} cannot be reached. {explain(error)}.") from error

    def _read_unchanged(self) -> "pa.Table":
        from daygate.reading import read_table

        before = self._facts()
        if before is None:
            raise Transient(f"{self._location} is not there.")
        if before.size > self._spec.max_size and self._place.path is None:
            raise Refused(f"{self._location} is larger than `max_size`, which is {self._spec.max_size}.")
        try:
            with self._place.local_copy() as path:
                table = read_table(path, self._spec, name=self._place.name, zone=self._context.zone).table
        except Refused:
            # Half a file is no reason to blame its sender.
            self._require_unchanged(before)
            raise
        self._require_unchanged(before)
        return table

    def _facts(self) -> Facts | None:
        facts = self._place.facts()
        if facts and facts.is_folder:
            raise Fault(f"{self._location} is a folder. Name the file in it, or make it an [inbox.*].")
        return facts

    def _require_unchanged(self, before: Facts) -> None:
        after = self._facts()
        if after is None or after.stamp != before.stamp:
            raise Transient(f"{self._location} changed while it was being read.")
