"""Text files: their encoding, and whether they are a web page or delimited values."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from daygate.config.inputs import FileInputConfig
from daygate.reading.cells import Sheet
from daygate.reading.formats import SAVE_AS, delimited
from daygate.reading.rejection import Unreadable, damaged

_PIECE = 1 << 21
_PIECES_EXAMINED = 4
_LONGEST_LINE = 1 << 25
_MARKUP = re.compile(
    rb"\s*<(\?xml|!doctype|!--|html|head|meta|body|table|div|style|title|link|(\w+:)?workbook)\b", re.I
)


def sheets_in(file: BinaryIO, spec: FileInputConfig) -> list[Sheet]:
    file.seek(max(0, file.seek(0, 2) - 4))
    if file.read() == bytes(4):
        raise damaged("it ends in empty bytes")
    pieces = _in_lines(_as_utf8(file, spec.encoding or _encoding(file)))
    head = next(pieces, b"")
    while head.startswith(codecs.BOM_UTF8):
        head = head[3:]
    if _MARKUP.match(head):
        from daygate.reading.formats import markup

        return markup.sheets_in(chain([head.lstrip()], pieces), head)
    return [delimited.sheet_in(head, pieces, spec)]


def _encoding(file: BinaryIO) -> str:
    import chardet

    # Detection copies its input twice, and plain ASCII tells it nothing: a large file gives it the rest.
    file.seek(0)
    pieces = iter(lambda: file.read(_PIECE) + file.readline(_PIECE), b"")
    data = next(pieces)
    for piece in pieces:
        if not piece.isascii():
            data += piece
            if len(data) > _PIECES_EXAMINED * _PIECE:
                break
    data = data.rstrip(b"\x1a")
    found = chardet.detect(
        data, max_bytes=len(data) or 1, prefer_superset=True, exclude_encodings=("utf-7", "hz")
    )
    if found["encoding"] is None:
        if bytes(16) in data:
            raise damaged("part of it is empty bytes")
        raise Unreadable(f"this is neither a workbook nor text. {SAVE_AS} If it is text, set `encoding`.")
    return found["encoding"]


def _as_utf8(file: BinaryIO, encoding: str) -> Iterator[bytes]:
    file.seek(0)
    decoder = codecs.getincrementaldecoder(encoding)()
    keeps_ascii = re.match(r"utf-8$|cp125|iso8859", codecs.lookup(encoding).name)
    while True:
        start, data = file.tell(), file.read(_PIECE)
        try:
            if not (keeps_ascii and data.isascii() and not decoder.getstate()[0]):
                text = decoder.decode(data, final=not data).encode("utf-8")
            else:
                text = data
        except UnicodeError as error:
            at = start + getattr(error, "start", 0)
            file.seek(0)
            line = 1 + sum(file.read(min(_PIECE, at - n)).count(b"\n") for n in range(0, at, _PIECE))
            problem = f"the text is not valid {encoding}. Save the file as UTF-8, or set `encoding`."
            raise Unreadable(problem, line=line, incomplete=not data) from None
        if b"\0" in text:
            raise damaged("part of it is empty bytes")
        if not data:
            return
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
