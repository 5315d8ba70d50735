"""What each channel is to be told, and whether it has been."""

import datetime as dt

from msgspec import Struct

from daygate.config.notices import Topic
from daygate.ledger.core import Transaction


class Notice(Struct, frozen=True, kw_only=True):
    id: int = 0
    channel: str
    topic: Topic
    report: str
    date: dt.date | None
    subject: str
    body: str
    attachment: str | None  # A store key.
    attachment_name: str
    created_at: dt.datetime
    sent_at: dt.datetime | None = None
    attempts: int = 0
    next_try: dt.datetime | None  # None once it is sent or given up.
    error: str = ""  # Of the last attempt. A sent notice keeps it if a recipient was refused.
    reached: tuple[str, ...] = ()  # Digests of the recipients who have it, while others do not.


def save(tx: Transaction, notice: Notice) -> None:
    tx.insert("notices", notice, replacing=("id",) if notice.id else ())


def for_run(tx: Transaction, report: str, date: dt.date | None) -> list[Notice]:
    """Oldest first."""
    if date is None:
        return tx.all(Notice, "select * from notices where report = ? and date is null order by id", report)
    return tx.all(Notice, "select * from notices where report = ? and date = ? order by id", report, date)


def unsent(tx: Transaction) -> list[Notice]:
    """Those that will be tried again, oldest first."""
    return tx.all(Notice, "select * from notices where next_try is not null order by id")


def attachments_needed(tx: Transaction) -> set[str]:
    """Store keys that must be kept."""
    return {notice.attachment for notice in unsent(tx) if notice.attachment}
