"""Which tracks are out, and whether the question is settled.

Of n tracks, only tests about the best one and the right choice can lead to a wrong decision: at most
2(n - 1) one-sided ones, among which the 5% are shared.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalcore.betting import Floats, Tally, evidence_needed
from evalcore.domain.runs.decisions import Place, Question

# Costs that are this close count as equal.
_ABOUT_AS_MUCH = 1.02


@dataclass(frozen=True, eq=False)
class Results:
    """A run's conversations on the first cases of the random order, as counts for each case."""

    passed: Floats
    failed: Floats
    errors: Floats
    # Of an answered conversation. None where it is not known.
    cost: float | None = None

    @cached_property
    def shares(self) -> Floats:
        """Of the decided cases."""
        decided = self.passed + self.failed
        return self.passed[decided > 0] / decided[decided > 0]

    @cached_property
    def rate(self) -> float:
        return float(self.shares.mean()) if len(self.shares) else 0.0

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """Each case's share of passes if its errors failed, and if they passed. NaN if it needs review."""
        counted = self.passed + self.failed + self.errors
        counted = np.where(counted > 0, counted, np.nan)
        return self.passed / counted, (self.passed + self.errors) / counted


@dataclass(frozen=True)
class Referee:
    question: Question
    # By run id, of the tracks that are still in. The baseline first.
    results: Mapping[int, Results]
    # How many tracks the round began with.
    tracks: int
    _tallies: dict[tuple[int, int], Tally] = field(default_factory=dict)

    def rule(self, times: float = 1) -> tuple[dict[int, Place], int | None]:
        """The tracks that leave, and the one to choose if that is settled.

        `times` asks what it would be after that many times the cases, with the same results.
        """
        if self.question.goal == "no_worse":
            return self._against_baseline(times)
        left: dict[int, Place] = {}
        # Of two that tie, the cheaper is chosen.
        staying = sorted(self.results, key=lambda own: (-self.results[own].rate, self.results[own].cost or 0))
        for run_id in staying[::-1]:
            places = (self._beaten(run_id, other, times) for other in staying if other != run_id)
            if place := next(filter(None, places), None):
                left[run_id] = place
                staying.remove(run_id)
        choices = (
            run_id
            for run_id in staying
            if all(self._is_as_good(run_id, other, times) for other in staying if other != run_id)
        )
        return left, next(choices, None)

    def _against_baseline(self, times: float) -> tuple[dict[int, Place], int | None]:
        baseline, *candidates = self.results
        left: dict[int, Place] = {}
        for run_id in candidates:
            if self._leads(run_id, baseline, -self.question.margin, times):
                left[run_id] = "no_worse"
            elif self._leads(baseline, run_id, self.question.margin, times):
                left[run_id] = "behind"
        return left, baseline if len(left) == len(candidates) else None

    def _beaten(self, run_id: int, other: int, times: float) -> Place | None:
        if self.question.goal == "best":
            return "behind" if self._leads(other, run_id, 0, times) else None
        if self._leads(other, run_id, self.question.margin, times):
            return "behind"
        return (
            "dearer" if self._costs_no_more(other, run_id) and self._leads(other, run_id, 0, times) else None
        )

    def _is_as_good(self, run_id: int, other: int, times: float) -> bool:
        is_cheap_enough = self.question.goal == "best" or self._costs_no_more(run_id, other)
        return is_cheap_enough and self._leads(run_id, other, -self.question.margin, times)

    def _costs_no_more(self, run_id: int, other: int) -> bool:
        own, theirs = self.results[run_id].cost, self.results[other].cost
        return own is not None and theirs is not None and own <= theirs * _ABOUT_AS_MUCH

    def _leads(self, run_id: int, other: int, gap: float, times: float) -> bool:
        """Whether it is ahead by more than `gap`, whichever way the errors of both would have gone."""
        if (run_id, other) not in self._tallies:
            gaps = self.results[run_id].bounds[0] - self.results[other].bounds[1]
            self._tallies[run_id, other] = Tally.of_gaps(gaps[~np.isnan(gaps)])
        evidence = self._tallies[run_id, other].evidence_above((1 + gap) / 2, times)
        return evidence >= evidence_needed(self.tracks - 1)
