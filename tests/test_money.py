"""A budget is never passed, what is paid for is kept, and the figure is the bill's."""

import itertools
import random
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from aiohttp import web
from sqlalchemy import true

from evalcore import InputError
from evalcore.store import tasks
from evalcore.workspace.runs import dispatch
from tests.helpers import echo_cases, eventually, rows_of
from tests.provider import HANG_UP, calling, refusal

PRICE = {"input": 1, "output": 10}
TOOLS = [{"name": "look"}]


class Till:
    """A model that honours the token limit, and keeps its own account."""

    def __init__(self, length):
        self.length, self.billed, self.paid_for = length, 0.0, Counter()

    def reply(self, body, text=None, **message):
        wanted, limit = self.length(), body.get("max_tokens", float("inf"))
        usage = {"prompt_tokens": 20, "completion_tokens": min(wanted, limit)}
        self.billed += (20 * PRICE["input"] + usage["completion_tokens"] * PRICE["output"]) / 1e6
        self.paid_for[body["model"], str(body["messages"])] += (
            wanted <= limit and "finish_reason" not in message
        )
        reason = "length" if wanted > limit else message.pop("finish_reason", "stop")
        choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": reason}
        return web.json_response({"choices": [choice], "usage": usage})

    def echo(self, body):
        return self.reply(body, body["messages"][0]["content"])

    def in_three_calls(self, body):
        if len(body["messages"]) == 5:
            return self.echo(body)
        call = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
        return self.reply(body, tool_calls=[call])


def test_what_is_reserved_is_a_real_limit(workspace, run, provider):
    lengths = itertools.chain([10], itertools.repeat(20_000))
    provider.answer = (till := Till(lambda: next(lengths))).echo
    (paused,) = run(echo_cases(40), provider.track(price=PRICE), budget=1)
    assert (paused.status, paused.summary.passed, paused.summary.failed) == ("paused", 5, 0)
    assert paused.summary.cost == pytest.approx(till.billed) == pytest.approx(0.8002)


def test_an_answer_that_the_budget_s_limit_cuts_off_is_no_fail(workspace, run, provider):
    provider.answer = (till := Till(lambda: 40_000)).echo
    (paused,) = run(echo_cases(1), provider.track(price=PRICE), budget=0.1)
    assert (paused.status, paused.summary.done, till.billed <= 0.1) == ("paused", 0, True)
    with pytest.raises(InputError, match="Give a higher one"):
        workspace.runs.resume(paused, budget=0.05)
    assert workspace.runs.get(paused).budget == 0.1
    (ended,) = workspace.runs.resume(paused, budget=1)
    assert "cut off at 32,768 tokens" in rows_of(workspace, ended)[0]["reason"]
    assert (ended.summary.errors, ended.summary.cost) == (1, pytest.approx(till.billed))


def test_a_rare_long_answer_is_asked_for_again_with_room_for_it(run, provider):
    lengths = itertools.chain([50] * 25, [9000, 9000], itertools.repeat(50))
    provider.answer = Till(lambda: next(lengths)).echo
    (ended,) = run(echo_cases(26), provider.track(price=PRICE), budget=0.5, concurrency=1)
    assert (ended.summary.passed, [body["max_tokens"] for body in provider.requests[-2:]]) == (
        26,
        [4096, 32_768],
    )


def test_the_budget_s_limit_comes_down_to_what_the_server_takes(run, provider):
    too_many = "max_tokens is too large. This model supports at most 8192 completion tokens."
    provider.answer = lambda body: (
        refusal(400, too_many) if body["max_tokens"] > 8192 else body["messages"][0]["content"]
    )
    assert run(echo_cases(10), provider.track(price=PRICE), budget=5)[0].summary.passed == 10


@pytest.mark.both_databases
def test_half_done_turns_are_kept_over_pauses_and_show_their_cost(workspace, run, provider):
    provider.answer = (till := Till(lambda: 100)).in_three_calls
    (latest,) = run(echo_cases(43), provider.track(price=PRICE, max_tokens=100, tools=TOOLS), budget=0.003)
    assert (latest.status, latest.summary.done, latest.summary.cost) == (
        "paused",
        0,
        pytest.approx(till.billed),
    )
    (latest,) = workspace.runs.resume(latest, budget=0.06)
    # Its 58 calls could have begun every case, and finished none.
    assert (latest.status, latest.summary.done >= 15) == ("paused", True)
    (latest,) = workspace.runs.resume(latest, budget=1)
    assert (latest.summary.passed, len(provider.requests)) == (43, 129)
    assert sum(row["cost"] for row in rows_of(workspace, latest)) == pytest.approx(till.billed)


def test_conversations_that_are_between_calls_are_finished_before_more_are_opened(run, provider):
    provider.answer = Till(lambda: 100).echo
    cases = [{"turns": [{"input": f"{at}"}] * 3} for at in range(30)]
    track = provider.track(price=PRICE, max_tokens=100)
    (paused,) = run(cases, track, budget=0.031, concurrency=30, pause=0.05)
    # It pays for 30 calls: ten whole conversations, or the first turn of each.
    assert (paused.status, paused.summary.done >= 9) == ("paused", True)


@pytest.mark.parametrize("seed", range(8))
def test_spending_never_passes_the_budget_and_equals_the_bill(workspace, run, provider, seed):
    chance = random.Random(seed)
    till = Till(lambda: int(chance.lognormvariate(5, 2)) % 30_000 + 1)

    def answer(body):
        luck = chance.random()
        if luck < 0.02:
            workspace.runs.stop(1, 2)
        # A later round that is rejected or filtered takes its turn's earlier ones with it.
        is_later = len(body["messages"]) > 2
        if 0.02 < luck < 0.12:
            return refusal(chance.choice([429, 500] if is_later else [400, 429, 500]), **{"Retry-After": "0"})
        if 0.12 < luck < 0.16 and not is_later:
            return till.reply(body, finish_reason="content_filter")
        if body["model"] == "judge":
            return till.reply(body, '{"score": 5}')
        return till.in_three_calls(body) if "tools" in body else till.echo(body)

    provider.answer, budget = answer, chance.uniform(0.01, 0.3)
    tracks = [
        provider.track("a", price=PRICE, prompt="A {input}"),
        provider.track("b", price=PRICE, tools=TOOLS),
    ]
    judge = {"type": "correctness", "judge": {"model": "judge", "base_url": provider.url, "price": PRICE}}
    latest = run(echo_cases(10), *tracks, metrics=[judge], budget=budget)
    while True:
        assert till.billed <= budget
        assert sum((run.summary.cost or 0) + run.evaluation_cost for run in latest) == pytest.approx(
            till.billed
        )
        if not any(run.can_resume for run in latest):
            break
        budget += chance.uniform(0, 0.6)
        latest = workspace.runs.resume(*latest, budget=budget)
    assert ([run.summary.passed for run in latest], max(till.paid_for.values())) == ([10, 10], 1)


def test_a_call_that_may_have_been_billed_counts_against_the_budget(workspace, run, provider):
    provider.answer = lambda body: HANG_UP
    (paused,) = run(echo_cases(9), provider.track(price=PRICE, max_tokens=10_000), budget=0.35)
    assert (paused.status, paused.spent, "may have taken $0.30" in paused.message) == ("paused", 0, True)
    workspace.runs.resume(paused)
    assert len(provider.requests) == 3


def test_a_command_waits_while_another_process_draws_on_its_budget(workspace, run, provider):
    tracks = [provider.track(name, price=PRICE, max_tokens=100) for name in "ab"]
    run(echo_cases(3), *tracks, budget=0.0001)
    with workspace.home.database.write() as db:
        tasks.requeue(db, 1, elsewhere := "1 0 another-machine")
        tasks.claim(db, 1, elsewhere)
    with ThreadPoolExecutor() as pool:
        resuming = pool.submit(workspace.runs.resume, 2, budget=1)
        eventually(lambda: workspace.runs.get(2).status == "queued")
        with workspace.home.database.write() as db:
            tasks.beat(db, 1, elsewhere, spent=1.0)
            tasks.release(db, 1, elsewhere, "stopped")
        assert (resuming.result()[0].status, provider.requests) == ("paused", [])


def test_sigterm_keeps_the_calls_in_flight(workspace, write, provider):
    provider.delay = 1
    recipe = {
        "dataset": str(write("cases.json", echo_cases(200))),
        "metrics": "exact_match",
        "concurrency": 50,
    }
    file = write("bench.yaml", recipe | {"name": "b", "tracks": [provider.track()]})
    with subprocess.Popen([sys.executable, "-m", "evalcore", "run", file]) as command:
        eventually(lambda: provider.in_flight == 50)
        command.send_signal(signal.SIGTERM)
    stopped = workspace.runs.get(1)
    assert (command.returncode, stopped.status, stopped.summary.passed) == (
        1,
        "stopped",
        len(provider.requests),
    )


def test_the_estimate_learns_from_the_track_s_earlier_runs(workspace, run, provider, cli):
    provider.answer = (till := Till(lambda: 5000)).echo
    recipe = {"name": "test", "dataset": {"name": "d"}, "tracks": [provider.track(price=PRICE)]}
    workspace.cases.append("d", echo_cases(20))
    saved = workspace.benchmarks.resolve(recipe | {"metrics": "exact_match"})
    assert "There is no earlier run of 'ours'" in cli("run", "test", "--estimate").stdout
    workspace.run("test")
    again = workspace.runs.estimate(saved.id)
    assert (again.cost, again.untried) == (pytest.approx(till.billed, rel=0.01), ())


def billing(usage_of):
    """A server whose bill is not price × limit: its first answer is short, and the others are long."""
    bills = []

    def answer(body):
        usage, cost = usage_of(min(5000 if bills else 20, body["max_tokens"]), bool(bills))
        bills.append(cost)
        choice = {"message": {"content": body["messages"][0]["content"]}, "finish_reason": "stop"}
        return web.json_response({"choices": [choice], "usage": {"prompt_tokens": 0} | usage})

    return answer, bills


@pytest.mark.parametrize(
    ("limit", "usage_of"),
    [
        (5000, lambda tokens, _: ({"completion_tokens": tokens, "cost": tokens * 2e-5}, tokens * 2e-5)),
        (
            100,
            lambda _, is_long: (
                {"completion_tokens": 5, "total_tokens": (total := 5000 if is_long else 20)},
                total * 1e-5,
            ),
        ),
    ],
    ids=["twice the price", "reasoning outside the limit"],
)
def test_a_budget_holds_where_the_bill_outgrows_the_price(run, provider, limit, usage_of):
    provider.answer, bills = billing(usage_of)
    (paused,) = run(echo_cases(100), provider.track(price=PRICE, max_tokens=limit), budget=1)
    assert (paused.status, 0.5 < sum(bills) <= 1) == ("paused", True)


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        (400, "The maximum context length is 32768"),
        (429, "Request too large"),
        (402, "This requires more credits"),
    ],
)
def test_a_limit_that_one_prompt_needs_is_not_kept_for_the_others(run, provider, status, complaint):
    till = Till(lambda: 1000)
    provider.answer = lambda body: (
        refusal(status, complaint) if "q0" in str(body) and body["max_tokens"] > 2000 else till.echo(body)
    )
    (ended,) = run(echo_cases(4), provider.track(price=PRICE), budget=5, concurrency=1)
    of_others = [body["max_tokens"] for body in provider.requests if "q0" not in str(body)]
    assert (ended.summary.passed, set(of_others)) == (4, {32_768})


def test_a_limit_of_the_track_s_own_stands_and_thinking_keeps_its_room(run, provider):
    own = provider.track("a", model="own", price=PRICE, extra_body={"max_tokens": 50})
    run(echo_cases(30), own, provider.track(price=PRICE, reasoning_effort="high"), budget=1)
    assert {(body["model"], body["max_tokens"]) for body in provider.requests} == {
        ("own", 50),
        ("stand-in", 32_768),
    }


@pytest.mark.parametrize("answers_first", [0, 1])
def test_a_model_that_has_to_wait_does_not_tie_up_the_budget(workspace, run, provider, answers_first):
    till = Till(lambda: 10)

    def answer(body):
        if body["model"] == "busy" and sum(model == "busy" for model, _ in till.paid_for) >= answers_first:
            return refusal(429, **{"Retry-After": "30"})
        if sum(body["model"] == "stand-in" for body in provider.requests) == 40:
            workspace.runs.stop(1)
        return till.echo(body)

    provider.answer = answer
    tracks = [provider.track("busy", model="busy", price=PRICE), provider.track(price=PRICE)]
    assert [ended.status for ended in run(echo_cases(40), *tracks, budget=2)] == ["stopped", "finished"]


def test_a_rejected_turn_begins_anew(workspace, run, provider):
    replies = iter([calling("look", at="nonsense"), refusal(400), "q0"])
    provider.answer = lambda body: next(replies)
    resumed = workspace.runs.resume(*run(echo_cases(1), provider.track(tools=TOOLS)))
    assert (resumed[0].summary.passed, len(provider.requests[-1]["messages"])) == (1, 1)


def test_two_threads_do_not_both_get_the_budget(workspace, run, provider):
    provider.answer, provider.delay = (till := Till(lambda: 1000)).echo, 0.02
    tracks = [provider.track(name, price=PRICE, max_tokens=1000) for name in "ab"]
    run(echo_cases(30), *tracks, budget=0.0001)
    # Paused runs would be resumed together.
    with workspace.home.database.write() as db:
        tasks.update(db, true(), status="stopped")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda run_id: workspace.runs.resume(run_id, budget=0.2), (1, 2)))
    assert 0.18 < till.billed <= 0.2


@pytest.mark.parametrize(("budget", "is_told"), [(0.5, True), (500, False)])
def test_a_run_says_when_its_budget_slows_it(workspace, provider, write, budget, is_told):
    provider.delay, said = 0.15, set()

    class Watcher(dispatch.Watcher):
        def advanced(self, run_id, done):
            said.add(workspace.runs.get(run_id).message)

    recipe = {"name": "b", "dataset": write("c.json", echo_cases(8)), "tracks": provider.track(price=PRICE)}
    (ended,) = workspace.run(recipe | {"budget": budget, "metrics": ["exact_match"]}, watcher=Watcher())
    assert (any("Slowed by the budget" in message for message in said), ended.message) == (is_told, "")


@pytest.mark.both_databases
def test_a_price_that_is_entered_or_corrected_later_costs_no_new_answer(workspace, provider, run):
    workspace.connections.add("Ours", address=provider.url)
    start = partial(run, echo_cases(2), {"connection": "Ours", "model": "m"}, reuse=True)
    start()
    # Each answer has 10 tokens in and 5 out.
    assert workspace.connections.set_prices("Ours", {"m": {"input": 1e5, "output": 2e5}}) == 1
    assert workspace.connections.set_prices("Ours", {"m": {"input": 1e5, "output": 0}}) == 0
    start()
    new, old = runs = workspace.runs.all()
    assert [(own.summary.cost, own.spent) for own in runs] == [(2, 0), (4, 4)]
    assert [own.changed for own in workspace.runs.readiness_of(runs)] == [(), ("price",)]
    assert len(provider.requests) == 2
    assert "these costs are out of date" in workspace.comparing.report(old, new).decode()
    assert "dollars" not in [figure.unit for figure in workspace.compare(old, new)[0].figures]
    (again,) = workspace.runs.score_again(old)
    assert (again.summary.cost, again.spent, workspace.runs.newer_scorings(old)) == (2, 0, [again])
    assert "out of date" not in workspace.compare(again, new)[0].sentence
