"""A sample file, which is read under one config after another."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from daygate.config.layouts import FileInputConfig
from daygate.config.parsing import Parser
from daygate.reading.body import Body, locate
from daygate.reading.cells import Block, Sheet
from daygate.reading.files import opened
from daygate.reading.grid import until_blank_row
from daygate.reading.inference import data_of
from daygate.reading.rejection import Rejected, as_typed
from daygate.reading.table import ReadTable, read_sheets

Keys = Mapping[str, Any]  # As they are in daygate.toml.

NEED_NO_COLUMNS = (
    "stray_quotes",
    "uneven_rows",
    "header",
    "header_rows",
    "widths",
    "encoding",
    "stop_at_blank_row",
    "null_values",
)


class UntypedTable(NamedTuple):
    """A table before it has types."""

    body: Body
    blocks: list[Block]  # All that is below the header,
    data: list[Block]  # and what of that may be data.


def spec_of(keys: Keys) -> FileInputConfig:
    parser = Parser()
    spec: FileInputConfig | None = parser.parse(as_typed(dict(keys)), FileInputConfig)
    if spec is None:
        raise Rejected(*parser.faults)
    return spec


class Sample:
    def __init__(self, path: Path, zone: ZoneInfo) -> None:
        self.path, self.name, self.zone = path, path.name, zone
        self._workbook: list[Sheet] = []

    @contextmanager
    def sheets(self, spec: FileInputConfig) -> Iterator[list[Sheet]]:
        """A workbook is parsed once. How text is split depends on the config."""
        if self._workbook:
            yield self._workbook
            return
        with opened(self.path, spec, self.name, self.zone) as sheets:
            if all(sheet.unit == "cell" for sheet in sheets):
                sheets = self._workbook = [replace(s, blocks=partial(iter, list(s.blocks()))) for s in sheets]
            yield sheets

    def look(self, keys: Keys, sheet: str | None) -> UntypedTable:
        """One sheet, under those of the keys that do not depend on its columns."""
        skips = [pattern for pattern in keys.get("skip_rows", ()) if isinstance(pattern, str)]
        own = {key: keys[key] for key in NEED_NO_COLUMNS if key in keys} | {"skip_rows": skips}
        spec = spec_of(own)
        with self.sheets(spec) as sheets:
            (body,), _ = locate([s for s in sheets if sheet in (None, s.name)], spec, self.name)
            blocks = list(until_blank_row(body, body.blocks, []) if spec.stop_at_blank_row else body.blocks)
            body.blocks = iter(blocks)
            return UntypedTable(body, blocks, data_of(body, spec))

    def read(self, keys: Keys) -> ReadTable:
        spec = spec_of(keys)
        with self.sheets(spec) as sheets:
            return read_sheets(sheets, spec, self.name, self.zone)
