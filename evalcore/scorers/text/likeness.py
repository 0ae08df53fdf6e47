"""What the scorers share that measure how alike an answer and the accepted ones are."""

from abc import abstractmethod

from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Result
from evalcore.scorers.extraction import TextScorer

# The scripts that put no spaces between words, for a pattern's character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


class Likeness(TextScorer):
    uses = ("expected",)
    unit = "number"

    @abstractmethod
    async def likeness(self, given: str, accepted: list[str]) -> Result: ...

    async def score(self, answer: Answer) -> list[Result]:
        accepted = self.required_answers(answer)
        if (given := self.given(answer)) is None:
            return self.nothing_extracted()
        return [await self.likeness(given, accepted)]
