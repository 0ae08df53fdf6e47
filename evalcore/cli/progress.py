"""Progress on standard error: bars in a terminal, an occasional line in a log."""

import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

from evalcore.cli.output import say
from evalcore.display.runs import calls_text, cost_sentence

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from evalcore.domain.runs.benchmarks import Estimate
    from evalcore.domain.runs.runs import Run

_LOG_SECONDS = 10


class RunProgress:
    def __init__(self) -> None:
        self._stack = ExitStack()
        self._runs: dict[int, Run] = {}
        self._bars: Progress | None = None
        self._tasks: dict[int, TaskID] = {}
        self._logged_at: dict[int, float] = {}

    def __enter__(self) -> Self:
        # A cancelled CI job sends SIGTERM. Like Ctrl+C, it lets the calls in flight end and keeps them.
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            self._stack.callback(signal.signal, signal.SIGTERM, before)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def estimated(self, estimate: Estimate) -> None:
        if estimate.calls or estimate.reused:
            say(f"This makes {calls_text(estimate)}. {cost_sentence(estimate)}")

    def started(self, runs: Sequence[Run]) -> None:
        self._runs = {run.id: run for run in runs}
        if not sys.stderr.isatty():
            for run in runs:
                self._log(run.id, run.summary.done)
            return
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
        )
        self._bars = self._stack.enter_context(Progress(*columns, console=Console(stderr=True)))
        self._tasks = {
            run.id: self._bars.add_task(run.name, total=run.summary.total, completed=run.summary.done)
            for run in runs
        }

    def advanced(self, run_id: int, done: int) -> None:
        if self._bars:
            self._bars.update(self._tasks[run_id], completed=done)
        elif time.monotonic() - self._logged_at[run_id] > _LOG_SECONDS:
            self._log(run_id, done)

    def waiting(self) -> None:
        say("Waiting for a worker. Start `evalcore worker`, or unset EVALCORE_BROKER_URL to run here.")

    def _log(self, run_id: int, done: int) -> None:
        run = self._runs[run_id]
        self._logged_at[run_id] = time.monotonic()
        say(f"{run.name} (run {run.id}): {done:,}/{run.summary.total:,}")
