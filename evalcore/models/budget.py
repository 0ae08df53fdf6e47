"""Spending: what a run has spent, and a round's budget, which counts calls in flight."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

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
# Before more are opened, each conversation that is under way is left room for so many further calls.
_CALLS_TO_FINISH = 3


class Conversation(Protocol):
    stage: Stage


class _Waiting(NamedTuple):
    need: Need
    conversation: Conversation
    # Whether it waits until the conversations under way have room to finish.
    yields: bool
    reserved: asyncio.Future[float]


class Budget:
    """A call first reserves the most it can cost. Shared by the runs of one round."""

    def __init__(self, limit: float, spent: float, withheld: float) -> None:
        self.limit = limit
        # How many are drawing on it.
        self.users = 0
        self._spent = spent
        self._withheld = withheld
        self._reserved: list[float] = []
        # What each conversation with further calls to make last reserved.
        self._under_way: dict[Conversation, float] = {}
        # The calls of conversations that are begun, then those of new ones.
        self._queues: tuple[deque[_Waiting], ...] = (deque(), deque())

    @property
    def share_spent(self) -> float:
        return self._spent / self.limit

    @property
    def holds_calls_back(self) -> bool:
        return any(self._queues)

    async def reserve(self, need: Need, conversation: Conversation, *, goes_ahead: bool) -> float:
        """A model's first call goes ahead, as begun conversations may be waiting for what it finds out."""
        waiter: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        is_urgent = goes_ahead or conversation.stage == "begun"
        yields = conversation.stage == "opening" and not goes_ahead
        self._queues[not is_urgent].append(_Waiting(need, conversation, yields, waiter))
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

    def forget(self, conversation: Conversation) -> None:
        """It has ended, or is back among those that have not begun."""
        if self._under_way.pop(conversation, None) is not None:
            self._admit()

    def _admit(self) -> None:
        while queue := next(filter(None, self._queues), None):
            need, conversation, yields, waiter = queue[0]
            if not waiter.done():
                (least, most), free = need(), self.limit - self._spent - self._withheld - sum(self._reserved)
                to_finish = sum(self._under_way.values()) * _CALLS_TO_FINISH if yields else 0
                if most + to_finish > free and (self._reserved or to_finish):
                    return
                if least > free:
                    waiter.set_exception(self._used_up(least))
                else:
                    self._reserved.append(min(most, free))
                    if conversation.stage != "alone":
                        self._under_way[conversation] = self._reserved[-1]
                    waiter.set_result(self._reserved[-1])
            queue.popleft()

    def _used_up(self, needed: float) -> BudgetError:
        unknown = f" Calls whose cost is not known may have taken {dollars(self._withheld)}."
        return BudgetError(
            f"A call that could cost {dollars(needed)} did not fit into what was left of the budget of "
            f"{dollars(self.limit)}.{unknown if self._withheld else ''} "
            "Raise the budget to go on."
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
    # What the model can write in all, for reasoning that no limit holds.
    most_tokens: int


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
    reasons_apart: bool = False
    # The bill as a multiple of what the price makes it.
    markup: float = 1.0
    leave_the_line: Callable[[], None] = lambda: None

    def send(self) -> None:
        self.cost = None
        self.leave_the_line()


class Meter:
    """What one model of a run spends."""

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget
        # The most that a call has cost beyond its quote, as where a server adds a prompt of its own.
        self._surcharge: float | None = None
        self._markup, self._reasons_apart = 1.0, False
        self._first_call = asyncio.Lock()
        # One call at a time reserves and waits to be sent, so a model that is held up ties up no money.
        # Begun conversations have a line of their own.
        self._lines = {True: asyncio.Lock(), False: asyncio.Lock()}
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
    async def charging(
        self, charge: Charge, quote: Quote, halt: Halt, conversation: Conversation
    ) -> AsyncIterator[None]:
        assert self._budget, "only a budget reserves"
        if (stage := conversation.stage) != "begun":
            self._budget.forget(conversation)

        def rates() -> tuple[float, float]:
            """For the call, and for each token of its answer."""
            unlimited = quote.most_tokens * quote.per_token if self._reasons_apart else 0
            return (quote.prompt + unlimited) * self._markup + (
                self._surcharge or 0
            ), quote.per_token * self._markup

        fixed, per_token = rates()

        def need() -> tuple[float, float]:
            nonlocal fixed, per_token
            (least, charge.tokens), (fixed, per_token) = self._limits(quote), rates()
            return fixed + least * per_token, fixed + charge.tokens * per_token

        with ExitStack() as in_line, ExitStack() as going_first:
            with halt.interruptible():
                await (line := self._lines[stage == "begun"]).acquire()
                in_line.callback(line.release)
                # One call goes ahead to find out what the server really bills.
                if self._surcharge is None:
                    await self._first_call.acquire()
                    going_first.callback(self._first_call.release)
                    if self._surcharge is not None:
                        going_first.close()
                charge.reserved = await self._budget.reserve(
                    need, conversation, goes_ahead=self._surcharge is None
                )
            if quote.may_shorten:
                affordable = max(1, int((charge.reserved - fixed) / per_token + 1e-6))
                charge.is_the_rest, charge.tokens = affordable < charge.tokens, min(charge.tokens, affordable)
            charge.leave_the_line = in_line.close
            self._charges.add(charge)
            try:
                yield
            finally:
                self._settle(self._budget, charge, quote)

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
        self._markup = max(self._markup, charge.markup)
        self._reasons_apart |= charge.reasons_apart
        if charge.output_tokens is not None or charge.cost != 0:
            allowed = charge.tokens + quote.most_tokens if self._reasons_apart else charge.tokens
            quoted = (quote.prompt + min(allowed, charge.output_tokens or 0) * quote.per_token) * self._markup
            self._surcharge = max(self._surcharge or 0, (charge.cost or 0) - quoted)
        budget.settle(charge.reserved, charge.cost or 0, unknown)
