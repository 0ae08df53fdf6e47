"""A context as sentences, found by the runs of letters that they share with a claim, in any spaced script."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from evalcore.scorers.language.sentences import sentences_of

_WORD = re.compile(r"\w+")
_RUN = 4
_STEM = 5
_MOST_SENTENCES = 3
# A further sentence must add this share of the claim, and a long one must offer more than a short one.
_LEAST_GAIN = 0.05
_COST_OF_LENGTH = 0.02


class Cover(NamedTuple):
    places: list[int]
    # How many of the claim's short letter sequences the passage has, from 0 to 1.
    share: float


class Passages:
    def __init__(self, sources: Sequence[str]) -> None:
        self.sentences = list(
            dict.fromkeys(sentence for source in sources for sentence in sentences_of(source))
        )
        self._runs = list(map(_runs_of, self.sentences))
        self._holding: defaultdict[str, list[int]] = defaultdict(list)
        for at, runs in enumerate(self._runs):
            for run in runs:
                self._holding[run].append(at)

    @cached_property
    def _stems(self) -> set[str]:
        return {word[:_STEM] for sentence in self.sentences for word in _WORD.findall(sentence.lower())}

    def cover(self, claim: str) -> Cover:
        """The best sentence, then those that add most to it."""
        left = _runs_of(claim)
        total, places = len(left) or 1, list[int]()
        while len(places) < _MOST_SENTENCES:
            gains = Counter(at for run in left for at in self._holding.get(run, ()))
            best = max(
                sorted(gains), key=lambda at: gains[at] - _COST_OF_LENGTH * len(self._runs[at]), default=None
            )
            if best is None or (places and gains[best] < max(3, _LEAST_GAIN * total)):
                break
            places.append(best)
            left -= self._runs[best]
        return Cover(places, 1 - len(left) / total)

    def share_in(self, place: int, claim: str) -> float:
        runs = _runs_of(claim)
        return len(runs & self._runs[place]) / (len(runs) or 1)

    def new_words(self, claim: str, question: str) -> int:
        """How many of its longer words stand nowhere in the context or the question."""
        asked = {word[:_STEM] for word in _WORD.findall(question.lower())}
        stems = (word[:_STEM] for word in _WORD.findall(claim.lower()) if len(word) >= _RUN)
        return sum(stem not in self._stems and stem not in asked for stem in stems)

    def joined(self, places: Sequence[int]) -> str:
        return " ".join(self.sentences[at] for at in sorted(set(places)) if at >= 0)


def _runs_of(text: str) -> set[str]:
    plain = f" {' '.join(_WORD.findall(text.lower()))} "
    return {plain[at : at + _RUN] for at in range(len(plain) - _RUN + 1)}
