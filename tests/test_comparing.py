import numpy as np
import pytest
from scipy import stats

from evalcore.analysis.statistics import paired_test
from tests.helpers import echo_cases


def recorded(outcomes):
    """Cases from pairs of letters: p passes, f fails, e has no answer."""
    said = {"p": "a", "f": "b", "e": ""}
    return [
        {"id": str(at), "input": "q", "expected": "a", "old": said[old], "new": said[new]}
        for at, (old, new) in enumerate(outcomes)
    ]


@pytest.fixture
def compared(workspace, run):
    return lambda outcomes: workspace.compare(
        *run(recorded(outcomes), {"recorded": "old"}, {"recorded": "new"})
    )[0]


def test_regressions_come_first_and_a_small_gain_is_not_called_better(compared):
    comparison = compared(["fp"] * 15 + ["pf"] * 10 + ["pp"] * 150 + ["ff"] * 25)
    assert [case.change for case in comparison.cases] == ["regression"] * 10 + ["fix"] * 15
    assert (comparison.difference, comparison.outcome) == (pytest.approx(0.025), "no_clear_difference")
    assert comparison.p_value == pytest.approx(stats.binomtest(10, 25).pvalue)
    assert "82.5% against 80.0%" in comparison.sentence
    assert (comparison.passes("worse"), comparison.passes("regression")) == (True, False)


def test_errors_are_no_regressions_and_make_it_incomplete_only_if_they_could_matter(compared):
    open_ended = compared(["pp"] * 20 + ["pe"] * 8)
    assert (open_ended.regressions, open_ended.counts["error"], open_ended.outcome) == (0, 8, "incomplete")
    settled = compared(["fp"] * 20 + ["pe"])
    assert (settled.outcome, settled.passes("worse")) == ("better", False)


def test_cases_pair_by_id_and_edited_ones_are_set_apart(workspace, run, provider):
    cases = [case | {"city": "Oslo", "note": "x"} for case in echo_cases(5)]
    (before,) = run(cases, provider.track(system="In {city}."))
    cases[0]["expected"], cases[1]["city"], cases[2]["note"] = "other", "Rome", "not in the prompt"
    (after,) = run([{"id": "new", "input": "n"}, *reversed(cases[:4])], provider.track(system="In {city}."))
    (comparison,) = workspace.compare(before, after)
    assert {case.case_id: case.change for case in comparison.cases} == {"0": "edited", "1": "edited"}
    assert (comparison.paired, comparison.added, comparison.removed) == (2, 1, 1)


def test_runs_with_nothing_in_common_are_incomplete(workspace, run, provider):
    (before,), (after,) = (run([{"input": text, "expected": text}], provider.track()) for text in "ab")
    assert workspace.compare(before, after)[0].outcome == "incomplete"


def test_a_changed_metric_is_named_and_not_charted(workspace, run):
    (before,) = run(recorded(["pp"]), {"recorded": "old"})
    (after,) = run(
        recorded(["pp"]), {"recorded": "old"}, metrics=[{"type": "exact_match", "case_sensitive": False}]
    )
    (comparison,) = workspace.compare(before, after)
    assert (comparison.unlike_metrics, comparison.metrics) == (["exact_match"], [])


def test_with_iterations_a_lower_share_is_a_regression_and_the_worst_comes_first(workspace, run):
    trials = {"slight": ("aaa", "aab"), "total": ("aaa", "bbb"), "same": ("aab", "baa")}
    cases = [
        {"id": name, "input": name, "expected": "a", "trial": at, "old": old[at], "new": new[at]}
        for name, (old, new) in trials.items()
        for at in range(3)
    ]
    (comparison,) = workspace.compare(*run(cases, {"recorded": "old"}, {"recorded": "new"}))
    assert [case.case_id for case in comparison.cases] == ["total", "slight"]
    assert comparison.difference == pytest.approx(-4 / 9)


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
