"""How many calls one connection has in flight, adapting to what the provider accepts."""

import asyncio
import time
from collections import deque

ADAPTIVE_CEILING = 256
_ADAPTIVE_START = 8
# Once a limit has been met, this is also about the share of calls that probe it and are refused.
_PROBE_PER_SUCCESS = 0.04
# A server whose replies take this much longer than at its best is queueing them.
_SLOWDOWN = 2.0
_JITTER_SECONDS = 0.1


class Pacer:
    """Doubles the calls in flight each round trip until one is refused or replies slow down."""

    def __init__(self, ceiling: int | None) -> None:
        self._is_adaptive = ceiling is None
        self._ceiling = ceiling or ADAPTIVE_CEILING
        self._limit = float(ceiling or _ADAPTIVE_START)
        self._growth = 1.0
        self._in_flight = 0
        self._waiters: deque[asyncio.Future[None]] = deque()
        self._paused_until = 0.0
        self._refusals_in_a_row = 0
        self._latencies: deque[float] = deque(maxlen=_ADAPTIVE_START)
        self._best_latency = float("inf")
        self._first_refusal = 0.0
        self.successes = 0

    @property
    def refusing_for(self) -> float:
        """The seconds for which every call has been refused."""
        return time.monotonic() - self._first_refusal if self._refusals_in_a_row else 0

    async def acquire(self) -> None:
        if self._waiters or not self._has_room():
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.append(waiter)
            try:
                await waiter
            except asyncio.CancelledError:
                if not waiter.cancelled():
                    self.release()
                raise
        else:
            self._in_flight += 1

    def release(self) -> None:
        self._in_flight -= 1
        self._admit()

    def succeeded(self, seconds: float) -> None:
        self.successes += 1
        self._refusals_in_a_row = 0
        if not (self._is_adaptive and self._is_queueing(seconds)) and self._waiters:
            self._limit = min(self._ceiling, self._limit + self._growth)

    def refused(self, wait: float) -> None:
        """The calls still in flight were accepted, so their number is the provider's limit."""
        self._limit = max(1.0, min(self._limit, self._in_flight - 1))
        self._growth = _PROBE_PER_SUCCESS
        if not self._refusals_in_a_row:
            self._first_refusal = time.monotonic()
        self._refusals_in_a_row += 1
        if self._in_flight == 1 and self._refusals_in_a_row > 1:
            # Even a lone call is refused: the limit is on time, and only waiting helps.
            self._paused_until = time.monotonic() + wait
            self._growth = 1.0
            asyncio.get_running_loop().call_later(wait + _JITTER_SECONDS, self._admit)

    def timed_out(self) -> None:
        self._limit = max(1.0, min(self._limit, self._in_flight / 2))
        self._growth = _PROBE_PER_SUCCESS

    def _is_queueing(self, seconds: float) -> bool:
        self._latencies.append(seconds)
        if len(self._latencies) < _ADAPTIVE_START:
            return False
        recent = sum(self._latencies) / len(self._latencies)
        self._best_latency = min(self._best_latency, recent)
        return recent > self._best_latency * _SLOWDOWN + _JITTER_SECONDS

    def _has_room(self) -> bool:
        return self._in_flight < int(self._limit) and time.monotonic() >= self._paused_until

    def _admit(self) -> None:
        while self._waiters and (self._waiters[0].done() or self._has_room()):
            waiter = self._waiters.popleft()
            if not waiter.done():
                self._in_flight += 1
                waiter.set_result(None)
