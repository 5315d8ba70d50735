"""Keeps an inbox's `database` in step with the ledger, which alone says what is loaded."""

from zlib import crc32

from msgspec import structs

from daygate.errors import Fault
from daygate.inbox.database.refusal import TurnedDown
from daygate.inbox.site import InboxSite
from daygate.inbox.undoing import restore_superseded
from daygate.ledger import claims, deliveries
from daygate.ledger.deliveries import Outcome


def is_behind(site: InboxSite) -> bool:
    if not site.spec.database:
        return False
    with site.ledger.read() as tx:
        return deliveries.mirrored(tx, site.name) not in (None, _signature(site))


def catch_up(site: InboxSite) -> None:
    """Raises Fault if the database cannot be used. It connects even if there is nothing to write."""
    if not site.spec.database:
        return
    from daygate.inbox.database.warehouse import synchronise

    while True:
        try:
            synchronise(site)
        except TurnedDown as refusal:
            _reject(site, refusal)
        else:
            break
    if is_behind(site):
        with site.ledger.write() as tx:
            deliveries.note_mirrored(tx, site.name, _signature(site))


def _signature(site: InboxSite) -> str:
    """A checksum, since the URL may hold a password."""
    return f"{crc32(repr((site.spec.database, site.spec.table, site.layout.columns)).encode()):x}"


def _reject(site: InboxSite, refusal: TurnedDown) -> None:
    """Turn a delivery that is still in processing/ into a rejection, so that it holds up no other."""
    delivery = refusal.delivery
    with site.ledger.write() as tx:
        claim = next((c for c in claims.of(tx, site.name).values() if c.delivery == delivery.id), None)
        if claim is None:
            raise Fault(f"Delivery {delivery.id} cannot be copied to the database. {refusal}")
        deliveries.erase(tx, delivery.id)
        restore_superseded(tx, site, delivery)
        rejection = structs.replace(
            delivery.without_rows(),
            **dict.fromkeys(("rows", "layout", "superseded_by")),
            id=0,
            outcome=Outcome.REJECTED,
            reason=str(refusal),
        )
        claims.decide(tx, site.name, claim.name, deliveries.record(tx, rejection).id)
        is_shared = delivery.file_key in deliveries.store_keys(tx)
    if not is_shared:
        site.store.remove(delivery.file_key)
