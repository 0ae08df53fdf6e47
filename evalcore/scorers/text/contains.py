from functools import cache
from typing import Annotated, Literal

import regex
from pydantic import Field

from evalcore.domain.text import composed, excerpt, quoted
from evalcore.domain.value import ONE_OR_MANY
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import NotApplicableError, Result, yes_or_no
from evalcore.scorers.extraction import TextScorer, comparable

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
# Of a script that puts spaces between its words and does not join particles to them.
_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Georgian}\p{Devanagari}]"
_IS_LETTER = regex.compile(_LETTER).match
_SHORTEST_STEM = 4


class Contains(TextScorer):
    """1 if the answer holds all, any or none of the phrases, else 0. They are the case's required phrases,
    and its accepted answers, which count as one phrase; `none` looks for the answers only in a case that
    has no phrases. Curly quotes and the kind of space make no difference.

    A phrase is not found inside a number or another word: 5 is not in 15 or 5.5, nor "no" in "know". A word
    of four letters or more may take an ending of up to three, as "refunds" does. Scripts that have no spaces,
    such as Chinese, match anywhere.
    """

    key = "contains"
    uses = ("expected",)
    title = "Contains"
    summary = "Passes when the answer holds all, any or none of the phrases."
    needs = "An expected answer, required phrases, or phrases given here."
    example = {"expected": "30 days", "answer": "You can return it within 30 days."}

    mode: Literal["all", "any", "none"] = Field(
        default="all",
        title="How many must appear",
        description="Of the phrases. A case's accepted answers count as one phrase, found if any of them is.",
    )
    phrases: Annotated[tuple[str, ...], ONE_OR_MANY] = Field(
        default=(), title="Phrases", description="Looked for in every answer, in place of the case's own."
    )
    look_for: Literal["both", "answers", "phrases"] = Field(
        default="both",
        title="Look for",
        description="The accepted answers, the required phrases, or both where a case has both.",
    )
    case_sensitive: bool = Field(
        default=False, title="Mind letter case", description="'Paris' and 'paris' differ."
    )
    whole_words: bool = Field(
        default=False, title="Whole words only", description="'refund' is not found in 'refunds'."
    )

    @property
    def scores_traffic(self) -> bool:
        return bool(self.phrases)

    async def score(self, answer: Answer) -> list[Result]:
        if not (wanted := self._wanted(answer)):
            raise NotApplicableError("The case has nothing to look for.")
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        text = self._plain(given)
        hits = [
            next((spelling for spelling in spellings if self._holds(text, spelling)), None)
            for spellings in wanted
        ]
        found = [hit for hit in hits if hit]
        missing = [spellings[0] for spellings, hit in zip(wanted, hits, strict=True) if not hit]
        if missing if self.mode == "all" else not found:
            opening = "Missing" if self.mode == "all" else "Found none of"
            return yes_or_no(self.mode == "none", f"{opening} {quoted(map(excerpt, missing))}.")
        return yes_or_no(self.mode != "none", f"Found {quoted(map(excerpt, found))}.")

    def _wanted(self, answer: Answer) -> list[list[str]]:
        """Each thing to look for, in the spellings that count."""
        phrases = self.phrases or (() if self.look_for == "answers" else answer.step.expected.phrases)
        # Beside phrases to avoid, the expected answer is still the right one.
        has_own = self.phrases or self.look_for == "phrases" or (phrases and self.mode == "none")
        accepted = [] if has_own else self.accepted(answer)
        return [
            spellings
            for spellings in (accepted, *([composed(phrase).strip()] for phrase in phrases))
            if any(spellings)
        ]

    def _plain(self, text: str) -> str:
        return " ".join(comparable(text, self.case_sensitive).translate(_STRAIGHT_QUOTES).split())

    def _holds(self, text: str, wanted: str) -> bool:
        wanted = self._plain(wanted)
        before, after = _edges(_shape_of(wanted), self.whole_words)
        at = text.find(wanted)
        while at >= 0 and not (before.match(text, at) and after.match(text, at + len(wanted))):
            at = text.find(wanted, at + 1)
        return at >= 0


def _shape_of(phrase: str) -> str:
    """Its first character and its last few, with 0 for a digit and a for a letter."""
    ends = f"{phrase[:1]} {phrase[-_SHORTEST_STEM:]}"
    return "".join("0" if end.isdecimal() else "a" if _IS_LETTER(end) else " " for end in ends)


@cache
def _edges(shape: str, is_whole: bool) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    """What may stand before and after a phrase of that shape."""
    letter_too = f"|{_LETTER}" * is_whole
    before = {"0": rf"(?<!\d|\d[.,]|(?<!\w)\.{letter_too})", "a": f"(?<!{_LETTER})"}.get(shape[0], "")
    after = rf"(?:[.,]00?)?(?!\d|[.,]\d{letter_too})" if shape[-1] == "0" else ""
    if letters := len(shape) - len(shape.rstrip("a")):
        # "Cats" is still that word, but "its" is not "it".
        ending = {_SHORTEST_STEM: f"{_LETTER}{{0,3}}", _SHORTEST_STEM - 1: "s?"}.get(letters, "")
        after = f"{'' if is_whole else ending}(?!{_LETTER})"
    return regex.compile(before), regex.compile(after)
