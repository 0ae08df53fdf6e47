from typing import Literal

from pydantic import Field, field_validator

from evalcore.domain.errors import CallError
from evalcore.domain.text import excerpt
from evalcore.scorers import patterns
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import NotApplicableError, Result, yes_or_no
from evalcore.scorers.extraction import TextScorer, comparable


class RegexMatch(TextScorer):
    """1 if the pattern matches as asked, else 0. A match that takes over a second is an error; after three
    of those, the pattern gets 20 ms. A pattern whose nested counted repeats multiply to over 100,000 is
    refused.
    """

    key = "regex"
    uses = ("expected",)
    title = "Regular expression"
    summary = "Passes when a pattern is found in the answer, is all of it, or is absent."
    needs = "A pattern here, or one as each case's expected answer."
    example = {"expected": r"ORD-\d{6}", "answer": "Your order number is ORD-204817."}

    pattern: str | None = Field(
        default=None,
        title="Pattern",
        description="In Python's syntax. Left empty, each case's accepted answers are its patterns.",
        examples=[r"ORD-\d{6}"],
    )
    match: Literal["anywhere", "whole", "nowhere"] = Field(
        default="anywhere", title="Where it must match", description="In the answer."
    )
    case_sensitive: bool = Field(
        default=True, title="Mind letter case", description="'Paris' and 'paris' differ."
    )

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        return patterns.checked(pattern, "pattern")

    @property
    def scores_traffic(self) -> bool:
        return bool(self.pattern)

    async def score(self, answer: Answer) -> list[Result]:
        own = () if answer.case.mission else answer.step.expected.answers
        sources = [self.pattern] if self.pattern else [text.strip() for text in own if text.strip()]
        if not sources:
            raise NotApplicableError("Neither the metric nor the case has a pattern.")
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        for source in sources:
            try:
                pattern = patterns.pattern_of(source if self.case_sensitive else f"(?i){source}")
            except ValueError as error:
                raise CallError(f"The expected answer is not a valid regular expression: {error}.") from None
            for found in pattern.matches(comparable(given, True), whole=self.match == "whole", first=True):
                return yes_or_no(self.match != "nowhere", f"The pattern matches '{excerpt(found[0])}'.")
        extent = "the whole answer" if self.match == "whole" else "anywhere"
        return yes_or_no(self.match == "nowhere", f"'{excerpt(sources[0])}' does not match {extent}.")
