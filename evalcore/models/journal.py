"""What an unfinished conversation has paid for since its last stored turn, so that a resume need not."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from evalcore.models.budget import Stage

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Journal:
    def __init__(
        self,
        earlier: dict[str, Any],
        keep: Callable[[dict[str, Any]], None],
        *,
        has_turns: bool,
        has_several_calls: bool,
    ) -> None:
        self._earlier = dict(earlier)
        self._entries = earlier
        self._keep = keep
        self.stage: Stage = "begun" if has_turns or earlier else "opening" if has_several_calls else "alone"

    def clear(self) -> None:
        """Once what its steps led to is stored."""
        self.stage = "begun"
        if self._entries:
            self._earlier, self._entries = {}, {}
            self._keep({})

    async def once[T](self, name: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
        if name in self._earlier:
            kept: T = _adapter(kind).validate_python(self._earlier.pop(name))
            return kept
        outcome = await work()
        # A new mapping, as the last one may be on its way to the database.
        self._entries, self.stage = self._entries | {name: outcome}, "begun"
        self._keep(self._entries)
        return outcome


# Of the conversation that this task holds.
current_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)


async def once[T](name: str, kind: type[T], work: Callable[[], Awaitable[T]]) -> T:
    """What `work` gives or, after a resume, what it gave under this name."""
    journal = current_journal.get()
    return await (journal.once(name, kind, work) if journal else work())


def current() -> Journal:
    """That of this task's conversation or, for a call outside any, one that keeps nothing."""
    return current_journal.get() or Journal({}, lambda _: None, has_turns=False, has_several_calls=False)
