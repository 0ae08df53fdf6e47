"""What both local metrics do: find the sentences that bear on a claim, and weigh the signs."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz, process

from evalcore.scorers.language.words import Word, meaning_of, words_of

Features = dict[str, float]

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, Features] = json.loads(WEIGHTS_FILE.read_bytes())

_SAME_WORD = 80
_SHORTEST_FUZZY = 4
# Beyond this the model's confidence says nothing more.
_SUREST = 0.999
_DOUBTFUL = 0.2
UNSURE_FAIL, UNSURE_PASS = 0.25, 0.75


class Finding(NamedTuple):
    """A chance from 0 to 1 and why. It has no `fit` or `features` where a rule settled it."""

    chance: float
    reason: str
    fit: str | None = None
    features: Features | None = None

    @property
    def is_unsure(self) -> bool:
        return _DOUBTFUL < self.chance < 1 - _DOUBTFUL

    def in_doubt(self) -> Finding:
        """The same verdict, but unsure."""
        return self._replace(chance=min(max(self.chance, UNSURE_FAIL), UNSURE_PASS))


def weighed(fit: str, features: Features, reason: str) -> Finding:
    """By one of the logistic fits in weights.json, which perf/calibrate.py writes."""
    total = WEIGHTS[fit]["bias"] + sum(WEIGHTS[fit][name] * value for name, value in features.items())
    return Finding(1 / (1 + math.exp(-total)), reason, fit, features)


def log_odds(chance: float) -> float:
    bounded = min(max(chance, 1 - _SUREST), _SUREST)
    return math.log(bounded / (1 - bounded))


def overlap(wanted: Sequence[Word], among: Sequence[Word]) -> float:
    """The share of the wanted words that are there, allowing for a slip in spelling."""
    keys = {word.key for word in among}
    long_keys = [key for key in keys if len(key) >= _SHORTEST_FUZZY and key.isalpha()]

    def is_there(word: Word) -> bool:
        if word.key in keys or (word.span and any(word.span == other.span for other in among)):
            return True
        is_fuzzy = word.kind == "content" and len(word.key) >= _SHORTEST_FUZZY
        # With another first letter it may be the opposite, as "unavailable" is.
        alike = [key for key in long_keys if key[0] == word.key[0]] if is_fuzzy else []
        return bool(process.extractOne(word.key, alike, scorer=fuzz.ratio, score_cutoff=_SAME_WORD))

    return sum(map(is_there, wanted)) / len(wanted) if wanted else 0.0


class Index:
    """Sentences, found by the rarer words that they share with a claim."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self.sentences = sentences
        self._holding: defaultdict[str, list[int]] = defaultdict(list)
        for at, sentence in enumerate(sentences):
            for key in {word.key for word in meaning_of(words_of(sentence))}:
                self._holding[key].append(at)

    def cover(self, claim: str, most: int) -> list[int]:
        """The best sentence, then those that add most to the words found so far."""
        wanted = {word.key for word in meaning_of(words_of(claim))} & self._holding.keys()
        chosen: list[int] = []
        while wanted and len(chosen) < most:
            gains: Counter[int] = Counter()
            for key in sorted(wanted):
                rarity = round(1000 * math.log(1 + len(self.sentences) / len(self._holding[key])))
                gains.update(dict.fromkeys(self._holding[key], rarity))
            # In a tie the shortest wins, as it says least about anything else.
            chosen.append(best := max(gains, key=lambda at: (gains[at], -len(self.sentences[at]))))
            wanted -= {word.key for word in words_of(self.sentences[best])}
        return chosen

    def joined(self, places: Sequence[int]) -> str:
        return " ".join(self.sentences[at] for at in sorted(set(places)) if at >= 0)
