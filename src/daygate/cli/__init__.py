"""The command line: it parses arguments, calls the API and prints."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A Windows console, or cron's C locale, cannot show every name.
        with suppress(AttributeError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Start-up makes many objects and no garbage.
    gc.set_threshold(300_000)
    # Arrow's allocator would clear memory 2 MB at a time, most of which a small table never uses.
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")
    from daygate.cli.group import daygate

    code = 1
    # Registered first, so it runs last: after other threads have ended, and after every other clean-up.
    atexit.register(lambda: _leave(code))
    try:
        daygate(prog_name="daygate")
    except SystemExit as end:
        code = end.code if isinstance(end.code, int) else int(end.code is not None)
        raise


def _leave(code: int) -> None:
    """End the process without freeing each object in turn, which is a twentieth of an idle tick."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
    os._exit(code)
