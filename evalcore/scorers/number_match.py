from fractions import Fraction
from typing import Literal

from pydantic import Field

from evalcore.scorers.answer import Answer
from evalcore.scorers.base import NotApplicableError, Result, yes_or_no
from evalcore.scorers.extraction import TextScorer
from evalcore.scorers.language.numbers import Number, numbers_in


class NumberMatch(TextScorer):
    """1 if |answer − expected| ≤ max(`tolerance`, `relative_tolerance` × |expected|), in exact arithmetic.
    An answer with no number fails.

    It reads signs, currency signs, an amount in brackets as negative (`($5.00)`), thousands separators
    (`1,200`, `1 200`, `1.234,5`, `1,00,000`), a decimal comma (`12,5`), fractions (`1/2`, `2½`), exponents,
    the suffixes k, M, B and bn, and the words thousand to trillion. `1,234` is 1234 and `1.234` is a little
    over 1. A percent sign is ignored. Dates, times and numbers in words are not read as numbers.
    """

    key = "number_match"
    title = "Number match"
    summary = "Passes when the number in the answer equals the expected one, however it is written."
    needs = "An expected answer with a number."
    example = {"expected": "1200", "answer": "That comes to $1,200.00."}

    pick: Literal["last", "first"] = Field(
        default="last", title="Number to check", description="Which one counts in a text with several."
    )
    tolerance: float = Field(
        default=0, ge=0, title="Tolerance", description="The largest difference that still passes."
    )
    relative_tolerance: float = Field(
        default=0,
        ge=0,
        title="Relative tolerance",
        description="The same, as a fraction of the expected number: 0.01 is 1%.",
    )

    async def score(self, answer: Answer) -> list[Result]:
        wanted = [number for text in self.required_answers(answer) if (number := self._number(text))]
        if not wanted:
            raise NotApplicableError("The expected answer holds no number.")
        part = self.given(answer)
        if part is None:
            return self.nothing_extracted()
        given = self._number(part)
        if given is None:
            return yes_or_no(False, "The answer holds no number.")
        matched = next((number for number in wanted if self._is_close(given, number)), None)
        return yes_or_no(bool(matched), f"Got {given.written}, expected {(matched or wanted[0]).written}.")

    def _number(self, text: str) -> Number | None:
        numbers = numbers_in(text)
        return numbers[-1 if self.pick == "last" else 0] if numbers else None

    def _is_close(self, given: Number, wanted: Number) -> bool:
        if given.value == wanted.value:
            return True
        # Through str, so that a tolerance of 0.1 is a tenth and not the float nearest to it.
        relative = Fraction(str(self.relative_tolerance)) * abs(wanted.value)
        return abs(given.value - wanted.value) <= max(Fraction(str(self.tolerance)), relative)
