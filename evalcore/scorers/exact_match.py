from pydantic import Field

from evalcore.domain.text import excerpt
from evalcore.scorers.base import Answer, Result, yes_or_no
from evalcore.scorers.extraction import TextScorer, comparable


class ExactMatch(TextScorer):
    key = "exact_match"
    title = "Exact match"
    summary = "Passes when the answer is the same text as an accepted answer."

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
