"""The `url` and `preset` sources."""

from collections.abc import Iterator

import pyarrow as pa

from daygate.config.http import HttpSourceConfig, PresetSourceConfig
from daygate.config.presets import PRESETS
from daygate.context import Context
from daygate.sources.http.api import open_api
from daygate.sources.http.columns import Columns
from daygate.sources.http.paging import Pages


class HttpSource:
    def __init__(self, spec: HttpSourceConfig, context: Context, title: str = "The API") -> None:
        self._spec = spec
        self._context = context
        self._title = title

    def read(self) -> Iterator[pa.Table]:
        # Nothing is given out before the last page, which may still add a column or upset the count.
        columns = Columns(self._spec, self._title)
        with open_api(self._spec, self._context, self._title) as api:
            for records in Pages(api, self._spec, self._context.retrier):
                columns.add(records)
        yield columns.table()

    def may_be_fresh(self) -> bool:
        return True

    def check(self) -> None:
        with open_api(self._spec, self._context, self._title) as api:
            Pages(api, self._spec, self._context.retrier).try_first()


class PresetSource(HttpSource):
    def __init__(self, spec: PresetSourceConfig, context: Context) -> None:
        super().__init__(spec.expanded(), context, PRESETS[spec.preset].title)
