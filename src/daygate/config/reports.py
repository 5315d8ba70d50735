"""[report.*]: what is built, when, and where it goes."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import time
from typing import Annotated, Literal

from msgspec import field

from daygate.config.checks import CheckConfig
from daygate.config.destinations import DestinationConfig, FileDestinationConfig
from daygate.config.mail import MailDestinationConfig
from daygate.config.schedules import Days, Deadline, Poll, TimeOfDay, Times
from daygate.config.section import Key, Section
from daygate.config.splits import HEADLINE, SplitConfig
from daygate.config.tabs import OVERVIEW, HeadlineConfig, TabConfig
from daygate.config.values import Duration
from daygate.config.waits import ReportWait, WaitConfig

DEFAULT_DEADLINE = Deadline(Duration(minutes=45))
DEFAULT_POLL = Poll(Duration(minutes=1), Duration(minutes=10))


class ReportConfig(Section, frozen=True, kw_only=True):
    """A report."""

    name: str = ""
    was: Annotated[str | None, Key("Its earlier name, whose history and editions it keeps.")] = None
    title: Annotated[str, Key("Shown to its readers. Default: its name.")] = ""
    at: Annotated[
        Times | None, Key("When it is due. Each time is a run. Without this, it runs only when asked.")
    ] = None
    on: Annotated[Days, Key("The days on which it is due.")] = Days()
    business_date: Annotated[
        Literal["today", "yesterday", "previous workday", "previous week", "previous month"],
        Key("What it covers, seen from the day on which it runs."),
    ] = "today"
    deadline: Annotated[Deadline, Key("When waiting ends.")] = DEFAULT_DEADLINE
    keep_trying: Annotated[
        Duration, Key("How long after `at` it is tried again or revised; never past the next due date.")
    ] = Duration(hours=24)
    revise: Annotated[
        bool, Key("Rebuild a published date when its rows change. With false, its people are told instead.")
    ] = True
    poll: Annotated[Poll, Key("How often to look while waiting.")] = DEFAULT_POLL
    wait: Annotated[tuple[WaitConfig, ...], Key("What must be ready before anything is extracted.")] = ()
    sources: Annotated[
        tuple[str, ...], Key("Sources or inboxes to gate although no tab or check reads them.")
    ] = ()
    written_tabs: Annotated[
        dict[str, TabConfig | str],
        Key("Each tab's title, and the table, source or inbox that fills it, or a description of the tab."),
    ] = field(name="tabs", default={})
    written_headline: Annotated[
        HeadlineConfig | str | None, Key("A table of one row, whose figures are shown large at the top.")
    ] = field(name="headline", default=None)
    checks: Annotated[tuple[CheckConfig, ...], Key("SQL checks that must pass before it goes out.")] = ()
    command: Annotated[
        tuple[str, ...], Key("Your own program and its arguments, run once all is ready.")
    ] = ()
    command_timeout: Annotated[Duration, Key("The longest that `command` may take.")] = Duration(hours=2)
    publish: Annotated[tuple[DestinationConfig | MailDestinationConfig, ...], Key("Where it goes.")] = ()
    approve: Annotated[
        str | None, Key("The [notify.*] that is asked to approve each edition, which is HELD until then.")
    ] = None
    notify: Annotated[tuple[str, ...], Key("The [notify.*] that hear about it.")] = ()
    heartbeat: Annotated[
        str | None, Key("A Healthchecks.io-style URL, pinged at each start and outcome.", secret=True)
    ] = None
    queue: Annotated[str | None, Key("Under Prefect, the work queue whose machines can run it.")] = None

    @property
    def heading(self) -> str:
        return self.title or self.name

    @property
    def tabs(self) -> dict[str, str]:
        """The name of each tab's table, by title."""
        return {title: tab if isinstance(tab, str) else tab.table for title, tab in self.written_tabs.items()}

    @property
    def descriptions(self) -> dict[str, TabConfig]:
        """The tabs that say how they should look, by title."""
        return {title: tab for title, tab in self.written_tabs.items() if isinstance(tab, TabConfig)}

    @property
    def headline(self) -> HeadlineConfig | None:
        written = self.written_headline
        return HeadlineConfig(table=written) if isinstance(written, str) else written

    @property
    def shown_tables(self) -> list[str]:
        """The tables of its tabs and its headline."""
        return [*self.tabs.values(), *([self.headline.table] if self.headline else [])]

    @property
    def counting(self) -> str:
        """How it counts its dates. Reports for which this is equal have the same dates on the same days."""
        return f"{self.business_date}, {self.on}" + f", {self.at}" * bool(self.times)

    @property
    def times(self) -> list[time]:
        """The times that tell a date's runs apart. A report that runs once a day has none."""
        return [one.time for one in self.at.all] if self.at and len(self.at.all) > 1 else []

    @property
    def places(self) -> list[DestinationConfig]:
        """Its destinations that show one edition at a time, which is all but mail."""
        return [spec for spec in self.publish if not isinstance(spec, MailDestinationConfig)]

    @property
    def mails(self) -> list[MailDestinationConfig]:
        return [spec for spec in self.publish if isinstance(spec, MailDestinationConfig)]

    @property
    def splits(self) -> dict[int, SplitConfig]:
        """By the number of the entry in `publish`, from 1."""
        return {
            number: spec.split
            for number, spec in enumerate(self.publish, 1)
            if isinstance(spec, FileDestinationConfig | MailDestinationConfig) and spec.split
        }

    @property
    def rosters(self) -> list[str]:
        """The tables that list its parts and their readers."""
        return list(dict.fromkeys(split.table for split in self.splits.values()))

    @property
    def needs_sql(self) -> bool:
        """Whether it reads any rows, as one that only waits and runs a command does not."""
        return bool(self.tabs or self.checks or self.sources)

    @property
    def stored_tables(self) -> list[str]:
        """The tables that an edition of it keeps."""
        return [*self.shown_tables, *self.rosters]

    @property
    def awaited_reports(self) -> list[str]:
        return [wait.report for wait in self.wait if isinstance(wait, ReportWait)]

    def faults(self) -> Iterator[tuple[str, str]]:
        has_overview = self.headline or any(tab.chart for tab in self.descriptions.values())
        if has_overview and OVERVIEW.casefold() in map(str.casefold, self.tabs):
            yield "tabs", f'Rename the tab "{OVERVIEW}": the headline and charts go on a sheet of that name.'
        if (self.publish or self.headline) and not self.tabs:
            yield "tabs", 'There is nothing to publish. Add tabs = { "Title" = "table" }.'
        for number, destination in enumerate(self.publish if self.tabs else (), 1):
            for sentence in destination.tab_faults(list(self.tabs)):
                yield f"publish[{number}]", sentence
        for number, split in self.splits.items():
            for sentence in split.tab_faults([*self.tabs, *([HEADLINE] if self.headline else [])]):
                yield f"publish[{number}].split", sentence
        if self.times and isinstance(self.deadline.limit, TimeOfDay):
            yield (
                "deadline",
                'With several times in `at`, give a duration such as "45m", which holds for each.',
            )
        if not self.times and any(mark in repr(self.publish) for mark in ("{time}", "{time:")):
            yield "publish", "{time} is only for a report that has several times in `at`."
        if self.heartbeat and not self.heartbeat.lower().startswith(("http://", "https://")):
            yield "heartbeat", "Give the whole URL, starting with https://."
