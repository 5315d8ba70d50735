"""Real PostgreSQL and MariaDB servers on free loopback ports, started on first use. A pytest plugin.

`postgres_url`, `mariadb_url` and `sqlite_url` are empty databases; `database_url` is each in turn.
`postgres_server` and `mariadb_server` can be stopped and started, or held `down()` for a block.
"""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa
from support.outages import Stoppable

from daygate.connectors.database import connect
from daygate.errors import Transient

USER, PASSWORD = "reporter", "test-only-Pa55word"
_numbers = itertools.count(1)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def execute(url, *statements, root=Path()):
    """Run and commit the statements exactly as written. Returns the last one's rows, if it has any."""
    with connect(url, root) as connection:
        for statement in statements:
            result = connection.execution_options(no_parameters=True).exec_driver_sql(statement)
        rows = [tuple(row) for row in result] if result.returns_rows else None
        connection.commit()
    return rows


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]))
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


class Server(Stoppable):
    scheme = admin_database = ""
    stop_signal = signal.SIGTERM

    def __init__(self):
        # Not pytest's own folder, which the server's account may not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="daygate-db-"))
        self.port = free_port()
        self.command = []
        self._process = None
        # Neither server runs as root.
        self._account = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._account:
            shutil.chown(self.folder, self._account)

    def url(self, database):
        return f"{self.scheme}://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{next(_numbers)}"
        admin = sa.make_url(self.url(self.admin_database)).set(drivername=self.driver)
        with sa.create_engine(admin, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as link:
            link.exec_driver_sql(f"create database {name}")
        return self.url(name)

    def start(self):
        if self._process:
            return
        self._process = self._launch(self.command)
        for _ in range(1200):
            try:
                execute(self.url(self.admin_database), "select 1")
                return
            except Transient:
                if self._process.poll() is not None:
                    break
                time.sleep(0.05)
        pytest.fail(f"The server did not start:\n{self._log()}")

    def stop(self):
        if self._process:
            self._process.send_signal(self.stop_signal)
            self._process.wait(60)
            self._process = None

    @contextmanager
    def running(self):
        try:
            self.start()
            yield self
        finally:
            self.stop()
            shutil.rmtree(self.folder, ignore_errors=True)

    def _launch(self, command):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, user=self._account)

    def _prepare(self, *command):
        if self._launch(command).wait():
            pytest.fail(f"The server could not be set up:\n{self._log()}")

    def _log(self):
        return (self.folder / "log").read_text(encoding="utf-8", errors="replace")


class Postgres(Server):
    scheme, driver, admin_database = "postgresql", "postgresql+psycopg", "postgres"
    stop_signal = signal.SIGINT  # Does not wait for clients.

    def __init__(self):
        initdb = Path(_program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
        super().__init__()
        (self.folder / "password").write_text(PASSWORD, encoding="utf-8")
        options = "-D data --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        self._prepare(initdb, "-U", USER, *options.split())
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "timezone=UTC"]
        self.command = [initdb.with_name("postgres"), "-D", "data", "-p", str(self.port)]
        self.command += [f"--{setting}" for setting in settings]


class MariaDB(Server):
    scheme, driver, admin_database = "mysql", "mysql+pymysql", "mysql"

    def __init__(self):
        daemon, install = _program("mariadbd", "/usr/sbin"), _program("mariadb-install-db")
        super().__init__()
        shared = ["--no-defaults", f"--datadir={self.folder / 'data'}", "--innodb-log-file-size=16M"]
        self._prepare(install, *shared, "--skip-test-db", "--skip-name-resolve")
        (self.folder / "login.sql").write_text(
            f"grant all on *.* to {USER}@'127.0.0.1' identified by '{PASSWORD}' with grant option;\n",
            encoding="utf-8",
        )
        self.command = [
            daemon,
            *shared,
            f"--port={self.port}",
            f"--socket={self.folder / 'socket'}",
            f"--init-file={self.folder / 'login.sql'}",
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
            "--innodb-flush-log-at-trx-commit=2",
        ]


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres().running() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaDB().running() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    postgres_server.start()
    return postgres_server.new_database()


@pytest.fixture
def mariadb_url(mariadb_server):
    mariadb_server.start()
    return mariadb_server.new_database()


@pytest.fixture
def sqlite_url(tmp_path):
    url = f"sqlite:///{(tmp_path / 'database.sqlite').as_posix()}"
    execute(url, "pragma user_version = 1")
    return url


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")
