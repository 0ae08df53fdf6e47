"""How many cases rest on each part of some documents."""

from collections import Counter
from collections.abc import Iterable, Sequence

from evalcore.domain.datasets.cases import Case, Step
from evalcore.domain.datasets.drafts import Covered, Part, Parted
from evalcore.domain.text import wording

# A shorter text, such as "yes" or "30", may stand anywhere.
_TELLING_LETTERS = 6


def coverage_of(documents: Sequence[Parted], cases: Iterable[Case]) -> list[Covered]:
    counts = Counter(
        part for case in cases for part in {part for step in case.steps for part in _parts(documents, step)}
    )
    return [Covered(part, counts[part]) for document in documents for part in document.parts]


def _parts(documents: Sequence[Parted], step: Step) -> list[Part]:
    """By its quotes or, where none is found, by the wording of what it expects."""
    expected = step.expected
    for texts in (expected.sources, (*expected.answers, *expected.phrases)):
        telling = [text for text in texts if len(wording(text)) >= _TELLING_LETTERS]
        if found := [part for text in telling for document in documents for part in document.holding(text)]:
            return found
    return []
