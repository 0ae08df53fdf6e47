"""What a task's handler is given, and what it gives back."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from evalcore.domain.errors import StorageError
from evalcore.domain.runs.tasks import Status, Task
from evalcore.engine.runtime import Runtime
from evalcore.models.budget import Budget
from evalcore.store import tasks
from evalcore.store.database import Transaction

# Is told a run's id, and how many of its conversations are done.
Progress = Callable[[int, int], None]

_STORAGE_RETRY_SECONDS = 1


class LeaseLostError(Exception):
    """The task was deleted or taken over, so nothing more may be stored for it."""


class Ending(NamedTuple):
    status: Status
    message: str = ""
    result: str | None = None


@dataclass(frozen=True)
class Lease:
    runtime: Runtime
    task: Task
    executor: str
    budget: Budget | None
    progress: Progress | None
    # Set when the worker is closing, so that the task goes back to the queue. None in a command.
    shutdown: asyncio.Event | None

    @property
    def is_shutting_down(self) -> bool:
        return bool(self.shutdown and self.shutdown.is_set())

    def renew(self, db: Transaction, **state: object) -> bool:
        """Whether to stop. Call it in the transaction that writes, so that no result is stored twice."""
        if (stop_requested := tasks.beat(db, self.task.id, self.executor, **state)) is None:
            raise LeaseLostError
        return stop_requested

    async def persisting[T](self, store: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await store()
            except StorageError:
                # A worker can hold the last answers until there is room. A command has to end.
                if self.shutdown is None or self.is_shutting_down:
                    raise
                await asyncio.sleep(_STORAGE_RETRY_SECONDS)


Handler = Callable[[Lease], Awaitable[Ending]]
