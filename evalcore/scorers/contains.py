from functools import lru_cache
from typing import Literal

import regex
from pydantic import Field, field_validator

from evalcore.domain.text import composed, excerpt, quoted
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import NotApplicableError, Result, yes_or_no
from evalcore.scorers.extraction import TextScorer, comparable

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
# Of a script that puts spaces between its words and does not join particles to them.
_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Georgian}\p{Devanagari}]"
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
    title = "Contains"
    summary = "Passes when the answer holds all, any or none of the phrases."
    needs = "An expected answer, required phrases, or phrases given here."
    example = {"expected": "30 days", "answer": "You can return it within 30 days."}

    mode: Literal["all", "any", "none"] = Field(
        default="all",
        title="How many must appear",
        description="Of the phrases. A case's accepted answers count as one phrase, found if any of them is.",
    )
    phrases: tuple[str, ...] = Field(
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

    @field_validator("phrases", mode="before")
    @classmethod
    def _one_or_many(cls, phrases: object) -> object:
        return (phrases,) if isinstance(phrases, str) else phrases

    async def score(self, answer: Answer) -> list[Result]:
        if not (wanted := self._wanted(answer)):
            raise NotApplicableError("The case has nothing to look for.")
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        text = self._plain(given)
        hits = [next((one for one in spellings if self._holds(text, one)), None) for spellings in wanted]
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
        return [one for one in (accepted, *([composed(one).strip()] for one in phrases)) if any(one)]

    def _plain(self, text: str) -> str:
        return " ".join(comparable(text, self.case_sensitive).translate(_STRAIGHT_QUOTES).split())

    def _holds(self, text: str, wanted: str) -> bool:
        wanted = self._plain(wanted)
        return wanted in text and _standing_alone(wanted, self.whole_words).search(text) is not None


@lru_cache(maxsize=1024)
def _standing_alone(phrase: str, is_whole: bool) -> regex.Pattern[str]:
    start = end = ""
    if phrase[:1].isdecimal():
        start = rf"(?<!\d|\d[.,]|(?<!\w)\.{f'|{_LETTER}' * is_whole})"
    elif regex.match(_LETTER, phrase):
        start = f"(?<!{_LETTER})"
    if phrase[-1:].isdecimal():
        end = rf"(?:[.,]00?)?(?!\d|[.,]\d{f'|{_LETTER}' * is_whole})"
    elif word := regex.search(f"{_LETTER}+$", phrase):
        longest = 0 if is_whole or len(word[0]) < _SHORTEST_STEM else 3
        # "Cats" and "days" are still those words, but "its" and "yes" are not "it" and "ye".
        plural = "s?" * (len(word[0]) == _SHORTEST_STEM - 1 and not is_whole)
        end = f"{plural}{_LETTER}{{0,{longest}}}(?!{_LETTER})"
    return regex.compile(start + regex.escape(phrase) + end)
