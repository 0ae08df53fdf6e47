from typing import Literal

import regex
from pydantic import Field

from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Result, pass_at
from evalcore.scorers.extraction import TextScorer

_UNSPACED = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_CHINESE = regex.compile(r"\p{Han}")


class Bleu(TextScorer):
    """sacreBLEU's sentence BLEU against all accepted answers, divided by 100: word sequences of up to four,
    with exponential smoothing, and letter case counts. A run's figure is the mean of its cases, which is not
    the corpus BLEU that papers report.
    """

    key = "bleu"
    title = "BLEU"
    summary = "How many of the answer's word sequences are in a reference translation, from 0 to 1."
    uses = ("expected",)
    libraries = ("sacrebleu",)
    example = {"expected": "The parcel arrives on Monday.", "answer": "The parcel arrives on Friday."}
    unit = "number"

    threshold: float | None = pass_at(0.5, "The lowest score that passes.")
    tokenize: Literal["auto", "13a", "intl", "zh", "char"] = Field(
        default="auto",
        title="Split into words by",
        description="sacreBLEU's tokenizer. Auto takes zh for Chinese, char for other scripts without "
        "spaces, and otherwise 13a.",
    )

    async def score(self, answer: Answer) -> list[Result]:
        from sacrebleu import sentence_bleu

        accepted = self.required_answers(answer)
        if (given := self.given(answer)) is None:
            return self.nothing_extracted()
        found = sentence_bleu(given, accepted, tokenize=self._tokenizer(accepted[0]))
        reason = f"{found.counts[0]} of its {found.totals[0]} words and signs are in the expected answer."
        return [Result(round(found.score / 100, 10), reason)]

    def _tokenizer(self, expected: str) -> str:
        if self.tokenize != "auto":
            return self.tokenize
        return "char" if _UNSPACED.search(expected) else "zh" if _CHINESE.search(expected) else "13a"
