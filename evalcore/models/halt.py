"""Stopping a run without throwing away calls that are already being paid for."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Halt:
    """Cancels tasks only where they wait. A task with a call in flight finishes it first."""

    def __init__(self) -> None:
        self.requested = False
        self._waiting: set[asyncio.Task[Any]] = set()

    def request(self) -> None:
        self.requested = True
        for task in self._waiting:
            task.cancel()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        task = asyncio.current_task()
        if self.requested or task is None:
            raise asyncio.CancelledError
        self._waiting.add(task)
        try:
            yield
        finally:
            self._waiting.discard(task)
