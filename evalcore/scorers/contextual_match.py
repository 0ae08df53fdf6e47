from pydantic import Field

from evalcore.domain.tracks import ModelSpec
from evalcore.scorers.answer import Answer, Helpers
from evalcore.scorers.base import Result, pass_at
from evalcore.scorers.embedding import DIGITS, EMBEDDING_MODEL
from evalcore.scorers.extraction import TextScorer
from evalcore.scorers.judging import Judged, prompt_of


class ContextualMatch(Judged, TextScorer):
    """The chance that the answer says what the closest accepted answer does. Without a judge it reads
    English only, with the embedding model of `cosine_similarity` and the entailment model
    `MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli` (370 MB, downloaded on first use). Given a `model`, a
    judge gives 1 or 0 instead.

    1. Both texts are reduced to word stems, with the spellings of numbers, units, dates, times and
       contractions made alike: two weeks are 14 days, and 5 pm is 17:00.
    2. It is 0 if a number, date or time has given way to another, if one text negates wording that the
       other has, or if one says yes and the other no.
    3. It is 1 if the answer holds the expected words in a row, with no doubt, qualifier, "but" or rival
       figure beside them.
    4. Otherwise it is 1 / (1 + e^−(bias + Σ weight × feature)). The features are word overlap, a missing
       figure, a negation or swapped word, and the log-odds of entailment and contradiction, given the
       question. A short phrase also uses the cosine. An expected answer of several sentences gets its
       weakest sentence's value.

    An answer that holds the expected words among several guesses passes. Where that is a risk, use a judge.
    """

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

    async def prepare(self, helpers: Helpers) -> None:
        if not self.judge:
            await super().prepare(helpers)
            await helpers.load(EMBEDDING_MODEL, entailment=True)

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
