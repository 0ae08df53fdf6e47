from evalcore.domain.datasets.choices import LETTERS, index_of
from evalcore.domain.text import excerpt
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import NotApplicableError, Result, UndecidedError, yes_or_no
from evalcore.scorers.extraction import TextScorer
from evalcore.scorers.language.final_choice import final_choice


class MultipleChoice(TextScorer):
    """1 if the answer settles on the expected option, else 0. The options are the case's `choices`, or those
    that its input lists as A, B, C and so on. The expected value is a letter or an option's text, and the
    [final answer](metrics.md#the-final-answer) may give either or both.

    An answer that names no option fails, and so does one that offers several. One whose letter and text
    disagree, or that may mean the right option or another, needs review.
    """

    key = "multiple_choice"
    uses = ("expected",)
    title = "Multiple choice"
    summary = "Passes when the answer settles on the right option, by its letter or its text."
    needs = "Options, and the right one as the expected answer."
    example = {
        "input": "Which is a mammal?\nA) Trout\nB) Whale",
        "expected": "B",
        "answer": "Trout are fish, so the answer is (B).",
    }

    async def score(self, answer: Answer) -> list[Result]:
        accepted = self.required_answers(answer)
        # Where the track adds the options itself, only their letters are known.
        options = answer.step.options or [""] * len(LETTERS)
        wanted = [at for text in accepted if (at := index_of(text, options)) is not None]
        if not wanted:
            raise NotApplicableError(f"The expected '{excerpt(accepted[0])}' is none of the options.")
        if (given := self.given(answer)) is None:
            return self.nothing_extracted()
        choices, is_hedged = final_choice(given, options)
        named, right = ", ".join(dict.fromkeys(LETTERS[choice.at] for choice in choices)), LETTERS[wanted[0]]
        if not choices:
            return yes_or_no(False, f"The answer names no option. Expected {right}.")
        verdicts = {choice.at in wanted for choice in choices}
        if is_hedged and False in verdicts:
            return yes_or_no(False, f"The answer offers several options: {named}. Expected {right}.")
        if len(verdicts) > 1:
            raise UndecidedError(f"It is not clear which of {named} the answer means. Expected {right}.")
        return yes_or_no(
            verdicts.pop(), f"Got {named}, expected {right}.", self.placed(choices[0].span, answer)
        )
