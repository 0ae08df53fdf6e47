from typing import Literal

import regex
from pydantic import Field

from evalcore.scorers.base import Result, pass_at
from evalcore.scorers.text.likeness import UNSPACED, Likeness

_OTHER_UNSPACED = regex.compile(rf"(?V1)[[{UNSPACED}]--\p{{Han}}]")
_CHINESE = regex.compile(r"\p{Han}")


class Bleu(Likeness):
    """sacreBLEU's sentence BLEU against all accepted answers, divided by 100: word sequences of up to four,
    with exponential smoothing, and letter case counts. A run's figure is the mean of its cases, which is not
    the corpus BLEU that papers report.
    """

    key = "bleu"
    title = "BLEU"
    summary = "How many of the answer's word sequences are in a reference translation, from 0 to 1."
    libraries = ("sacrebleu",)
    example = {"expected": "The parcel arrives on Monday.", "answer": "The parcel arrives on Friday."}

    threshold: float | None = pass_at(0.5, "The lowest score that passes.")
    tokenize: Literal["auto", "13a", "intl", "zh", "char"] = Field(
        default="auto",
        title="Split into words by",
        description="sacreBLEU's tokenizer. Auto takes zh for Chinese, char for other scripts without "
        "spaces, and otherwise 13a.",
    )

    async def likeness(self, given: str, accepted: list[str]) -> Result:
        from sacrebleu import sentence_bleu

        found = sentence_bleu(given, accepted, tokenize=self._tokenizer(accepted[0]))
        reason = f"{found.counts[0]} of its {found.totals[0]} words and signs are in the expected answer."
        return Result(round(found.score / 100, 10), reason)

    def _tokenizer(self, expected: str) -> str:
        if self.tokenize != "auto":
            return self.tokenize
        return "char" if _OTHER_UNSPACED.search(expected) else "zh" if _CHINESE.search(expected) else "13a"
