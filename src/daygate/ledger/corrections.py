"""What has happened to an inbox's deliveries since a report used them."""

from datetime import datetime

from msgspec import Struct

from daygate.ledger.core import Transaction


class Successor(Struct, frozen=True):
    """A later delivery with the same captured fields or, without any, the same name."""

    old_id: int
    old_file: str
    old_arrived_at: datetime
    new_id: int
    new_file: str
    new_arrived_at: datetime


class Undone(Struct, frozen=True):
    id: int
    file: str


def successors(tx: Transaction, inbox: str, last_used: int) -> list[Successor]:
    sql = """select earlier.id as old_id, earlier.file as old_file, earlier.arrived_at as old_arrived_at,
            later.id as new_id, later.file as new_file, later.arrived_at as new_arrived_at
        from deliveries later join deliveries earlier
            on earlier.inbox = later.inbox and earlier.identity = later.identity
        where later.inbox = ? and later.id > ? and later.outcome = 'loaded' and later.undone_at is null
            and earlier.id <= ? and earlier.outcome = 'loaded'
        order by later.id"""
    return tx.all(Successor, sql, inbox, last_used, last_used)


def undone_since(tx: Transaction, inbox: str, moment: datetime) -> list[Undone]:
    return tx.all(Undone, "select id, file from deliveries where inbox = ? and undone_at >= ?", inbox, moment)
