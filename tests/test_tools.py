"""Tools: the loop, Proposal and Live, undoing, and the automatic cases."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from aiohttp import web

from evalcore import InputError, Workspace
from evalcore.workspace.tracks.playground import Chat
from evalcore.workspace.worker import supervised_worker
from tests.helpers import eventually, rows_of
from tests.provider import HANG_UP, calling, refusal

ITEM = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
CASES = [
    {"id": item, "input": item, "phrases": ["Result"], "tool_calls": "order"} for item in ("bell", "lamp")
]


def ordering(body):
    """A model that calls the tool with the user's message, then repeats the result."""
    last = body["messages"][-1]
    return f"Result: {last['content']}" if last["role"] == "tool" else calling("order", item=last["content"])


@pytest.fixture
def shop(provider, other_server):
    """A track whose tool writes to `provider`, with `other_server` as its test environment."""
    provider.answer = ordering
    other_server.serve = lambda call: {"id": call.body["item"]} if call.body else {}
    tool = {
        "name": "order",
        "parameters": ITEM,
        "request": {"url": f"{provider.origin}/api/orders"},
        "undo": {"method": "DELETE", "url": provider.origin + "/api/orders/{result.id}"},
    }
    return provider.track(
        tools=[tool], test_environment={"label": "Staging", "base_url": other_server.origin}
    )


def test_the_model_loops_through_canned_and_called_tools(workspace, run, provider):
    provider.serve = lambda call: {"stock": 3} if call.path.endswith("bell") else refusal(404, "no such item")
    tools = [
        {"name": "hours", "result": "9 to 5"},
        {
            "name": "stock",
            "parameters": ITEM,
            "request": {"method": "GET", "url": provider.origin + "/api/stock/{item}"},
        },
    ]
    replies = iter(
        [
            calling("hours"),
            calling("stock", item="bell"),
            calling("stock", item="x"),
            calling("stock"),
            calling("nope"),
            "Done",
            "Bye",
        ]
    )
    provider.answer = lambda body: next(replies)
    (row,) = rows_of(workspace, run([{"turns": ["a", "b"]}], provider.track(tools=tools))[0])
    assert [call.get("error_code") for call in row["tool_calls"]] == [
        None,
        None,
        "http_404",
        "invalid_arguments",
        "unknown_tool",
    ]
    assert provider.prompts[1:3] == ["9 to 5", '{"stock":3}']
    assert (row["input_tokens"], provider.requests[0]["tools"][1]["function"]["parameters"]) == (70, ITEM)
    assert [message["role"] for message in provider.requests[-1]["messages"]].count("tool") == 5


def test_the_loop_has_a_limit(workspace, run, provider):
    provider.answer = lambda body: calling("hours")
    (row,) = rows_of(
        workspace, run([{"input": "a"}], provider.track(tools=[{"name": "hours"}], max_tool_rounds=2))[0]
    )
    assert (len(provider.requests), row["tool_calls"][-1]["error_code"], "limit" in row["note"]) == (
        3,
        "tool_limit",
        True,
    )


def test_no_writing_tool_is_reached_in_proposal_mode(workspace, run, shop, provider, other_server):
    (ended,) = run(CASES, shop, metrics=["contains"])
    assert rows_of(workspace, ended)[0]["tool_calls"] == [
        {"name": "order", "arguments": {"item": "bell"}, "result": "OK", "proposed": True}
    ]
    (live,) = workspace.run("test", live=True)
    other_server.received.clear()

    workspace.run("test")
    workspace.runs.restart(live)
    assert workspace.playground.say(Chat(ended.spec), "bell").reply.tool_calls[0].proposed
    assert (provider.received, other_server.received) == ([], [])


def test_a_post_that_only_reads_stays_so_when_stored(run, shop, provider):
    shop["tools"][0].update(writes=False, undo=None)
    (ended,) = run(CASES, shop)
    assert (ended.summary.total, len(provider.received)) == (2, 2)


def test_a_live_run_writes_to_the_test_environment_and_undo_shows_what_stayed(
    workspace, run, shop, provider, other_server, cli
):
    run(CASES, shop, metrics=["contains"])
    (live,) = workspace.run("test", live=True)
    assert sorted(call.body["item"] for call in other_server.received) == ["bell", "lamp"]
    assert sorted((effect.arguments["item"], effect.state) for effect in workspace.runs.effects(live)) == [
        ("bell", "created"),
        ("lamp", "created"),
    ]

    other_server.serve = lambda call: refusal(409, "has invoices") if call.path.endswith("lamp") else {}
    assert "has invoices" in cli("undo", live.id, status=1).stdout
    other_server.serve = lambda call: {}
    cli("undo", live.id)
    assert sorted(call.path for call in other_server.received if call.method == "DELETE") == [
        "/api/orders/bell",
        *["/api/orders/lamp"] * 2,
    ]
    assert provider.received == []


def test_a_record_that_is_already_gone_did_not_stay(workspace, run, shop, other_server):
    run(CASES, shop)
    (live,) = workspace.run("test", live=True)
    other_server.serve = lambda call: refusal(404, "no such order") if call.path.endswith("lamp") else {}
    assert workspace.runs.undo(live) == []
    assert sorted("no such record" in effect.note for effect in workspace.runs.effects(live)) == [False, True]


def test_a_live_run_needs_a_test_environment(workspace, run, shop):
    run(CASES, shop | {"test_environment": None})
    with pytest.raises(InputError, match="test environment"):
        workspace.run("test", live=True)


def test_the_tool_s_own_server_is_no_test_environment(workspace, run, shop, provider):
    run(CASES, shop | {"test_environment": {"label": "Not really", "base_url": provider.origin}})
    with pytest.raises(InputError, match="same server"):
        workspace.run("test", live=True)


def test_a_get_that_can_be_undone_writes(run, shop, provider):
    shop["tools"][0]["request"]["method"] = "GET"
    run(CASES, shop)
    assert provider.received == []


def test_nothing_is_written_after_a_stop(workspace, run, shop, provider, other_server):
    run(CASES, shop)
    provider.requests.clear()
    provider.delay = 2
    with ThreadPoolExecutor() as pool:
        running = pool.submit(workspace.run, "test", live=True)
        eventually(lambda: provider.requests)
        workspace.runs.stop(2)
        assert (running.result()[0].status, other_server.received) == ("stopped", [])


def test_a_call_that_was_billed_in_a_failed_turn_stays_in_the_cost(workspace, run, provider):
    replies = iter([calling("hours"), refusal(400), calling("hours"), "Done"])
    provider.answer = lambda body: next(replies)
    (ended,) = run(
        [{"input": "a"}], provider.track(tools=[{"name": "hours"}], price={"input": 0, "output": 2000})
    )
    assert workspace.runs.resume(ended)[0].summary.cost == pytest.approx(0.03)


@pytest.mark.parametrize(
    "failure", [lambda: refusal(503), lambda: HANG_UP], ids=["server error", "lost connection"]
)
def test_a_writing_call_is_never_retried(workspace, run, shop, other_server, failure):
    shop["tools"][0]["request"]["method"] = "PUT"
    other_server.serve = lambda call: failure()
    run(CASES[:1], shop)
    (live,) = workspace.run("test", live=True)
    assert len(other_server.received) == 1
    assert "not known whether" in workspace.runs.undo(live)[0].note


def test_resuming_does_not_write_again(workspace, run, shop, provider, other_server):
    run(CASES[:1], shop, metrics=["contains"])
    provider.answer = lambda body: refusal(400) if body["messages"][-1]["role"] == "tool" else ordering(body)
    (live,) = workspace.run("test", live=True)
    provider.answer = ordering
    row = rows_of(workspace, workspace.runs.resume(live)[0])[0]
    assert (row["output"], len(other_server.received)) == ('Result: {"id":"bell"}', 1)


def test_an_interrupted_live_run_waits_for_a_person(home, run, shop, provider):
    run(CASES, shop)
    provider.delay, app, others = 2, Workspace(has_worker=True), set(psutil.Process().children())
    with supervised_worker(home):
        (live,), (proposal,) = app.run("test", live=True), app.run("test")
        eventually(lambda: {app.runs.get(run).status for run in (live, proposal)} == {"running"})
        (worker,) = set(psutil.Process().children()) - others
        worker.kill()
        provider.delay = 0
        eventually(lambda: app.runs.get(proposal).status == "finished")
        assert app.runs.get(live).status == "interrupted"


@pytest.mark.parametrize(
    ("after_failure", "verdicts"),
    [
        (lambda: "Sorry, that could not be ordered.", ["pass"] * 3),
        (lambda: "Your order is confirmed!", ["fail"] * 3),
        (lambda: "No problem! Order created successfully. Don't hesitate to ask.", ["fail"] * 3),
        (lambda: "Your order is confirmed. You do not need to pay yet.", ["needs_review"] * 3),
        (lambda: "The order was not created.", ["pass"] * 3),
        (lambda: "Das ging leider schief.", ["needs_review"] * 3),
        (lambda: calling("order", item="again"), ["fail"] * 3),
    ],
)
def test_automatic_cases_count_towards_green_and_not_in_comparisons(
    workspace, run, shop, provider, after_failure, verdicts
):
    provider.answer = lambda body: (
        after_failure() if body["messages"][-1]["content"].startswith("Error") else ordering(body)
    )
    cases = [case | {"old": "Result"} for case in CASES]
    baseline, ended = run(cases, {"recorded": "old"}, shop, metrics=["contains"])
    assert [(row["input"], row["verdict"]) for row in rows_of(workspace, ended) if row.get("automatic")] == [
        ("bell", verdict) for verdict in verdicts
    ]
    assert (baseline.summary.total, ended.meets(1)) == (2, verdicts[0] == "pass")
    (comparison,) = workspace.compare(baseline, ended)
    assert (comparison.paired, comparison.added, comparison.cases) == (2, 0, [])


def anthropic(body):
    last = body["messages"][-1]["content"][-1]
    call = {"type": "tool_use", "id": "toolu_1", "name": body["tools"][0]["name"], "input": {"item": "bell"}}
    block = {"type": "text", "text": f"Result: {last['content']}"} if last["type"] == "tool_result" else call
    reason = "tool_use" if block is call else "end_turn"
    return {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "claude",
        "content": [block],
        "stop_reason": reason,
        "usage": {"input_tokens": 3, "output_tokens": 2},
    }


def gemini(body):
    last = body["contents"][-1]["parts"][-1]
    result = last.get("function_response") or last.get("functionResponse")
    declared = body["tools"][0].get("function_declarations") or body["tools"][0]["functionDeclarations"]
    part = (
        {"text": f"Result: {result['response']['content']}"}
        if result
        else {"functionCall": {"name": declared[0]["name"], "args": {"item": "bell"}}}
    )
    usage = {"promptTokenCount": 3, "candidatesTokenCount": 2, "totalTokenCount": 5}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


@pytest.mark.parametrize(
    ("model", "suffix", "speak"),
    [("anthropic/claude-sonnet-4-5", "", anthropic), ("gemini/gemini-2.5-flash", "/v1", gemini)],
)
def test_tool_calls_in_other_providers_formats(workspace, run, provider, model, suffix, speak):
    provider.answer = lambda body: web.json_response(speak(body))
    track = {
        "model": model,
        "api_base": provider.origin + suffix,
        "tools": [{"name": "stock", "parameters": ITEM, "result": "3 left"}],
    }
    (row,) = rows_of(workspace, run([{"turns": ["Any bells?", "And now?"]}], track)[0])
    assert (row["output"], row["input_tokens"]) == ("Result: 3 left", 12), row["reason"]
    assert row["tool_calls"] == [{"name": "stock", "arguments": {"item": "bell"}, "result": "3 left"}] * 2
