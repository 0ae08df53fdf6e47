"""The app's worker: it executes queued tasks until the app goes away."""

import asyncio
from contextlib import suppress

from evalcore.domain.errors import StorageError
from evalcore.engine.runtime import Runtime
from evalcore.engine.short_tasks import PATIENCE, SHORT_TASKS
from evalcore.engine.tasks import execute_task
from evalcore.store import tasks
from evalcore.store.executors import new_executor
from evalcore.store.tables import now

_POLL_SECONDS = 0.1


async def work(runtime: Runtime, shutdown: asyncio.Event, *, only_short: bool) -> None:
    # No page waits for these any more, and they may hold what was said in the Playground.
    with suppress(StorageError), runtime.database.write() as db:
        tasks.delete_older(db, SHORT_TASKS, now() - PATIENCE)
    executing: dict[int, asyncio.Task[object]] = {}
    while not shutdown.is_set():
        for task_id in [task_id for task_id, execution in executing.items() if execution.done()]:
            # One that could not be claimed is tried again. Any other error here ends the worker.
            with suppress(StorageError):
                executing.pop(task_id).result()
        for task_id, kind in (await asyncio.to_thread(_free_tasks, runtime)).items():
            if task_id not in executing and (kind in SHORT_TASKS or not only_short):
                executing[task_id] = asyncio.create_task(
                    execute_task(runtime, task_id, new_executor(), shutdown=shutdown)
                )
        await asyncio.sleep(_POLL_SECONDS)
    await asyncio.gather(*executing.values())


def _free_tasks(runtime: Runtime) -> dict[int, str]:
    with suppress(StorageError), runtime.database.read() as db:
        return tasks.with_workers(db, only_free=True)
    return {}
