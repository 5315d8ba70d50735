"""Applies a source's declared columns, by the same rules as for a file."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from daygate.config.inputs import InputConfig
from daygate.context import Context
from daygate.errors import DaygateError
from daygate.sources.source import Source

if TYPE_CHECKING:
    import pyarrow as pa


class Declared(Struct, frozen=True):
    source: Source
    spec: InputConfig
    context: Context

    def read(self) -> Iterator["pa.Table"]:
        from daygate.reading import conform

        yield from conform(self.source.read(), self.spec, name=self.spec.name, zone=self.context.zone)

    def may_be_fresh(self) -> bool:
        try:
            return self.source.may_be_fresh()
        except DaygateError:
            return True  # The extract that follows retries, or says what is wrong.

    def check(self) -> None:
        self.source.check()
