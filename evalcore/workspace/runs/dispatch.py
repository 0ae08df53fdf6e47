"""Getting queued runs executed: in this process, by the app's worker, or by Celery workers."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

from evalcore.domain.errors import EvalcoreError, InputError, OutageError, StorageError
from evalcore.domain.runs.benchmarks import Estimate, Plan
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import TrackSpec
from evalcore.engine.runtime import Runtime
from evalcore.engine.tasks import execute_task
from evalcore.scorers import scorer_for
from evalcore.store import results, runs, tasks
from evalcore.store.executors import new_executor
from evalcore.workspace.engine_bridge import in_engine
from evalcore.workspace.environment import BROKER_URL
from evalcore.workspace.home import Home
from evalcore.workspace.team.destinations import is_code

if TYPE_CHECKING:
    from evalcore.engine.broker import Broker

_POLL_SECONDS = 0.25
_PATIENCE_SECONDS = 5
_OUTAGE_SECONDS = 60


class Watcher(Protocol):
    """Told of progress while this process executes runs or waits for them."""

    def estimated(self, estimate: Estimate) -> None: ...

    def started(self, runs: Sequence[Run]) -> None: ...

    def advanced(self, run_id: int, done: int) -> None: ...

    def waiting(self) -> None:
        """No worker has taken any of them yet."""


def executor_for(home: Home, specs: Iterable[TrackSpec], plans: Iterable[Plan]) -> str | None:
    """None for a worker. Workers run no code, so a Python function stays with whoever has it."""
    if home.has_worker:
        return None
    scorers = (scorer_for(metric) for plan in plans for metric in plan.metrics)
    return None if home.broker_url and not any(map(is_code, (*specs, *scorers))) else new_executor()


def dispatch(home: Home, ids: list[int], executor: str | None, watcher: Watcher | None) -> list[Run]:
    """In the app this returns at once, and elsewhere when the runs have ended."""

    def listed() -> list[Run]:
        with home.database.read() as db:
            return runs.listed(db, ids=ids)

    def stop() -> None:
        with home.database.write() as db:
            runs.request_stop(db, ids)

    if ids and executor is None:
        send(home, ids)
    if ids and not home.has_worker:
        if watcher:
            watcher.started(sorted(listed(), key=lambda run: ids.index(run.id)))
        if executor:
            _execute(home, ids, executor, watcher, stop)
        else:
            try:
                in_engine(home, lambda _: _wait(home, ids, watcher), on_interrupt=stop)
            except StorageError as error:
                raise StorageError(f"{error} The runs are still the workers'. See: evalcore runs") from None
    return listed()


def broker_of(home: Home) -> Broker:
    if home.broker_url is None:
        raise InputError(f"A worker takes runs from the queue that {BROKER_URL} names, and it is not set.")
    from evalcore.engine.broker import Broker

    return Broker(home.broker_url, home.database)


def send(home: Home, run_ids: list[int]) -> None:
    send_tasks(home, _tasks_of(home, run_ids))


def send_tasks(home: Home, task_ids: list[int]) -> None:
    """Without a broker, the app's worker finds them by itself."""
    if home.broker_url is None:
        return
    try:
        broker_of(home).send(task_ids)
    except EvalcoreError as error:
        with home.database.write() as db:
            tasks.end_unclaimed(db, task_ids, "failed", str(error))
            runs.keep_summaries(db)
        raise


def _tasks_of(home: Home, run_ids: list[int]) -> list[int]:
    with home.database.read() as db:
        return tasks.of_runs(db, run_ids)


def _execute(
    home: Home, ids: list[int], executor: str, watcher: Watcher | None, stop: Callable[[], None]
) -> None:
    progress, task_ids = watcher.advanced if watcher else None, _tasks_of(home, ids)

    async def execute_all(runtime: Runtime) -> None:
        await asyncio.gather(
            *(execute_task(runtime, task_id, executor, progress=progress) for task_id in task_ids)
        )

    try:
        in_engine(home, execute_all, on_interrupt=stop)
    except StorageError as error:
        again = " ".join(map(str, ids))
        raise StorageError(f"{error} What was stored is kept. Go on with: evalcore resume {again}") from None


async def _wait(home: Home, ids: list[int], watcher: Watcher | None) -> None:
    reached_at, is_open = time.monotonic(), True
    patient_until = reached_at + _PATIENCE_SECONDS
    while is_open:
        await asyncio.sleep(_POLL_SECONDS)
        try:
            with home.database.read() as db:
                task_ids = set(tasks.of_runs(db, ids))
                is_open = bool(task_ids & tasks.with_workers(db).keys())
                done = {run_id: results.count_done(db, run_id) for run_id in ids}
                is_ignored = task_ids <= tasks.with_workers(db, only_free=True).keys()
        except OutageError:
            if time.monotonic() > reached_at + _OUTAGE_SECONDS:
                raise
            continue
        reached_at = time.monotonic()
        if watcher:
            for run_id, count in done.items():
                watcher.advanced(run_id, count)
            if is_ignored and reached_at > patient_until:
                patient_until = float("inf")
                watcher.waiting()
