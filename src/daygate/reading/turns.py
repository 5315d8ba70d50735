"""Lets threads that read tiny files take turns at the steps that are mostly Python.

Each short call to Arrow frees the interpreter's lock. Two threads in such steps would hand it back and forth
thousands of times, and take longer than one after the other.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

_held: ContextVar["Lock | None"] = ContextVar("held", default=None)


@contextmanager
def in_turn(turn: Lock) -> Iterator[None]:
    """Wait until no other thread has this turn, and keep it for the block."""
    with turn:
        token = _held.set(turn)
        try:
            yield
        finally:
            _held.reset(token)


@contextmanager
def giving_way() -> Iterator[None]:
    """Let go of the turn that this thread has, if any, for work that is done outside the interpreter."""
    if turn := _held.get():
        turn.release()
    try:
        yield
    finally:
        if turn:
            turn.acquire()
