"""Pacing and retries, the same for a model and for an HTTP agent."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from evalcore.domain.errors import CallError, FatalCallError, RejectedError, UnansweredError
from evalcore.domain.text import excerpt
from evalcore.models.gauges import SlowdownGauge
from evalcore.models.halt import Halt
from evalcore.models.pacing import Pacer, Ticket
from evalcore.models.redaction import Redactor
from evalcore.models.transport import FailureKind, TransportError

_ATTEMPTS: dict[FailureKind, int] = {
    "refused": 40,
    "transient": 8,
    "unreachable": 8,
    "timeout": 3,
    "rejected": 1,
    "unanswered": 1,
    "fatal": 1,
}
_ERRORS = {"rejected": RejectedError, "unanswered": UnansweredError}
# After these the server has done nothing, so even a request that writes can be sent again.
_NOT_TAKEN = ("refused", "unreachable")
_LONGEST_WAIT_SECONDS = 300
# A provider that accepts nothing for this long is not going to.
_PATIENCE_SECONDS = 150
_NOT_FOUND_TO_GIVE_UP = 20
_MESSAGE_LENGTH = 500


class Caller:
    def __init__(
        self,
        name: str,
        pacer: Pacer,
        timeout: float | None,
        slots: asyncio.Semaphore | None = None,
        *,
        may_repeat: bool = True,
    ) -> None:
        self._name = name
        self._pacer = pacer
        self._gauge = SlowdownGauge()
        self._timeout = timeout
        self._slots = slots
        self._may_repeat = may_repeat
        self._not_found = 0

    async def call[T](
        self,
        attempt: Callable[[], Awaitable[T]],
        redactor: Redactor,
        halt: Halt,
        retried: list[str] | None = None,
        paying: Callable[[], AbstractAsyncContextManager[object]] = nullcontext,
    ) -> tuple[T, float]:
        """The outcome, and the seconds that its attempt took: no queueing, no earlier attempts.

        `retried` is told of each earlier attempt's failure, other than a rate limit.
        Each attempt is made inside `paying`.
        """
        failures: defaultdict[FailureKind, int] = defaultdict(int)
        successes_before = self._pacer.successes
        while True:
            try:
                async with paying():
                    return await self._paced(attempt, halt)
            except TransportError as failure:
                failures[failure.kind] += 1
                wait = _wait_after(failure, failures[failure.kind])
                is_last = failures[failure.kind] >= _ATTEMPTS[failure.kind]
                is_dead = (
                    is_last and failure.kind == "unreachable" and self._pacer.successes == successes_before
                )
                # Hidden before it is shortened, or half a key could be left.
                message = f"{self._name}: {excerpt(redactor.error(str(failure)), _MESSAGE_LENGTH)}"
                if is_dead or self._is_hopeless(failure, wait):
                    raise FatalCallError(message) from None
                if is_last or not (self._may_repeat or failure.kind in _NOT_TAKEN):
                    raise _ERRORS.get(failure.kind, CallError)(message) from None
                if retried is not None and failure.kind != "refused":
                    retried.append(message)
            with halt.interruptible():
                await asyncio.sleep(wait)

    async def _paced[T](self, attempt: Callable[[], Awaitable[T]], halt: Halt) -> tuple[T, float]:
        with halt.interruptible():
            ticket = await self._pacer.acquire()
        slots = None
        try:
            # After the pacer, so that a model that has to wait keeps no other one waiting.
            if self._slots:
                with halt.interruptible():
                    await self._slots.acquire()
                    slots = self._slots
            return await self._timed(attempt, ticket)
        except TransportError as failure:
            if failure.kind == "refused":
                wait = failure.retry_after
                self._pacer.refused(ticket, wait and min(wait, _LONGEST_WAIT_SECONDS))
            raise
        finally:
            self._pacer.release()
            if slots:
                slots.release()

    async def _timed[T](self, attempt: Callable[[], Awaitable[T]], ticket: Ticket) -> tuple[T, float]:
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self._timeout):
                outcome = await attempt()
        except TimeoutError:
            self._pacer.timed_out(time.perf_counter() - started)
            raise TransportError("timeout", f"No answer within {self._timeout:g} seconds") from None
        seconds = time.perf_counter() - started
        slowdown = self._gauge.slowdown(ticket.in_flight, seconds) if self._pacer.is_adaptive else 1
        self._pacer.succeeded(ticket, seconds, slowdown)
        return outcome, seconds

    def _is_hopeless(self, failure: TransportError, wait: float) -> bool:
        is_shut_out = failure.kind == "refused" and self._pacer.refusing_for > _PATIENCE_SECONDS + wait
        # An agent may not know one case's order, but one that knows no case's is at the wrong address.
        self._not_found += failure.status in (404, 405)
        is_elsewhere = self._not_found >= _NOT_FOUND_TO_GIVE_UP and not self._pacer.successes
        return is_shut_out or is_elsewhere or failure.kind == "fatal" or wait > _LONGEST_WAIT_SECONDS


def _wait_after(failure: TransportError, attempts: int) -> float:
    if failure.retry_after is not None:
        return failure.retry_after
    first, longest = (0.5, 30.0) if failure.kind == "refused" else (0.1, 4.0)
    return min(longest, first * 2.0 ** (attempts - 1)) * random.uniform(0.5, 1.0)
