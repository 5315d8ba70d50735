"""Reads a file's rows, here or in a helper process.

Small files are read mostly in Python, where threads only take turns. So when there are many, every thread
but one hands its files to a process of its own. That process writes nothing, and ends with its parent.
"""

import pickle
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
from msgspec import structs

from daygate.config.inboxes import InboxConfig
from daygate.config.inputs import ColumnType
from daygate.config.loads import Mode
from daygate.reading import Reading, arrow_type, fingerprint, read_table


def parse(path: Path, spec: InboxConfig, name: str, zone: ZoneInfo) -> Reading:
    keys = tuple(key for key in spec.load.keys if key in spec.columns)
    required = tuple(column for column in dict.fromkeys(spec.required + keys) if column in spec.columns)
    unique = keys if spec.load.mode is Mode.UPSERT else ()
    return read_table(path, structs.replace(spec, required=required), name=name, zone=zone, unique=unique)


def rows_hash(table: pa.Table, columns: Mapping[str, ColumnType]) -> str:
    """Of those of the columns that the table has, whatever case they are declared in."""
    types = {name.casefold(): arrow_type(kind) for name, kind in columns.items()}
    found = {name.casefold(): table[name] for name in table.column_names if name.casefold() in types}
    typed = {name: c if c.type == types[name] else c.cast(types[name]) for name, c in found.items()}
    return fingerprint(pa.table(typed))


class Helper:
    """Serves one thread. It starts with the first file."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def parse(self, path: Path, spec: InboxConfig, name: str, zone: ZoneInfo) -> Reading:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(pickle.dumps((path, spec, name, zone)))
            self._process.stdin.flush()
            if isinstance(answer := pickle.load(self._process.stdout), Reading):
                return answer
        # Whatever went wrong there is worded here, where the project's secrets are known.
        return parse(path, spec, name, zone)

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()


def serve() -> None:
    while True:
        request, answer = pickle.load(sys.stdin.buffer), None
        with suppress(Exception):
            answer = parse(*request)
        sys.stdout.buffer.write(pickle.dumps(answer))
        sys.stdout.buffer.flush()
