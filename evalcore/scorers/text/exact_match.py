from collections.abc import Mapping

from pydantic import Field

from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.runs.summaries import MetricSummary
from evalcore.domain.text import excerpt
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import MAIN, Result, yes_or_no
from evalcore.scorers.extraction import TextScorer, comparable


class ExactMatch(TextScorer):
    """1 if the answer is an accepted answer, else 0. `num_exact_matches` counts the conversations that match
    on every scored turn.
    """

    key = "exact_match"
    uses = ("expected",)
    title = "Exact match"
    summary = "Passes when the answer is the same text as an accepted answer."
    example = {"expected": "Paris", "answer": "paris"}
    known_as = {"num_exact_matches": "Exact matches"}

    case_sensitive: bool = Field(
        default=True, title="Mind letter case", description="'Paris' and 'paris' differ."
    )

    async def score(self, answer: Answer) -> list[Result]:
        accepted = self.required_answers(answer)
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        found = comparable(given, self.case_sensitive)
        if any(found == comparable(text, self.case_sensitive) for text in accepted):
            return yes_or_no(True, "Same as the expected answer.")
        return yes_or_no(False, f"Got '{excerpt(given)}', expected '{excerpt(accepted[0])}'.")

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        count = Figure(value=totals[MAIN].ones, unit="count", basis=f"of {totals[MAIN].scored:,} scored")
        return super().figures(totals) | {"num_exact_matches": count}
