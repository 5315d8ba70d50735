"""A project in a temporary folder, on a fake clock, reached as users reach it."""

import json
import os
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from datetime import UTC, datetime, timedelta

from support.ledgers import shared_section

from daygate import FakeClock, Listener, Project

MONDAY = datetime(2027, 3, 1, 7, 0, tzinfo=UTC)
COMMAND = [sys.executable, "-m", "daygate"]


class Recorder(Listener):
    def __init__(self):
        self.steps = []
        self.problems = []

    def ended(self, step):
        self.steps.append(step)

    def problem(self, sentence):
        self.problems.append(sentence)

    def times(self, kind, name=None):
        return [f"{s.started_at:%H:%M}" for s in self.steps if s.kind == kind and name in (None, s.name)]


class Workspace:
    """`configure` writes daygate.toml (in UTC unless it names a zone); `project` is the API on `clock`."""

    def __init__(self, root, start=MONDAY):
        self.root = root
        self.root.mkdir(parents=True, exist_ok=True)
        self.clock = FakeClock(start)
        self.heard = Recorder()

    def configure(self, *parts):
        text = "\n".join(textwrap.dedent(part) for part in parts) + shared_section(self.root)
        self.write("daygate.toml", text if "timezone" in text else f'timezone = "UTC"\n{text}')
        return self.project

    @property
    def project(self):
        return Project(self.root, clock=self.clock, listener=self.heard)

    def write(self, name, content=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        before = path.stat().st_mtime_ns if path.exists() else 0
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        # Simulated days can pass inside one tick of the file system's clock.
        if path.stat().st_mtime_ns <= before:
            os.utime(path, ns=(before + 1000, before + 1000))
        return path

    def read(self, name):
        return (self.root / name).read_bytes()

    def lines(self, name):
        return self.read(name).decode("utf-8-sig").splitlines()

    def sqlite(self, name, script):
        with closing(sqlite3.connect(self.root / name)) as connection:
            connection.executescript(script)

    def time(self, text, days=0):
        """That time of day (UTC), on the clock's present day or so many days on."""
        hour, minute = map(int, text.split(":"))
        return self.clock.now().replace(hour=hour, minute=minute, second=0, microsecond=0) + timedelta(days)

    def go_to(self, text, days=0):
        self.clock.sleep_until(self.time(text, days))

    def tick_until(self, moment, every=timedelta(minutes=1)):
        """Tick now, and as a scheduler would until `moment`. Returns the runs that were worked on."""
        project, runs = self.project, []
        while True:
            started = self.clock.now()
            runs += project.tick().runs
            if started + every > moment:
                return runs
            self.clock.sleep_until(started + every)

    def statuses(self, report=None):
        return {str(run.date): run.status for run in self.project.history(report).runs}

    def cli(self, *arguments, env=None):
        """The real command, in a process of its own and on the real clock."""
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=self.root,
            env={**os.environ, "PYTHONUTF8": "1", **(env or {})},
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert "a fault in daygate" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, env=None):
        return json.loads(self.cli(*arguments, "--json", env=env).stdout)
