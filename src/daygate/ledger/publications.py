"""Which business date each destination shows."""

import datetime as dt

from msgspec import Struct

from daygate.ledger.core import Transaction


class Publication(Struct, frozen=True):
    destination: str
    date: dt.date | None = None
    # A swap that was begun. Only the destination itself knows whether it landed.
    claimed_date: dt.date | None = None
    receipt: str = ""


def get(tx: Transaction, destination: str) -> Publication:
    found = tx.first(Publication, "select * from publications where destination = ?", destination)
    return found or Publication(destination)


def save(tx: Transaction, publication: Publication) -> None:
    tx.insert("publications", publication, replacing=("destination",))
