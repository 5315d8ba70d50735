"""A real Prefect server and its workers, on loopback, with nothing reported to anyone."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import psutil
from support.databases import free_port
from support.teams import until

_QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
}


class Program:
    """A process that we started, with all that it has started."""

    def __init__(self, arguments, folder, env):
        self.log = folder / "prefect.log"
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", "prefect", *arguments]
            self._process = psutil.Popen(command, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT)

    def pause(self):
        self._each(psutil.Process.suspend)

    def resume(self):
        self._each(psutil.Process.resume)

    def kill(self):
        self.pause()
        self._each(psutil.Process.kill)
        self._process.wait()

    def _each(self, action):
        with suppress(psutil.NoSuchProcess):
            for process in [self._process, *self._process.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    action(process)


class Prefect:
    def __init__(self, folder):
        self._folder, self._port, self._programs = folder, free_port(), []
        self.url = f"http://127.0.0.1:{self._port}/api"
        self.env = _QUIET | {"PREFECT_API_URL": self.url, "PREFECT_HOME": str(folder / "home")}

    @contextmanager
    def running(self):
        try:
            self._start(["server", "start", "--host", "127.0.0.1", "--port", str(self._port)], self._folder)
            until(self._is_up, 300, every=0.5)
            yield self
        finally:
            for program in reversed(self._programs):
                program.kill()

    def worker(self, machine, queue="default"):
        options = ["--pool", "daygate", "--work-queue", queue, "--limit", "1", "--name", machine.root.name]
        env = {"DAYGATE_PROJECTS": str(machine.root), "PREFECT_WORKER_QUERY_SECONDS": "1"}
        return self._start(["worker", "start", *options], machine.root, env)

    def post(self, path, **body):
        def answered():
            reply = httpx.post(f"{self.url}/{path}", json=body, timeout=60, trust_env=False)
            # Its own database is busy. Prefect's client would try again as well.
            return reply.status_code != 503 and reply

        return until(answered, every=0.5).raise_for_status().json()

    def every(self, what):
        found = []
        while page := self.post(f"{what}/filter", offset=len(found)):
            found += page
        return found

    def _start(self, arguments, folder, env=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        self._programs.append(Program(arguments, folder, inherited | self.env | (env or {})))
        return self._programs[-1]

    def _is_up(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health", trust_env=False).is_success
        return False
