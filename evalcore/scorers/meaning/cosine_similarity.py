from collections.abc import Mapping

from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.runs.summaries import MetricSummary
from evalcore.domain.tracks.tracks import LOCAL_PREFIX
from evalcore.domain.value import Name
from evalcore.scorers.answer import Answer, Services
from evalcore.scorers.base import MAIN, Result, pass_at
from evalcore.scorers.extraction import TextScorer
from evalcore.scorers.meaning.embedding import DIGITS, embedding_model


class CosineSimilarity(TextScorer):
    """The cosine between the embeddings of the answer and of the closest accepted answer; its mean is also
    given as `avg_cosine_similarity`. A text longer than the model reads is embedded in pieces, whose
    vectors are averaged by length. Each distinct text is embedded once, and remembered for later runs.
    Similar wording scores high even when a number or a "not" differs: use `contextual_match` where that
    matters.
    """

    key = "cosine_similarity"
    title = "Cosine similarity"
    summary = "How close the answer is in topic and wording to an accepted one, up to 1."
    example = {"expected": "Delivery is free.", "answer": "We do not charge for shipping."}
    uses = ("expected", "local_model")
    unit = "number"
    known_as = {"avg_cosine_similarity": "Mean cosine similarity"}

    threshold: float | None = pass_at(0.85, "The lowest similarity that passes.", low=-1)
    model: Name = embedding_model()

    async def prepare(self, services: Services) -> None:
        await services.load(self.model.removeprefix(LOCAL_PREFIX))

    async def score(self, answer: Answer) -> list[Result]:
        accepted = self.required_answers(answer)
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        if not given:
            return [Result(0.0, "The answer is empty.", is_void=True)]
        vector, *references = await answer.services.embed(
            self.model.removeprefix(LOCAL_PREFIX), [given, *accepted]
        )
        similarity = round(max(float(vector @ reference) for reference in references), DIGITS)
        return [Result(similarity, f"Its similarity to the expected answer is {similarity:.3f}.")]

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        found = super().figures(totals)
        return found | {"avg_cosine_similarity": found[MAIN].but(is_headline=False)}
