"""Real PostgreSQL and Redis servers on loopback, from the programs that are installed."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.helpers import eventually, free_port

PASSWORD = "not-for-logs"


def program(name, package):
    # Debian keeps PostgreSQL's server programs off the path.
    places = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    if not (found := shutil.which(name, path=os.pathsep.join(places))):
        lacking = pytest.fail if os.environ.get("EVALCORE_TEST_EVERYTHING") else pytest.skip
        lacking(f"{package} is not installed, so the tests on it are left out")
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, is_ready, stop=signal.SIGTERM, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            eventually(lambda: process.poll() is not None or is_ready())
            assert process.poll() is None, f"{command[0]} ended"
            yield process
        finally:
            process.send_signal(stop)


class Postgres:
    def __init__(self, port):
        self._address, self._count = f"postgresql://evalcore:{PASSWORD}@127.0.0.1:{port}", 0

    def execute(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or f"{self._address}/postgres", autocommit=True) as db:
            result = db.execute(statement)
            return result.fetchall() if result.description else None

    def new_database(self, copy_of=None):
        self._count += 1
        template = copy_of.rpartition("/")[2] if copy_of else "template1"
        self.execute(f"CREATE DATABASE test_{self._count} TEMPLATE {template}")
        return f"{self._address}/test_{self._count}"

    def drop(self, url):
        self.execute(f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]} WITH (FORCE)")


@contextmanager
def postgres(*settings):
    programs, port = Path(program("initdb", "PostgreSQL")).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        # It refuses to run as root.
        options = {"cwd": folder, "user": "nobody" if os.geteuid() == 0 else None}
        Path(folder, "password").write_text(PASSWORD)
        if options["user"]:
            shutil.chown(folder, options["user"])
        start = ["-D", "data", "-U", "evalcore", "--pwfile=password", "-A", "password", "-E", "UTF8", "-N"]
        subprocess.run([programs / "initdb", *start], check=True, capture_output=True, **options)
        command = [
            programs / "postgres",
            "-D",
            "data",
            "-p",
            str(port),
            "-h",
            "127.0.0.1",
            "-k",
            "",
            *settings,
        ]
        probe = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with running(
            command, lambda: subprocess.call(probe) == 0, signal.SIGINT, stderr=subprocess.DEVNULL, **options
        ):
            yield Postgres(port)


@contextmanager
def redis(port):
    command = [program("redis-server", "Redis"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with running(
        [*command, "--requirepass", PASSWORD], lambda: is_listening(port), stdout=subprocess.DEVNULL
    ):
        yield f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
