import math
import re
from collections.abc import Mapping, Sequence

from pydantic import Field

from evalcore.domain.datasets.cases import Expected
from evalcore.domain.figures import Unit
from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.runs.retrieved import Passage, file_in, retrieved_by, sources_in
from evalcore.domain.runs.summaries import MetricSummary
from evalcore.domain.text import count_of, excerpt, quoted, wording
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import MAIN, Measure, NotApplicableError, Result, UndecidedError
from evalcore.scorers.language.passages import Passages
from evalcore.scorers.language.refusals import declines

_TITLES = {"recall": "recall", "precision": "precision", "mrr": "MRR", "ndcg": "nDCG"}
_NO_WORDING = {"", "yes", "no", "true", "false", "ja", "nein", "sí", "oui", "non"}
_THOUSANDS = re.compile(r"(?<=\d)[,.](?=\d{3}\b)")
# An answer of so many words may be put otherwise, and then needs this share of its wording.
_SENTENCE_WORDS, _LEAST_COVER = 5, 0.6


class Retrieval(Measure):
    """Yes if every one of the case's `expected_sources` is among the first `k` passages that the track
    retrieved. A source is a passage's id, a document's name, or a quote. A file may have pages, as in
    `returns.pdf, p. 2`, which count where a passage gives its own. A passage that ends or starts within a
    quote counts if it has 60% of it. A track that does not say what it retrieved is skipped.

    - `retrieval.recall`: Sources found / expected.
    - `retrieval.precision`: Passages with an expected source / `k`, however few were retrieved.
    - `retrieval.mrr`: 1 / the rank of the first such passage, or 0.
    - `retrieval.ndcg`: A gain of 1 for each source at its first rank, discounted by log2(rank + 1), as a
      share of the most that is possible.

    Without expected sources there is only the yes or no: whether one of those passages holds the expected
    answer, or most of the wording of one that is a sentence.
    """

    key = "retrieval"
    uses = ("case",)
    version = 4
    title = "Retrieval"
    summary = "Whether the expected sources were retrieved, with recall, precision, MRR and nDCG."
    needs = "Retrieved context, and expected sources or an expected answer."
    example = {
        "expected_sources": "within 30 days",
        "retrieved": "Sale items cannot be returned.\nSend things back within 30 days.",
    }

    k: int = Field(default=5, ge=1, le=1000, title="Passages that count", description="The first so many.")

    async def score(self, answer: Answer) -> list[Result]:
        expected = answer.step.expected
        if (retrieved := retrieved_by(answer.replies)) is None:
            raise NotApplicableError("The track does not say what it retrieved.")
        passages = retrieved[: self.k]
        if not expected.sources:
            if not can_be_looked_for(expected, passages) or answer.case.is_to_decline:
                raise NotApplicableError("The case expects no source, and no answer that a text could hold.")
            ranks = holding_the_answer(passages, expected)
            said = (
                f"Passage {ranks[0]} holds"
                if ranks
                else f"None of {count_of(len(passages), 'passage')} holds"
            )
            return [Result(float(bool(ranks)), f"{said} the expected answer.", text=_listed(ranks))]
        sources, held = holdings = sources_in(retrieved, expected.sources, self.k)
        # Passages that name no document are looked up in the library's.
        for name in filter(file_in, holdings.missing):
            texts = answer.services.wordings_of(file_in(name))
            if not texts and passages and not any(passage.tells_its_origin for passage in passages):
                raise UndecidedError(
                    f"No passage says which document it is from, and there is no '{file_in(name)}' among "
                    "your documents. Upload it, or give each passage a `source`."
                )
            for passage, own in zip(passages, held, strict=True):
                if (
                    passage.text
                    and not passage.document
                    and any(wording(passage.text) in text for text in texts)
                ):
                    own.add(name)
        return self._results(passages, held, sources)

    def _results(
        self, passages: Sequence[Passage], held: Sequence[set[str]], sources: list[str]
    ) -> list[Result]:
        found, gain, ranks = set[str](), 0.0, []
        for rank, (passage, own) in enumerate(zip(passages, held, strict=True), 1):
            if own and (passage.id or passage) not in (other.id or other for other in passages[: rank - 1]):
                ranks.append(rank)
            gain += len(own - found) / math.log2(rank + 1)
            found |= own
        best = sum(1 / math.log2(rank + 2) for rank in range(min(self.k, len(sources))))
        missing = [excerpt(source, 60) for source in sources if source not in found]
        places = f"Found at rank {_listed(ranks).replace(' ', ', ')}." if ranks else ""
        lacking = f"Not among the first {self.k}" if len(passages) == self.k else "Not retrieved"
        reason = f"{lacking}: {quoted(missing[:3])}{', …' * bool(missing[3:])}." if missing else places
        return [
            Result(float(not missing), reason, text=_listed(ranks)),
            Result(
                len(found) / len(sources), f"{len(found)} of {count_of(len(sources), 'source')}.", "recall"
            ),
            Result(len(ranks) / self.k, f"{len(ranks)} of {self.k} places.", "precision"),
            Result(1 / ranks[0] if ranks else 0, places or "None was found.", "mrr"),
            Result(min(1, gain / best), places or "None was found.", "ndcg"),
        ]

    def title_of(self, part: str) -> str:
        return f"{_TITLES[part]} at {self.k}"

    def unit_of(self, part: str) -> Unit:
        return "number" if part in ("mrr", "ndcg") else "share"

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        found = super().figures(totals)
        return {part: figure.but(is_headline=part in (MAIN, "mrr", "ndcg")) for part, figure in found.items()}


def _listed(ranks: Sequence[int]) -> str:
    return " ".join(map(str, ranks))


def can_be_looked_for(expected: Expected, passages: Sequence[Passage]) -> bool:
    """Not among bare ids. And a passage gives the grounds for a yes, a no or a refusal, but not the words."""
    has_texts = not passages or any(passage.text for passage in passages)
    return has_texts and any(
        wording(text) not in _NO_WORDING and not declines(text)
        for text in expected.answers or expected.phrases
    )


def holding_the_answer(passages: Sequence[Passage], expected: Expected) -> list[int]:
    """Their ranks."""

    def holds(text: str, wanted: str) -> bool:
        text, wanted = _THOUSANDS.sub("", text), _THOUSANDS.sub("", wanted)
        words = re.findall(r"\w+", wanted.casefold())
        # Not inside another word or number, in scripts that have spaces.
        pattern = r"(?<![a-z\d])" + r"\W*".join(map(re.escape, words)) + r"(?![a-z\d])"
        if words and re.search(pattern, text.casefold()):
            return True
        has_figures = set(re.findall(r"\d+", wanted)) <= set(re.findall(r"\d+", text))
        return (
            len(words) >= _SENTENCE_WORDS
            and has_figures
            and Passages([text]).cover(wanted).share >= _LEAST_COVER
        )

    wanted = expected.answers or expected.phrases
    return [
        rank for rank, passage in enumerate(passages, 1) if any(holds(passage.text, own) for own in wanted)
    ]
