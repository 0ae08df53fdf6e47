"""Whether two stretches of a signal differ by more than chance, however often that is looked at.

Each comparison is a mixture sequential test: between equal stretches, the chance that its evidence ever
reaches k is about 1/k at most. The evidence that is needed grows with the number of signals, and of moments
at which a change could have begun.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalcore.betting import ALPHA
from evalcore.domain.traffic.operations import version_number
from evalcore.domain.traffic.signals import HOUR, Level, Signal
from evalcore.store.traffic.totals import SignalTotal

# A number, or an array with one for each comparison.
type Numbers = Any

# In standard deviations: the sizes of change that the test is keenest for, and the least that matters.
_LIKELY_CHANGES, _LEAST_CHANGE = (0.3, 1.5), 0.1
# Latency and cost matter when they rise by a fifth.
_LEAST_RISE = 0.2
# How long a swing that comes by itself, such as a busy daytime, is taken to last.
_SWING = 12 * HOUR
_FEWEST_SLOTS, _FEWEST_EXTRA = 6, 8
# The median of the square of a standard normal variable.
_MEDIAN_SQUARE = 0.455
_TINY = 1e-18


class Sums(NamedTuple):
    """Of some values."""

    count: Numbers
    total: Numbers
    squares: Numbers

    @property
    def mean(self) -> Numbers:
        return self.total / self.count

    @property
    def variance(self) -> Numbers:
        return np.maximum(0, self.squares / self.count - self.mean**2)

    def less(self, part: Sums) -> Sums:
        return Sums(*(own - other for own, other in zip(self, part, strict=True)))


@dataclass(frozen=True)
class Series:
    """A signal's totals by slot and version, in the order of time. More is worse."""

    signal: Signal
    start: NDArray[Any]
    # Their numbers, however the senders spell them.
    version: NDArray[Any]
    # A row for each number of a `SignalTotal`, from `turns` on.
    totals: NDArray[Any]
    # Otherwise each person counts once in a slot.
    is_by_turn: bool = False

    @classmethod
    def of(cls, signal: Signal, rows: Sequence[SignalTotal], *, is_lower_better: bool) -> Series:
        starts, versions, *columns = zip(*rows, strict=True)
        numbers = {version: version_number(version) for version in set(versions)}
        totals: Any = np.array(columns, float)
        totals[[3, 5]] *= 1 if is_lower_better else -1
        return cls(signal, np.array(starts), np.array([*map(numbers.get, versions)]), totals)

    def __len__(self) -> int:
        return len(self.start)

    def where(self, is_wanted: NDArray[Any]) -> Series:
        return replace(
            self,
            start=self.start[is_wanted],
            version=self.version[is_wanted],
            totals=self.totals[:, is_wanted],
        )

    def during(self, other: Series) -> Series:
        """From the other's first slot to its last, in its versions."""
        is_within = (self.start >= other.start[0]) & (self.start <= other.start[-1])
        return self.where(is_within & np.isin(self.version, other.version))

    @property
    def by_slot(self) -> NDArray[Any]:
        """A row for each number of `Sums`."""
        return self.totals[[0, 5, 6] if self.is_by_turn else [2, 3, 4]]

    @property
    def sums(self) -> Sums:
        return Sums(*self.by_slot.sum(axis=1))

    @property
    def level(self) -> Level:
        return Level(round(self.totals[0].sum()), float(self.totals[1].sum()))

    def splits(self) -> tuple[NDArray[Any], Sums, Sums]:
        """Each slot but the first: its start, the sums before it, and those from it on."""
        last_before = np.flatnonzero(np.diff(self.start))
        before = Sums(*self.by_slot.cumsum(axis=1)[:, last_before])
        return self.start[last_before + 1], before, self.sums.less(before)


def margin_of(signal: Signal, usual: Sums) -> Numbers:
    """The least change that matters."""
    if signal.kind == "latency":
        return math.log1p(_LEAST_RISE)
    # Sums of equal values differ by rounding alone.
    least = _LEAST_RISE * usual.mean if signal.kind == "cost" else _LEAST_CHANGE * usual.variance**0.5
    return np.maximum(least, 1e-9 * (1 + abs(usual.mean)))


def evidence(before: Sums, after: Sums, noise: Numbers = 0) -> Numbers:
    """Its logarithm. `noise` is a variance of the gap that is known besides."""
    gap = after.mean - before.mean
    both = Sums(*(own + other for own, other in zip(before, after, strict=True)))
    # Spread about the earlier mean, so that a few extreme values are not taken for a change.
    spread = np.maximum(both.variance, after.variance + gap**2)
    variance = np.maximum(both.variance, before.variance) / before.count + spread / after.count
    variance = min(variance, _variance_of_shares(before, after, both))
    z_squared = gap**2 / np.maximum(variance + noise, _TINY)
    informations = (size**2 / (1 / before.count + 1 / after.count) for size in _LIKELY_CHANGES)
    small, large = ((z_squared * known / (1 + known) - np.log1p(known)) / 2 for known in informations)
    return np.logaddexp(small, large) - math.log(2)


def _variance_of_shares(before: Sums, after: Sums, both: Sums) -> float:
    """That of the gap, as the likelihood ratio of two shares implies it. Infinite for other values.

    No share is extreme, so 15 errors in 15 turns need none of the caution that other values do.
    """
    gap, is_share = (
        after.mean - before.mean,
        all(side.squares <= abs(side.total) + 1e-9 for side in (before, after)),
    )
    # A few failures in a row are a hiccup, whatever their odds.
    if not is_share or before.mean * after.mean < 0 or abs(gap) * after.count < _FEWEST_EXTRA:
        return math.inf
    ratio = _log_likelihood(before) + _log_likelihood(after) - _log_likelihood(both)
    return float(gap**2 / max(2 * ratio, _TINY))


def _log_likelihood(sums: Sums) -> float:
    parts = (abs(sums.total), sums.count - abs(sums.total))
    return float(sum(part * math.log(part / sums.count) for part in parts if part > 0))


def evidence_needed(chances: float) -> float:
    """With so many chances for a false alert in a month."""
    return math.log(chances / ALPHA)


def swing_noise(before: Series, after: Series) -> float:
    """The variance of the level's own swings from slot to slot, less the longer `after` is."""
    if len(before) < _FEWEST_SLOTS or not (variance := (sums := before.sums).variance):
        return 0
    people, totals, _ = before.by_slot
    squares = (totals - sums.mean * people) ** 2 / people / variance
    # The median keeps one bad hour from counting, and what chance could give is taken off.
    excess = min(squares.mean(), np.median(squares) / _MEDIAN_SQUARE) - 1 - 2 * math.sqrt(2 / len(before))
    swings = max(1, (after.start[-1] + HOUR - after.start[0]) / _SWING)
    return float(max(0, excess) * variance / people.mean() / swings)


class _People(NamedTuple):
    """Turns: whose each is, and its value."""

    ids: NDArray[Any]
    values: NDArray[Any]

    @property
    def sums(self) -> Sums:
        return Sums(len(self.values), self.values.sum(), (self.values**2).sum())

    def by_person(self, mean: float) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The people, their turns, and how far their values add up to more than `mean` would."""
        ids, places, turns = np.unique(self.ids, return_inverse=True, return_counts=True)
        return ids, turns, np.bincount(places, self.values - mean)

    def without_worst(self, mean: float, other: _People) -> _People:
        """Unless that one has most of the turns on both sides, as an application's own account may."""
        ids, _, excess = self.by_person(mean)
        worst = ids[excess.argmax()]
        if all((side.ids == worst).mean() > 0.5 for side in (self, other)):
            return self
        return _People(self.ids[self.ids != worst], self.values[self.ids != worst])


def evidence_across_people(
    before: Sequence[tuple[int, float]], after: Sequence[tuple[int, float]], margin: float
) -> float:
    """Of a change for the worse, from single turns: without each side's worst person, and allowing for how
    alike one person's turns are."""
    if not (before and after):
        return -math.inf
    old, new = (_People(*map(np.array, zip(*side, strict=True))) for side in (before, after))
    usual = float(old.values.mean())
    old, new = old.without_worst(usual, new), new.without_worst(usual, old)
    if not (len(old.ids) and len(new.ids)) or new.sums.mean - old.sums.mean < margin / 2:
        return -math.inf
    between_people = [_between_people(side) for side in (old, new)]
    # The few people of a short stretch cannot show how much people differ, which the earlier ones have.
    noise = between_people[0] * _bunching(old) + max(between_people) * _bunching(new)
    return float(evidence(old.sums, new.sums, noise))


def _bunching(side: _People) -> float:
    """The share of all pairs of turns that are one person's."""
    turns = side.by_person(0)[1]
    return float((turns * (turns - 1)).sum() / turns.sum() ** 2)


def _between_people(side: _People) -> float:
    """The variance of people's own levels."""
    sums, pairs = side.sums, _bunching(side) * len(side.ids) ** 2
    excess = (side.by_person(sums.mean)[2] ** 2).sum() - sums.count * sums.variance
    return float(min(sums.variance, max(0, excess) / pairs)) if pairs else 0
