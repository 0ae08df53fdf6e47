from pydantic import Field

from evalcore.domain.figures import Unit
from evalcore.domain.text import count_of
from evalcore.domain.tracks import ModelSpec
from evalcore.scorers.answer import Answer, Helpers
from evalcore.scorers.base import NotApplicableError, Result, pass_at
from evalcore.scorers.embedding import DIGITS, EMBEDDING_MODEL
from evalcore.scorers.extraction import TextScorer
from evalcore.scorers.judging import Judged, prompt_of

_EVEN = 0.5


class Groundedness(Judged, TextScorer):
    """The chance that the answer's weakest sentence follows from the case's context, its documents and the
    context that the track retrieved. The reason quotes each unsupported sentence, and
    `groundedness.sentences` is the share that is supported. Without a judge it reads English only, with
    the models of `contextual_match`. Given a `model`, a judge gives 1 or 0 instead.

    1. Headings, greetings, offers of help, citation marks and admissions of not knowing are set aside. An
       answer with nothing else, or a case with no context, is skipped.
    2. The context, of any length, is split into sentences. For each of the answer's, the evidence is the
       nearest by embedding and up to three that cover its words.
    3. A sentence is 0 if it has a number, date or time that its evidence lacks or has in another place, or
       if only one of the two negates the same wording. A figure that the answer worked out itself is
       therefore unsupported.
    4. Otherwise it is a logistic function of entailment, contradiction, word overlap, cosine, a
       swapped word and speaking in the first person.
    """

    key = "groundedness"
    title = "Groundedness"
    summary = "Whether each sentence of the answer follows from the context. It names those that do not."
    needs = "Context, documents or retrieved context, in English unless a judge decides."
    libraries = ("evalcore.scorers.language.support",)
    example = {
        "context": "Returns are accepted for 30 days. Sale items cannot be returned.",
        "answer": "You have 30 days to send things back. Sale items can be returned.",
    }
    means = "Local model"
    unit = "number"

    threshold: float | None = pass_at(_EVEN, "The lowest chance that passes. A judge gives 1 or 0.")
    judge: ModelSpec | None = Field(default=None, title="Judge")
    prompt: str = prompt_of(key)

    async def prepare(self, helpers: Helpers) -> None:
        if not self.judge:
            await super().prepare(helpers)
            await helpers.load(EMBEDDING_MODEL, entailment=True)

    async def score(self, answer: Answer) -> list[Result]:
        if not (sources := answer.sources):
            raise NotApplicableError("The case has no context or documents, and the track retrieved none.")
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        if self.judge:
            return self.as_main(await self.ruling(answer, response=given))
        from evalcore.scorers.language.courtesy import claims_of
        from evalcore.scorers.language.support import support

        if not (claims := claims_of(given)):
            raise NotApplicableError("The answer claims nothing.")
        findings = await support(claims, sources, answer.helpers)
        chances = [round(finding.chance, DIGITS) for finding in findings]
        unsupported = [
            f"Unsupported: “{claim}” ({finding.reason})."
            for claim, finding, chance in zip(claims, findings, chances, strict=True)
            if chance < (_EVEN if self.threshold is None else self.threshold)
        ]
        count = f"{len(claims) - len(unsupported):,} of {count_of(len(claims), 'sentence')} supported."
        return [
            Result(min(chances), "\n".join(unsupported) or count),
            Result(1 - len(unsupported) / len(claims), count, part="sentences"),
        ]

    def title_of(self, part: str) -> str:
        return "sentences supported"

    def unit_of(self, part: str) -> Unit:
        return "share" if part else self.unit
