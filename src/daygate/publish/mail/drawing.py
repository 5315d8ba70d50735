"""What a mail shows, as HTML that mail programs can take and as plain text."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from markupsafe import Markup

from daygate.publish.about import moment
from daygate.publish.edition import Edition
from daygate.publish.shown.charts import chart_of
from daygate.publish.shown.headline import HeadlineFigure
from daygate.publish.shown.tabs import ShownTab, shown_tab
from daygate.publish.shown.text import ShownCell, Tone, date_line
from daygate.publish.shown.typesetting import PNG_WIDTH, can_typeset, chart_png
from daygate.wording import count

if TYPE_CHECKING:
    from jinja2 import Template

REVISED = "Revised: this replaces the earlier mail for this date."
# Gmail clips a body at about 102 kB. The rest is for the encoding, and for a footer that a server may add.
_MOST_BYTES = 80_000
_LONGEST_CELL = 200
_WRAPS_FROM = 24
_PHONE_CHARACTERS = 52
_CONTROL = re.compile(r"[\x00-\x1f\x7f]+")


class MailPicture(NamedTuple):
    cid: str
    title: str
    png: bytes


class MailTab(NamedTuple):
    title: str
    headings: list[str]
    is_right: list[bool]
    rows: list[list[ShownCell]]
    totals: tuple[ShownCell, ...]
    size: int
    picture: MailPicture | None

    @property
    def is_wide(self) -> bool:
        """Whether it is likely to be wider than a phone."""
        words = [max(heading.split(), key=len, default="") for heading in self.headings]
        columns = zip(
            words, *([cell.text for cell in row] for row in (*self.rows, self.totals) if row), strict=True
        )
        return sum(min(max(map(len, column)), _WRAPS_FROM) + 1 for column in columns) > _PHONE_CHARACTERS

    @property
    def extent(self) -> str:
        """As in "20 of 340 rows"."""
        if len(self.rows) == self.size:
            return count(self.size, "row") if self.size else "No rows"
        return f"{len(self.rows):,} of {count(self.size, 'row')}" + "; totals are of all" * bool(self.totals)


class MailBody:
    """The figures of one edition or part, which are drawn once however many readers it has."""

    def __init__(
        self,
        edition: Edition,
        figures: Sequence[HeadlineFigure],
        titles: Sequence[str],
        most_rows: int,
        attached: Sequence[str],
        zone: ZoneInfo,
    ) -> None:
        self._edition, self._figures, self._attached = edition, figures, attached
        self._tabs = [
            _mail_tab(shown_tab(edition, title, zone), most_rows, n) for n, title in enumerate(titles)
        ]
        self.pictures = [tab.picture for tab in self._tabs if tab.picture]

    def drawn(self, intro: str, *, is_revised: bool, moves: Sequence[str] = ()) -> tuple[str, str]:
        """Return the HTML and the text. Fewer rows are shown if that keeps the mail from being clipped."""
        tabs, revised = self._tabs, [REVISED, *moves] * is_revised
        while True:
            html = self._html(tabs, intro, revised)
            size, most = len(html.encode()), max((len(tab.rows) for tab in tabs), default=0)
            if size <= _MOST_BYTES or not most:
                return html, "\n".join(self._lines(tabs, intro, revised)) + "\n"
            tabs = [tab._replace(rows=tab.rows[: most * _MOST_BYTES // size]) for tab in tabs]

    def _html(self, tabs: Sequence[MailTab], intro: str, revised: Sequence[str]) -> str:
        return _template().render(
            edition=self._edition,
            date=date_line(self._edition.period),
            revised=revised,
            intro=intro.strip().splitlines(),
            figures=self._figures,
            tabs=tabs,
            foot=self._foot(),
            picture_width=PNG_WIDTH,
            rows_of=_rows_of,
        )

    def _lines(self, tabs: Sequence[MailTab], intro: str, revised: Sequence[str]) -> Iterator[str]:
        edition = self._edition
        for notice in filter(None, (edition.banner, "\n- ".join(revised))):
            yield from (notice, "")
        yield from (edition.title, date_line(edition.period), "")
        if intro.strip():
            yield from (*intro.strip().splitlines(), "")
        if self._figures:
            yield from (*(f"{figure.heading}: {figure.cell.text}" for figure in self._figures), "")
        for tab in tabs:
            yield from (f"{tab.title} ({tab.extent})", *_aligned(tab), "")
        yield from self._foot()

    def _foot(self) -> list[str]:
        attached = [f"Attached: {', '.join(self._attached)}"] if self._attached else []
        return [*attached, f"Built {moment(self._edition.built_at)}"]


def _mail_tab(tab: ShownTab, most_rows: int, number: int) -> MailTab:
    chart = chart_of(tab) if can_typeset() else None
    return MailTab(
        tab.title,
        tab.headings,
        [column.is_right_aligned for column in tab.columns],
        [list(map(_on_one_line, row)) for row in tab.rows(most_rows)],
        tab.totals_row,
        tab.size,
        MailPicture(f"chart{number}@daygate", chart.title, chart_png(chart)) if chart else None,
    )


def _on_one_line(cell: ShownCell) -> ShownCell:
    if len(cell.text) <= _LONGEST_CELL and cell.text.isprintable():
        return cell
    text = _CONTROL.sub(" ", cell.text[:_LONGEST_CELL])
    return cell._replace(text=text + "…" * (len(cell.text) > _LONGEST_CELL))


def _rows_of(tab: MailTab) -> Markup:
    """Draw the rows and the totals. A loop in the template takes several times as long."""
    aligned = [' align="right"' * is_right for is_right in tab.is_right]

    def cells(row: Sequence[ShownCell], rule: str) -> Iterator[str]:
        for (text, tone), align in zip(row, aligned, strict=True):
            look = f' style="{rule}"'
            if tone is not Tone.PLAIN:
                look = f' class="{tone.name}" style="{rule};color:{tone.value}"'
            yield f"<td{align}{' nowrap' * (len(text) < _WRAPS_FROM)}{look}>{escape(text, False)}</td>"

    rows = [f"<tr>{''.join(cells(row, 'border-bottom:1px solid #dde2e8'))}</tr>" for row in tab.rows]
    if tab.totals:
        totals = "".join(cells(tab.totals, "border-top:2px solid #5b6675;font-weight:bold"))
        rows.append(f'<tr class="sum" bgcolor="#f1f3f6">{totals}</tr>')
    return Markup("\n".join(rows))


def _aligned(tab: MailTab) -> Iterator[str]:
    rows = [tab.headings, *([cell.text for cell in row] for row in (*tab.rows, tab.totals) if row)]
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, tab.is_right, strict=True)
        yield "  ".join(text.rjust(n) if is_right else text.ljust(n) for text, n, is_right in cells).rstrip()


@cache
def _template() -> "Template":
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(files(__package__).joinpath("mail.html").read_text("utf-8"))
