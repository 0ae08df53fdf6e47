"""Timing whole processes and calls, and printing Markdown tables."""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from playwright.sync_api import Page, sync_playwright

from tests.browser.app import chromium_path, serving
from tests.helpers import free_port
from tests.provider import Provider

EVALCORE = [sys.executable, "-m", "evalcore"]

# A child's peak memory starts at its parent's, so a small process stands in between.
_LAUNCHER = """
import json, os, subprocess, sys, time
started = time.perf_counter()
_, _, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
with open(sys.argv[1], "w") as file:
    json.dump([time.perf_counter() - started, usage.ru_maxrss / 1024], file)
"""


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    @property
    def text(self) -> str:
        return f"{seconds(self.seconds)}, {self.megabytes:,.0f} MB"


def process(*command: object, settings: Mapping[str, str] | None = None) -> Measured:
    """The caller checks from the output that the work was done."""
    figures = Path(f"{uuid4().hex}.json")
    launch = [sys.executable, "-S", "-c", _LAUNCHER, figures, *map(str, command)]
    ended = subprocess.run(launch, capture_output=True, text=True, env={**os.environ, **(settings or {})})
    taken, megabytes = json.loads(figures.read_text())
    figures.unlink()
    return Measured(taken, megabytes, ended.stdout or ended.stderr)


def evalcore(*arguments: object) -> str:
    return subprocess.run(
        [*EVALCORE, *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def new_workspace() -> None:
    os.environ["EVALCORE_HOME"] = str(Path(uuid4().hex).resolve())


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def middle(tries: Sequence[Measured]) -> Measured:
    return statistics.median_high(tries)


def seconds(taken: float) -> str:
    return f"{taken:.2f} s" if taken < 10 else f"{taken:.1f} s"


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


@contextmanager
def app_in_browser() -> Iterator[tuple[str, Page]]:
    command = [*EVALCORE, "serve", "--no-browser", "--port", str(port := free_port())]
    with serving(command, port, stderr=subprocess.DEVNULL) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(90_000)
        yield url, page


def _provide(address: Connection) -> None:
    os.nice(19)
    provider = Provider()
    provider.delay, provider.answer = 0.1, lambda body: "Some answer."
    address.send(provider.track())
    threading.Event().wait()


@contextmanager
def distant_track() -> Iterator[dict[str, object]]:
    """Its server has a process of its own that gives way, as a real one takes none of this machine's time."""
    ours, theirs = Pipe()
    server = get_context("fork").Process(target=_provide, args=(theirs,))
    server.start()
    try:
        yield ours.recv()
    finally:
        server.kill()
