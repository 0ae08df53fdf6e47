from pydantic import Field

from evalcore.domain.datasets.cases import Case
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Measure, NotApplicableError, Result
from evalcore.scorers.judges.judging import Judged, prompt_of


class MissionSuccess(Judged, Measure):
    """1 or 0, once for the conversation: whether the transcript reached the expected result, or else the
    goal.
    """

    key = "mission_success"
    uses = ("expected", "judge")
    title = "Mission success"
    summary = "A judge reads the whole conversation, and passes it if it reached the expected result."
    needs = "Missions."
    example = {
        "goal": "Cancel order 1042.",
        "expected": "The order is cancelled.",
        "answer": "I will look into that.",
    }

    prompt: str = prompt_of(key)
    missions_only: bool = Field(
        default=True,
        title="Missions only",
        description="Otherwise it judges every case that has an expected answer.",
    )

    def judged_turns(self, case: Case) -> int:
        return int(bool(case.mission or (not self.missions_only and case.steps[-1].expected.text)))

    async def score(self, answer: Answer) -> list[Result]:
        if not self.judged_turns(answer.case):
            raise NotApplicableError("The case is not a mission.")
        if not answer.is_last:
            raise NotApplicableError("The judge rules once, at the end.")
        expected = answer.step.expected.text or answer.case.steps[0].text
        return self.as_main(await self.ruling(answer, expected=expected))
