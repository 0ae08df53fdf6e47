"""Starting and stopping a long task that is no run."""

import asyncio
from collections.abc import Callable

from evalcore.domain.errors import ConflictError
from evalcore.domain.runs.tasks import Task
from evalcore.domain.value import Value
from evalcore.engine.runtime import Runtime
from evalcore.engine.tasks import execute_task
from evalcore.store import tasks
from evalcore.store.database import Transaction
from evalcore.store.executors import new_executor
from evalcore.workspace.engine_bridge import in_engine
from evalcore.workspace.home import Home
from evalcore.workspace.runs.dispatch import send_tasks

# Is told now and then how far it has come.
type Told = Callable[[str], object]

_TELL_SECONDS = 5


def start_errand(
    home: Home,
    kind: str,
    prepare: Callable[[Transaction], tuple[Value, str]],
    budget: float | None = None,
    told: Told | None = None,
) -> Task:
    """`prepare` gives its payload and group. In the app this returns at once, and elsewhere at its end."""
    executor = None if home.has_worker else new_executor()
    with home.database.write() as db:
        payload, group = prepare(db)
        if tasks.is_any_open(db, kind, group):
            raise ConflictError("A model is at work on this already. Wait for it, or stop it.")
        # A budget is for this request alone.
        tasks.delete_group(db, group)
        task_id = tasks.submit(
            db, kind, payload.model_dump_json(), executor=executor, budget=budget, budget_group=group
        )

    async def execute(runtime: Runtime) -> None:
        work = asyncio.create_task(execute_task(runtime, task_id, executor or ""))
        while not (await asyncio.wait([work], timeout=_TELL_SECONDS))[0]:
            if told and (task := latest_errand(home, group)) and task.message:
                told(task.message)
        work.result()

    if executor:
        in_engine(home, execute, on_interrupt=lambda: stop_errand(home, group))
    else:
        send_tasks(home, [task_id])
    task = latest_errand(home, group)
    assert task
    return task


def latest_errand(home: Home, group: str) -> Task | None:
    with home.database.read() as db:
        return tasks.latest(db, group)


def stop_errand(home: Home, group: str) -> None:
    with home.database.write() as db:
        if task := tasks.latest(db, group):
            tasks.request_stop(db, [task.id])
