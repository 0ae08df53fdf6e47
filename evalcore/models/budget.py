"""Spending: what a run has spent, and a round's budget, which counts calls in flight."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalcore.domain.errors import BudgetError
from evalcore.domain.figures import dollars
from evalcore.models.halt import Halt

# An answer with no limit of its own gets the model's, until so many have shown what is usual.
_ANSWERS_TO_LEARN_FROM = 20
_USUAL_LIMIT, _TIMES_THE_LONGEST = 4096, 8
# The last of a budget is not spent on an answer that would probably be cut off.
_LEAST_LIMIT = 256

# The least that a call needs, and the most that it can use.
Need = Callable[[], tuple[float, float]]
# A call is its conversation's only one, the first of several, or a later one.
Stage = Literal["alone", "opening", "begun"]
# Before more are opened, so many further calls are left room for each one in flight.
_CALLS_TO_FINISH = 3


class Budget:
    """A call first reserves the most it can cost. Shared by the runs of one round."""

    def __init__(self, limit: float, spent: float, withheld: float) -> None:
        self.limit = limit
        # How many are drawing on it.
        self.runs = 0
        self._spent = spent
        self._withheld = withheld
        self._reserved: list[float] = []
        # The calls of conversations that are begun, then those of new ones.
        self._queues: tuple[deque[tuple[Need, Stage, asyncio.Future[float]]], ...] = (deque(), deque())

    async def reserve(self, need: Need, stage: Stage) -> float:
        waiter: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        self._queues[stage != "begun"].append((need, stage, waiter))
        self._admit()
        try:
            return await waiter
        except asyncio.CancelledError:
            if not (waiter.cancelled() or waiter.exception()):
                self.settle(waiter.result())
            raise

    def settle(self, reserved: float, spent: float = 0, withheld: float = 0) -> None:
        self._reserved.remove(reserved)
        self._spent += spent
        self._withheld += withheld
        self._admit()

    def _admit(self) -> None:
        while queue := next(filter(None, self._queues), None):
            need, stage, waiter = queue[0]
            if not waiter.done():
                (least, most), free = need(), self.limit - self._spent - self._withheld - sum(self._reserved)
                to_finish = sum(self._reserved) * _CALLS_TO_FINISH if stage == "opening" else 0
                if most + to_finish > free and self._reserved:
                    return
                if least > free:
                    waiter.set_exception(self._used_up(least))
                else:
                    self._reserved.append(min(most, free))
                    waiter.set_result(self._reserved[-1])
            queue.popleft()

    def _used_up(self, needed: float) -> BudgetError:
        unknown = f" Calls whose cost is not known may have taken {dollars(self._withheld)} more."
        return BudgetError(
            f"{dollars(self._spent)} of the budget of {dollars(self.limit)} is spent, and the next call "
            f"could cost {dollars(needed)}.{unknown if self._withheld else ''} Raise the budget to go on."
        )


class Quote(NamedTuple):
    """The most that a call can cost, in dollars."""

    prompt: float
    per_token: float
    # The longest answer, and whether the budget may ask for a shorter one.
    tokens: int
    may_shorten: bool
    # False once an answer has outgrown the limit that usual ones get.
    is_usual_enough: bool


@dataclass(eq=False)
class Charge:
    """One attempt at a call, which fills in what became of it."""

    reserved: float = 0.0
    # The longest answer that is reserved for, and whether that is all that the budget had left.
    tokens: int = 0
    is_the_rest: bool = False
    # None from when the request is sent until its cost is known.
    cost: float | None = 0.0
    output_tokens: int | None = None


class Meter:
    """What one model of a run spends."""

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget
        # The most that a call has cost beyond its quote, as where a server adds a prompt of its own.
        self._surcharge: float | None = None
        self._first_call = asyncio.Lock()
        self._answers = self._longest = 0
        self._charges: set[Charge] = set()
        self._unknown = 0.0
        self.spent = 0.0
        self.is_known = True

    @property
    def has_budget(self) -> bool:
        return self._budget is not None

    @property
    def withheld(self) -> float:
        """What may have been billed besides: for answers that are still out, never came or gave no usage."""
        return self._unknown + sum(charge.reserved for charge in self._charges if charge.cost is None)

    def count(self, cost: float | None) -> None:
        self.spent += cost or 0
        self.is_known &= cost is not None

    @asynccontextmanager
    async def charging(self, charge: Charge, quote: Quote, halt: Halt, stage: Stage) -> AsyncIterator[None]:
        assert self._budget, "only a budget reserves"
        is_first = False

        def need() -> tuple[float, float]:
            least, charge.tokens = self._limits(quote)
            fixed = quote.prompt + (self._surcharge or 0)
            return fixed + least * quote.per_token, fixed + charge.tokens * quote.per_token

        try:
            with halt.interruptible():
                # One call goes ahead to find out the surcharge.
                if self._surcharge is None:
                    await self._first_call.acquire()
                    if not (is_first := self._surcharge is None):
                        self._first_call.release()
                charge.reserved = await self._budget.reserve(need, stage)
            if quote.may_shorten:
                for_answer = charge.reserved - quote.prompt - (self._surcharge or 0)
                affordable = max(1, int(for_answer / quote.per_token + 1e-6))
                charge.tokens, charge.is_the_rest = min(charge.tokens, affordable), affordable < charge.tokens
            self._charges.add(charge)
            try:
                yield
            finally:
                self._settle(self._budget, charge, quote)
        finally:
            if is_first:
                self._first_call.release()

    def _limits(self, quote: Quote) -> tuple[int, int]:
        if not quote.may_shorten:
            return quote.tokens, quote.tokens
        most = quote.tokens
        if quote.is_usual_enough and self._answers >= _ANSWERS_TO_LEARN_FROM:
            most = min(most, max(_USUAL_LIMIT, self._longest * _TIMES_THE_LONGEST))
        return min(most, max(_LEAST_LIMIT, self._longest)), most

    def _settle(self, budget: Budget, charge: Charge, quote: Quote) -> None:
        self._charges.remove(charge)
        unknown = charge.reserved if charge.cost is None else 0
        self._unknown += unknown
        if charge.output_tokens is not None:
            self._answers, self._longest = self._answers + 1, max(self._longest, charge.output_tokens)
        if charge.output_tokens is not None or charge.cost != 0:
            quoted = quote.prompt + min(charge.tokens, charge.output_tokens or 0) * quote.per_token
            self._surcharge = max(self._surcharge or 0, (charge.cost or 0) - quoted)
        budget.settle(charge.reserved, charge.cost or 0, unknown)
