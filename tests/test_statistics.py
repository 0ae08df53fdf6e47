"""The tests and intervals, against SciPy and in seeded simulations."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from evalcore.analysis.statistics import cases_needed, mean_test, paired_test, wilson

# The true pass rates of a baseline and a candidate.
EQUAL = [(rate, rate) for rate in (0.1, 0.3, 0.5, 0.7, 0.9, 0.97)]
UNEQUAL = [(0.5, 0.55), (0.5, 0.7), (0.8, 0.825), (0.9, 0.8), (0.95, 0.99), (0.3, 0.6)]
TRIALS = 250


@cache
def simulated(size, iterations, rates):
    """A case's iterations share its ease, and on half of the cases so do the two tracks."""
    chance, shape = (
        np.random.default_rng([size, iterations, *(round(rate * 1000) for rate in rates)]),
        (TRIALS, size),
    )
    ease = chance.random(shape)
    eases = (ease, np.where(chance.random(shape) < 0.5, ease, chance.random(shape)))
    # Seven parts of a case's chance are settled by its ease, and three are luck.
    old, new = (
        chance.binomial(iterations, 0.7 * (own < rate) + 0.3 * rate)
        for own, rate in zip(eases, rates, strict=True)
    )
    tests = [paired_test(gains, np.full(size, iterations)) for gains in new - old]
    return tests, [wilson(share, size) for share in new.mean(axis=1) / iterations]


def covering(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


def figures(size, iterations):
    """The share of false verdicts, and the coverage of the difference's and the rate's interval."""
    runs = {rates: simulated(size, iterations, rates) for rates in EQUAL + UNEQUAL}
    return (
        np.mean([test.outcome != "no_clear_difference" for rates in EQUAL for test in runs[rates][0]]),
        np.mean(
            [
                covering([test.interval for test in tests], new - old)
                for (old, new), (tests, _) in runs.items()
            ]
        ),
        np.mean([covering(intervals, new) for (_, new), (_, intervals) in runs.items()]),
    )


def allowed(trials):
    """5%, and two standard errors of the simulation."""
    return 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5


@pytest.mark.parametrize("iterations", [1, 5])
@pytest.mark.parametrize("size", [20, 100, 1000])
def test_false_verdicts_and_coverage(size, iterations):
    false_verdicts, of_difference, of_rate = figures(size, iterations)
    assert false_verdicts <= allowed(TRIALS * len(EQUAL))
    assert min(of_difference, of_rate) >= 0.93


def test_several_equal_candidates_rarely_give_any_verdict():
    passes = np.random.default_rng(1).random((600, 8, 200)) < 0.7
    verdicts = [
        any(
            paired_test(other - first, np.ones_like(first), 7).outcome != "no_clear_difference"
            for other in others
        )
        for first, *others in passes.astype(int)
    ]
    assert np.mean(verdicts) <= allowed(600)


@pytest.mark.parametrize("size", [20, 100, 1000])
def test_the_test_of_scores_on_ratings_that_mostly_stay(size):
    chance = np.random.default_rng(size)
    equal, unequal = (
        [mean_test(changes) for changes in chance.choice([-2.0, -1, 0, 1, 2], (2000, size), p=shares)]
        for shares in ([0.05, 0.15, 0.6, 0.15, 0.05], [0.03, 0.1, 0.57, 0.2, 0.1])
    )
    assert np.mean([test.outcome != "no_clear_difference" for test in equal]) <= allowed(2000)
    assert covering([test.interval for test in unequal], 0.24) >= 0.93
    assert all(
        (test.outcome == "no_clear_difference") == (test.interval[0] <= 0 <= test.interval[1])
        for test in unequal
    )


def test_three_like_changes_are_no_proof():
    test = mean_test(np.ones(3))
    assert (test.p_value, test.interval[0] < 0) == (0.25, True)


@pytest.mark.parametrize(
    ("fixes", "regressions", "size"), [(15, 10, 200), (20, 9, 250), (3, 0, 20), (2, 5, 1000)]
)
def test_the_cases_needed_give_about_80_percent_power(fixes, regressions, size):
    needed = cases_needed(np.repeat([1.0, -1.0, 0.0], [fixes, regressions, size - fixes - regressions]))
    shares = np.array([fixes, regressions, size - fixes - regressions]) / size
    gained, lost, _ = np.random.default_rng(size).multinomial(needed, shares, 5000).T
    power = np.mean(2 * stats.binom.cdf(np.minimum(gained, lost), gained + lost, 0.5) < 0.05)
    assert 0.78 <= power <= 0.9


@pytest.mark.parametrize("seed", range(8))
def test_the_p_value_is_that_of_trying_every_sign(seed):
    chance = np.random.default_rng(seed)
    denominators = chance.integers(1, 6, 11)
    numerators = chance.integers(-denominators // 2, denominators + 1)
    exhaustive = stats.permutation_test(
        (numerators / denominators,), np.sum, permutation_type="samples", n_resamples=np.inf
    )
    assert paired_test(numerators, denominators).p_value == pytest.approx(exhaustive.pvalue)


@pytest.mark.parametrize("comparisons", [1, 3])
@pytest.mark.parametrize("unchanged", [0, 10, 500])
def test_the_interval_never_contradicts_the_outcome(unchanged, comparisons):
    for fixes in range(1, 30):
        for regressions in range(30):
            changes = np.array([1] * fixes + [-1] * regressions + [0] * unchanged)
            test = paired_test(changes, np.ones_like(changes), comparisons)
            low, high = test.interval
            assert test.outcome == ("better" if low > 0 else "worse" if high < 0 else "no_clear_difference")
            assert low <= test.difference <= high
