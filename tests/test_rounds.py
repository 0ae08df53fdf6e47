"""Which cases a round takes, how it is paced, and what it may spend."""

import json
import time
from collections import Counter
from itertools import pairwise

import pytest

from evalcore import InputError
from tests.helpers import echo_cases, rows_of
from tests.provider import completion

pytestmark = pytest.mark.both_databases

# With the stand-in's 10 tokens in and 5 out, an answer costs a cent.
PRICE = {"input": 0, "output": 2000}


def test_filters_and_selected_cases(workspace, run, provider):
    cases = [
        {"id": name, "input": name, "category": category, "tags": tags}
        for name, category, tags in (("a", "X", ["t"]), ("b", "X", ["u"]), ("c", "Y", ["t"]))
    ]

    def ids(runs):
        return [row["case_id"] for row in rows_of(workspace, runs[0])]

    assert ids(run(cases, provider.track(), tags="t")) == ["a", "c"]
    assert ids(run(cases, provider.track(), tags=["t", "u"], categories=["X"])) == ["a", "b"]
    assert ids(workspace.run("test", case_ids=["c"])) == ["c"]
    with pytest.raises(InputError, match="no case 'z'"):
        workspace.run("test", case_ids=["a", "z"])
    with pytest.raises(InputError, match="no cases to run"):
        run(cases, provider.track(), tags="none")


def test_with_a_pause_rows_go_one_at_a_time_and_wait(run, provider):

    arrivals = []
    provider.answer = lambda body: arrivals.append(time.monotonic()) or "x"
    run(echo_cases(4), provider.track(), pause=0.15)
    assert min(later - earlier for earlier, later in pairwise(arrivals)) >= 0.15


def test_restarting_repeats_the_frozen_cases_and_version(workspace, run, provider):
    workspace.cases.append("d", echo_cases(2))
    (first,) = run("d", provider.track())
    workspace.runs.annotate(first, "before", "A note")
    workspace.cases.delete("d", ["0"])
    run("d", provider.track(prompt="{input}!"))
    again = workspace.runs.restart(first)
    assert (again.name, again.summary.passed, again.note) == ("ours v1", 2, "")
    assert workspace.runs.get(first).name == "ours v1 (before)"


def test_latency_leaves_out_the_time_in_the_queue(workspace, run, provider):
    provider.delay = 0.05
    (ended,) = run(echo_cases(30), provider.track(), concurrency=1)
    # The last case waited at least 1.45 seconds for its turn.
    assert 50 <= rows_of(workspace, ended)[-1]["latency_ms"] < 1450


def test_a_budget_pauses_before_it_is_exceeded_and_raising_it_resumes(workspace, run, provider, cli):
    provider.delay = 0.02
    tracks = [provider.track(name, price=PRICE, max_tokens=5) for name in "ab"]
    runs = run(echo_cases(40), *tracks, budget=0.255, concurrency=64)
    assert ({run.status for run in runs}, len(provider.requests)) == ({"paused"}, 25)
    assert sum(run.summary.passed for run in runs) == 25

    assert "--budget" in cli("resume", 1, 2, status=1).stderr
    assert len(provider.requests) == 25
    resumed = json.loads(cli("resume", 1, 2, "--budget", "1", "--json").stdout)["runs"]
    assert ([exported["passed"] for exported in resumed], len(provider.requests)) == ([40, 40], 80)


def test_a_budget_holds_when_the_server_bills_more_than_the_prompt(run, provider):
    provider.delay = 0.02
    (ended,) = run(echo_cases(40), provider.track(price=PRICE, max_tokens=1), budget=0.055, concurrency=64)
    assert (ended.status, len(provider.requests), ended.spent) == ("paused", 5, pytest.approx(0.05))


def test_an_answer_with_no_usage_still_counts_against_the_budget(run, provider):
    provider.answer = lambda body: completion("x", usage=False)
    run(echo_cases(40), provider.track(price=PRICE, max_tokens=5), budget=0.035)
    assert len(provider.requests) == 3


def test_a_budget_needs_prices(run, provider):
    with pytest.raises(InputError, match="none for 'stand-in'"):
        run(echo_cases(1), provider.track(), budget=1)


def test_the_estimate_counts_the_simulator_and_the_judge(workspace, run, provider, cli):
    def model(name):
        return {"model": name, "base_url": provider.url, "price": PRICE}

    provider.answer = lambda body: '{"success": true}'
    cases = [{"input": "goal", "is_mission": True, "max_turns": 3}, {"turns": ["a", "b"]}]
    metrics = [{"type": "mission_success", **model("judge")}]
    (ended,) = run(
        cases, model("track") | {"max_tokens": 5}, metrics=metrics, simulator=model("user"), iterations=2
    )
    assert Counter(body["model"] for body in provider.requests) == {"track": 10, "user": 6, "judge": 2}
    assert (ended.summary.cost, ended.evaluation_cost) == pytest.approx((0.1, 0.08))
    estimate = json.loads(cli("run", "test", "--estimate", "--json").stdout)
    assert (estimate["calls"], len(provider.requests)) == (18, 18)
    # The documented guess: 5 tokens from the track, and 50 from the others.
    assert estimate["cost"] == pytest.approx((10 * 5 + 8 * 50) * 0.002)
