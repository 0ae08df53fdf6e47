"""HTTP agents, and Litmus templates."""

import json
import uuid

import pytest
from aiohttp import web

from evalcore import InputError
from tests.helpers import echo_cases, rows_of
from tests.provider import refusal

KEY, TOKEN = "password-0123456789", "token-9876543210"
AWKWARD = 'He said "hi"\\ {key}\r\nX-Evil: é/../?a=b'


def agent(server, answer="text", request=None, **options):
    return {
        "name": "agent",
        "http": {"url": f"{server.origin}/api/chat", "body": {"q": "{query}"}, **(request or {})},
        "answer": answer,
        **options,
    }


def test_values_are_escaped_for_each_place_and_history_is_a_list(run, provider):
    provider.serve = lambda call: {"text": "ok"}
    request = {
        "url": provider.origin + "/api/{city}?q={query}",
        "headers": {"X-Note": "{note}"},
        "body": {"q": "Ask: {query}", "history": "{history}", "id": "{conversation_id}"},
    }
    run(
        [{"turns": [AWKWARD, "b"], "city": "a/b c", "note": "a/b\nc"}],
        agent(provider, request=request),
        iterations=2,
        concurrency=1,
    )
    first = provider.received[0]
    assert (first.body["q"], first.headers["X-Note"], first.path.partition("?")[0]) == (
        f"Ask: {AWKWARD}",
        "a/b%0Ac",
        "/api/a%2Fb%20c",
    )
    assert provider.received[-1].body["history"] == [
        {"role": "user", "content": AWKWARD},
        {"role": "assistant", "content": "ok"},
    ]
    assert len({uuid.UUID(call.body["id"]) for call in provider.received}) == 2
    assert (first.headers["X-Evalcore-Evaluation"], first.headers["X-Evalcore-Mode"]) == ("true", "proposal")


def test_the_reply_s_parts_are_kept_and_a_metric_can_score_an_output(workspace, run, provider):
    provider.serve = lambda call: {
        "messages": [{"text": "old"}, {"text": "new"}],
        "calls": [{"name": "find", "args": {"id": 7}}],
        "sources": ["one", "two"],
        "usage": {"in": 3, "out": 4},
        "debug": {"search.query": "q0"},
    }
    paths = {
        "tool_calls": "calls",
        "context": "sources",
        "input_tokens": "usage.in",
        "output_tokens": "usage.out",
        "outputs": {"search": "debug.search.query"},
    }
    (ended,) = run(
        echo_cases(1),
        agent(provider, "messages.-1.text", **paths),
        metrics=[{"type": "exact_match", "output": "search"}],
    )
    (row,) = rows_of(workspace, ended)
    assert (row["output"], row["verdict"], row["context"], ended.summary.tokens, row["cost"]) == (
        "new",
        "pass",
        ["one", "two"],
        7,
        None,
    )
    assert row["tool_calls"] == [{"name": "find", "arguments": {"id": 7}}]
    (ended,) = run(echo_cases(1), agent(provider, "missing"))
    assert "nothing at 'missing'" in rows_of(workspace, ended)[0]["reason"]


@pytest.mark.parametrize(
    ("content_type", "content", "path"),
    [
        (
            "text/event-stream",
            ': hi\r\n\r\ndata: {"d": "It is"}\r\n\r\nevent: x\r\ndata: {"d": '
            '" 42"}\r\n\r\ndata: {"end": 1}\r\n\r\ndata: [DONE]\r\n\r\n',
            "d",
        ),
        ("text/event-stream", "data: It is\n\ndata:  42\n\n", ""),
        ("application/x-ndjson", '{"d": "It is"}\n{"d": " 42"}\n', "d"),
        ("application/x-ndjson", '{"d": "It is"}\n{"d": " 42"}\n{"type": "done", "d": "It is 42"}', "d"),
        ("application/x-ndjson", '{"d": "I"}\n{"d": "It"}\n{"d": "It is"}\n{"d": "It is 42"}', "d"),
        ("text/plain", "It is 42", ""),
    ],
)
def test_streamed_and_plain_replies(workspace, run, provider, content_type, content, path):
    provider.serve = lambda call: web.Response(text=content, content_type=content_type)
    assert rows_of(workspace, run(echo_cases(1), agent(provider, path))[0])[0]["output"] == "It is 42"


def test_a_stream_s_error_is_retried_and_its_tool_calls_are_put_together(workspace, run, provider):
    broken = [{"text": "Half"}, {"error": {"message": "upstream died"}}]
    pieces = [{"name": "find", "arguments": ""}, {"arguments": '{"id"'}, {"arguments": ": 7}"}]
    streams = iter([broken, [{"calls": [{"index": 0, "function": piece}]} for piece in pieces]])
    provider.serve = lambda call: web.Response(text="\n".join(map(json.dumps, next(streams))))
    (row,) = rows_of(workspace, run(echo_cases(1), agent(provider, tool_calls="calls"))[0])
    assert (row["output"], row["tool_calls"]) == ("", [{"name": "find", "arguments": {"id": 7}}])


def test_a_login_feeds_the_request_and_no_secret_is_stored_or_sent_elsewhere(
    workspace, run, provider, other_server, home
):
    workspace.connections.add("login", address=f"{other_server.origin}/api", key=KEY, serves_models=False)
    other_server.serve = lambda call: {"auth": {"token": TOKEN}}
    replies = {
        "q0": lambda: {"text": f"You sent {TOKEN}", "session": 5},
        "q1": lambda: refusal(400, f"Bad {TOKEN}"),
    }
    provider.serve = lambda call: replies[call.body["q"]]() if call.body else refusal(400, "cannot close")
    track = agent(
        provider,
        request={"headers": {"Authorization": "Bearer {before.auth.token}"}},
        before={"connection": "login", "path": "/login", "body": {"user": "us", "password": "{key}"}},
        after={"method": "delete", "url": provider.origin + "/api/sessions/{reply.session}"},
    )
    (ended,) = run(echo_cases(2), track)
    assert other_server.received[0].body == {"user": "us", "password": KEY}
    assert provider.received[0].headers["Authorization"] == f"Bearer {TOKEN}"
    assert ("DELETE", "/api/sessions/5") in [call[:2] for call in provider.received]
    assert KEY not in str(provider.received)
    answered = rows_of(workspace, ended)[0]
    assert (answered["output"], "cannot close" in answered["note"]) == ("You sent [key hidden]", True)
    stored = b"".join(path.read_bytes() for path in home.glob("evalcore.db*"))
    assert (KEY.encode() in stored, TOKEN.encode() in stored) == (False, False)


@pytest.mark.parametrize(
    ("request_options", "message"),
    [
        ({"headers": {"Authorization": f"Bearer {KEY}"}}, "looks like a secret"),
        ({"body": {"q": "{query}", "login": {"password": KEY}}}, "looks like a secret"),
        ({"headers": {"X-Auth": KEY}}, "looks like a secret"),
        ({"headers": {"X-Api-Key": "{key}"}}, "has no key"),
        ({"body": {"q": "{qeury}"}}, "not a column"),
        ({"body": {"q": "{query} {expected}"}}, "expected answer"),
        ({"body": {"q": "hello"}}, "no {query}"),
    ],
)
def test_a_bad_request_is_refused_before_the_run(run, provider, request_options, message):
    with pytest.raises(InputError, match=message) as refused:
        run(echo_cases(1), agent(provider, request=request_options))
    assert (KEY in str(refused.value), provider.received) == (False, [])


def test_a_server_error_is_retried_in_proposal_mode_and_not_in_a_live_run(workspace, run, provider):
    provider.serve = lambda call: refusal(500) if len(provider.received) % 2 else {"text": "q0"}
    assert run(echo_cases(1), agent(provider))[0].summary.passed == 1
    assert workspace.run("test", live=True)[0].summary.errors == 1
    assert [call.headers["X-Evalcore-Mode"] for call in provider.received] == ["proposal", "proposal", "live"]


def test_a_litmus_template_becomes_a_track_a_dataset_and_a_judge(workspace, write, provider, home):
    template = {
        "template_id": "capitals",
        "template_type": "Test Run",
        "template_data": [
            {"query": "France?", "response": "Paris", "block": "false", "filter": "a,b"},
            {"query": "Peru?", "response": "Lima", "block": "true"},
        ],
        "test_request": json.dumps(
            {
                "url": f"{provider.origin}/api/ask",
                "method": "POST",
                "headers": {"Authorization": f"Bearer {KEY}"},
                "body": {"query": "{query}", "n": 1, "only": "{filter} {block}"},
            }
        ),
        "test_pre_request": None,
        "template_output_field": "results[0].text",
        "template_llm_prompt": "Compare with the {golden} answer.",
    }
    provider.serve = lambda call: {"results": [{"text": "It is Paris."}]}
    provider.answer = lambda body: '{"success": true}'
    workspace.import_litmus(write("t.json", template), {"model": "judge", "base_url": provider.url})
    (ended,) = workspace.run("capitals")
    assert (ended.summary.total, ended.summary.passed) == (1, 1)
    assert (provider.received[0].body, provider.received[0].headers["Authorization"]) == (
        {"query": "France?", "n": 1, "only": "a,b false"},
        f"Bearer {KEY}",
    )
    assert all(text in provider.prompts[0] for text in ("Compare with", "It is Paris.", '"Paris"'))
    assert [path.name for path in home.iterdir() if KEY.encode() in path.read_bytes()] == ["secrets.json"]


@pytest.mark.parametrize(
    ("call", "paths"),
    [
        ({"name": "find", "params": {"id": 7}, "result": {"ok": True}}, {}),
        ({"toolName": "find", "toolInput": '{"id": 7}', "result": {"ok": True}}, {}),
        (
            {"x": {"do": "find"}, "with": {"id": 7}, "result": {"ok": True}},
            {"call_name": "x.do", "call_arguments": "with"},
        ),
    ],
)
def test_calls_in_an_agent_s_own_shape(call, paths, workspace, run, provider):
    provider.serve = lambda _: {"text": "ok", "calls": [call]}
    (ended,) = run(echo_cases(1), agent(provider, tool_calls="calls", **paths))
    assert rows_of(workspace, ended)[0]["tool_calls"] == [
        {"name": "find", "arguments": {"id": 7}, "result": '{"ok":true}'}
    ]


def test_arguments_under_an_unknown_key_are_an_error_and_no_fail(workspace, run, provider):
    provider.serve = lambda _: {"text": "ok", "calls": [{"name": "find", "payload": {"id": 7}}]}
    (ended,) = run(
        [{"input": "q", "tool_calls": "find(id=7)"}],
        agent(provider, tool_calls="calls"),
        metrics=["tool_calls"],
    )
    (row,) = rows_of(workspace, ended)
    assert (row["verdict"], "'payload'" in row["reason"]) == ("error", True)


@pytest.mark.both_databases
def test_a_failure_that_a_retry_hid_is_kept_but_a_rate_limit_is_not(workspace, run, provider):
    firsts = {"q0": refusal(500, "db timeout"), "q1": refusal(429, **{"Retry-After": "0"})}
    provider.serve = lambda call: (
        firsts.pop(call.body["q"]) if call.body["q"] in firsts else {"text": call.body["q"]}
    )
    (ended,) = run(echo_cases(3), agent(provider))
    first, *others = rows_of(workspace, ended)
    assert (ended.summary.passed, ended.to_dict()["retried"], "db timeout" in first["retried_after"][0]) == (
        3,
        1,
        True,
    )
    assert not any("retried_after" in row for row in others)


def test_calls_that_the_track_does_not_read_are_not_taken_for_none(workspace, run, provider):
    provider.serve = lambda call: {"text": "Done", "data": {"calls": [{"name": "cancel", "arguments": {}}]}}
    cases = [{"input": "q", "tool_calls": []}]
    with pytest.raises(InputError, match="does not say where its reply has them"):
        run(cases, agent(provider), metrics=["tool_calls"])
    rows = [
        rows_of(workspace, *run(cases, agent(provider, tool_calls=path), metrics=["tool_calls"]))[0]
        for path in ("data.tool_calls", "data.calls")
    ]
    assert ([row["verdict"] for row in rows], "at 'data.calls'" in rows[0]["reason"]) == (
        ["error", "fail"],
        True,
    )
