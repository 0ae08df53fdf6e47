from fractions import Fraction
from typing import Literal

from pydantic import Field

from evalcore.parsing.languages import ENGLISH, language_of
from evalcore.parsing.numbers import lone_number
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import NotApplicableError, Result, Span, UndecidedError, yes_or_no
from evalcore.scorers.extraction import TextScorer
from evalcore.scorers.language.final_number import final_numbers
from evalcore.scorers.language.quantities import Quantity, quantities_in


class NumberMatch(TextScorer):
    """1 if |answer − expected| ≤ max(`tolerance`, `relative_tolerance` × |expected|), in exact arithmetic,
    for the number of the [final answer](metrics.md#the-final-answer). An answer with no number fails.

    It reads signs, currency signs, an amount in brackets as negative (`($5.00)`), thousands separators
    (`1,200`, `1 200`, `1.234,5`, `1,00,000`), a decimal comma (`12,5`), fractions (`1/2`, `2½`), exponents,
    and the suffixes k, M, B and bn. Dates and times are not numbers.

    The language of the input and the answer decides what `1.234` and words such as "million" or "Milliarden"
    mean. Numbers in words are read in English, German, Spanish, French, Italian, Dutch and Portuguese. Where
    both sides have a unit of time, mass, length, area, volume, speed, energy or power, or one has cents,
    the answer is converted to the expected unit. `25%` is 25 or 0.25.
    """

    key = "number_match"
    uses = ("expected",)
    title = "Number match"
    summary = "Passes when the number in the answer equals the expected one, however it is written."
    needs = "An expected answer with a number."
    example = {"expected": "1200", "answer": "That comes to $1,200.00."}

    pick: Literal["final", "last", "first"] = Field(
        default="final", title="Number to check", description="Which one counts in a text with several."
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
        accepted, given = self.required_answers(answer), self.given(answer)
        question = answer.turns[answer.turn - 1].input
        are_plain = all(text.isdecimal() for text in (*accepted, given or ""))
        language = ENGLISH if are_plain else language_of(question, given or "")
        wanted = [found for text in accepted if (found := self._expected(text, question, language))]
        if not wanted:
            raise NotApplicableError("The expected answer holds no number.")
        if given is None:
            return self.nothing_extracted()
        if not (readings := self._numbers(given, question, language)):
            return yes_or_no(False, "The answer gives no number.")
        verdicts = [
            {self._is_close(quantity, other) for quantity in readings for other in meant} for meant in wanted
        ]
        is_right = {True} in verdicts
        meant = wanted[verdicts.index({True}) if is_right else 0]
        got, expected = (
            " or ".join(dict.fromkeys(quantity.number.written for quantity in side))
            for side in (readings, meant)
        )
        if not is_right and any(True in found for found in verdicts):
            raise UndecidedError(
                f"It is not clear which numbers are meant: {got} against the expected {expected}."
            )
        read = Span(readings[0].number.written, readings[0].number.start)
        return yes_or_no(is_right, f"Got {got}, expected {expected}.", self.placed(read, answer))

    def _expected(self, text: str, question: str, language: str) -> list[Quantity]:
        found = self._numbers(text, question, language)
        if (
            language != ENGLISH
            and lone_number(text) is not None
            and found
            and (other := found[0].number.elsewhere)
        ):
            # A bare 1.234 may have been typed in the language, or written by a program.
            return [*found, found[0]._replace(number=found[0].number._replace(value=other))]
        return found

    def _numbers(self, text: str, question: str, language: str) -> list[Quantity]:
        if self.pick == "final" and lone_number(text) is None:
            return final_numbers(text, question, language)
        found = quantities_in(text, language, spelled=False) or quantities_in(text, language)
        return found[:1] if self.pick == "first" else found[-1:]

    def _is_close(self, given: Quantity, wanted: Quantity) -> bool:
        value = wanted.number.value
        if given.equals(wanted) or (given.number.written, given.unit) == (wanted.number.written, wanted.unit):
            return True
        # Through str, so that a tolerance of 0.1 is a tenth and not the float nearest to it.
        allowed = max(Fraction(str(self.tolerance)), Fraction(str(self.relative_tolerance)) * abs(value))
        return any(abs(reading - value) <= allowed for reading in given.beside(wanted))
