"""A judge that picks the better of two runs' answers, asked in both orders."""

import asyncio
from collections.abc import Mapping, Sequence

from pydantic import Field

from evalcore.domain.errors import InputError, JudgeError
from evalcore.domain.metrics.metrics import Rule
from evalcore.domain.runs.results import Conversation, Turn
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import NotApplicableError, Result
from evalcore.scorers.judges.judging import Judged, prompt_of, transcript_of
from evalcore.scorers.judges.replies import JudgeReply

PREFERENCE = "preference"
WIN, LOSS, CONSISTENT = "win", "loss", "consistent"
RULINGS = {"loss": 0.0, "tie": 0.5, "win": 1.0}
USUAL_CRITERIA = "The better response does what was asked, and is correct, helpful and clear."


class Pairwise(Judged):
    """The judge behind the Compare page's pairwise tab, which sets these options itself. Its prompt has
    `{first}` and `{second}` in place of `{response}`.
    """

    key = "pairwise"
    uses = ("case", "judge")
    title = "Pairwise judge"
    summary = "A judge says which of two runs gave the better answer."
    needs = "Two finished runs."
    example = {}
    is_listed = False
    unit = "number"
    prompt_options = ("criteria", "first", "second")
    skips_without = ()

    against: int = Field(title="Baseline run", description="Its id.")
    criteria: str = Field(default=USUAL_CRITERIA, min_length=1, title="What makes an answer better")
    prompt: str = prompt_of(key)

    @property
    def rules(self) -> Mapping[str, Rule]:
        return {}

    def judged_calls(self, stored: Conversation) -> int:
        return 2 * (stored.iteration == 1)

    async def score(self, answer: Answer) -> list[Result]:
        # The case is the unit, so further iterations would not add to the count.
        if not answer.is_last or answer.iteration > 1:
            raise NotApplicableError("Each case is judged once, at the end of its first iteration.")
        rival = answer.services.rival(self.against, answer.case)
        if rival is None:
            raise NotApplicableError("The baseline has no answer to this case as it stands.")
        if rival.error:
            raise InputError("The baseline has not answered this case. Resume it, and ask again.")
        own, other = _shown(answer.turns), _shown(rival.turns)
        if own == other:
            return [Result(0.5, "The answers are the same, so the judge was not asked.")]
        asked = answer.case.steps[0].text
        rulings = await asyncio.gather(
            *(
                self.ruling(answer, input=asked, first=first, second=second)
                for first, second in ((other, own), (own, other))
            ),
            return_exceptions=True,
        )
        costs = [ruling.cost for ruling in rulings if isinstance(ruling, JudgeReply | JudgeError)]
        cost = None if None in costs else sum(filter(None, costs))
        for failure in sorted(
            (ruling for ruling in rulings if isinstance(ruling, BaseException)),
            key=lambda failure: isinstance(failure, JudgeError),
        ):
            raise JudgeError(str(failure), cost) if isinstance(failure, JudgeError) else failure
        first, second = (judge_reply for judge_reply in rulings if isinstance(judge_reply, JudgeReply))
        votes = [
            {"a": 1, "b": -1, "tie": 0}[judge_reply.values["winner"].strip().lower()]
            for judge_reply in (first, second)
        ]
        reason = f"With the baseline as A: {first.reason}\nWith the candidate as A: {second.reason}"
        return _results(-votes[0], votes[1], reason, cost)


def _shown(turns: Sequence[Turn]) -> object:
    return transcript_of(turns) if turns[1:] or turns[0].reply.tool_calls else turns[0].reply.output


def _results(first: int, second: int, reason: str, cost: float | None) -> list[Result]:
    """Each vote is 1 for the candidate and -1 for the baseline. Only two like votes decide."""
    vote = first if first == second else 0
    parts = {WIN: vote > 0, LOSS: vote < 0, CONSISTENT: first == second}
    return [
        Result((vote + 1) / 2, reason, cost=cost),
        *(Result(float(value), "", part) for part, value in parts.items()),
    ]
