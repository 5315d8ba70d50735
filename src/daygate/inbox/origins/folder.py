"""The four folders of an inbox, and the moves between them. No delivered file is overwritten or deleted."""

import re
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import structs

from daygate.connectors.files import Facts, Place
from daygate.ledger.deliveries import Delivery, Outcome

MARKER = ".done"
_REASON = ".reason.txt"
_NOT_A_DELIVERY = (
    r"(?is)\..*|~\$.*|thumbs\.db|desktop\.ini|.*~|.*\.reason\.txt"
    r"|.*\.(tmp|temp|part|partial|filepart|crdownload|opdownload|download|uploading|lock|!sync)"
)
_TAG = re.compile(r"\.delivery-(\d+)(?=(\.[^.]*)?$)")
MAIL_TAG = re.compile(r"\.mail-([0-9a-f]{20})-\d+(?=(\.[^.]*)?$)")
# File systems allow 255 bytes, and the name may yet get a tag and the reason file's ending.
_LONGEST_NAME = 220


def sent_as(name: str) -> str:
    """The name that a file came with, before it was tagged to keep it apart from another."""
    return MAIL_TAG.sub("", _TAG.sub("", name))


def is_delivery(name: str) -> bool:
    """Whether a file of this name would be taken, and not passed over or read as a marker."""
    return not (re.fullmatch(_NOT_A_DELIVERY, name) or name.lower().endswith(MARKER))


def tag_of(name: str) -> int:
    """The delivery's number in a tagged name, or 0."""
    return int(tag[1][:15]) if (tag := _TAG.search(name)) else 0


def markers_of(name: str) -> tuple[str, str]:
    return name + MARKER, (name.rpartition(".")[0] or name) + MARKER


def companions_of(name: str) -> list[str]:
    """The markers and the reason file that a file could have, in the form of `Folders.companions`."""
    return [other.casefold() for other in (*markers_of(name), name + _REASON)]


def listed(folder: Place) -> dict[str, tuple[Place, Facts]]:
    """What a folder holds, without lock files and partial uploads, by a name that can be stored and shown."""
    try:
        children = folder.children()
    except FileNotFoundError:
        return {}
    return {
        name.encode(errors="replace").decode(): (folder / name, facts)
        for name, facts in children.items()
        if not re.fullmatch(_NOT_A_DELIVERY, name)
    }


def digest(path: Path, size: int = sys.maxsize) -> str:
    """Of the file, or of its first `size` bytes."""
    from hashlib import sha256

    hashed = sha256()
    with path.open("rb") as file:
        while chunk := file.read(min(size - file.tell(), 1 << 20)):
            hashed.update(chunk)
    return hashed.hexdigest()


class Folders:
    def __init__(self, top: Place) -> None:
        self.top = top
        self.inbox = top / "inbox"
        self.processing = top / "processing"
        self.done = top / "done"
        self.rejected = top / "rejected"
        self.journal = top / "journal"

    def create(self) -> None:
        for folder in (self.inbox, self.processing, self.done, self.rejected):
            folder.make_folder()

    def keeping(self, delivery: Delivery) -> Place:
        return self.rejected if delivery.outcome is Outcome.REJECTED else self.done

    def file_away(self, name: str, delivery: Delivery) -> str:
        """Move a decided file out of processing/, and return its new name. Safe to repeat after a crash."""
        source, folder = self.processing / name, self.keeping(delivery)
        plain, tagged = _names_for(delivery)
        if source.facts() is None:
            kept_as = tagged if (folder / tagged).facts() else plain
        else:
            kept_as = tagged if (folder / plain).facts() else plain
            try:
                source.move_to(folder / kept_as)
            except FileExistsError:
                # Where a move is a copy and then a delete, a crash can leave both.
                if not _same_bytes(source, folder / tagged):
                    raise
                source.remove()
        if delivery.outcome is Outcome.REJECTED:
            (folder / (kept_as + _REASON)).write_bytes(_reason_file(delivery))
        return kept_as

    def copy_to_processing(self, source: Place, delivery: Delivery) -> str:
        """Copy a file to processing/ under a name that is free there, and return that."""
        names = (_names_for(structs.replace(delivery, id=number))[number > 0] for number in count())
        name = next(name for name in names if not (self.processing / name).facts())
        with source.local_copy() as path:
            (self.processing / name).upload(path)
        return name

    def companions(self) -> set[str]:
        """The names among which any markers and reason files are. Two listings spare many looks."""
        return {name.casefold() for folder in (self.inbox, self.rejected) for name in folder.children()}

    def take_marker(self, name: str, delivery: Delivery, kept_as: str) -> None:
        """Move a file's marker after it, unless it may be meant for the next file of that name."""
        if (self.inbox / name).facts() is None:
            for marker in markers_of(name):
                with suppress(OSError):
                    (self.inbox / marker).move_to(self.keeping(delivery) / (kept_as + MARKER))
                    break

    def has_reason(self, name: str) -> bool:
        return (self.rejected / (name + _REASON)).facts() is not None

    def reason_of(self, name: str) -> str:
        """Read why a file in rejected/ was not loaded."""
        with (self.rejected / (name + _REASON)).local_copy() as path:
            return "\n\n".join(path.read_text("utf-8", "replace").split("\n\n")[1:-1]) or "It was rejected."

    def drop_reason(self, name: str) -> None:
        """Remove the reason file of a rejected file that has since been moved away."""
        for folder in (self.rejected, self.inbox):
            with suppress(OSError):
                if (folder / name).facts() is None:
                    (folder / (name + _REASON)).remove()


def _names_for(delivery: Delivery) -> tuple[str, str]:
    stem, suffix = re.fullmatch(r"(?s)(.*?)(\.[^.]{0,9})?", delivery.file).groups("")  # type: ignore[union-attr]
    stem = stem.encode()[: _LONGEST_NAME - len(suffix.encode())].decode(errors="ignore")
    return stem + suffix, f"{stem}.delivery-{delivery.id}{suffix}"


def _same_bytes(one: Place, other: Place) -> bool:
    with one.local_copy() as first, other.local_copy() as second:
        return digest(first) == digest(second)


def _reason_file(delivery: Delivery) -> bytes:
    text = (
        f"{delivery.file} was not loaded.\n\n{delivery.reason}\n\n"
        "None of its rows were taken. Put a corrected file in the inbox folder,\n"
        "or move this one back there to have it tried again.\n"
    )
    return text.encode()
