"""One HTML file that needs nothing else: no script, font or picture is fetched."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup, escape

from daygate.publish.about import facts
from daygate.publish.cells import CellKind
from daygate.publish.edition import Edition
from daygate.publish.shown.charts import charts_of
from daygate.publish.shown.drawing import chart_svg
from daygate.publish.shown.headline import figures_of
from daygate.publish.shown.tabs import ShownColumn, ShownTab, shown_tabs
from daygate.publish.shown.text import Tone, date_line
from daygate.publish.values import joined, patched, raw_bytes
from daygate.wording import count

_LONG_TEXT = 40


def write_page(edition: Edition, file: Path, zone: ZoneInfo) -> None:
    tabs = shown_tabs(edition, zone)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {
        "count": count,
        "css_class": _css_class,
        "rows_of": _rows,
        "drawn": lambda chart, width: Markup(chart_svg(chart, width)),
    }
    page = environment.from_string(files("daygate.publish").joinpath("page.html").read_text("utf-8"))
    pieces = page.generate(
        edition=edition,
        date=date_line(edition.period),
        figures=figures_of(edition, zone),
        tabs=tabs,
        charts=charts_of(tabs),
        facts=facts(edition),
    )
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(pieces)


def _css_class(column: ShownColumn, tone: Tone = Tone.PLAIN) -> str:
    if column.is_right_aligned:
        return "n" if tone is Tone.PLAIN else f"n {tone.name.lower()}"
    return "long" if column.cells.kind is CellKind.TEXT and column.cells.width > _LONG_TEXT else ""


def _rows(tab: ShownTab) -> Iterator[Markup]:
    starts = [
        {tone: f'<td class="{name}">' if (name := _css_class(column, tone)) else "<td>" for tone in Tone}
        for column in tab.columns
    ]
    for batch in tab.batches():
        pieces: list[pa.Array | str] = ["<tr>"]
        for column, start, array in zip(tab.columns, starts, batch.columns, strict=True):
            texts = column.texts(array)
            if column.cells.kind is CellKind.TEXT or column.cells.display:
                texts = patched(
                    texts, pc.match_substring_regex(texts, "[&<>]"), lambda text: str(escape(text))
                )
            pieces += [column.by_tone(texts, start), texts, "</td>"]
        yield Markup(raw_bytes(joined(*pieces, "</tr>\n")).to_pybytes().decode())
