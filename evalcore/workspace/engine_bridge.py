"""The bridge from the synchronous facade to the asyncio engine."""

import asyncio
import json
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from evalcore.domain.errors import InputError
from evalcore.domain.runs.tasks import Task
from evalcore.engine.runtime import Runtime
from evalcore.engine.short_tasks import PATIENCE, ShortTask
from evalcore.models.pool import ModelPool
from evalcore.store import tasks
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.home import Home

_POLL_SECONDS = 0.03


def runtime_of(home: Home) -> Runtime:
    return Runtime(home.database, home.secrets, ModelPool(home.cache), runs_code=not home.has_worker)


def in_engine[T](
    home: Home, work: Callable[[Runtime], Awaitable[T]], on_interrupt: Callable[[], None] | None = None
) -> T:
    """Run on an event loop of its own, so that it also works inside a notebook's."""
    outcome: Future[T] = Future()

    async def main() -> T:
        runtime = runtime_of(home)
        try:
            return await work(runtime)
        finally:
            await runtime.models.close()

    def run() -> None:
        try:
            with in_bulk():
                result = asyncio.run(main())
            outcome.set_result(result)
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while True:
        try:
            # With a time limit, as Windows does not interrupt an endless wait.
            outcome.exception(timeout=0.5)
        except TimeoutError:
            continue
        except KeyboardInterrupt:
            if on_interrupt is None:
                raise
            on_interrupt()
            on_interrupt = None
        else:
            return outcome.result()


def perform(home: Home, short_task: ShortTask) -> Any:
    """In the app, by its worker, which has the models and the pacing."""
    if home.is_worker or not home.has_worker:
        return in_engine(home, short_task.run)
    with home.database.write() as db:
        # Only once, as a task that kills the worker would also use up the takeovers of its runs.
        task_id = tasks.submit(db, short_task.kind, short_task.model_dump_json(), most_takeovers=1)
    try:
        ended = _ended(home, task_id)
    finally:
        with home.database.write() as db:
            tasks.delete(db, task_id)
        # It may hold what was said in the Playground.
        home.database.scrub()
    if ended.result is None:
        raise InputError(ended.message)
    return json.loads(ended.result)


def _ended(home: Home, task_id: int) -> Task:
    deadline = time.monotonic() + PATIENCE.total_seconds()
    while time.monotonic() < deadline:
        with home.database.read() as db:
            if (task := tasks.find(db, task_id)) and task.status in ("finished", "failed"):
                return task
        time.sleep(_POLL_SECONDS)
    raise InputError("The worker did not answer in time. It may still be downloading a model; try again.")
