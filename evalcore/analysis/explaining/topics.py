"""Groups of inputs on one subject, found without looking at any result."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq

from evalcore.scorers.language.words import meaning_of, words_of

# A subject may be half of the cases or a fiftieth, so they are split more than once.
_SPLITS = (3, 6, 12, 24, 48)
_LEAST_MEAN_SIZE = 12
_MOST_TO_FIT = 5000
_WORD = re.compile(r"[^\W\d_]{3,}")
_TELLING_WORDS = 3
_READ_CHARACTERS = 1000


def topics_of(texts: Sequence[str], vectors: NDArray[np.float32]) -> list[tuple[str, list[int]]]:
    """Each one's telling words, and the indexes of its texts. They may overlap."""
    # What all inputs share, such as an instruction, says nothing of their subjects.
    centred = vectors - vectors.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    points = centred / np.maximum(lengths, 1e-6)
    fitted = np.random.default_rng(0).permutation(len(texts))[:_MOST_TO_FIT]
    words = [set(_WORD.findall(texts[at][:_READ_CHARACTERS].casefold())) for at in fitted.tolist()]
    everywhere = Counter(word for own in words for word in own)
    distinct, topics = len(np.unique(points[fitted], axis=0)), []
    for count in (count for count in _SPLITS if count * _LEAST_MEAN_SIZE <= len(texts) and count <= distinct):
        with warnings.catch_warnings(action="ignore"):
            centres, _ = kmeans2(points[fitted], count, iter=15, minit="++", rng=0)
        assigned, _ = vq(points, centres)
        for topic in range(count):
            own = [words[at] for at in np.flatnonzero(assigned[fitted] == topic)]
            if title := _telling(own, everywhere, len(words)):
                topics.append((title, np.flatnonzero(assigned == topic).tolist()))
    return topics


def _telling(own: Sequence[set[str]], everywhere: Counter[str], total: int) -> str:
    """Words that are common in the topic and rare outside it."""

    def weight(word: str) -> float:
        share, usual = here[word] / len(own), everywhere[word] / total
        return share * float(np.log(share / usual)) * (1 - usual) ** 2

    here = Counter(word for words in own for word in words)
    ranked = sorted(
        (word for word, count in here.items() if count > 1), key=lambda word: (-weight(word), word)
    )
    ranked = list(islice((word for word in ranked if meaning_of(words_of(word))), 2 * _TELLING_WORDS))
    stems = {word.removesuffix("s"): word for word in reversed(ranked) if weight(word) > 0}
    return ", ".join([word for word in ranked if word in stems.values()][:_TELLING_WORDS])
