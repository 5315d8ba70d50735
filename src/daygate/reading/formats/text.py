"""Text files: their encoding, and whether they are a web page or delimited values."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO
from zoneinfo import ZoneInfo

from msgspec import Struct

from daygate.config.layouts import FileInputConfig
from daygate.reading.cells import Sheet
from daygate.reading.formats import delimited, fixed
from daygate.reading.formats.code_pages import fitting_pages, local_page
from daygate.reading.formats.refusals import SAVE_AS
from daygate.reading.rejection import Fix, Unreadable, damaged, quoted

_PIECE = 1 << 21
_EXAMINED = 1 << 23
_HOLE = bytes(64)  # A copy that has not filled in this part yet.
_LONGEST_LINE = 1 << 25
# What spreadsheets and exports are saved in. Among all that exist, one accent often fits a rare one better.
_SAVED_IN = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1258), 850, 874, 932, 949)),
    *("gb18030", "big5", "euc-jp", "koi8-r", "mac-roman"),
)
# chardet's confidence. Wrong alphabets were seen at up to 0.03, and the wrong Latin page at up to 0.17.
_SURE, _SURE_OF_LATIN = 0.05, 0.2
_LATIN = ("cp1250", "cp1252", "cp1254", "cp1257", "cp1258", "cp850", "mac-roman")
_MARKUP = re.compile(
    rb"\s*<(\?xml|!doctype|!--|html|head|meta|body|table|div|style|title|link|(\w+:)?workbook)\b", re.I
)
_ANY_TAG = re.compile(rb"\s*<[a-z][\w:]*[\s/>]", re.I)
_TABLE = re.compile(rb"<table[\s>]", re.I)


def sheets_in(file: BinaryIO, spec: FileInputConfig, zone: ZoneInfo) -> list[Sheet]:
    file.seek(max(0, file.seek(0, 2) - 4))
    if file.read() == bytes(4):
        raise damaged("it ends in empty bytes")
    encoding = _Encoding(spec.encoding, zone)
    pieces = _text(file, encoding)
    head = next(pieces, b"")

    def reread() -> Iterator[bytes]:
        with Path(file.name).open("rb") as again:
            yield from _text(again, encoding)

    if _MARKUP.match(head) or (_ANY_TAG.match(head) and _TABLE.search(head)):
        from daygate.reading.formats import markup

        sheets = markup.sheets_in(chain([head.lstrip()], pieces), head)
    elif spec.widths:
        sheets = [fixed.sheet_in(chain([head], pieces), spec.widths)]
    else:
        sheets = [delimited.sheet_in(head, pieces, spec, reread)]
    for sheet in sheets:
        sheet.encoding = lambda: encoding.name
    return sheets


class _Encoding(Struct):
    stated: str | None
    zone: ZoneInfo
    name: str | None = None  # None for as long as the text is plain ASCII.

    def settle(self, data: bytes) -> str:
        """Unicode always wins. Then comes the config, then a guess that is sure, then the local page."""
        # Whole lines that are valid UTF-8 are nothing else, and chardet takes longer than all the reading.
        with suppress(UnicodeDecodeError):
            if b"\0" not in data and not data.decode("utf-8").isascii():
                self.name = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
                return self.name
        import chardet

        found = chardet.detect(data, max_bytes=len(data), prefer_superset=True, include_encodings=_SAVED_IN)
        guess = found["encoding"] and codecs.lookup(found["encoding"]).name
        if not guess and _HOLE in data:
            raise damaged("part of it is empty bytes")
        if guess and guess.startswith("utf"):
            self.name = guess
        elif self.stated:
            self.name = self.stated
        elif not guess:
            problem = f"this is neither a workbook nor text. {SAVE_AS} If it is text, set `encoding`."
            raise Unreadable(problem, fixes=[Fix("encoding", page) for page in fitting_pages(data)])
        else:
            is_sure = found["confidence"] >= (_SURE_OF_LATIN if guess in _LATIN else _SURE)
            self.name = guess if is_sure else local_page(self.zone)
        return self.name


def _text(file: BinaryIO, encoding: _Encoding) -> Iterator[bytes]:
    """Whole lines of UTF-8. Files that were joined end to end have a byte order mark at each join."""
    for piece in _in_lines(_as_utf8(file, encoding)):
        while piece.startswith(codecs.BOM_UTF8):
            piece = piece[3:]
        yield piece.replace(b"\n" + codecs.BOM_UTF8, b"\n") if b"\xef" in piece else piece


def _as_utf8(file: BinaryIO, found: _Encoding) -> Iterator[bytes]:
    file.seek(0)
    data = file.read(_PIECE)
    # Plain ASCII needs no decoding. Detection starts after it, since it copies all that it is given.
    while data.isascii() and b"\0" not in data and not (found.stated and b"\x1b" in data):
        if not data:
            return
        yield data
        data = file.read(_PIECE)
    data += file.read(_EXAMINED) + file.readline(_PIECE)
    encoding = found.name or found.settle(data.rstrip(b"\x1a"))
    file.seek(-len(data), 1)
    decoder = codecs.getincrementaldecoder(encoding)()
    is_utf8 = codecs.lookup(encoding).name.startswith("utf-8")
    while data:
        start, data = file.tell(), file.read(_PIECE)
        try:
            decoded = decoder.decode(data, final=not data)
            text = data if is_utf8 else decoded.encode("utf-8")
        except UnicodeError as error:
            at = start + getattr(error, "start", 0)
            file.seek(0)
            line = 1 + sum(file.read(min(_PIECE, at - n)).count(b"\n") for n in range(0, at, _PIECE))
            pages = {} if is_utf8 else fitting_pages(data)
            hints = " or ".join(f'"{page}" if it says {quoted(word)}' for page, word in pages.items())
            problem = f"the text is not valid {encoding}. Set `encoding` to its code page, such as "
            problem += f"{hints}." if hints else '"cp1250".'
            fixes = [Fix("encoding", page) for page in pages]
            raise Unreadable(problem, line=line, incomplete=not data, fixes=fixes) from None
        if b"\0" in text and (_HOLE in text or text.endswith(b"\0")):
            raise damaged("part of it is empty bytes")
        if text:
            yield text


def _in_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only at the ends of lines."""
    held = next(pieces, b"")
    for piece in pieces:
        cut = held.rfind(b"\n") + 1 or held.rfind(b"\r", 0, -1) + 1
        if cut:
            yield held[:cut]
        elif len(held) > _LONGEST_LINE:
            raise Unreadable(f"it has a line of over {_LONGEST_LINE >> 20} MB, so it is not a table.")
        held = held[cut:] + piece
    if held := held.rstrip(b"\x1a"):  # The end-of-file mark of DOS.
        yield held
