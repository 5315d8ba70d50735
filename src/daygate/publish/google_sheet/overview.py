"""The tab that shows a report's title, its headline and its charts."""

import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from daygate.connectors.google_sheets import Request
from daygate.publish.edition import Edition
from daygate.publish.google_sheet import looks
from daygate.publish.google_sheet import requests as ask
from daygate.publish.google_sheet.content import Value, row_data
from daygate.publish.shown.charts import ChartData
from daygate.publish.shown.headline import HeadlineFigure
from daygate.publish.shown.text import date_line

_ROWS_A_CHART = 19  # Google's charts are 371 pixels high, and its rows 21.
_FIRST_CHART_ROW = 6
_TYPES = {"bars": "BAR", "columns": "COLUMN", "line": "LINE"}
_DASHES = ("SOLID", "MEDIUM_DASHED", "DOTTED", "MEDIUM_DASHED_DOTTED", "LONG_DASHED", "LONG_DASHED_DOTTED")


class OverviewTab(Struct, frozen=True):
    title: str
    figures: Sequence[HeadlineFigure]
    charts: Mapping[str, ChartData]  # By the title of their tab.

    @property
    def size(self) -> tuple[int, int]:
        return _FIRST_CHART_ROW + _ROWS_A_CHART * len(self.charts), max(len(self.figures), 6)

    @property
    def chart_ids(self) -> dict[str, int]:
        """The same in every edition, so that a chart stays where it was dragged, and in slides."""
        return {tab: zlib.crc32(f"{self.title}\n{tab}".casefold().encode()) >> 1 for tab in self.charts}

    def cells(self, number: int, edition: Edition, *, is_new: bool) -> Iterator[Request]:
        heads: list[list[Value]] = [[edition.title], [date_line(edition.period)], [edition.banner]]
        rows: list[Sequence[Value]] = [
            *heads,
            [f.heading for f in self.figures],
            [f.value for f in self.figures],
        ]
        yield ask.clear(ask.area(number), looks.OURS)
        yield ask.write(number, [row_data(row) for row in rows])
        yield ask.style(ask.area(number, range(1)), looks.LARGE)
        if edition.banner:
            yield ask.style(ask.area(number, range(2, 3)), looks.ALARM)
        for index, figure in enumerate(self.figures):
            column = range(index, index + 1)
            yield ask.style(ask.area(number, range(3, 4), column), looks.HEADER | looks.aligned("CENTER"))
            look = looks.bold(figure.cell.tone.ink(looks.NAVY), fontSize=18) | looks.aligned("CENTER")
            look |= looks.format_of(figure.kind, figure.number_format)
            yield ask.style(ask.area(number, range(4, 5), column), look)
        if is_new and self.figures:
            yield ask.widen_columns(number, len(self.figures), 180)

    def drawn(self, number: int, tab_ids: Mapping[str, int], present: Collection[int]) -> Iterator[Request]:
        """Add each chart, or bring it up to date if it is among those `present`."""
        for index, (title, chart_id) in enumerate(self.chart_ids.items()):
            spec = _spec(self.charts[title], tab_ids[title])
            if chart_id in present:
                yield {"updateChartSpec": {"chartId": chart_id, "spec": spec}}
            else:
                anchor = {"sheetId": number, "rowIndex": _FIRST_CHART_ROW + _ROWS_A_CHART * index}
                position = {"overlayPosition": {"anchorCell": anchor}}
                yield {"addChart": {"chart": {"chartId": chart_id, "spec": spec, "position": position}}}


def _spec(chart: ChartData, tab: int) -> dict[str, Any]:
    def cells(position: int) -> dict[str, Any]:
        area = ask.area(tab, range(len(chart.labels) + 1), range(position, position + 1))
        return {"sourceRange": {"sources": [area]}}

    series = [
        {
            "series": cells(one.position),
            "targetAxis": "BOTTOM_AXIS" if chart.form == "bars" else "LEFT_AXIS",
            "colorStyle": looks.colour(one.colour),
        }
        | ({"lineStyle": {"type": dashes}} if chart.form == "line" else {})
        for one, dashes in zip(chart.series, _DASHES, strict=False)
    ]
    return {
        "title": chart.title,
        "basicChart": {
            "chartType": _TYPES[chart.form],
            "legendPosition": "TOP_LEGEND" if len(series) > 1 else "NO_LEGEND",
            "headerCount": 1,
            "domains": [{"domain": cells(chart.label_position)}],
            "series": series,
        },
    }
