"""Executing a task of any kind: claim it, hand it to its handler, and release it."""

import asyncio
from contextlib import suppress
from functools import partial

from evalcore.domain.runs.tasks import Status, Task
from evalcore.engine import drafting, labelling
from evalcore.engine.execution import fill_run
from evalcore.engine.lease import Ending, Handler, Lease, LeaseLostError, Progress
from evalcore.engine.runtime import Runtime
from evalcore.engine.settled import finish_paused
from evalcore.engine.short_tasks import SHORT_TASKS, answer
from evalcore.store import runs, tasks

HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("run", "rescoring", "pairwise"), fill_run),
    drafting.KIND: drafting.draft_cases,
    labelling.KIND: labelling.label_failures,
    **dict.fromkeys(SHORT_TASKS, answer),
}

_LOOK_AGAIN_SECONDS = 0.2


async def execute_task(
    runtime: Runtime,
    task_id: int,
    executor: str,
    *,
    progress: Progress | None = None,
    shutdown: asyncio.Event | None = None,
    handler: Handler | None = None,
) -> Status | None:
    """Do what is left of it, and return how it was left. None if it was not, or no longer, ours.

    `handler` is for work that exists only in this process's memory, and so cannot be taken over.
    """
    while (task := await asyncio.to_thread(_claim, runtime, task_id, executor)) is True:
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)
    if not task:
        return None
    with suppress(LeaseLostError):
        with runtime.budget_of(task) as budget:
            lease = Lease(runtime, task, executor, budget, progress, shutdown)
            ending = await (handler or HANDLERS[task.kind])(lease)
        await lease.persisting(partial(asyncio.to_thread, _release, lease, ending))
        return ending.status
    return None


def _claim(runtime: Runtime, task_id: int, executor: str) -> Task | bool:
    """The task, or whether to wait: a command's does while another process draws on its budget."""
    with runtime.database.write() as db:
        if task := tasks.claim(db, task_id, executor):
            return task
        is_waiting = tasks.is_queued_for(db, task_id, executor)
        runs.keep_summaries(db)
        return is_waiting


def _release(lease: Lease, ending: Ending) -> None:
    with lease.runtime.database.write() as db:
        tasks.release(db, lease.task.id, lease.executor, *ending)
        runs.keep_summaries(db)
        if lease.task.kind == "run" and lease.budget:
            finish_paused(db, lease.task.run_id or 0)
