"""Keeping the figures of an unfinished run fair.

Rules settle many passes at once, while the likely fails wait for a local model. Counted as they come, the
pass rate so far would be far too high.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalcore.models.halt import Halt


class InOrder:
    def __init__(self, halt: Halt) -> None:
        self._halt = halt
        self._latest: asyncio.Event | None = None

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        """The block ends only after all those that began before it."""
        earlier, self._latest = self._latest, (own := asyncio.Event())
        try:
            yield
            if earlier and not earlier.is_set():
                with self._halt.interruptible():
                    await earlier.wait()
        finally:
            own.set()
