"""Runs whole processes in turn, checks what they leave behind, and measures them."""

import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
SCRATCH = WORK / f"run-{os.getpid()}"
DAYGATE = shutil.which("daygate", path=sysconfig.get_path("scripts")) or "daygate"
AT_EXIT = ExitStack()
MB = 1_000_000

ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DLT_DATA_DIR": "dlt-state",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}

Command = Sequence[str | Path]


class Wrong(Exception):
    """A process failed, or its result is not the right one."""


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise Wrong(f"found {found!r:.300}, not {wanted!r:.300}")


@dataclass(frozen=True)
class Job:
    """One process. It starts in an empty folder that `prepare` fills, unless it is given a `folder`."""

    name: str
    command: Command
    verify: Callable[[Path, str], None]  # Given the folder and what the process printed.
    prepare: Callable[[Path], object] = lambda folder: None
    folder: Path | None = None
    exit_code: int = 0
    # For a server: acts on it once it has started, and returns the seconds that count.
    drive: Callable[[Path], float] | None = None
    input_bytes: int = 0


@dataclass
class Result:
    job: Job
    peak: int
    walls: list[float] = field(default_factory=list)
    cpus: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.walls)

    @property
    def cpu(self) -> float:
        return statistics.median(self.cpus)


def ratio(first: Result, second: Result) -> float:
    """How many times as long the second took: the median of each round's own ratio."""
    return statistics.median(b / a for a, b in zip(first.walls, second.walls, strict=True))


@dataclass(frozen=True)
class Goal:
    text: str
    is_met: Callable[[list[Result]], bool]


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    jobs: Callable[[], list[Job]]  # Called only if the row is chosen, since it makes the inputs.
    goals: Sequence[Goal] = ()
    rounds: int = 2


def until(happened: Callable[[], object], what: str) -> None:
    limit = time.perf_counter() + 120
    while not happened():
        if time.perf_counter() > limit:
            raise Wrong(f"it never {what}")
        time.sleep(0.01)


def new_folder(name: str) -> Path:
    folder = SCRATCH / name
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def call(command: Command, folder: Path) -> str:
    """An untimed step, which must succeed."""
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise Wrong(f"setting up ended with {done.returncode}: {done.stdout[-600:]}{done.stderr[-1200:]}")
    return done.stdout


class MemoryWatch(threading.Thread):
    """The most resident memory that a process and its children held together, sampled every 5 ms."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self._root = psutil.Process(pid)
        self.peak = 0

    def run(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while self._root.is_running():
                family = [self._root, *self._root.children(recursive=True)]
                for _ in range(10):
                    self.peak = max(self.peak, sum(map(_resident, family)))
                    time.sleep(0.005)


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _children_cpu() -> float:
    """Zero on Windows."""
    times = os.times()
    return times.children_user + times.children_system


def _once(job: Job, *, watched: bool) -> Result:
    folder = job.folder or new_folder("job")
    job.prepare(folder)
    output, errors = SCRATCH / "stdout", SCRATCH / "stderr"
    with output.open("wb") as out, errors.open("wb") as err:
        cpu, started = _children_cpu(), time.perf_counter()
        with subprocess.Popen(job.command, cwd=folder, env=ENVIRONMENT, stdout=out, stderr=err) as process:
            try:
                watch = MemoryWatch(process.pid) if watched else None
                if watch:
                    watch.start()
                if job.drive:
                    wall = job.drive(folder)
                else:
                    process.wait()
                    wall = time.perf_counter() - started
            finally:
                process.terminate()
        cpu = _children_cpu() - cpu
    printed, complaints = (file.read_text("utf-8", errors="replace") for file in (output, errors))
    if not job.drive and process.returncode != job.exit_code:
        raise Wrong(f"{job.name} ended with {process.returncode}: {printed[-600:]}{complaints[-1200:]}")
    if watched:
        try:
            job.verify(folder, printed)
        except Wrong as wrong:
            raise Wrong(f"{job.name}: {wrong}") from None
    return Result(job, watch.peak if watch else 0, [wall], [cpu])


def measure(row: Row, rounds: int) -> list[Result]:
    """A first round warms caches, is watched for memory and is verified. Its time counts only if alone."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    first = [_once(job, watched=True) for job in row.jobs()]
    results = [Result(one.job, one.peak) for one in first]
    for number in range(rounds):
        for result in results[:: -1 if number % 2 else 1]:
            timed = _once(result.job, watched=False)
            result.walls += timed.walls
            result.cpus += timed.cpus
    return results if rounds else first


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
