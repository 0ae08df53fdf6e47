"""Runs under failure: retries, pacing, stopping, crashes and resuming."""

import asyncio
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from aiohttp import web

from evalcore import ConflictError, Workspace
from evalcore.workspace.worker import supervised_worker
from tests import rate_limits
from tests.helpers import echo_cases, eventually, rows_of
from tests.provider import refusal

pytestmark = pytest.mark.both_databases


def test_each_iteration_is_a_call_and_blocked_cases_are_left_out(workspace, run, provider):
    (ended,) = run([*echo_cases(2), {"input": "blocked", "block": True}], provider.track(), iterations=3)
    assert Counter(provider.prompts) == {"q0": 3, "q1": 3}
    assert [(row["case_id"], row["iteration"]) for row in rows_of(workspace, ended)] == [
        (case, at) for case in "01" for at in (1, 2, 3)
    ]


def test_passing_failures_are_retried(run, provider):
    chance = random.Random(1)
    failures = [
        lambda: refusal(500),
        lambda: refusal(429, **{"Retry-After": "0"}),
        lambda: web.Response(text="<html>"),
    ]
    provider.answer = lambda body: (
        chance.choice(failures)() if chance.random() < 0.2 else body["messages"][0]["content"]
    )
    (ended,) = run(echo_cases(500), provider.track())
    assert ended.summary.passed == 500
    assert len(provider.requests) > 550


def test_an_error_is_no_score_and_resuming_asks_only_for_it(workspace, run, provider):
    echo = provider.answer
    provider.answer = lambda body: refusal(400, "too long") if echo(body) == "second" else echo(body)
    talk = {"id": "talk", "steps": [{"input": "first"}, {"input": "second", "expected": "second"}]}
    (ended,) = run([*echo_cases(2), talk], provider.track())
    assert (ended.status, ended.summary.errors, ended.summary.pass_rate, ended.meets(0.5)) == (
        "finished",
        1,
        1,
        False,
    )
    assert "too long" in rows_of(workspace, ended)[2]["reason"]

    provider.answer = echo
    provider.requests.clear()
    (resumed,) = workspace.runs.resume(ended)
    assert (resumed.summary.passed, provider.prompts) == (3, ["second"])


def test_an_exhausted_quota_stops_the_run_at_once(run, provider):
    provider.answer = lambda body: refusal(429, "insufficient_quota")
    (ended,) = run(echo_cases(200), provider.track(), concurrency=4)
    assert (ended.status, ended.summary.unfinished) == ("failed", 200)
    assert "quota" in ended.message
    assert len(provider.requests) <= 8


def test_a_silent_server_is_an_error(workspace, run, provider):
    provider.delay = 5
    (row,) = rows_of(workspace, *run(echo_cases(1), provider.track(timeout=0.05)))
    assert "No answer within" in row["reason"]


def test_a_judge_is_asked_while_the_track_still_answers(run, provider, other_server):
    provider.delay, answered_by_then = 0.05, []

    def rule(_):
        answered_by_then.append(len(provider.requests))
        return '{"reason": "Right.", "score": 5}'

    other_server.answer = rule
    judge = {"type": "correctness", "model": "judge", "base_url": other_server.url}
    (ended,) = run(echo_cases(40), provider.track(), metrics=[judge], concurrency=2)
    assert (ended.summary.passed, answered_by_then[0] < 20) == (40, True)


def test_tracks_on_one_connection_share_its_concurrency(run, provider):
    provider.delay = 0.02
    run(echo_cases(30), provider.track("a"), provider.track("b"), concurrency=3)
    assert provider.most_in_flight == 3


@pytest.mark.parametrize("capacity", [5, 40])
def test_concurrency_finds_the_provider_s_limit(run, provider, capacity):
    """The share of refusals depends on the machine's load, so test_pacing.py checks it in simulation."""
    provider.delay, provider.limit = 0.05, rate_limits.in_flight(capacity, 0.1)
    (ended,) = run(echo_cases(capacity * 25), provider.track())
    assert (ended.summary.passed, provider.most_in_flight) == (capacity * 25, capacity)


def test_stopping_keeps_every_call_that_was_made(workspace, run, provider):
    provider.delay = 0.2
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, echo_cases(200), provider.track(), concurrency=4)
        eventually(lambda: len(provider.requests) > 4)
        with pytest.raises(ConflictError, match="still running"):
            workspace.runs.resume(1)
        workspace.runs.stop(1)
        (stopped,) = running.result()
    assert stopped.status == "stopped"
    assert stopped.summary.passed == len(provider.requests) < 200
    provider.delay = 0
    assert workspace.runs.resume(stopped)[0].summary.passed == len(provider.requests) == 200


def test_a_killed_run_is_interrupted_and_resumes_with_each_case_stored_once(workspace, provider, write):
    provider.delay = 0.05
    benchmark = {
        "dataset": str(write("cases.json", echo_cases(300))),
        "tracks": [provider.track()],
        "metrics": ["exact_match"],
        "concurrency": 4,
    }
    with subprocess.Popen([sys.executable, "-m", "evalcore", "run", write("b.yaml", benchmark)]) as process:
        eventually(lambda: len(provider.requests) > 150)
        process.kill()
    killed = workspace.runs.get(1)
    stored = {row["input"] for row in rows_of(workspace, killed)}
    assert (killed.status, bool(stored)) == ("interrupted", True)

    provider.delay = 0
    (resumed,) = workspace.runs.resume(killed)
    assert [row["case_id"] for row in rows_of(workspace, resumed)] == [str(number) for number in range(300)]
    assert all(provider.prompts.count(text) == 1 for text in stored)
    # Four calls were in flight, and at 80 calls a second a batch holds about 16.
    assert len(provider.requests) - 300 <= 60


def test_the_app_s_worker_is_restarted_and_hands_runs_back_when_the_app_closes(home, provider, write):
    provider.delay = 0.1
    app = Workspace(has_worker=True)
    others = set(psutil.Process().children())
    with supervised_worker(home):
        (queued,) = app.run(
            {
                "name": "b",
                "dataset": str(write("c.json", echo_cases(300))),
                "tracks": [provider.track()],
                "metrics": [],
                "concurrency": 2,
            }
        )
        eventually(lambda: app.runs.get(queued).summary.done)
        (worker,) = set(psutil.Process().children()) - others
        worker.kill()
        eventually(lambda: app.runs.get(queued).status == "interrupted")
        done = app.runs.get(queued).summary.done
        eventually(lambda: app.runs.get(queued).summary.done > done)
    assert (app.runs.get(queued).status, set(psutil.Process().children())) == ("queued", others)
    provider.delay = 0
    with supervised_worker(home), supervised_worker(home):
        asked, left = len(provider.requests), app.runs.get(queued).summary.unfinished
        eventually(lambda: app.runs.get(queued).status == "finished")
    assert len(provider.requests) == asked + left


def test_the_facade_works_inside_a_running_event_loop(workspace, run, provider):
    async def notebook_cell():
        return run(echo_cases(2), provider.track())

    (ended,) = asyncio.run(notebook_cell())
    assert workspace.runs.frame(ended)[["output", "exact_match"]].to_numpy().tolist() == [
        ["q0", 1.0],
        ["q1", 1.0],
    ]
