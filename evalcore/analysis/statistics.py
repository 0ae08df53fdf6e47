"""The paired sign-flip test, and an interval that agrees with it."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, gammaln

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

ALPHA = 0.05
# Past this many possible sums, the sum is normal to far more digits than are shown.
_LARGEST_EXACT_GRID = 30_000
_SMALLEST_P = 1e-300


@dataclass(frozen=True)
class PairedTest:
    difference: float
    interval: tuple[float, float]
    p_value: float

    @property
    def outcome(self) -> Literal["better", "worse", "no_clear_difference"]:
        if self.p_value >= ALPHA:
            return "no_clear_difference"
        return "better" if self.difference > 0 else "worse"


def wilson(rate: float, size: float) -> tuple[float, float]:
    """The 95% interval of a rate over `size` cases. Unlike SciPy's, it takes a mean of shares too."""
    pull = NormalDist().inv_cdf(ALPHA / 2) ** 2 / size
    centre, margin = rate + pull / 2, math.sqrt(pull * (rate * (1 - rate) + pull / 4))
    return max(0.0, min(rate, (centre - margin) / (1 + pull))), min(
        1.0, max(rate, (centre + margin) / (1 + pull))
    )


def paired_test(numerators: Integers, denominators: Integers, comparisons: int = 1) -> PairedTest:
    """Test each case's change in its share of passes, given as an exact fraction.

    With several `comparisons` against one baseline, test and interval are Bonferroni-corrected.
    """
    changes = numerators / denominators
    difference = float(changes.mean())
    p_value = _sign_flip_p(numerators, denominators)
    z = -NormalDist().inv_cdf(ALPHA / comparisons / 2)
    # Bonett and Price's interval: one imagined fix and one imagined regression steady small samples.
    padded = np.append(changes, [1.0, -1.0])
    margin = z * float(padded.std()) / math.sqrt(len(padded))
    low, high = float(padded.mean()) - margin, float(padded.mean()) + margin
    is_significant = p_value * comparisons < ALPHA
    if is_significant != (low > 0 or high < 0):
        # Where the two disagree, the limit nearer to zero is the one that the p-value implies.
        implied = difference * (1 + z / NormalDist().inv_cdf(min(0.499, max(p_value, _SMALLEST_P) / 2)))
        low, high = (implied, high) if difference > 0 else (low, implied)
    interval = (max(-1.0, min(low, difference)), min(1.0, max(high, difference)))
    return PairedTest(difference, interval, min(1.0, p_value * comparisons))


def _sign_flip_p(numerators: Integers, denominators: Integers) -> float:
    """The chance of a total this far from zero if each change were as likely to go either way."""
    changed = numerators != 0
    numerators, denominators = numerators[changed], denominators[changed]
    if not len(numerators):
        return 1.0
    common = np.gcd(numerators, denominators)
    numerators, denominators = numerators // common, denominators // common
    scale = math.lcm(*map(int, np.unique(denominators)))
    if scale <= _LARGEST_EXACT_GRID:
        steps = numerators * (scale // denominators)
        sizes, counts = np.unique(np.abs(steps), return_counts=True)
        if len(sizes) == 1:
            # Exact McNemar.
            rarer = min(int((steps > 0).sum()), int((steps < 0).sum()))
            return min(1.0, 2 * float(bdtr(rarer, len(steps), 0.5)))
        if np.abs(steps).sum() <= _LARGEST_EXACT_GRID:
            rarer = int(min(steps[steps > 0].sum(), -steps[steps < 0].sum()))
            return min(1.0, 2 * float(_distribution(sizes, counts)[: rarer + 1].sum()))
    changes = numerators / denominators
    return math.erfc(abs(float(changes.sum())) / math.sqrt(2 * float((changes**2).sum())))


def _distribution(sizes: Integers, counts: Integers) -> Floats:
    """Of the sum of the changes that come out positive."""
    distribution = np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        heads = np.arange(count + 1)
        spaced = np.zeros(size * count + 1)
        spaced[::size] = np.exp(
            gammaln(count + 1) - gammaln(heads + 1) - gammaln(count - heads + 1) - count * math.log(2)
        )
        distribution = np.convolve(distribution, spaced)
    return distribution
