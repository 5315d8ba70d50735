"""HTTP libraries log whole URLs and headers, keys included. Their other users here keep their log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOGGERS = ("httpx", "httpcore.http11", "httpcore.connection", "httpcore.proxy", "urllib3.connectionpool")
_sending = ContextVar("sending", default=False)
for _name in _LOGGERS:
    logging.getLogger(_name).addFilter(lambda record: not _sending.get())


@contextmanager
def unlogged() -> Iterator[None]:
    before = _sending.set(True)
    try:
        yield
    finally:
        _sending.reset(before)
