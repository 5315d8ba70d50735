"""Sorts what database drivers raise into faults that may pass and faults that will not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from daygate.errors import Fault, Transient
from daygate.secrets import redact

# SQLSTATE classes: connection, deadlock, out of resources, shutdown, lock, I/O; ODBC's own timeouts.
_PASSING_STATES = ("08", "40", "53", "57", "55P03", "55006", "58", "HYT")
_PASSING_MYSQL = {1021, 1040, 1053, 1114, 1158, 1159, 1160, 1161, 1203, 1205, 1213, 1226, 1317, 1412, 1927}
_PASSING_MYSQL |= {2002, 2003, 2005, 2006, 2013, 2055, 4031}
_PASSING_SQLITE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_FULL", "SQLITE_PROTOCOL")
_TIMED_OUT = {"57014", 1969, 3024, "SQLITE_INTERRUPT"}
# While connecting, libpq and most other drivers give words but no code.
_TURNED_AWAY = (
    r"(?i)authentication|password|passwort|mot de passe|login failed|access denied|permission denied|pg_hba"
    r"|does not exist|not permitted|certificate|invalid \S+ (value|option)|does not support SSL"
)


def shown(url: str) -> str:
    """The URL without its password or its options, however they were typed."""
    return re.sub(r"(://[^/:@]*:).*@", r"\1***@", redact(url)).partition("?")[0]


def driver_error(error: BaseException) -> BaseException | None:
    """The driver's own exception, bare or inside SQLAlchemy's. PEP 249 fixes only its class names."""
    cause = getattr(error, "orig", None) or error
    return cause if _is(cause, "DatabaseError", "InterfaceError") else None


def is_bad_data(error: BaseException) -> bool:
    """Whether the database turned rows down for their values."""
    cause = driver_error(error)
    # MySQL files a failed CHECK and some bad values under operational errors.
    return cause is not None and (
        _is(cause, "DataError", "IntegrityError") or _code(cause) in (1292, 1366, 3819, 4025)
    )


def words_of(error: BaseException) -> str:
    """The driver's message on one line, without the statement that it quotes."""
    cause = driver_error(error) or error
    text = str(cause.args[1]) if len(cause.args) == 2 else str(cause)
    text = re.sub(r"^LINE \d+:.*\n *\^", "", redact(text), flags=re.MULTILINE)
    return " ".join(text.split())[:600].rstrip(".?") + "."


@contextmanager
def sorted_errors(url: str, *, connecting: bool = False) -> Iterator[None]:
    """Turn a driver's errors into Transient or Fault. Anything else passes through."""
    try:
        yield
    except Exception as error:
        if cause := driver_error(error):
            # No chain: the original may quote credentials or rows.
            raise _sorted(
                cause, shown(url), connecting, getattr(error, "connection_invalidated", False)
            ) from None
        raise


def timed_out(shown_url: str) -> Transient:
    return Transient(f"The query on {shown_url} was stopped: it ran past its time limit.", most=1)


def _sorted(cause: BaseException, url: str, connecting: bool, disconnected: bool) -> Fault:
    code, words = _code(cause), words_of(cause)
    if code in _TIMED_OUT:
        return timed_out(url)
    if isinstance(code, int):
        passing = code in _PASSING_MYSQL and "certificate" not in words.lower()
    elif code:
        passing = code.startswith(_PASSING_STATES + _PASSING_SQLITE)
    elif connecting:
        passing = _is(cause, "OperationalError", "InterfaceError") and not re.search(_TURNED_AWAY, words)
    else:
        passing = type(cause).__module__.startswith("psycopg") and _is(cause, "OperationalError")
    if passing or disconnected:
        return Transient(f"The database {url} is not available: {words}")
    if connecting:
        return Fault(f"The database {url} cannot be opened: {words} Check its URL and the login.")
    return Fault(f"The database {url} says: {words}")


def _code(cause: Any) -> int | str | None:
    if "mysql" in type(cause).__module__.lower():
        # Number 0 is PyMySQL's "already closed".
        return (cause.args[0] or 2006) if cause.args and isinstance(cause.args[0], int) else None
    if type(cause).__module__ == "pyodbc":
        return str(cause.args[0])
    codes = (getattr(cause, name, None) for name in ("sqlstate", "pgcode", "sqlite_errorname"))
    return next(filter(None, codes), None)


def _is(error: BaseException, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(error).__mro__)
