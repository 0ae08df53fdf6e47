"""Checking a run's scorers against a random sample that a person labelled blind."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalcore.analysis.statistics import wilson
from evalcore.domain.review.reviews import JudgeCheck
from evalcore.domain.runs.results import Key
from evalcore.domain.runs.runs import Run
from evalcore.store import per_case
from evalcore.store.database import Transaction


@dataclass(frozen=True)
class Sample:
    """The run's decided conversations in a random order. Any start of that order is a random sample."""

    # Of those that are labelled, from the start of the order without a gap.
    check: JudgeCheck | None
    following: Key | None


def sample_of(db: Transaction, run: Run) -> Sample:
    positions, iterations, ruled, blind, given = per_case.ruled_on(db, run.id)
    # Each conversation keeps its place when others join, and in a run that is scored again.
    seeds = (positions * 1024 + iterations).astype(np.uint64) + _scrambled(
        np.array([run.answers_id], np.uint64)
    )
    order = np.argsort(_scrambled(seeds))
    labelled = int(np.argmax(np.append(blind[order] == per_case.UNKNOWN, True)))
    following = next(((int(positions[at]), int(iterations[at])) for at in order[labelled:]), None)
    # One that was taken back keeps its place, so that the labels after it still count.
    counted = order[:labelled][given[order[:labelled]] != per_case.UNKNOWN]
    if not len(counted):
        return Sample(None, following)
    pairs = (2 * ruled + blind)[counted].astype(np.int64)
    true_passes, false_passes, false_fails, true_fails = np.bincount(pairs, minlength=4).tolist()
    rate = float((ruled == per_case.VERDICTS.index("pass")).mean())
    corrected = corrected_rate(rate, len(np.unique(positions)), len(counted), false_passes, false_fails)
    return Sample(
        JudgeCheck(true_passes, false_passes, false_fails, true_fails, len(order), rate, *corrected),
        following,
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
    margins = [sorted(sign * (limit - share) for limit in wilson(share, size)) for sign, share, size in terms]
    # A label cannot be both kinds of mistake, which makes their difference vary more.
    apart = 2 * 1.96**2 * false_passes * false_fails / labels**3
    below, above = (math.sqrt(sum(margin[side] ** 2 for margin in margins) + apart) for side in (0, 1))
    low, middle, high = (
        min(1.0, max(0.0, value)) for value in (estimate - below, estimate, estimate + above)
    )
    return middle, (low, high)


def _scrambled(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
