"""Tests and intervals that hold whenever one stops, for values from 0 to 1.

A gambler stakes a fixed part of their money on each value being above a given mean. If it is not, the
chance that the money ever grows k-fold is at most 1/k (Ville's inequality). The best stake is not known
beforehand, so the money is split evenly among several.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ALPHA = 0.05
_STAKES = np.array([0.9, 0.75, 0.6, 0.45, 0.33, 0.22, 0.14, 0.08, 0.04, 0.015])[:, None]
_HALVINGS = 24


@dataclass(frozen=True)
class Tally:
    """Each distinct value and how often it came. With fixed stakes, their order does not matter."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats) -> Tally:
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, counts.astype(np.float64))

    @classmethod
    def of_gaps(cls, gaps: Floats) -> Tally:
        """Gaps run from -1 to 1, so 0.5 stands for none."""
        return cls.of((1 + gaps) / 2)

    @classmethod
    def of_rate(cls, rate: float, cases: float) -> Tally:
        """As if each case had passed or failed whole, which gives the widest interval."""
        return cls(np.array([0.0, 1.0]), np.array([1 - rate, rate]) * cases)

    def mirrored(self) -> Tally:
        return Tally(1 - self.values, self.counts)

    def evidence_above(self, mean: float, times: float = 1) -> float:
        """The logarithm of the money's growth, had every value come so many `times`."""
        growths = np.log1p(_STAKES * (self.values / mean - 1)) @ self.counts * times
        return float(np.logaddexp.reduce(growths)) - math.log(len(_STAKES))

    def p_value(self, mean: float) -> float:
        evidence = max(self.evidence_above(mean), self.mirrored().evidence_above(1 - mean))
        return min(1.0, 2 * math.exp(-evidence))

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        needed = evidence_needed(comparisons)
        return self._lowest_mean(needed), 1 - self.mirrored()._lowest_mean(needed)

    def _lowest_mean(self, needed: float) -> float:
        low, high = 0.0, 1.0
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.evidence_above(middle) >= needed else (low, middle)
        return low


def evidence_needed(comparisons: int) -> float:
    """For one side of one of so many two-sided tests."""
    return math.log(2 * comparisons / ALPHA)
