"""Excel's binary formats, .xls and .xlsb.

calamine trusts the sizes that a file states, and when Rust cannot allocate it ends the process. So it runs in
a process of its own, whose death only rejects the file. That process is kept for the next file.
"""

import atexit
import pickle
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import pyarrow as pa

from daygate.config.layouts import LayoutConfig
from daygate.connectors.workers import start_worker
from daygate.reading.cells import NO_RESULT, Block, CellError, Cells, Merge, Sheet
from daygate.reading.formats import biff
from daygate.reading.formats.refusals import PASSWORD
from daygate.reading.rejection import Unreadable, damaged
from daygate.reading.turns import giving_way

_BASE_MEMORY = 400_000_000
_STOPPED = (-1, -2, -9, -15)  # By a signal from outside.

Worker = subprocess.Popen[bytes]
_idle: SimpleQueue[Worker] = SimpleQueue()


@giving_way()
def sheets_in(path: Path, unpacked: int, spec: LayoutConfig) -> list[Sheet]:
    data = path.read_bytes()
    if biff.has_password(data):
        raise Unreadable(PASSWORD)
    wanted, formulas = None if spec.sheet_pattern else spec.sheet, biff.uncalculated(data)
    sheets: list[Sheet] = []
    blocks: list[Block] = []
    request = (
        str(path.absolute()),
        wanted,
        formulas,
        _BASE_MEMORY + 30 * unpacked,
        10 + unpacked // 1_000_000,
    )
    for answer in _answers(request):
        match answer:
            case "sheet", name, hidden, corners:
                blocks = []
                merges = [Merge(top + 1, left, low + 1, right) for (top, left), (low, right) in corners]
                sheets.append(Sheet(name, partial(iter, blocks), merges, hidden))
            case "rows", numbers, columns:
                cells = {position: _cells(*column) for position, column in columns.items()}
                blocks.append(Block(pa.array(numbers, pa.int64()), cells))
            case "raise", error:
                raise error
            case "failed", kind, detail:
                raise Unreadable(PASSWORD) if kind == "PasswordError" else damaged(detail or kind)
    return sheets


def _cells(values: Any, errors: dict[int, str]) -> Cells:
    for index, text in errors.items():
        values[index] = CellError(text) if text else NO_RESULT
    return Cells.from_python(values)


def _answers(request: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    worker, finished = _worker(), False
    assert worker.stdin and worker.stdout
    try:
        pickle.dump(request, worker.stdin)
        worker.stdin.flush()
        while (answer := pickle.load(worker.stdout)) != ("end",):
            yield answer
        finished = True
    except (EOFError, pickle.UnpicklingError):
        if worker.wait() in _STOPPED:
            raise ChildProcessError("the process that was reading the workbook was stopped") from None
        raise Unreadable(
            "it needs far more memory or time than a workbook of its size should. It is damaged, or has a "
            "stray cell far outside the table (Ctrl+End finds it). Copy the table into a new .xlsx workbook."
        ) from None
    finally:
        if finished:
            _idle.put(worker)
        else:
            _stop(worker)


def _worker() -> Worker:
    with suppress(Empty):
        while (worker := _idle.get_nowait()).poll() is not None:
            _stop(worker)
        return worker
    worker = start_worker(str(Path(__file__).with_name("binary_worker.py")))
    if not worker.stdout or worker.stdout.read(1) != b"!":
        _stop(worker)
        raise ChildProcessError("the process that reads .xls and .xlsb workbooks did not start")
    return worker


def _stop(worker: Worker) -> None:
    worker.kill()
    with suppress(OSError), worker:
        pass


@atexit.register
def _stop_idle() -> None:
    while not _idle.empty():
        _stop(_idle.get())
