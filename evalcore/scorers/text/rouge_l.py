import regex

from evalcore.scorers.base import Result, pass_at
from evalcore.scorers.extraction import comparable
from evalcore.scorers.text.likeness import UNSPACED, Likeness

_WORD = regex.compile(rf"(?V1)[{UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+")


class RougeL(Likeness):
    """The F1 of the longest common subsequence of words with the closest accepted answer. Letter case and
    punctuation do not count, and words are not stemmed. Scripts without spaces go by the character.
    """

    key = "rouge_l"
    title = "ROUGE-L"
    summary = "How many words the answer has in the same order as a reference summary, from 0 to 1."
    libraries = ("rapidfuzz.distance",)
    example = {"expected": "The shop refunds within five days.", "answer": "Refunds come within five days."}

    threshold: float | None = pass_at(0.5, "The lowest score that passes.")

    async def likeness(self, given: str, accepted: list[str]) -> Result:
        return max((_against(given, text) for text in accepted), key=lambda result: result.value or 0)


def _against(given: str, expected: str) -> Result:
    from rapidfuzz.distance import LCSseq

    words, wanted = (_WORD.findall(comparable(text, case_sensitive=False)) for text in (given, expected))
    common = LCSseq.similarity(words, wanted)
    reason = f"{common} of its {len(words)} words stand in the order of the expected answer's {len(wanted)}."
    return Result(2 * common / (len(words) + len(wanted)) if common else 0.0, reason)
