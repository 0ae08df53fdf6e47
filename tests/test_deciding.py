"""A question is settled rightly from a part of the calls, and a budget buys a fair sample."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from evalcore import InputError
from evalcore.analysis.statistics import anytime_mean_test, anytime_share_test
from evalcore.display.rankings import against_leader, summary_of
from tests.helpers import echo_cases, eventually, rows_of
from tests.provider import refusal
from tests.simulated_rounds import SCENES, mmlu_pro, replay, wrong_share


def sorted_by_difficulty(count, **rates):
    return {name: [at < rate * count for at in range(count)] for name, rate in rates.items()}


def calls_by_model(provider):
    return Counter(body["model"] for body in provider.requests)


@pytest.fixture
def ask(run, provider):
    def start(count, rates, **settings):
        cases, tracks = replay(provider, sorted_by_difficulty(count, **rates))
        return run(cases, *tracks, **settings)

    return start


@pytest.mark.parametrize("goal", ["best", "cheapest", "no_worse"])
@pytest.mark.thorough
def test_at_most_one_decision_in_twenty_is_wrong(goal, is_full):
    shares = {scene: wrong_share(goal, scene, 1000 if is_full else 60, 1500, 1.3) for scene in SCENES}
    assert max(shares.values()) <= 0.05, shares


@pytest.mark.parametrize("test", [anytime_share_test, anytime_mean_test])
def test_an_interval_holds_however_often_it_is_looked_at(test):
    chance, missed = np.random.default_rng(0), 0
    for _ in range(100):
        changes = chance.choice([-1.0, 0, 1], 640, p=[0.1, 0.7, 0.2])
        intervals = [test(changes[:size]).interval for size in (40, 80, 160, 320, 640)]
        missed += not all(low <= 0.1 <= high for low, high in intervals)
    assert (missed <= 5, intervals[-1][1] - intervals[-1][0] < 0.16) == (True, True)


@pytest.mark.thorough
def test_the_best_of_eight_real_models_is_named_for_a_tenth_of_the_calls(run, provider, public_data):
    cases, tracks = replay(provider, mmlu_pro(public_data))
    decision = run(cases, *tracks, decide="best")[0].to_dict()["decision"]
    assert (decision["outcome"], decision["winner"]) == ("settled", "gemini_pro")
    assert decision["calls_saved"] == 40_000 - len(provider.requests) >= 36_000


@pytest.mark.both_databases
def test_a_dropped_track_is_compared_on_shared_cases_and_can_be_run_to_the_end(workspace, ask, provider):
    poor, good, best = ask(500, {"poor": 0.1, "good": 0.7, "best": 0.85}, decide={"goal": "best"})
    calls = calls_by_model(provider)
    assert calls["poor"] < calls["good"] == calls["best"] < 500
    for ended in (poor, good, best):
        assert (ended.status, ended.summary.unfinished, ended.can_resume) == ("finished", 0, False)
        assert (ended.summary.total, ended.not_asked) == (calls[ended.track], 500 - calls[ended.track])
    saved = sum(
        (500 - calls[name]) * 15 * 10 * price / 1e6 for price, name in enumerate(("poor", "good", "best"), 1)
    )
    assert best.decision.saved == (1500 - len(provider.requests), pytest.approx(saved))
    assert best.decision.sentence.startswith("Choose best v1: it is the best of 3 tracks")
    (comparison,) = workspace.compare(poor, best)
    assert (comparison.paired, comparison.undecided, comparison.outcome) == (calls["poor"], 0, "better")
    for file_format in ("html", "md"):
        assert b"which saved about" in workspace.comparing.report(poor, good, best, file_format=file_format)

    (again,) = workspace.runs.score_again(poor, metrics=["contains"])
    assert (again.summary.done, again.summary.errors, again.not_asked) == (calls["poor"], 0, poor.not_asked)
    (whole,) = workspace.runs.resume(poor, to_the_end=True)
    assert (whole.summary.passed, whole.summary.total, whole.not_asked) == (50, 500, 0)
    assert calls_by_model(provider) == calls + Counter(poor=500 - calls["poor"])
    assert whole.decision.saved[0] == 1500 - len(provider.requests)


@pytest.mark.parametrize(
    ("question", "rates", "opening"),
    [
        (
            {"goal": "best", "margin": 0.1},
            {"a": 0.7, "b": 0.7},
            "Choose a v1: it is the better of the two, or within 10",
        ),
        (
            {"goal": "cheapest", "margin": 0.2},
            {"a": 0.2, "b": 0.8, "c": 0.85},
            "Choose b v1: it is the cheapest",
        ),
        ({"goal": "no_worse", "margin": 0.1}, {"a": 0.8, "b": 0.79}, "Choose b v1: it is no worse than a v1"),
        (
            {"goal": "no_worse", "margin": 0.1},
            {"a": 0.8, "b": 0.4},
            "Keep a v1: b v1 is worse by more than 10 points",
        ),
    ],
)
def test_each_question_is_settled_early(ask, provider, question, rates, opening):
    assert ask(400, rates, decide=question)[0].decision.sentence.startswith(opening)
    assert len(provider.requests) < 200 * len(rates)


def test_errors_on_hard_cases_do_not_make_a_track_win(run, provider):
    cases, tracks = replay(provider, sorted_by_difficulty(150, honest=0.7, evasive=0.5))
    answer = provider.answer
    provider.answer = lambda body: (
        refusal(400) if (body["model"], answer(body)) == ("evasive", "no") else answer(body)
    )
    decision = run(cases, *tracks, decide="best")[0].decision
    assert decision.sentence == (
        "Not settled: honest v1 and evasive v1 are still in after all 150 cases, "
        "with 75 errors that could go either way."
    )


def test_answers_that_arrive_first_decide_nothing(run, write):
    # The better track fails at once, and is slow to be right.
    write(
        "slow.py",
        "import asyncio\n"
        "async def better(text):\n"
        "    await asyncio.sleep(0.15 * (is_right := int(text) % 5 > 0))\n"
        "    return 'yes' if is_right else 'no'\n"
        "def worse(text):\n"
        "    return 'yes' if int(text) % 5 == 0 else 'no'\n",
    )
    cases = [{"input": str(at), "expected": "yes"} for at in range(300)]
    tracks = [{"function": f"slow:{name}"} for name in ("worse", "better")]
    assert run(cases, *tracks, decide="best")[0].decision.winner.track == "better"


@pytest.mark.both_databases
def test_a_budget_buys_a_fair_sample_and_says_what_deciding_would_cost(workspace, ask, provider):
    paused = ask(2000, {"poor": 0.1, "good": 0.7, "twin": 0.7}, budget=0.09)
    # It pays for 100 cases of each. From the top of the file, all three would pass every one.
    assert (
        {ended.status for ended in paused},
        {*calls_by_model(provider).values()} <= {*range(88, 113)},
    ) == ({"paused"}, True)
    assert [ended.summary.pass_rate for ended in paused] == pytest.approx([0.1, 0.7, 0.7], abs=0.12)
    sentence = summary_of(workspace.comparing.analyse(*paused).board).sentence
    assert sentence.startswith("Not settled: good v1 and twin v1 are still in after")
    assert "and deciding would take about" in sentence
    assert workspace.compare(paused[0], paused[2])[0].outcome == "better"
    assert len(workspace.comparing.analyse(*paused).board.priced("latency")) == 3
    workspace.runs.resume(paused[0], budget=0.135)
    assert all(132 <= calls <= 168 for calls in calls_by_model(provider).values())


def test_a_stop_or_a_budget_holds_the_round_and_resuming_one_run_goes_on_with_all(workspace, ask, provider):
    paused = ask(400, {"a": 0.6, "b": 0.8}, decide="best", budget=0.01)
    assert [ended.to_dict()["decision"]["outcome"] for ended in paused] == ["undecided"] * 2
    answer = provider.answer
    provider.answer = lambda body: workspace.runs.stop(paused[0]) or answer(body)
    workspace.runs.resume(paused[0], budget=5)
    assert [ended.status for ended in workspace.runs.all()] == ["stopped"] * 2
    provider.answer = answer
    assert workspace.runs.resume(paused[1])[0].decision.winner.track == "b"
    assert max(Counter(map(json.dumps, provider.requests)).values()) == 1


def test_a_close_run_that_is_run_to_the_end_is_placed_by_all_its_cases(workspace, ask):
    ended = ask(400, {"a": 0.9, "b": 0.85, "c": 0}, decide={"goal": "best", "margin": 0.3}, seed=1)
    board = workspace.comparing.analyse(*ended).board
    assert against_leader(board, board.entries[1]).words == "Not clearly behind"
    workspace.runs.resume(*ended[:2], to_the_end=True)
    board = workspace.comparing.analyse(*(own.id for own in ended)).board
    assert [against_leader(board, entry).words for entry in board.entries[:2]] == [
        "✓ Chosen",
        "▼ Clearly behind",
    ]


def test_a_question_that_all_cases_leave_open_says_what_to_do(workspace, ask):
    said = summary_of(workspace.comparing.analyse(*ask(40, {"a": 0.5, "b": 0.5}, decide="best")).board)
    assert said.details[0].startswith("The question was: Which is best, to within 2 points? The pass rates")
    assert said.details[-1] == "To settle it, add cases or widen the margin."


@pytest.mark.parametrize("iterations", [1, 3])
def test_a_budget_that_ends_after_the_question_is_settled_pauses_nothing(
    workspace, ask, provider, iterations
):
    # It pays for 20 cases of each. About 12 settle it, and the runs would go on to 24.
    budget, calls = 0.009 * iterations, 800 * iterations
    capped = ask(400, {"a": 0, "b": 1}, decide="best", budget=budget, iterations=iterations)
    assert (capped[0].decision.winner.track, {ended.status for ended in capped}) == ("b", {"finished"})
    assert sum(ended.spent for ended in capped) <= budget
    # The saving counts whole cases, and each run may have ended within one.
    assert 0 <= calls - len(provider.requests) - capped[0].decision.saved[0] <= 2 * (iterations - 1)
    assert [comparison.outcome for comparison in workspace.compare(*capped)] == ["better"]


def test_of_two_that_tie_the_cheaper_is_chosen(workspace, run, provider):
    cases, tracks = replay(provider, sorted_by_difficulty(300, cheap=0.7, dear=0.7))
    dear, cheap = run(cases, *tracks[::-1], decide={"goal": "best", "margin": 0.1})
    assert dear.decision.winner.track == "cheap"
    assert "cheap v1 is the cheapest" in summary_of(workspace.comparing.analyse(dear, cheap).board).details[0]


def test_a_candidate_that_is_no_worse_is_named_while_another_is_open(ask):
    made = ask(60, {"old": 0.4, "good": 0.95, "twin": 0.4}, decide="no_worse")
    assert made[0].decision.sentence.startswith(
        "Not settled: good v1 is no worse than the baseline, while it is open"
    )


def test_it_survives_a_kill(workspace, write, provider, cli):
    cases, tracks = replay(provider, sorted_by_difficulty(1000, a=0.1, b=0.7, c=0.8))
    provider.delay = 0.05
    recipe = {
        "dataset": str(write("c.json", cases)),
        "tracks": tracks,
        "metrics": ["exact_match"],
        "decide": "best",
    }
    with subprocess.Popen([sys.executable, "-m", "evalcore", "run", write("b.yaml", recipe)]) as command:
        eventually(lambda: calls_by_model(provider)["b"] > 80)
        command.kill()
    cli("resume", 2)
    ended = json.loads(cli("runs", "--json").stdout)["runs"]
    assert [(own["track"], own["status"], own["decision"]["winner"]) for own in ended] == [
        (name, "finished", "c") for name in "abc"
    ]
    assert len(provider.requests) < 1000


@pytest.mark.parametrize(
    ("rate", "gate", "status", "said"),
    [
        (
            0.79,
            ["--fail-on", "worse"],
            0,
            "The gate passed: no candidate is worse by more than the margin. Choose b",
        ),
        (0.4, ["--fail-on", "worse"], 1, "The gate failed. Keep a v1"),
        (0.8, ["--fail-on", "regression"], 1, "A regression may hide"),
        (0.8, ["--fail-on", "regression", "--to-the-end"], 0, "no case regressed"),
        (0.8, ["--fail-under", "0.7"], 1, "stopped too early to be sure of 70.0%"),
        (0.8, ["--fail-under", "0.5"], 0, "Choose b"),
    ],
)
def test_gates_claim_only_what_was_settled(write, cli, rate, gate, status, said):
    right = sorted_by_difficulty(300, a=0.8, b=rate)
    cases = [
        {"input": str(at), "expected": "True"} | {name: str(right[name][at]) for name in right}
        for at in range(300)
    ]
    recipe = {"dataset": str(write("c.json", cases)), "tracks": [{"recorded": name} for name in right]}
    file = write(
        "b.yaml", recipe | {"metrics": ["exact_match"], "decide": {"goal": "no_worse", "margin": 0.1}}
    )
    assert said in cli("run", file, *gate, status=status).output


def test_only_a_changed_verdict_withdraws_the_decision(workspace, ask, cli):
    ended = ask(100, {"a": 0.1, "b": 0.9}, decide="best")
    workspace.reviews.save(ended[0], workspace.reviews.next_in(ended[0], "failed"), verdict="fail")
    assert "Choose b v1" in cli("compare", 1, 2).stdout
    workspace.reviews.save(ended[0], workspace.reviews.next_in(ended[0], "failed"), verdict="pass")
    assert summary_of(workspace.comparing.analyse(*ended).board).conclusion == "b v1 is better."
    decision = json.loads(cli("compare", 1, 2, "--json").stdout)["comparisons"][0]["decision"]
    assert (decision["outcome"], decision["winner"]) == ("undecided", None)


def test_a_track_that_was_dropped_early_does_not_pass_for_no_worse(workspace, ask, cli):
    base, worse, top = ask(600, {"base": 0.6, "worse": 0.45, "top": 1}, decide="best")
    assert (
        "leave open whether worse v1"
        in cli("compare", base.id, worse.id, "--fail-on", "worse", status=1).output
    )
    cli("compare", base.id, top.id, "--fail-on", "worse")
    (again,) = workspace.runs.score_again(top, metrics=["contains"])
    assert [again.meets(0.6), again.meets(0.99)] == [True, False]


def test_deleting_one_of_two_runs_leaves_no_stale_decision(workspace, ask):
    first, second = ask(60, {"a": 0.6, "b": 0.6}, decide="best", budget=0.003)
    workspace.runs.delete(first)
    (ended,) = workspace.runs.resume(second, budget=1)
    assert (ended.summary.done, "a run deleted" in ended.decision.sentence) == (60, True)


def test_a_question_that_cannot_be_answered_is_refused(run, provider):
    tracks = [provider.track(name) for name in "ab"]
    for settings, cause in (
        ({"decide": "cheapest"}, "needs a price for every track"),
        ({"decide": "best", "metrics": ["latency"]}, "needs a metric with a pass rule"),
        ({"decide": {"margin": 2}}, "0.5"),
    ):
        with pytest.raises(InputError, match=cause):
            run(echo_cases(3), *tracks, **settings)
    assert provider.requests == []


@pytest.mark.both_databases
def test_a_sample_keeps_the_categories_in_proportion_and_follows_its_seed(workspace, run, cli):
    categories = ["common"] * 140 + ["rare"] * 20 + ["some"] * 40
    cases = [
        case | {"category": name, "said": "x"} for case, name in zip(echo_cases(200), categories, strict=True)
    ]

    def drawn(ended):
        return [int(row["input"][1:]) for row in rows_of(workspace, ended)]

    first, same, other = (run(cases, {"recorded": "said"}, sample=30, seed=seed)[0] for seed in (1, 1, 2))
    assert Counter(categories[at] for at in drawn(first)) == {"common": 21, "rare": 3, "some": 6}
    assert drawn(first) == drawn(same) != drawn(other)
    assert "different samples" in cli("compare", first.id, other.id, "--fail-on", "worse", status=1).output
    assert [own.changed for own in workspace.runs.readiness_of([first, other])] == [("dataset",), ()]
    totals = [
        json.loads(cli("run", "test", "--sample", size, "--json").stdout)["runs"][0] for size in (7, 999)
    ]
    assert [(own["total"], own["out_of_date"]) for own in totals] == [(7, []), (200, [])]
