"""What a web service answered: its JSON with every digit kept, and its own words fit to quote."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import httpx
import msgspec

from daygate.secrets import redact

MISSING: Any = object()
_MESSAGE_FIELDS = ("error", "errors", "errorCode", "error_description", "message", "detail", "title")


class Number(str):
    """A JSON number with a fraction or an exponent, as it was written, so that no digit is lost."""

    __slots__ = ()


_DECODER = msgspec.json.Decoder(float_hook=Number)
to_json = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(str(number))).encode


def dig(value: Any, path: str) -> Any:
    """What lies at a path such as "meta.total" or "items.-1.id": None under a null, or else MISSING."""
    while path and value is not None:
        if isinstance(value, dict) and path in value:
            return value[path]  # A name may itself hold dots, as "@odata.nextLink" does.
        step, _, path = path.partition(".")
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            return MISSING
    return value


def excerpt(value: object) -> str:
    """A service's own words, fit to quote. Secrets go first, since one that was cut would not be known."""
    text = "".join(c if c.isprintable() else " " for c in redact(str(value))[:2000])
    text = " ".join(text.split())
    return text if len(text) <= 300 else text[:300] + "..."


class Reply:
    def __init__(self, response: httpx.Response, content: bytes) -> None:
        self.status = response.status_code
        self.headers = response.headers
        self.url = response.url
        self.content = content
        self._response = response

    @cached_property
    def body(self) -> Any:
        """The JSON, or MISSING if it is something else."""
        try:
            encoding = (self._response.charset_encoding or "utf-8").lower()
            if encoding in ("utf-8", "utf8") or self.content.isascii():
                return _DECODER.decode(self.content.removeprefix(b"\xef\xbb\xbf"))
            return _DECODER.decode(self.content.decode(encoding))
        except (ValueError, LookupError, RecursionError, msgspec.DecodeError):
            return MISSING

    @property
    def next_link(self) -> str | None:
        links = self._response.links.values()
        return next((link["url"] for link in links if "next" in link.get("rel", "").lower().split()), None)

    def lookup(self, path: str) -> Any:
        """The value at a path in the body, or else the header of that name."""
        value = dig(self.body, path)
        return self.headers.get(path, MISSING) if value is MISSING and path.isascii() else value

    def matches(self, marks: Mapping[str, str | int]) -> bool:
        """Whether each path holds its word."""
        found = ((self.lookup(path), re.escape(str(word))) for path, word in marks.items())
        return bool(marks) and all(
            value is not MISSING and re.search(rf"(?<!\w){word}(?!\w)", str(value), re.IGNORECASE)
            for value, word in found
        )

    @property
    def complaint(self) -> str:
        """What the reply says is wrong. Never a web page's text, which is long and may echo the request."""
        if self.body is MISSING:
            is_plain = self.headers.get("content-type", "").startswith("text/plain")
            return excerpt(self._plain_text()) if is_plain else ""
        return excerpt(": ".join(dict.fromkeys(_messages(self.body, depth=3))))

    def _plain_text(self) -> str:
        return self.content[:100_000].decode("utf-8", "replace")

    def __str__(self) -> str:
        status = f"{self.status} {httpx.codes.get_reason_phrase(self.status)}".strip()
        return f'{status} ("{self.complaint}")' if self.complaint else status


def _messages(value: Any, depth: int) -> list[str]:
    if isinstance(value, str):
        return [value] if value else []
    if depth and isinstance(value, list):
        return [text for item in value[:3] for text in _messages(item, depth - 1)]
    if depth and isinstance(value, dict):
        return [text for name in _MESSAGE_FIELDS for text in _messages(value.get(name), depth - 1)]
    return []
