import re
from typing import Literal

from pydantic import Field

from evalcore.domain.text import composed, excerpt, quoted
from evalcore.scorers.base import Answer, NotApplicableError, Result, yes_or_no
from evalcore.scorers.extraction import TextScorer, comparable


class Contains(TextScorer):
    key = "contains"
    title = "Contains"
    summary = "Passes when the answer holds one accepted answer and every required phrase."

    look_for: Literal["both", "answers", "phrases"] = Field(
        default="both",
        title="Look for",
        description="The accepted answers, the required phrases, or both where a case has both.",
    )
    case_sensitive: bool = Field(
        default=False, title="Mind letter case", description="'Paris' and 'paris' differ."
    )
    whole_words: bool = Field(
        default=False, title="Whole words only", description="'5' is not found in '15'."
    )

    async def score(self, answer: Answer) -> list[Result]:
        accepted = [] if self.look_for == "phrases" else self.accepted(answer)
        phrases = () if self.look_for == "answers" else answer.step.expected.phrases
        required = [composed(phrase).strip() for phrase in phrases if phrase.strip()]
        if not (accepted or required):
            raise NotApplicableError("The case has nothing to look for.")
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        text = comparable(given, self.case_sensitive)
        found = [wanted for wanted in accepted if self._holds(text, wanted)][:1]
        missing = [] if found else accepted[:1]
        missing += [phrase for phrase in required if not self._holds(text, phrase)]
        if missing:
            return yes_or_no(False, f"Missing {quoted(map(excerpt, missing))}.")
        return yes_or_no(True, f"Found {quoted(map(excerpt, found + required))}.")

    def _holds(self, text: str, wanted: str) -> bool:
        wanted = comparable(wanted, self.case_sensitive)
        if self.whole_words:
            return re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", text) is not None
        return wanted in text
