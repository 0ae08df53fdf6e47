"""A round's cases and a run's results, as arrays with a place for each case."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from evalcore.analysis.statistics import Floats, Integers
from evalcore.domain.runs.results import Verdict
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import RecordedTrack
from evalcore.store import datasets, drawing, per_case
from evalcore.store.database import Transaction

Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Members:
    positions: Integers
    ids: tuple[str, ...]
    versions: Integers
    fingerprints: tuple[str, ...]
    trials: Integers
    categories: tuple[str, ...]
    tags: tuple[str, ...]
    seed: int

    @classmethod
    def of(cls, db: Transaction, run: Run) -> Members:
        """Only their labels can change, so they are read once for as long as any comparison holds them."""
        key = (run.round_id, run.created_at, datasets.behind_round(db, run.round_id))
        return _in_use.get(key) or _in_use.setdefault(key, cls._read(db, run))

    @classmethod
    def _read(cls, db: Transaction, run: Run) -> Members:
        numbers, texts = per_case.round_members(db, run.round_id)
        order = np.argsort(numbers[0])
        positions, versions, trials = (column[order].astype(np.int64) for column in numbers)
        places = order.tolist()
        ids, prints, categories, tags = (tuple(map(column.__getitem__, places)) for column in texts)
        return cls(positions, ids, versions, prints, trials, categories, tags, run.plan.settings.seed)

    @cached_property
    def random_order(self) -> Integers:
        return np.array(drawing.in_order(self.ids, self.seed))

    @cached_property
    def labels(self) -> tuple[Integers, list[list[tuple[str, str]]]]:
        """Each case's set of labels as a number, and each set's categories and tags."""
        numbers: dict[tuple[str, str], int] = {}
        codes = [
            numbers.setdefault(pair, len(numbers)) for pair in zip(self.categories, self.tags, strict=True)
        ]
        sets = [
            [("category", category), *(("tag", tag) for tag in tags.split("\n"))]
            for category, tags in numbers
        ]
        return np.array(codes), [[label for label in labels if label[1]] for labels in sets]

    def summed(self, positions: Floats, weights: Floats | Flags) -> Floats:
        """Of each case, the sum of the weights at its position."""
        sums = np.bincount(positions.astype(np.int64), weights, minlength=self.positions[-1] + 1)
        return sums[self.positions].astype(np.float64)


_in_use: WeakValueDictionary[object, Members] = WeakValueDictionary()


class Outcomes:
    """Counts are of conversations. Values are read when first asked for."""

    def __init__(self, db: Transaction, run: Run, members: Members, by_metrics_alone: bool = False) -> None:
        self.run, self.members = run, members
        self._is_reviewed = bool(run.summary.decided_by_people) and not by_metrics_alone
        positions, codes = per_case.verdicts(db, run.id, "scorer_verdict" if by_metrics_alone else "verdict")
        # Where a random part of the cases stands for all, answers that came ahead of their turn are left out.
        self.asked: Flags = np.ones(len(members.ids), dtype=bool)
        if run.is_partial:
            self.asked[members.random_order[run.reached :]] = False
        self.passed, failed, self.errors, to_review = (
            members.summed(positions, codes == at).astype(np.int64) * self.asked
            for at in range(len(per_case.VERDICTS))
        )
        is_recorded = isinstance(run.spec, RecordedTrack)
        self.planned = (
            members.trials if is_recorded else np.full_like(members.trials, run.plan.settings.iterations)
        )
        self.decided = self.passed + failed
        # Errors and unfinished conversations: those that could yet go either way.
        self.open = (self.planned - self.decided - to_review) * self.asked
        self._values: dict[str, tuple[Floats, Floats]] = {}
        self._usage: dict[str, Floats] = {}

    @property
    def is_flaky(self) -> Flags:
        return (self.passed > 0) & (self.passed < self.decided)

    def is_overruled(self, db: Transaction) -> Flags:
        positions = per_case.overruled(db, self.run.id) if self._is_reviewed else np.empty(0)
        return np.isin(self.members.positions, positions)

    def unsure(self, db: Transaction, verdict: Verdict) -> Integers:
        positions = per_case.unsure(db, self.run.id, verdict)
        return self.members.summed(positions, np.ones_like(positions)).astype(np.int64)

    def values(self, db: Transaction, name: str) -> tuple[Floats, Floats]:
        """Each case's mean and its weight, which is 0 where it has no value."""
        if name not in self._values:
            positions, values, weights = per_case.values(db, self.run.id, name)
            weight = self.members.summed(positions, weights)
            self._values[name] = (
                self.members.summed(positions, values * weights) / np.maximum(weight, 1e-300),
                weight,
            )
        return self._values[name]

    def usage(self, db: Transaction, name: str) -> Floats:
        """Each case's mean for a conversation, or NaN unless all of it is known."""
        if name not in self._usage:
            positions, values = per_case.usage(db, self.run.id, name)
            is_known = (self.members.summed(positions, values == per_case.UNKNOWN) == 0) & (self.open == 0)
            self._usage[name] = np.where(
                is_known, self.members.summed(positions, values) / self.planned, np.nan
            )
        return self._usage[name]
