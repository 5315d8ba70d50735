"""The results, as Markdown."""

import datetime as dt
import os
import platform
import sys

import psutil

from bench import environments
from bench.harness import MB, Result, Row, ratio

METHOD = """\
Times are medians for whole processes, run in turn from fresh state, with every check of daygate's on. A ratio
is the median of each round's own. An earlier, untimed round has its results read back and compared with the
seeded input, and gives the peak memory of the process and its children together. `read_sql` keeps nothing, so
only its totals are compared; for commands and pages, what they say is checked. PostgreSQL runs on the same
machine, without fsync, and its CPU and memory are not counted. For `serve` and the pages, the CPU time is the
server's whole life. pandas has no pyarrow beside it and dlt no pandas, since each would slow the start."""


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def heading(title: str, *columns: str) -> str:
    return f"\n## {title}\n\n{line(*columns)}\n{'|---' * len(columns)}|"


def _each(results: list[Result]) -> list[str]:
    """Seconds, CPU seconds and megabytes."""
    return [
        " / ".join(f"{result.seconds:.2f}" for result in results),
        " / ".join(f"{result.cpu:.2f}" for result in results),
        " / ".join(f"{result.peak / MB:,.0f}" for result in results),
    ]


def _goals(row: Row, results: list[Result]) -> str:
    return "; ".join(f"{goal.text}: {'met' if goal.is_met(results) else '**missed**'}" for goal in row.goals)


def against_peer(row: Row, results: list[Result]) -> str:
    return line(
        row.title, results[1].job.name, f"**{ratio(*results):.2f}x**", _goals(row, results), *_each(results)
    )


def at_two_sizes(row: Row, results: list[Result]) -> str:
    sizes = " / ".join(result.job.name for result in results)
    return line(row.title, sizes, f"{ratio(*results):.1f}x", _goals(row, results), *_each(results))


def alone(row: Row, results: list[Result]) -> str:
    title = " ".join(filter(None, [row.title, results[0].job.name]))
    return line(title, _goals(row, results), *_each(results))


def setting(command: str, minutes: float) -> str:
    own = ["daygate", "pyarrow", "duckdb", "python-calamine", "sqlalchemy", "psycopg"]
    lines = [
        f"`{command}` on {dt.datetime.now(dt.UTC):%Y-%m-%d}, in {minutes:.0f} minutes.",
        f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores,"
        f" {psutil.virtual_memory().total / 2**30:.0f} GiB of memory, Python {platform.python_version()}.",
        environments.versions(sys.executable, own),
        *(
            environments.versions(python, environments.PACKAGES[peer])
            for peer, python in environments.USED.items()
        ),
    ]
    return f"\n## How it was measured\n\n{METHOD}\n\n" + "\n".join(f"- {text}" for text in lines)
