"""Changes to an inbox's columns or load mode: earlier deliveries stay readable, or the change is refused."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from daygate.config.inputs import ColumnType, Kind
from daygate.config.loads import Mode
from daygate.errors import Fault
from daygate.inbox.site import InboxSite
from daygate.ledger import deliveries, layouts
from daygate.ledger.layouts import Layout

_INTEGER_DIGITS = 19


def change_faults(declared: Layout, earlier: Sequence[Layout]) -> list[str]:
    """Why rows loaded under the earlier layouts cannot be shown under the declared one."""
    found = [fault for layout in earlier for fault in _faults(declared, layout)]
    if earlier:
        found += _renames(declared, earlier[-1])
    way_out = "Change it back, or give the inbox a new name and `was = false` to start an empty table."
    return [f'Inbox "{declared.inbox}": {fault} {way_out}' for fault in dict.fromkeys(found)]


def refuse_changes(declared: Layout, earlier: Sequence[Layout]) -> None:
    if faults := change_faults(declared, earlier):
        raise Fault(" ".join(faults))


def adopt(site: InboxSite) -> list[Layout]:
    """Every layout that the inbox has had, ending with the declared one."""
    with site.ledger.read() as tx:
        known = list(layouts.of(tx, site.name).values())
        if known and structs.replace(known[-1], id=0) == site.layout:
            return known
        earlier, standing = deliveries.live(tx, site.name), layouts.in_effect(tx, site.name)
    # The next snapshot replaces everything, so it may have any columns.
    if site.spec.load.mode is not Mode.SNAPSHOT:
        refuse_changes(site.layout, standing)
    hashes = {}
    if known and known[-1].columns != site.layout.columns:
        from daygate.inbox.loading.parsing import rows_hash
        from daygate.inbox.stored import as_stored

        # So that the same rows, saved again, are still known for a duplicate.
        readable = {layout.id for layout in known if not any(_faults(site.layout, layout))}
        for delivery in earlier:
            if delivery.layout in readable:
                hashes[delivery.id] = rows_hash(as_stored(site, delivery), site.spec.columns)
    with site.ledger.write() as tx:
        for delivery in earlier:
            slot, rows_key = site.slot(delivery.fields), hashes.get(delivery.id, delivery.rows_hash)
            deliveries.amend(tx, delivery.id, slot=slot, rows_hash=rows_key)
        return [*known, structs.replace(site.layout, id=tx.insert("layouts", site.layout))]


def _faults(declared: Layout, earlier: Layout) -> Iterator[str]:
    had = {name.casefold(): kind for name, kind in earlier.columns.items()}
    has = {name.casefold() for name in declared.columns}
    for name, kind in declared.columns.items():
        before = had.get(name.casefold())
        if before and not _widens(before, kind):
            yield f'"{name}" was loaded as {before}, and those values cannot be shown as {kind}.'
    for name in declared.load.keys:
        unnamed = declared.replaces_files and name.casefold() not in map(str.casefold, earlier.captured)
        if unnamed or name.casefold() not in had:
            yield f'`load` goes by "{name}", which earlier deliveries lack, so none could be corrected.'
    for name in earlier.row_keys:
        if name.casefold() not in has:
            yield f'"{name}" is no longer declared, but earlier deliveries were loaded by it.'


def _renames(declared: Layout, last: Layout) -> Iterator[str]:
    def only_in(one: Layout, other: Layout) -> list[str]:
        return [name for name in one.columns if name.casefold() not in map(str.casefold, other.columns)]

    if (gone := only_in(last, declared)) and (new := only_in(declared, last)):
        yield (
            f'"{gone[0]}" has gone and "{new[0]}" is new. If that is a new name, the earlier rows would lose '
            "their values. If not, make one change, load a file, and then make the other."
        )


def _widens(old: ColumnType, new: ColumnType) -> bool:
    """Whether every value of the old type is exactly a value of the new."""
    if new.kind is Kind.DECIMAL and old.kind in (Kind.INTEGER, Kind.DECIMAL):
        whole_digits = _INTEGER_DIGITS if old.kind is Kind.INTEGER else old.precision - old.scale
        return new.scale >= old.scale and new.precision - new.scale >= whole_digits
    return old == new or (old.kind, new.kind) == (Kind.DATE, Kind.DATETIME)
