"""How much a case's answers differ between iterations."""

from math import comb
from typing import Any

from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import LOCAL_PREFIX
from evalcore.domain.value import Name
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Limit, NotApplicableError, Result, pass_at
from evalcore.scorers.meaning.embedding import DIGITS, embedding_model
from evalcore.scorers.repeats import distinct, hamming_distance


class _Consistency(Limit):
    needs = "Two or more iterations."
    example = {"answer": "It ships on Monday.", "other_answer": "It will be sent on Monday."}
    uses = ("iterations",)
    unit = "number"

    threshold: float | None = pass_at(None, "The largest distance that passes.", high=2)

    def _described(self, answer: Answer) -> str:
        if len(answer.repeats) < 2:
            raise NotApplicableError("The case has only one answer.")
        return (
            f"{count_of(len(distinct(answer.repeats)), 'distinct answer')} "
            f"in {len(answer.repeats):,} iterations."
        )


class HammingDistance(_Consistency):
    """The mean, over all pairs of a case's iterations, of the share of character positions at which their
    last answers differ. Positions past the shorter answer differ, and an answer with no text is taken by
    its tool calls. It is 0 when all are the same, and skipped with one iteration. It is scored when the
    run's last answer is in, and has no pass rule by default.
    """

    key = "hamming_distance"
    title = "Hamming distance"
    summary = "The share of character positions at which a case's answers differ. 0 when all are the same."

    async def score(self, answer: Answer) -> list[Result]:
        return [Result(hamming_distance(answer.repeats), self._described(answer))]


class CosineVariance(_Consistency):
    """The mean of 1 − cosine over all pairs of a case's last answers. Otherwise as `hamming_distance`."""

    key = "cosine_variance"
    title = "Cosine variance"
    summary = "How far apart in meaning a case's answers are, by a local model. 0 when all are the same."

    model: Name = embedding_model()

    async def score(self, answer: Answer) -> list[Result]:
        reason, counts = self._described(answer), distinct(answer.repeats)
        if len(counts) == 1:
            return [Result(0.0, reason)]
        vectors = await answer.services.embed(self.model.removeprefix(LOCAL_PREFIX), list(counts))
        total: Any = sum(
            vector.astype(float) * count for vector, count in zip(vectors, counts.values(), strict=True)
        )
        # The square of a sum of unit vectors holds every pair's cosine twice, and a 1 for each.
        size = len(answer.repeats)
        mean_cosine = (float(total @ total) - size) / 2 / comb(size, 2)
        return [Result(max(0.0, round(1 - mean_cosine, DIGITS)), reason)]
