"""[notify.*]: who is told, and how."""

from typing import Annotated, Literal

from daygate.config.section import Key, Section

Topic = Literal["clean", "retried", "stale", "blocked", "failed", "late", "missed", "inbox", "pulse"]


class NotifyConfig(Section, frozen=True, kw_only=True):
    """People to tell."""

    name: str = ""
    url: Annotated[str, Key("An Apprise URL: mail, Slack, Teams, a webhook and so on.", secret=True)]
    attach: Annotated[bool, Key("Attach the workbook when a report is published.")] = False
    on: Annotated[
        tuple[Topic, ...] | None,
        Key("Only these statuses; `inbox` is an inbox's alerts and `pulse` its daily count. Default: all."),
    ] = None
