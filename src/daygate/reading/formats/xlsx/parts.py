"""Streams the XML of a sheet, or of the shared strings, in pieces that hold whole records."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

from daygate.reading.formats.archive import xml_parser
from daygate.reading.rejection import Unreadable, damaged

SMALL = 1 << 20  # Parts up to this size are parsed together.
_PIECE = 3 << 20
_LARGEST_PIECE = 1 << 24
_ROWS_WANTED = 2000  # In each piece: on a wide sheet, smaller ones cost too many calls.
_LONGEST_RECORD = 1 << 26
_ASIDE = re.compile(rb"<[!?]")
_CDATA = b"<![CDATA["
_CLOSINGS = {b"<!--": b"-->", b"<?": b"?>", _CDATA: b"]]>", b"<!DOCTYPE": b">"}


class Part:
    """The records inside one element of a part."""

    def __init__(self, stream: BinaryIO, container: str, record: str) -> None:
        self.stream, self.container, self.record = stream, container.encode(), record.encode()
        self.prefix = ""
        self.after = b""  # What follows the container.
        self._size = _PIECE

    def __iter__(self) -> Iterator[bytes]:
        text, data = _only_tags_and_text(self._utf8()), b""
        while not (opening := re.search(rb"<(\w+:|)%s(?:\s[^<>]*?)?(/?)>" % self.container, data)):
            if (more := next(text, None)) is None:
                xml_parser().Parse(data, True)
                return
            data, self._size = _extended(data, more), max(self._size, len(data))
        self.prefix, data = opening[1].decode(), data[opening.end() :]
        closing, record_end = b"</%s%s" % (opening[1], self.container), b"</%s%s>" % (opening[1], self.record)
        while not opening[2]:
            last = data.rfind(record_end)
            # A million rows that are only formatted have no end tags at all.
            cut = max(last + len(record_end) if last >= 0 else 0, data.rfind(b"<%s " % record_end[2:-1]))
            if (end := data.find(closing, cut)) >= 0:
                yield data[:end]
                data = data[end:]
                break
            if cut:
                yield data[:cut]
                record = last - data.rfind(record_end, 0, max(last, 0))
                self._size = min(max(_PIECE, record * _ROWS_WANTED), _LARGEST_PIECE)
            if (more := next(text, None)) is None:
                raise damaged("a sheet stops short")
            data = _extended(data[cut:], more)
        self._size = _LARGEST_PIECE
        for more in text:
            data = _extended(data, more)
        self.after = data

    def _utf8(self) -> Iterator[bytes]:
        stream, data = self.stream, self.stream.read(self._size)
        declared = re.match(rb"<\?xml[^>]*encoding=.(?!utf)([\w-]+)", data, re.I)
        if declared or data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            stream.seek(0)
            stream = codecs.EncodedFile(stream, "utf-8", declared[1].decode() if declared else "utf-16")
            data = stream.read(self._size)
        while data:
            yield data
            data = stream.read(self._size)


def _extended(held: bytes, more: bytes) -> bytes:
    if len(held) > _LONGEST_RECORD:
        raise Unreadable("it holds far more markup than any sheet needs. Copy the table into a new workbook.")
    return held + more


def _only_tags_and_text(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Drop comments and processing instructions, and spell CDATA as text. Then each "<" starts a tag."""
    held = b""
    for piece in pieces:
        data, plain, start = _extended(held, piece), list[bytes](), 0
        stop = len(data) - data.endswith(b"<")
        # One byte is much quicker to look for, and most sheets have neither past their first line.
        end = max(data.rfind(b"!"), data.rfind(b"?")) + 1
        while aside := _ASIDE.search(data, start, end):
            at = aside.start()
            opening = next((known for known in _CLOSINGS if data.startswith(known, at)), b"")
            closed_at = data.find(_CLOSINGS[opening], at + len(opening)) if opening else -1
            if closed_at < 0:
                stop = at
                break
            plain += data[start:at], _shown(opening, data[at + len(opening) : closed_at])
            start = closed_at + len(_CLOSINGS[opening])
        yield b"".join([*filter(None, plain), data[start:stop]])
        held = data[stop:]
    if held:
        raise damaged("a sheet stops short")


def _shown(opening: bytes, content: bytes) -> bytes:
    if opening == b"<!DOCTYPE" and b"[" in content:
        raise ValueError("it declares XML entities")
    if opening != _CDATA:
        return b""
    return content.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;")
