from pydantic import Field

from evalcore.domain.tracks import ModelSpec
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Result, pass_at
from evalcore.scorers.embedding import DIGITS
from evalcore.scorers.extraction import TextScorer
from evalcore.scorers.judging import Judged, prompt_of


class ContextualMatch(Judged, TextScorer):
    key = "contextual_match"
    title = "Contextual match"
    summary = (
        "The chance that the answer says what the expected one does, minding numbers, dates and negation."
    )
    needs = "An expected answer, in English unless a judge decides."
    libraries = ("evalcore.scorers.language.matching",)
    example = {
        "input": "How long does a refund take?",
        "expected": "Refunds take 5 business days.",
        "answer": "You will have your money back within five working days.",
    }
    means = "Local model"
    unit = "number"

    threshold: float | None = pass_at(0.5, "The lowest chance that passes. A judge gives 1 or 0.")
    judge: ModelSpec | None = Field(default=None, title="Judge")
    prompt: str = prompt_of(key)

    async def score(self, answer: Answer) -> list[Result]:
        given = self.given(answer)
        if self.judge and answer.case.mission:
            return await super().score(answer)
        accepted = self.required_answers(answer)
        if given is None:
            return self.nothing_extracted()
        if self.judge:
            return self.as_main(await self.ruling(answer, response=given, expected=" | ".join(accepted)))
        from evalcore.scorers.language.matching import match

        finding = await match(answer.turns[answer.turn - 1].input, accepted, given, answer.helpers)
        return [Result(round(finding.chance, DIGITS), finding.reason)]
