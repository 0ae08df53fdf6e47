"""Who supplies the next message: a script, or a model that pursues a mission's goal."""

from collections.abc import Sequence
from typing import Protocol

from evalcore.domain.datasets.cases import Expected, Step
from evalcore.domain.errors import UnansweredError
from evalcore.domain.runs.results import Turn
from evalcore.domain.text import count_of, name_key
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.scorers.answer import Services

_DONE = "[DONE]"
_PART = (
    "You are a customer writing to an assistant. You are not the assistant. Your goal:\n\n{goal}\n\n"
    "Write only your next message, briefly and in your own words. "
    "Answer questions from your goal, and invent "
    f"small details if you must. When your goal is reached, or clearly cannot be, write only {_DONE}"
)


class User(Protocol):
    # Why the conversation is over, where that is not just the end of its script.
    ended: str | None

    async def next_step(self, turns: Sequence[Turn]) -> Step | None: ...


class ScriptedUser:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self.ended: str | None = None

    async def next_step(self, turns: Sequence[Turn]) -> Step | None:
        return self._steps[len(turns)] if len(turns) < len(self._steps) else None


class SimulatedUser:
    """It is told the goal, and never the expected result. The track is never told the goal."""

    def __init__(
        self, goal: Step, max_turns: int, stored: Sequence[Turn], simulator: ModelSpec, services: Services
    ) -> None:
        self._goal = goal
        personas = (text for name, text in goal.variables.items() if name_key(name) == "persona")
        self._persona = "".join(f"\n\nWho you are: {text}" for text in personas)
        self._max_turns = max_turns
        self._stored = stored
        self._simulator = simulator
        self._services = services
        self.ended: str | None = None

    async def next_step(self, turns: Sequence[Turn]) -> Step | None:
        if self.ended:
            return None
        if len(turns) >= self._max_turns:
            self.ended = f"The limit of {count_of(self._max_turns, 'turn')} was reached."
            return None
        said = self._stored[len(turns)].input if len(turns) < len(self._stored) else await self._write(turns)
        if turns and _DONE in said:
            # Last words such as "Yes, book it" still reach the track.
            self.ended = "The simulated user was done."
        if not (said := said.replace(_DONE, "").strip()):
            if self.ended:
                return None
            raise UnansweredError("The simulator wrote no message.")
        if turns:
            return Step(input=said, variables=self._goal.variables)
        return self._goal.but(input=said, fields={}, expected=Expected())

    async def _write(self, turns: Sequence[Turn]) -> str:
        messages = [
            {"role": "system", "content": _PART.format(goal=self._goal.text) + self._persona},
            {"role": "user", "content": "Hello, how can I help you?"},
        ]
        for turn in turns:
            messages += [
                {"role": "assistant", "content": turn.input},
                {"role": "user", "content": turn.reply.output or "(no answer)"},
            ]
        return (await self._services.ask(self._simulator, messages)).output
