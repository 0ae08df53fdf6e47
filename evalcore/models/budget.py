"""Spending: what a run has spent, and a round's budget, which counts calls in flight."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from evalcore.domain.errors import BudgetError
from evalcore.domain.figures import dollars
from evalcore.models.halt import Halt


class Budget:
    """A call first reserves the most it can cost. Shared by the runs of one round."""

    def __init__(self, limit: float, spent: float) -> None:
        self.limit = limit
        self.spent = spent
        self._reserved: list[float] = []
        self._settled = asyncio.Event()
        self._queue = asyncio.Lock()

    async def reserve(self, most: float) -> None:
        # One waiter at a time, so that a settled call does not wake hundreds.
        async with self._queue:
            while self.spent + sum(self._reserved) + most > self.limit:
                if not self._reserved:
                    raise BudgetError(
                        f"{dollars(self.spent)} of the budget of {dollars(self.limit)} is spent, and "
                        f"the next call could cost {dollars(most)}. Raise the budget to go on."
                    )
                self._settled.clear()
                await self._settled.wait()
            self._reserved.append(most)

    def settle(self, reserved: float, cost: float) -> None:
        self._reserved.remove(reserved)
        self.spent += cost
        self._settled.set()


@dataclass
class Charge:
    """Filled in by the call. One that was answered but has no known cost counts as its reservation."""

    cost: float | None = 0.0


class Meter:
    """What one model of a run spends."""

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget
        self._dearest: float | None = None
        self._first_call = asyncio.Lock()
        self.spent = 0.0
        self.is_known = True

    @property
    def has_budget(self) -> bool:
        return self._budget is not None

    @asynccontextmanager
    async def charging(self, most: float, halt: Halt) -> AsyncIterator[Charge]:
        charge, reserved, is_first = Charge(), None, False
        try:
            if self._budget and most:
                with halt.interruptible():
                    # A server may add a long prompt of its own, so one call goes ahead to find out.
                    if self._dearest is None:
                        await self._first_call.acquire()
                        if not (is_first := self._dearest is None):
                            self._first_call.release()
                    await self._budget.reserve(wanted := max(most, self._dearest or 0))
                    reserved = wanted
            yield charge
        finally:
            cost = (reserved or 0.0) if charge.cost is None else charge.cost
            self.spent += cost
            self.is_known &= charge.cost is not None
            if self._budget and reserved is not None:
                self._dearest = max(self._dearest or 0, cost) if cost else self._dearest
                self._budget.settle(reserved, cost)
            if is_first:
                self._first_call.release()
