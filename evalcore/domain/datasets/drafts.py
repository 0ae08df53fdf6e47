"""Cases that a model drafts from documents, and the parts of those documents that cases cover."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.documents import Document
from evalcore.domain.text import composed, wording

Style = Literal["plain", "two passages", "customer's words", "unanswerable"]
Flaw = Literal["unreadable", "invented", "unsupported", "answerable", "repeated"]

# A model gets so many tries for each case that is wanted.
TRIES_A_CASE = 3

# In characters. A part ends at the first break after the least.
_LEAST, _MOST = 400, 1500
_BREAK = re.compile(r"(?<=\n\n)(?=\S)|(?<=[.!?:]\n)(?=\S)|(?<=[.!?] )(?=[A-ZÄÖÜÉ])|(?<=[。！？])")
_HEADING = re.compile(r"#{1,4} ")


class Part(NamedTuple):
    document_id: str
    document: str
    number: int
    text: str


class Covered(NamedTuple):
    part: Part
    cases: int


class Parted:
    """A document in parts of a paragraph or so, in which quotes can be found."""

    def __init__(self, document: Document) -> None:
        info, texts = document.info, _split(composed(document.text).replace("\r\n", "\n"))
        self.parts = [Part(info.id, info.name, number, text) for number, text in enumerate(texts, 1)]
        wordings = [wording(part.text) for part in self.parts]
        self._wording, self._ends = "".join(wordings), list(accumulate(map(len, wordings)))

    def holding(self, quote: str) -> list[Part]:
        """Where it first stands, whatever its case, spacing and punctuation."""
        if not (wanted := wording(quote)) or (start := self._wording.find(wanted)) < 0:
            return []
        return self.parts[
            bisect_right(self._ends, start) : bisect_right(self._ends, start + len(wanted) - 1) + 1
        ]

    def as_written(self, quote: str) -> str | None:
        """The quote as the document has it."""
        text = "".join(part.text for part in self.holding(quote))
        found = text and quote_pattern(quote).search(text)
        return " ".join(found[0].split()) if found else None


def quote_pattern(quote: str) -> re.Pattern[str]:
    letters = map(re.escape, re.findall(r"[^\W_]", composed(quote)))
    return re.compile(r"[$€£]?" + r"[\W_]*".join(letters) + r"%?[.!?。]?", re.I)


def _split(text: str) -> Iterator[str]:
    held = ""
    for piece in _BREAK.split(text):
        for bit in [piece] if len(piece) <= _MOST else textwrap.wrap(piece, _MOST, drop_whitespace=False):
            is_section = bool(_HEADING.match(bit)) and "." in held
            if is_section or (len(held) >= _LEAST and (held.endswith("\n") or len(held) + len(bit) > _MOST)):
                yield held
                held = ""
            held += bit
    if held.strip():
        yield held


def is_unreviewed(case: Case) -> bool:
    return "sources" in case.steps[0].expected.generated
