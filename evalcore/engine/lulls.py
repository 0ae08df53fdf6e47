"""Keeping scoring out of answers' times. On their one event loop, a scorer holds up every reply."""

import asyncio
import time

_SCORING_SECONDS = 0.005
# A short sleep that ends on time shows that the event loop is not busy reading a reply.
_NAP_SECONDS, _LATE_SECONDS = 0.001, 0.0025
_MOST_NAPS = 20


class Lulls:
    def __init__(self) -> None:
        # The conversations that wait for an answer whose time counts.
        self.being_timed = 0
        self._queue = asyncio.Lock()
        self._lull_until = 0.0

    async def wait(self) -> None:
        """Until the replies that have arrived are read. One can then be late by a single score at most."""
        if not self.being_timed:
            return
        async with self._queue:
            if time.monotonic() < self._lull_until:
                return
            for _ in range(_MOST_NAPS):
                started = time.monotonic()
                await asyncio.sleep(_NAP_SECONDS)
                if time.monotonic() - started < _LATE_SECONDS:
                    break
            self._lull_until = time.monotonic() + _SCORING_SECONDS
