"""Finds the row that holds the declared names."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from daygate.reading.rejection import Place, Rejected, quoted
from daygate.wording import listing, nearest

ROWS_SEARCHED = 1000
_ROWS_COMPARED = 50

Names = Mapping[int, str]  # A row's texts, by column.


class Header(NamedTuple):
    row: int
    names: Names
    found: dict[str, list[int]]  # Where each declared name is.
    complete: bool

    @property
    def positions(self) -> dict[str, int]:
        return {name: places[0] for name, places in self.found.items()}


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    if not name.isascii():
        name = "".join(c for c in unicodedata.normalize("NFKC", name) if unicodedata.category(c) != "Cf")
    return " ".join(name.casefold().replace("’", "'").split())


@lru_cache(maxsize=4096)
def _loose(name: str) -> str:
    name = folded(name)
    return name[:1] + name[1:].replace(" ", "").replace("_", "").replace("-", "")


@lru_cache(maxsize=4096)
def _unmarked(name: str) -> str:
    """Without the marks of "#date", "*Amount" and "Date:"."""
    return _loose(folded(name).lstrip("#*' ").rstrip("*:' ") or name)


def is_alike(one: str, other: str) -> bool:
    """Whether the shorter name could be an abbreviation of the longer, or either a slip for the other."""
    short, long = sorted((_unmarked(one), _unmarked(other)), key=len)
    rest = iter(long)
    return all(letter in rest for letter in short) or bool(nearest(short, [long]))


def match(row: int, names: Names, declared: Collection[str]) -> Header:
    """The closest spelling wins: first whatever the case, then the spacing, then any marks."""
    found: dict[str, list[int]] = {}
    free = dict(names)
    for fold in (folded, _loose, _unmarked):
        places: dict[str, list[int]] = {}
        for position, name in free.items():
            places.setdefault(fold(name), []).append(position)
        for name, repeats in list(places.items()):
            if len(repeats) > 1:  # Twins can be told apart as "Name 1" and "Name 2".
                for number, position in enumerate(repeats, 1):
                    places.setdefault(fold(f"{name} {number}"), [position])
        for name in declared:
            if name not in found and (taken := places.pop(fold(name), None)):
                found[name] = taken
        if len(found) == len(declared):
            break
        used = {position for taken in found.values() for position in taken}
        free = {position: name for position, name in free.items() if position not in used}
    ordered = {name: found[name] for name in declared if name in found}
    return Header(row, names, ordered, len(found) == len(declared))


def search(rows: Iterable[tuple[int, Names]], declared: Collection[str]) -> Header | None:
    """The header or, failing that, the row that comes closest. None if there are no rows."""
    filled = islice(((number, names) for number, names in rows if names), ROWS_SEARCHED)
    if not declared:
        return _guess(list(islice(filled, _ROWS_COMPARED)))
    best: Header | None = None
    keys = set(map(_unmarked, declared))
    for index, (number, names) in enumerate(filled):
        if index >= _ROWS_COMPARED and best and best.complete:
            break
        if index >= _ROWS_COMPARED and keys.isdisjoint(map(_unmarked, names.values())):
            continue
        header = match(number, names, declared)
        # "Date:" may be a label above the table, so a header without such a mark is still looked for.
        if header.complete and not any(
            names[at].endswith(":") and not name.endswith(":") for name, at in header.positions.items()
        ):
            return header
        if best is None or closeness(header) > closeness(best):
            best = header
    return best


def closeness(header: Header) -> tuple[bool, int, int]:
    return header.complete, len(header.found), sum(map(is_wordy, header.names.values()))


def is_wordy(text: str) -> bool:
    return any(character.isalpha() for character in text)


def _guess(rows: list[tuple[int, Names]]) -> Header | None:
    """With nothing declared: the first row that is about as wide as the table, which titles are not."""
    if not rows:
        return None
    usual, _ = max(Counter(len(names) for _, names in rows).items(), key=lambda item: item[0] * item[1])
    number, names = next(row for row in rows if len(row[1]) >= usual)
    if not all(map(is_wordy, names.values())):  # Perhaps that is data, under a header with a gap in it.
        above = [row for row in rows if row[0] < number][-1:]
        if above and len(above[0][1]) >= max(2, usual * 0.6) and all(map(is_wordy, above[0][1].values())):
            number, names = above[0]
    found = {name: [at] for at, name in distinct_names(names)}
    return Header(number, names, found, complete=any(map(is_wordy, names.values())))


def distinct_names(names: Names) -> Iterator[tuple[int, str]]:
    totals, seen = Counter(map(folded, names.values())), Counter[str]()
    for position, name in names.items():
        label, key = " ".join(name.split()), folded(name)
        while totals[key] > 1:
            seen[key] += 1
            if folded(numbered := f"{label} {seen[key]}") not in totals:
                label = numbered
                break
        yield position, label


def check(header: Header | None, declared: Collection[str], place: Place) -> Header:
    """Raise unless every declared column is there, once."""
    if header is None:
        raise Rejected(f"{place}: there is nothing in it, not even a header.")
    where = f"{place}, {place.spot(header.row)}" if header.row else str(place)
    if not declared and not header.complete:
        raise Rejected(f"{where}: this does not look like a header. Add one, or declare the `columns`.")
    used = {position for places in header.found.values() for position in places}
    spare = [name for position, name in header.names.items() if position not in used]
    missing = [name for name in declared if name not in header.found]
    if (
        len(missing) > 1
        and len(header.names) == 1
        and any(all(_loose(name) in _loose(text) for name in missing) for text in spare)
    ):
        raise Rejected(
            f"{where}: the column names are all in one cell, so the table has not been split into columns. "
            "Export it again, with commas or tabs between the values and no quotes around whole rows."
        )
    renames = {name: _likely_rename(name, spare, len(missing)) for name in missing}
    others = listing([*map(quoted, spare[:12]), *(["more"] if len(spare) > 12 else [])])
    if missing and not header.found and not any(renames.values()):
        raise Rejected(
            f"{place}: no header was found with the columns {listing(map(quoted, missing))}. The likeliest "
            f"row holds {others or 'nothing'}. Add the header, or check that this is the right file."
        )
    faults = []
    for name, rename in renames.items():
        if rename:
            advice = f"Is {quoted(rename)} its new name? Change it back, or change `columns`."
        else:
            advice = "Add it, or take it out of `columns`." + (f" Not used: {others}." if spare else "")
        faults.append(f"{where}: the column {quoted(name)} is missing. {advice}")
    faults += [
        f"{where}: {len(places)} columns are called {quoted(name)}. Rename all but one, or declare "
        f"{quoted(name + ' 1')} for the first or {quoted(name + ' 2')} for the second."
        for name, places in header.found.items()
        if len(places) > 1
    ]
    if faults:
        raise Rejected(*faults)
    return header


def _likely_rename(name: str, spare: list[str], missing: int) -> str | None:
    spare = [other for other in spare[:500] if len(other) < 200]
    key = _loose(name)
    overlapping = (
        o for o in spare if min(len(key), len(_loose(o))) > 2 and (key in _loose(o) or _loose(o) in key)
    )
    return nearest(name, spare) or next(overlapping, spare[0] if missing == len(spare) == 1 else None)
