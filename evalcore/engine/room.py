"""A limit on the documents that a run's conversations hold at once, as each prompt is a copy of its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalcore.domain import limits
from evalcore.models.halt import Halt

_BYTES = 64 * limits.MEGABYTE


class Room:
    def __init__(self, halt: Halt) -> None:
        self._halt = halt
        self._taken = 0
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def taking(self, size: int) -> AsyncIterator[None]:
        """What is larger than the whole room has it alone."""
        with self._halt.interruptible():
            async with self._queue:
                while self._taken and self._taken + size > _BYTES:
                    self._freed.clear()
                    await self._freed.wait()
        self._taken += size
        try:
            yield
        finally:
            self._taken -= size
            self._freed.set()
