"""Keeping the figures of an unfinished run fair.

Rules settle many passes at once, while the likely fails wait for a local model. Counted as they come, the
pass rate so far would be far too high.
"""

import asyncio
from collections.abc import Awaitable

from evalcore.models.halt import Halt


class InOrder:
    def __init__(self, halt: Halt) -> None:
        self._halt = halt
        self._latest: asyncio.Event | None = None

    async def finish(self, work: Awaitable[None]) -> None:
        """Returns when the work is done, and all that began before it."""
        earlier, self._latest = self._latest, (own := asyncio.Event())
        try:
            await work
            if earlier and not earlier.is_set():
                with self._halt.interruptible():
                    await earlier.wait()
        finally:
            own.set()
