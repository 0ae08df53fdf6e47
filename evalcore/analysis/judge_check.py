"""Checking a run's scorers against a random sample that a person labelled blind."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalcore.analysis.statistics import wilson
from evalcore.domain.results import Key
from evalcore.domain.reviews import JudgeCheck
from evalcore.domain.runs import Run
from evalcore.store import reviews
from evalcore.store.database import Transaction


@dataclass(frozen=True)
class Sample:
    """The run's decided conversations in a random order. Any start of that order is a random sample."""

    # Of those that are labelled, from the start of the order without a gap.
    check: JudgeCheck | None
    following: Key | None


def sample_of(db: Transaction, run: Run) -> Sample:
    rows = reviews.ruled_on(db, run.id)
    if not rows:
        return Sample(None, None)
    positions, iterations, ruled, blind = zip(*rows, strict=True)
    # Each conversation keeps its place when others join, and in a run that is scored again.
    seeds = np.array(positions, np.uint64) * np.uint64(1024) + np.array(iterations, np.uint64)
    order = np.argsort(_scrambled(seeds + _scrambled(np.array([run.answers_id], np.uint64)))).tolist()
    labelled = next((count for count, at in enumerate(order) if blind[at] is None), len(order))
    following = (positions[order[labelled]], iterations[order[labelled]]) if labelled < len(order) else None
    if not labelled:
        return Sample(None, following)
    counts = Counter((ruled[at], blind[at]) for at in order[:labelled])
    rate, false_passes, false_fails = (
        ruled.count("pass") / len(rows),
        counts["pass", "fail"],
        counts["fail", "pass"],
    )
    corrected, interval = corrected_rate(rate, len(set(positions)), labelled, false_passes, false_fails)
    agreed = (counts["pass", "pass"], counts["fail", "fail"])
    return Sample(
        JudgeCheck(len(rows), rate, *agreed, false_passes, false_fails, corrected, interval), following
    )


def corrected_rate(
    rate: float, cases: int, labels: int, false_passes: int, false_fails: int
) -> tuple[float, tuple[float, float]]:
    """The prediction-powered estimate: the scorers' rate, less the bias that the sample shows.

    Its interval joins the Wilson intervals of the three rates (MOVER), where the usual normal one is
    too short with few labels, and has no width for the bias when none of them disagrees.
    """
    terms = [(1, rate, cases), (-1, false_passes / labels, labels), (1, false_fails / labels, labels)]
    estimate = sum(sign * share for sign, share, _ in terms)
    reaches = [sorted(sign * (limit - share) for limit in wilson(share, size)) for sign, share, size in terms]
    # A label cannot be both kinds of mistake, which makes their difference vary more.
    apart = 2 * 1.96**2 * false_passes * false_fails / labels**3
    below, above = (math.sqrt(sum(reach[side] ** 2 for reach in reaches) + apart) for side in (0, 1))
    low, middle, high = (
        min(1.0, max(0.0, value)) for value in (estimate - below, estimate, estimate + above)
    )
    return middle, (low, high)


def _scrambled(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
