"""How far each recurring job has got, so that an idle tick has nothing to work out."""

from datetime import datetime

from msgspec import Struct

from daygate.ledger.core import Transaction


class Cursor(Struct, frozen=True):
    name: str
    definition: str  # The settings that `next_at` was worked out from.
    position: str
    next_at: datetime


def every(tx: Transaction) -> dict[str, Cursor]:
    return {cursor.name: cursor for cursor in tx.all(Cursor, "select * from cursors")}


def get(tx: Transaction, name: str) -> Cursor | None:
    return tx.first(Cursor, "select * from cursors where name = ?", name)


def save(tx: Transaction, cursor: Cursor) -> None:
    tx.insert("cursors", cursor, replacing=("name",))


def remove(tx: Transaction, name: str) -> None:
    tx.execute("delete from cursors where name = ?", name)
