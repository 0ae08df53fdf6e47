"""The one turn of a conversation that a table's row or a report shows: the first that failed, or the last."""

from dataclasses import dataclass
from typing import Self

from evalcore.domain.comparing.comparisons import Pair
from evalcore.domain.datasets.cases import Case, Step
from evalcore.domain.runs.results import Conversation, most_telling


@dataclass(frozen=True)
class Focus:
    conversation: Conversation

    @classmethod
    def of_pair(cls, pair: Pair) -> Self | None:
        """Of the run in which the case went worse. None if neither has a result for it."""
        changed, before, after = pair
        known = [*before, *after] if changed.change == "fix" else [*after, *before]
        return cls(most_telling(known)) if known else None

    @property
    def case(self) -> Case:
        return self.conversation.case

    @property
    def at(self) -> int:
        """The place of its step in the case."""
        last = len(self.case.steps) - 1
        return min(self.conversation.telling_turn, last) if _follows_script(self.conversation) else last

    @property
    def step(self) -> Step:
        """A recorded conversation may have turns that the case has no step for."""
        step, own = self.case.steps[self.at], self.conversation
        if _follows_script(own) or self.case.mission or own.error:
            return step
        expected = step.expected if own.telling_turn == len(own.turns) - 1 else Step().expected
        return Step(input=own.turns[own.telling_turn].input, expected=expected)

    def turn_in(self, conversation: Conversation) -> int:
        """The place of that point in this or another conversation about the case."""
        return self.at if _follows_script(conversation) else conversation.telling_turn

    def output_of(self, conversation: Conversation) -> str | None:
        at = self.turn_in(conversation)
        return conversation.turns[at].reply.output if at < len(conversation.turns) else None

    def answer_of(self, conversation: Conversation) -> str:
        return self.output_of(conversation) or conversation.calls_text


def step_text(case: Case, at: int) -> str:
    return f"step {at + 1} of {len(case.steps)}" if case.steps[1:] else ""


def _follows_script(conversation: Conversation) -> bool:
    return not conversation.case.mission and len(conversation.turns) <= len(conversation.case.steps)
