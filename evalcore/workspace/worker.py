"""Worker processes: keeping the app's own alive, and the entry points of that and of a Celery worker."""

import asyncio
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from evalcore.engine.traffic_scoring import score_texts
from evalcore.engine.waiting_texts import WaitingTexts
from evalcore.engine.worker import work
from evalcore.workspace.clock import start_clock
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.engine_bridge import runtime_of
from evalcore.workspace.home import Home
from evalcore.workspace.runs.dispatch import broker_of
from evalcore.workspace.traffic import texts

_log = logging.getLogger(__name__)

_RESTART_SECONDS = 1
_POLL_SECONDS = 0.2
_LOW_PRIORITY = 10
_SHUTDOWN_SECONDS = 30
_PACKAGE_PARENT = Path(__file__).parents[2]


@contextmanager
def supervised_worker(home: Path) -> Iterator[None]:
    closing = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(home, closing), daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        closing.set()
        supervisor.join(_SHUTDOWN_SECONDS)


def _supervise(home: Path, closing: threading.Event) -> None:
    # The path makes it work in a checkout that is not installed; -P keeps the current folder out.
    start = "import sys; sys.path.append(sys.argv[1]); from evalcore.workspace.worker import main; main()"
    command = [sys.executable, "-P", "-c", start, str(_PACKAGE_PARENT)]
    while not closing.is_set():
        # Leaving the block closes the pipe, which is how the worker learns that the app is gone.
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(
                command, stdin=subprocess.PIPE, env=os.environ | {"EVALCORE_HOME": str(home)}
            ) as process,
        ):
            while process.stdin and process.poll() is None and not closing.wait(_POLL_SECONDS):
                texts.send_to_worker(process.stdin)
        if not closing.wait(_RESTART_SECONDS):
            _log.warning("The worker ended with status %s and is started again.", process.returncode)


def work_for_queue(at_once: int, report: Callable[[str], None]) -> None:
    home = Home(None, has_worker=True, is_worker=True)
    broker = broker_of(home)
    # Celery would try a wrong address or password for ever.
    broker.send([])
    report(f"Waiting for the runs of {home.database.place}. Press Ctrl+C to stop.")
    start_clock(home)
    with in_bulk():
        broker.work(runtime_of(home), at_once, report)


def main() -> None:
    # Ctrl+C reaches the whole process group, but it is for the app to end the worker in order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Pages come first: a run that has the processor to itself is none the slower for this.
    with suppress(psutil.AccessDenied):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _LOW_PRIORITY))
    # A thread that blocks on standard input itself would hang later imports on Windows.
    app_pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    home = Home(None, has_worker=True, is_worker=True)

    async def serve() -> None:
        loop, shutdown = asyncio.get_running_loop(), asyncio.Event()
        runtime, waiting = runtime_of(home), WaitingTexts(texts.PATIENCE_SECONDS)

        def watch_app() -> None:
            with os.fdopen(app_pipe, "rb") as lines:
                texts.receive_from_app(lines, waiting)
            loop.call_soon_threadsafe(shutdown.set)

        threading.Thread(target=watch_app, daemon=True).start()
        start_clock(home)
        await asyncio.gather(
            work(runtime, shutdown, only_short=home.broker_url is not None),
            score_texts(runtime, waiting, shutdown.is_set, shutdown),
        )
        await runtime.models.close()
        # Everything is stored. A batch or download still under way is not worth waiting for.
        os._exit(0)

    with in_bulk():
        asyncio.run(serve())
