"""The `extract` option, and the text handling that the text metrics share."""

from pydantic import Field, field_validator

from evalcore.domain.datasets.cases import field_text
from evalcore.domain.text import composed
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Measure, NotApplicableError, Result, Span


class TextScorer(Measure):
    version = 5

    extract: str | None = Field(
        default=None,
        title="Extract",
        description=(
            "A regular expression that picks out the part to check: the first group of its last "
            "match. An answer with no match fails; an expected value with none is used whole."
        ),
        examples=["Answer: *(.*)"],
    )
    output: str | None = Field(
        default=None,
        title="Output to score",
        description="The name of an agent's further output, "
        "or of an output field, to score in place of the answer.",
        examples=["search query"],
    )

    @field_validator("extract")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        if not pattern:
            return None
        from evalcore.scorers import patterns

        return patterns.checked(pattern, "extract")

    def part_of(self, text: str) -> str | None:
        """The part to check, without outer whitespace. None when the pattern does not match."""
        text = composed(text).strip()
        if self.extract is None:
            return text
        from evalcore.scorers import patterns

        last = None
        for match in patterns.pattern_of(self.extract).matches(text):
            # A pattern such as (.*) also matches the nothing that follows its real match.
            last = match if last is None or match[0] else last
        return None if last is None else (last[1 if last.re.groups else 0] or "").strip()

    def given(self, answer: Answer) -> str | None:
        """The part of the answer, or of the chosen output, to check."""
        if self.output is None:
            return self.part_of(answer.reply.output)
        text = (answer.reply.extras or {}).get("outputs", {}).get(self.output)
        return None if text is None else self.part_of(text)

    def placed(self, part: Span, answer: Answer) -> Span:
        """A part of what `given` gave, with its place in the whole answer."""
        output = answer.reply.output
        if self.extract:
            return Span(part.text, max(0, output.rfind(part.text)))
        return Span(part.text, part.start + len(output) - len(output.lstrip()))

    def accepted(self, answer: Answer) -> list[str]:
        expected = answer.step.expected
        # A mission's expected result describes an outcome; nobody expects to hear it word for word.
        texts = () if answer.case.mission else expected.answers
        if self.output in expected.fields:
            texts = (field_text(expected.fields[self.output]),)
        return [self.part_of(text) or composed(text).strip() for text in texts if text.strip()]

    def required_answers(self, answer: Answer) -> list[str]:
        if accepted := self.accepted(answer):
            return accepted
        raise NotApplicableError("The case has no expected answer.")

    def nothing_extracted(self) -> list[Result]:
        reason = "The answer has no part that matches the 'extract' pattern."
        if self.output is not None:
            reason = f"The reply has no output '{self.output}'{' that matches' if self.extract else ''}."
        return [Result(0.0, reason, is_void=True)]


def comparable(text: str, case_sensitive: bool) -> str:
    # The kind of line end, and a no-break space from a web page, are invisible to a reader.
    text = text.replace("\r\n", "\n").replace("\xa0", " ").replace("\u202f", " ")
    return text if case_sensitive else composed(text.casefold())
