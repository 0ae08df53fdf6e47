"""What an unchanged track has answered is not paid for twice."""

import json
from datetime import timedelta

import pytest

from evalcore.domain.comparing.leaderboards import comparison_of_round
from evalcore.domain.runs.benchmarks import Start
from evalcore.domain.tracks.connections import Connection
from evalcore.store import connections, tables
from tests.helpers import echo_cases, rows_of
from tests.provider import refusal

PRICE = {"input": 1000, "output": 1000}


@pytest.mark.both_databases
def test_only_what_changed_is_asked_again(workspace, run, provider, other_server):
    other_server.answer = lambda body: '{"score": 5}'
    judge = {"type": "correctness", "judge": {"model": "judge", "base_url": other_server.url}}
    echo = provider.answer
    provider.answer = lambda body: refusal(400) if body["messages"][-1]["content"] == "q1" else echo(body)
    same, cases = provider.track("same", price=PRICE), echo_cases(6)
    run(cases, same, provider.track("changed", prompt="1 {input}"), metrics=[judge])
    provider.answer = echo
    provider.requests.clear()
    other_server.requests.clear()

    cases = [{"id": "new", "input": "new", "expected": "new"}, *cases[:0:-1], cases[0] | {"input": "edited"}]
    tracks = same, provider.track("changed", prompt="2 {input}")
    reused, _ = run(cases, *tracks, metrics=[judge, "exact_match"], reuse=True)
    assert sorted(provider.prompts) == sorted(
        ["new", "edited", "q1", *(f"2 {case['input']}" for case in cases)]
    )
    assert len(other_server.requests) == 10
    assert [row["output"] for row in rows_of(workspace, reused)] == [case["input"] for case in cases]
    assert (reused.summary.passed, reused.to_dict()["reused"], reused.spent) == (6, 4, pytest.approx(0.045))
    (today,) = (
        day for day in workspace.traffic.operations("same", with_evaluation=True).evaluation if day.runs
    )
    assert today[3] == pytest.approx((5 + 3) * 0.015)
    estimates = (workspace.runs.estimate(1, Start(reuse=reuse)) for reuse in (True, False))
    assert [(estimate.calls, estimate.reused) for estimate in estimates] == [(0, 14), (28, 0)]


@pytest.mark.parametrize(
    ("track", "before", "after"),
    [
        ({}, {}, {"reuse": False}),
        ({}, {"iterations": 2}, {"iterations": 2}),
        ({}, {"iterations": 2}, {}),
        ({}, {"variables": {"tone": "kind"}}, {"variables": {"tone": "curt"}}),
        ({"tools": [{"name": "look", "request": {"url": "/api/look", "method": "GET"}}]}, {}, {}),
    ],
)
def test_what_may_answer_otherwise_is_asked_afresh(run, provider, track, before, after):
    spec = provider.track(**json.loads(json.dumps(track).replace("/api", f"{provider.origin}/api")))
    run(echo_cases(2), spec, **before)
    assert run(echo_cases(2), spec, **{"reuse": True} | after)[0].summary.reused == 0


def test_agents_functions_and_live_runs_are_asked_afresh(workspace, run, provider, write):
    write("own.py", "def answer(text):\n    return text\n")
    provider.serve = lambda call: {"answer": "a"}
    agent = {
        "name": "agent",
        "http": {"url": f"{provider.origin}/api/ask", "body": {"q": "{input}"}},
        "answer": "answer",
    }
    for _ in range(2):
        ended = run(echo_cases(2), agent, {"function": "own:answer"}, provider.track(), reuse=True)
    assert [own.summary.reused for own in ended] == [0, 0, 2]
    assert workspace.run("test", live=True)[2].summary.reused == 0


def test_a_connection_that_leads_elsewhere_is_asked_afresh(workspace, run, provider, other_server):
    reused = []
    for server in (provider, provider, other_server):
        with workspace.home.database.write() as db:
            connections.put(db, Connection(name="ours", address=server.url))
        reused += [run(echo_cases(2), {"model": "m", "connection": "ours"}, reuse=True)[0].summary.reused]
    assert reused == [0, 2, 0]


def test_times_from_another_day_are_not_compared(workspace, run, provider, other_server):
    def compared(prompt):
        # On one server, a busy machine's times would be left out as queueing.
        ended = run(echo_cases(3), provider.track("a"), other_server.track("b", prompt=prompt), reuse=True)
        board = workspace.comparing.analyse(*ended).board
        return bool(board.comparisons[0].usage), board.entries[0].expense("latency") is not None

    assert [compared("1 {input}"), compared("2 {input}")] == [(True, True)] * 2
    with workspace.home.database.write() as db:
        yesterday = tables.now() - timedelta(days=1)
        db.execute(tables.rounds.update().values(created_at=yesterday))
        db.execute(tables.turns.update().values(first_answered_at=None))
    assert [compared("3 {input}"), compared("4 {input}")] == [(False, False)] * 2


def test_a_question_goes_on_from_reused_answers(run, provider):
    provider.answer = lambda body: body["messages"][-1]["content"] * (body["model"] == "good") or "no"
    tracks = [provider.track(name, model=name) for name in ("good", "bad")]
    run(echo_cases(200), tracks[0])
    good, bad = run(echo_cases(200), *tracks, reuse=True, decide="best")
    assert (len(provider.requests), good.summary.reused) == (200 + bad.summary.total, bad.summary.total)
    assert good.decision.saved[0] == bad.not_asked > 100
    assert good.summary.tokens == bad.summary.tokens


def test_failures_that_were_asked_again_do_not_raise_the_pass_rate(workspace, run, provider):
    echo, provider.answer = provider.answer, lambda body: "q0"
    (first,) = run(echo_cases(4), provider.track())
    provider.answer = echo
    assert workspace.run("test", case_ids=workspace.runs.failing_cases(first))[0].summary.passed == 3
    assert workspace.run("test", reuse=True)[0].summary.passed == 1


def test_a_judge_is_paid_once_and_counted_where_only_the_answers_are_reused(
    workspace, run, provider, other_server
):
    provider.answer = lambda body: body["model"]
    other_server.answer = lambda body: json.dumps({"score": 5 if "splendid" in str(body) else 1})
    judge = {"type": "correctness", "judge": {"model": "judge", "base_url": other_server.url, "price": PRICE}}
    tracks = [provider.track(name, model=name, price=PRICE) for name in ("splendid", "poor")]
    splendid, _ = run(echo_cases(60), *tracks)
    workspace.runs.score_again(splendid, metrics=[judge])
    _, poor = run(echo_cases(60), *tracks, metrics=[judge], reuse=True, decide="best")
    assert (len(provider.requests), len(other_server.requests)) == (120, 60 + poor.summary.total)
    assert poor.decision.saved == (poor.not_asked, pytest.approx(poor.not_asked * 0.015))
    assert workspace.runs.estimate(1).calls >= poor.not_asked > 0


def test_nothing_is_reused_at_another_price_with_rates_for_the_cache(workspace, provider, run):
    workspace.connections.add("Ours", address=provider.url)
    costs = []
    for dollars in (1, 1, 10):
        workspace.connections.set_prices(
            "Ours", {"m": {"input": dollars * 1e5, "output": 0, "cached_input": 1}}
        )
        (made,) = run(echo_cases(2), {"connection": "Ours", "model": "m"}, reuse=True)
        costs.append((made.summary.reused, made.summary.cost))
    assert costs == [(0, 2), (2, 2), (0, 20)]


@pytest.mark.both_databases
def test_a_corrected_expectation_costs_no_new_answer(workspace, run, provider, other_server):
    other_server.answer = lambda body: json.dumps({"score": 1 if "typo" in json.dumps(body) else 5})
    judge = {"type": "correctness", "judge": {"model": "judge", "base_url": other_server.url}}
    cases = echo_cases(4)
    (first,) = run(
        [cases[0] | {"expected": "typo"}, *cases[1:]], provider.track(), metrics=[judge, "exact_match"]
    )
    assert (first.summary.failed, workspace.runs.has_corrections(first)) == (1, False)

    def edit(case_id, **changes):
        saved = workspace.cases.get(1, case_id)
        workspace.cases.save(1, saved.case.with_step(0, saved.case.steps[0].but(**changes)), saved.version)

    edit(cases[0]["id"], expected={"answers": ["q0"]})
    provider.requests.clear()
    other_server.requests.clear()
    assert (workspace.runs.has_corrections(first), workspace.runs.estimate_scoring(first).calls) == (True, 1)
    (again,) = workspace.runs.score_again(first)
    assert (again.summary.passed, len(provider.requests), len(other_server.requests)) == (4, 0, 1)
    assert [own.changed for own in workspace.runs.readiness_of([first, again])] == [("dataset",), ()]
    assert workspace.runs.latest_round([again, first]) == [again]
    assert [rows_of(workspace, own)[0]["expected"] for own in (first, again)] == ["typo", "q0"]
    assert workspace.runs.estimate(1, Start(reuse=True)).calls == 0

    # The stored answer is to the earlier question, so it is not held against the new one's answer.
    edit(cases[1]["id"], input="other", expected={"answers": ["other"]})
    assert not workspace.runs.has_corrections(again)
    assert workspace.runs.score_again(again)[0].summary.passed == 4


def test_the_pin_and_comparisons_follow_a_correction(workspace, run):
    cases = [
        {"id": f"{at}", "input": f"q{at}", "expected": "typo", "old": "no", "new": "yes"} for at in range(8)
    ]
    old, new = run(cases, {"recorded": "old"}, {"recorded": "new"})
    workspace.comparing.pin(old)
    workspace.reviews.save(new, *workspace.runs.of_case(new, "1"), verdict="fail")
    for at in range(8):
        saved = workspace.cases.get(1, f"{at}")
        changes = {"expected": {"answers": ["yes"]}} if at else {"input": "reworded"}
        workspace.cases.save(1, saved.case.with_step(0, saved.case.steps[0].but(**changes)), saved.version)
    assert workspace.compare(old, new)[0].sentence.endswith("these figures are out of date.")

    again = workspace.runs.score_again(old, new)
    every = workspace.runs.all()
    shown = comparison_of_round(workspace.runs.latest_round(every), every)
    assert [(own.id, own.is_pinned) for own in shown] == [(again[0].id, True), (again[1].id, False)]
    (found,) = workspace.compare(*shown)
    assert (found.outcome, found.fixes, found.has_corrections) == ("better", 7, False)
    assert found.names == ("old v1", "new v1")
    assert workspace.compare(new, again[1])[0].fixes == 7
