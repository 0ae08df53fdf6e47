"""Paired tests with intervals that agree with them, and the interval of a rate."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betainc, gammaln, stdtr, stdtrit

from evalcore.betting import ALPHA, Tally

Floats = NDArray[np.float64]

Integers = NDArray[np.int64]

# Past this many possible sums, the sum is normal to far more digits than are shown.
_LARGEST_EXACT_GRID = 30_000
_SMALLEST_P = 1e-300
_POWER = 0.8
_FEW_CHANGES = 30
# Divisible by every number up to 16, so that the usual shares are exact fractions of it.
_COMMON_DENOMINATOR = 720_720
# Makes the anytime interval of a mean narrowest at a few hundred cases.
_MIXTURE_VARIANCE = 0.03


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
    # Thirds that cancel out must give exactly zero.
    difference = float(changes.mean()) if abs(changes.sum()) > 1e-9 else 0.0
    # Bonett and Price's interval: one imagined fix and one imagined regression steady small samples.
    padded = np.append(changes, [1.0, -1.0])
    margin = _z(comparisons) * float(padded.std()) / math.sqrt(len(padded))
    limits = (max(-1.0, float(padded.mean()) - margin), min(1.0, float(padded.mean()) + margin))
    test = _agreeing(difference, limits, _sign_flip_p(numerators, denominators), comparisons)
    return replace(test, interval=(max(-1.0, test.interval[0]), min(1.0, test.interval[1])))


def share_test(changes: Floats, comparisons: int = 1) -> PairedTest:
    """The same test for a yes-or-no metric, so that it agrees with a pass rate that it alone decides."""
    numerators = np.rint(changes * _COMMON_DENOMINATOR).astype(np.int64)
    return paired_test(numerators, np.full_like(numerators, _COMMON_DENOMINATOR), comparisons)


def mean_test(changes: Floats, comparisons: int = 1) -> PairedTest:
    """The paired t-test, but never surer than the signs of the few cases that changed can make it."""
    size, difference = len(changes), float(changes.mean())
    changed = int((np.abs(changes) > 1e-12).sum())
    if size < 2 or not changed:
        return PairedTest(difference, (difference, difference), 1.0)
    error = float(changes.std(ddof=1)) / math.sqrt(size)
    p_value = 2 * float(stdtr(size - 1, -abs(difference) / error)) if error else 0.0
    margin = -float(stdtrit(size - 1, ALPHA / comparisons / 2)) * error
    return _agreeing(
        difference,
        (difference - margin, difference + margin),
        max(p_value, 2.0 ** (1 - changed)),
        comparisons,
    )


def anytime_share_test(changes: Floats, comparisons: int = 1) -> PairedTest:
    """Of changes from -1 to 1. It holds even if the results so far decided when to stop."""
    tally = Tally.of_gaps(changes)
    low, high = (2 * limit - 1 for limit in tally.interval(comparisons))
    difference = float(changes.mean()) if abs(changes.sum()) > 1e-9 else 0.0
    return PairedTest(difference, (low, high), min(1.0, tally.p_value(0.5) * comparisons))


def anytime_mean_test(changes: Floats, comparisons: int = 1) -> PairedTest:
    """Robbins's normal mixture, for changes without bounds. Like the t-test, it is approximate."""
    fixed, size = mean_test(changes, comparisons), len(changes)
    if size < 2 or not (deviation := float(changes.std(ddof=1))):
        return fixed
    growth = 1 + size * _MIXTURE_VARIANCE
    unit = deviation * math.sqrt(2 * growth / _MIXTURE_VARIANCE) / size
    p_value = math.sqrt(growth) * math.exp(-((fixed.difference / unit) ** 2))
    margin = unit * math.sqrt(math.log(math.sqrt(growth) * comparisons / ALPHA))
    limits = (fixed.difference - margin, fixed.difference + margin)
    return _agreeing(fixed.difference, limits, max(p_value, fixed.p_value / comparisons), comparisons)


def rate_change_p(*sides: tuple[Integers, Integers]) -> float:
    """Whether two rates of events differ. Each side is its clusters' events and sizes.

    An exact test of how the events are split, on counts that are shrunk as far as they bunch in clusters.
    """
    events, sizes = [], []
    for counts, lengths in sides:
        rate = counts.sum() / lengths.sum()
        independent = lengths.sum() * rate * (1 - rate)
        bunching = max(1.0, ((counts - rate * lengths) ** 2).sum() / independent) if independent else 1.0
        events.append(counts.sum() / bunching)
        sizes.append(lengths.sum() / bunching)
    tails = (
        betainc(own, other + 1, size / sum(sizes)) if own else 1.0
        for own, other, size in zip(events, events[::-1], sizes, strict=True)
    )
    return min(1.0, 2 * float(min(tails)))


def cases_needed(changes: Floats, comparisons: int = 1) -> int | None:
    """For 80% power at the gap that was seen: Connor's formula, with a continuity correction."""
    gap, square = abs(float(changes.mean())), float((changes**2).mean())
    if gap < 1e-9:
        return None
    spread = _z(comparisons) * math.sqrt(square) + NormalDist().inv_cdf(_POWER) * math.sqrt(
        max(0, square - gap**2)
    )
    plain, step = (spread / gap) ** 2, float(np.abs(changes[changes != 0]).min())
    needed = plain / 4 * (1 + math.sqrt(1 + 4 * step / (plain * gap))) ** 2
    if step == 1 and needed * square < _FEW_CHANGES:
        sizes = range(2 * math.ceil(needed))
        needed = bisect_left(sizes, _POWER, key=lambda size: _exact_power(size, square, gap, comparisons))
    needed = max(needed, len(changes) + 1)
    # Two digits are all that such a guess is good for.
    unit = 10 ** max(0, int(math.log10(needed)) - 1)
    return int(math.ceil(needed / unit) * unit)


def _exact_power(size: int, changing: float, gap: float, comparisons: int) -> float:
    """Of McNemar's test, where a share of the cases changes. The formula overstates what few changes need."""
    counts = np.arange(min(size, 4 * _FEW_CHANGES) + 1)
    rarer = np.minimum(counts[None, :], counts[:, None])
    most = (2 * comparisons * bdtr(rarer, counts[:, None], 0.5) < ALPHA).sum(axis=1) - 1
    rejected = np.where(most < 0, 0, bdtr(np.maximum(most, 0), counts, max(0, 1 - gap / changing) / 2))
    return float(np.diff(bdtr(counts, size, changing), prepend=0) @ rejected)


def _z(comparisons: int) -> float:
    return -NormalDist().inv_cdf(ALPHA / comparisons / 2)


def _agreeing(difference: float, limits: tuple[float, float], p_value: float, comparisons: int) -> PairedTest:
    low, high = limits
    if (p_value * comparisons < ALPHA) != (low > 0 or high < 0):
        # Where the two disagree, the limit nearer to zero is the one that the p-value implies.
        seen = -NormalDist().inv_cdf(min(0.4, max(p_value, _SMALLEST_P) / 2))
        implied = difference * (1 - _z(comparisons) / seen)
        low, high = (implied, high) if difference > 0 else (low, implied)
    return PairedTest(
        difference, (min(low, difference), max(high, difference)), min(1.0, p_value * comparisons)
    )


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
