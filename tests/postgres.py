"""A private PostgreSQL. `python -m tests.postgres [OPTION...]` runs the database tests on one."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.installation import free_port, wait_until


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    on_path = shutil.which("initdb")
    return (
        Path(on_path).resolve().parent
        if on_path
        else max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    )


class Postgres:
    def __init__(self, durable=False):
        self.port, self.durable, self.numbers = free_port(), durable, itertools.count()
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __enter__(self):
        self.folder = tempfile.mkdtemp(prefix="mmcsc-postgres-")
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync"]
        assert self._launch("initdb", *options).wait(120) == 0
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _launch(self, program, *options):
        command = [programs() / program, "-D", self.folder, *options]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, user=self.user, cwd=self.folder, **quiet)

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", f"fsync={self.durable}"]
        self.process = self._launch("postgres", *options)
        wait_until(self._answers)

    def stop(self):
        """Abruptly, so that it must recover when it starts again."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(60)

    def _answers(self):
        with suppress(psycopg.OperationalError):
            return self.execute("SELECT 1")

    def url(self, name="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"

    def execute(self, sql):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            return connection.execute(sql)

    def new_database(self):
        name = f"mmcsc{next(self.numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


def pytest_collection_modifyitems(items):
    """As a plugin, keep the tests that use the database."""
    items[:] = [item for item in items if _uses_database(item)]


def _uses_database(item):
    return item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)


if __name__ == "__main__":
    with Postgres() as server:
        selection = "not on_demand and not browser and not models"
        command = [sys.executable, "-m", "pytest", "-p", "tests.postgres", "-m", selection, *sys.argv[1:]]
        sys.exit(subprocess.call(command, env=os.environ | {"DATABASE_URL": server.new_database()}))
