"""[inbox.*]: a drop folder."""

from typing import Annotated, Literal

from daygate.config.checks import CheckConfig
from daygate.config.inputs import FileInputConfig
from daygate.config.schedules import Days
from daygate.config.section import Key
from daygate.config.values import Duration


class InboxConfig(FileInputConfig, frozen=True, kw_only=True):
    """A drop folder, whose rows are a table."""

    folder: Annotated[str, Key("Holds inbox/, processing/, done/ and rejected/.", path=True)]
    checks: Annotated[tuple[CheckConfig, ...], Key("SQL checks on each file, before it loads.")] = ()
    ready: Annotated[Literal["stable", "marker", "rename"], Key("How a file is known to be whole.")] = (
        "stable"
    )
    stable_for: Annotated[Duration, Key("How long a file must stay unchanged.")] = Duration(seconds=30)
    on: Annotated[Days | None, Key("Days on which something must arrive.")] = None
    notify: Annotated[tuple[str, ...], Key("The [notify.*] that hear about this inbox.")] = ()
    queue: Annotated[str | None, Key("Under Prefect, the work queue whose machines can reach it.")] = None
