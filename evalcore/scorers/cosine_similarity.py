from pydantic import Field

from evalcore.domain.tracks import LOCAL_PREFIX
from evalcore.domain.value import Name
from evalcore.scorers.base import Answer, Result
from evalcore.scorers.extraction import TextScorer

# Equal texts must reach a threshold of 1 despite float32 rounding.
_DIGITS = 5


class CosineSimilarity(TextScorer):
    key = "cosine_similarity"
    title = "Cosine similarity"
    summary = "How close the answer is in meaning to an accepted one, up to 1. Runs on this machine."
    is_share = False
    needs_model = True

    threshold: float = Field(
        default=0.85, ge=-1, le=1, title="Pass at", description="The lowest similarity that passes."
    )
    model: Name = Field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        title="Embedding model",
        description="A sentence-transformers model: its Hugging Face name or its folder.",
    )

    async def score(self, answer: Answer) -> list[Result]:
        accepted = self.required_answers(answer)
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        if not given:
            return [Result(0.0, "The answer is empty.", passed=False)]
        name = self.model.removeprefix(LOCAL_PREFIX)
        vector, *references = await answer.models.embed(name, [given, *accepted])
        similarity = round(max(float(vector @ reference) for reference in references), _DIGITS)
        passed = similarity >= self.threshold
        reason = f"{'At or above' if passed else 'Below'} the threshold of {self.threshold:g}."
        return [Result(similarity, reason, passed)]
