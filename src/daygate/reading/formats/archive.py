"""Workbooks that are zip archives of XML parts."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import BinaryIO, NamedTuple
from xml.parsers import expat

from daygate.config.layouts import FileInputConfig
from daygate.reading.formats.refusals import PASSWORD, too_large, unpacked_limit
from daygate.reading.rejection import Unreadable, damaged

# Real sheets pack about 10 to 1, and very repetitive ones under 100 to 1. Deflate can reach 1,000 to 1.
_MOST_PACKED = 500
_ANY_RATIO_BELOW = 10_000_000
_LARGEST_SMALL_PART = 50_000_000
_HELD_IN_MEMORY = 1_000_000


@contextmanager
def as_damage() -> Iterator[None]:
    """Wraps the parsing of a workbook's parts, where any of these means that the content is wrong."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, NotImplementedError) as error:
        raise damaged(error) from None
    except (ValueError, LookupError, OverflowError) as error:
        raise damaged(error) from None


def check_ratio(unpacked: int, packed: int) -> None:
    if unpacked > max(_ANY_RATIO_BELOW, _MOST_PACKED * packed):
        raise Unreadable(
            f"it unpacks to more than {_MOST_PACKED} times its size, which is the limit. "
            "Save it again from a spreadsheet program."
        )


class Element(NamedTuple):
    name: str
    parent: str
    attributes: dict[str, str]


@lru_cache(maxsize=1024)
def local(name: str) -> str:
    """Without its namespace prefix, which differs from one program to the next."""
    return name.rpartition(":")[2]


def xml_parser(encoding: str | None = None) -> expat.XMLParserType:
    def refuse(*_: object) -> None:
        raise ValueError("it declares XML entities")

    parser = expat.ParserCreate(encoding)
    parser.buffer_text = True
    parser.EntityDeclHandler = refuse
    return parser


def elements(data: bytes, *wanted: str) -> Sequence[Element]:
    # A folder's workbooks mostly come from one template.
    return (_elements if len(data) < 100_000 else _elements.__wrapped__)(data, wanted)


@lru_cache(maxsize=32)
def _elements(data: bytes, wanted: tuple[str, ...]) -> Sequence[Element]:
    found: list[Element] = []
    path = [""]

    def start(name: str, attributes: dict[str, str]) -> None:
        if (name := local(name)) in wanted:
            found.append(Element(name, path[-1], {local(key): value for key, value in attributes.items()}))
        path.append(name)

    parser = xml_parser()
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: path.pop()
    parser.Parse(data, True)
    return found


class Archive:
    def __init__(self, zip: zipfile.ZipFile, size: int, limit: int) -> None:
        self.zip, self.limit = zip, limit
        self.parts = {info.filename.replace("\\", "/").lstrip("/").lower(): info for info in zip.infolist()}
        # zipfile gives no more of a part than its stated size, so these sizes can be relied on.
        self.unpacked = sum(info.file_size for info in zip.infolist())
        if self.unpacked > limit:
            raise too_large(limit)
        check_ratio(self.unpacked, size)
        for info in zip.infolist():
            check_ratio(info.file_size, info.compress_size)
            if info.flag_bits & 1:
                raise Unreadable(PASSWORD)
            if not 0 <= info.header_offset < size or info.compress_type not in (0, zipfile.ZIP_DEFLATED):
                raise damaged(f"its part {info.filename!a} cannot be unpacked")

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.parts

    def size_of(self, name: str) -> int:
        """How many bytes a part unpacks to. 0 if it is missing."""
        return self.parts[name.lower()].file_size if name in self else 0

    def open(self, name: str) -> BinaryIO:
        if name not in self:
            raise damaged(f"its part {name!a} is missing")
        return self.zip.open(self.parts[name.lower()])  # type: ignore[return-value]

    def read(self, name: str) -> bytes:
        """A part that describes the workbook, as opposed to one that holds its cells."""
        with self.open(name) as part:
            data = part.read(_LARGEST_SMALL_PART + 1)
        if len(data) > _LARGEST_SMALL_PART:
            raise Unreadable(f"its part {name!a} is too large. Copy the table into a new workbook.")
        return data


def opened(file: BinaryIO, size: int, spec: FileInputConfig, stack: ExitStack) -> Archive:
    # zipfile seeks before every read, and each time lets other threads go first.
    source = io.BytesIO(file.read()) if size <= _HELD_IN_MEMORY else file
    with as_damage():
        try:
            zip = stack.enter_context(zipfile.ZipFile(source))
        except zipfile.BadZipFile:
            raise damaged("its end is missing") from None
        return Archive(zip, size, unpacked_limit(spec))
