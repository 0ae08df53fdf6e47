"""Replies as real providers give them, through an address and through litellm."""

import json
import ssl
import subprocess
import time
from collections import Counter

import pytest
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from evalcore.chat.messages import tool_call_of
from evalcore.domain.datasets.fields import Field, json_schema
from evalcore.domain.errors import AccessError
from evalcore.models import calls
from evalcore.models.providers import price_by_name
from tests.helpers import echo_cases, rows_of
from tests.provider import Provider, calling, completion, refusal

# A token in costs a tenth of a cent, and one out a cent.
PRICE = {"input": 1000, "output": 10_000, "cached_input": 100}
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
BILL = 0.06


@pytest.fixture(params=["address", "litellm"])
def track(request, provider):
    def of(name="ours", server=provider, **options):
        through_litellm = {"name": name, "model": "openai/stand-in", "api_base": server.url}
        return (server.track(name) if request.param == "address" else through_litellm) | options

    return of


def chat(message, reason="stop", usage=USAGE, **beside):
    choice = {"index": 0, "finish_reason": reason, "message": message, **beside}
    return {
        "id": "r",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    }


def said(content, reason="stop", usage=USAGE, **more):
    return chat({"role": "assistant", "content": content, **more}, reason, usage)


def error(message, **more):
    return {"error": {"message": message, **more}}


def spelled(body, old, new):
    return json.dumps(body).encode().replace(old, new)


# Each is the body of a reply with status 200, and what its one call leaves in the run's row.
BILLED = {
    "Azure's content filter": (said(None, "content_filter"), {"reason": "content filter"}),
    "a filter after some text": (said("Well,", "content_filter"), {"reason": "content filter"}),
    "OpenRouter's error beside an empty choice": (
        chat({"role": "assistant", "content": ""}, None, error={"code": 502, "message": "Upstream broke"}),
        {"reason": "Upstream broke"},
    ),
    "an error above an empty choice": (said("") | error("Upstream broke"), {"reason": "Upstream broke"}),
    "a finish reason of error": (said("", "error"), {"reason": "failed during the answer"}),
    "DeepSeek short of resources": (said("Pa", "insufficient_system_resource"), {"reason": "resources"}),
    "an empty message": (chat({}), {"reason": "has no content"}),
    "no choices": (said("") | {"choices": []}, {"reason": "no chat answer"}),
    "reasoning and no answer": (said("", reasoning_content="Hm"), {"reason": "reasoning and no answer"}),
    "a limit spent on hidden reasoning": (said("", "length"), {"reason": "before the answer began"}),
    "an answer that is empty": (said(""), {"output": ""}),
    "OpenAI's refusal": (said(None, refusal="No."), {"output": "No."}),
    "half an emoji": (said("Hi \ud83d"), {"output": "Hi �"}),
    "invalid UTF-8": (spelled(said("Hi !"), b"!", b"\xf0\x9f"), {"output": "Hi �"}),
    "vLLM's -Infinity": (
        chat({"content": "Hi"}, logprobs={"content": [{"logprob": -float("inf")}]}),
        {"output": "Hi"},
    ),
    "Mistral's thinking part": (
        said(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
                {"type": "text", "text": "Hi"},
            ]
        ),
        {"output": "Hi", "reasoning": "Hm"},
    ),
    "Mistral's reference part": (
        said([{"type": "text", "text": "Hi"}, {"type": "reference", "reference_ids": [1]}]),
        {"output": "Hi"},
    ),
    "xAI's reasoning outside the completion": (
        said(
            "Hi", usage=USAGE | {"total_tokens": 115, "completion_tokens_details": {"reasoning_tokens": 100}}
        ),
        {"output_tokens": 105, "cost": 1.06},
    ),
    "Gemini's reasoning in the total alone": (
        said("Hi", usage=USAGE | {"total_tokens": 115}),
        {"output_tokens": 105, "cost": 1.06},
    ),
    "OpenAI's reasoning inside the completion": (
        said("Hi", usage=USAGE | {"completion_tokens_details": {"reasoning_tokens": 4}}),
        {"output_tokens": 5},
    ),
    "OpenRouter's own cost": (said("Hi", usage=USAGE | {"cost": 0.5}), {"cost": 0.5}),
    "OpenRouter with the user's key": (
        said(
            "Hi", usage=USAGE | {"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 9}}
        ),
        {"cost": 9.5},
    ),
    "Perplexity's own cost": (said("Hi", usage=USAGE | {"cost": {"total_cost": 0.25}}), {"cost": 0.25}),
    "OpenAI's cached tokens": (
        said("Hi", usage=USAGE | {"prompt_tokens_details": {"cached_tokens": 8}}),
        {"cost": 0.0528},
    ),
    "DeepSeek's cached tokens": (said("Hi", usage=USAGE | {"prompt_cache_hit_tokens": 8}), {"cost": 0.0528}),
}


def reply(body, status=200, **headers):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return web.Response(body=content, status=status, headers=headers, content_type="application/json")


@pytest.mark.parametrize(("body", "wanted"), BILLED.values(), ids=BILLED)
def test_a_billed_reply_is_asked_for_once_and_counted(workspace, run, provider, track, body, wanted):
    provider.answer = lambda request: reply(body)
    forbidding = {"type": "contains", "phrases": ["secret"], "mode": "none"}
    (ended,) = run([{"input": "q"}], track(price=PRICE), metrics=[forbidding])
    (row,) = rows_of(workspace, ended)
    assert (len(provider.requests), ended.summary.cost) == (1, pytest.approx(wanted.get("cost", BILL)))
    if "reason" in wanted:
        assert (row["verdict"], wanted["reason"] in row["reason"], ended.meets(0)) == ("error", True, False)
    else:
        assert {name: row[name] for name in ("verdict", *wanted)} == pytest.approx(
            {"verdict": "pass"} | wanted
        )


QUOTA = "You exceeded your current quota, please check your plan and billing details."
# Each is a status, a body and headers, and what becomes of the run when its first call gets them.
REFUSED = {
    "OpenAI's quota": (429, error(QUOTA, type="insufficient_quota", code="insufficient_quota"), {}, "failed"),
    "a quota in a 200 body": (200, error(QUOTA, code="insufficient_quota"), {}, "failed"),
    "OpenRouter's credits in a 200 body": (200, error("Add more", code=402), {}, "failed"),
    "Anthropic's usage limits": (
        400,
        error("You have reached your specified API usage limits."),
        {},
        "failed",
    ),
    "Anthropic's balance": (400, error("Your credit balance is too low to access the API."), {}, "failed"),
    "Gemini's quota for a day": (
        429,
        [error(QUOTA, details=[{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}])],
        {},
        "failed",
    ),
    "Gemini's quota for a minute": (
        429,
        [
            error(
                QUOTA, details=[{"violations": [{"quotaId": "GenerateRequestsPerMinutePerProjectPerModel"}]}]
            )
        ],
        {"Retry-After": "0"},
        "retried",
    ),
    "Anthropic's overload": (
        529,
        error("Overloaded", type="overloaded_error"),
        {"Retry-After": "0"},
        "retried",
    ),
    "a 429 in a 200 body": (200, error("Slow down", code=429), {}, "retried"),
    "Azure's retry-after-ms": (
        429,
        error("Slow down"),
        {"retry-after-ms": "20", "Retry-After": "400"},
        "retried",
    ),
    "OpenAI's request over a minute's tokens": (
        429,
        error(
            "Request too large for gpt-4o on tokens per min (TPM): Limit 30000", code="rate_limit_exceeded"
        ),
        {},
        "error",
    ),
    "a validation error that quotes the prompt": (
        422,
        {"detail": [{"input": "insufficient funds"}]},
        {},
        "error",
    ),
}


@pytest.mark.parametrize(("status", "body", "headers", "outcome"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_stops_the_run_is_waited_out_or_costs_one_case(
    run, provider, track, status, body, headers, outcome
):
    provider.answer = lambda request: (
        provider.prompts[-1] if provider.requests[1:] else reply(body, status, **headers)
    )
    (ended,) = run(echo_cases(2), track(), concurrency=1)
    assert (ended.status, ended.summary.passed, len(provider.requests)) == {
        "failed": ("failed", 0, 1),
        "retried": ("finished", 2, 3),
        "error": ("finished", 1, 2),
    }[outcome]
    assert ("quota or credit is used up" in ended.message) == (outcome == "failed")


def test_reasoning_without_an_answer_is_an_error_for_every_kind_of_track(workspace, run, provider):
    text = "<think>It may be Paris"
    provider.answer, provider.serve = lambda body: text, lambda call: {"text": text}
    agent = {
        "name": "agent",
        "http": {"url": f"{provider.origin}/api/a", "body": "{query}"},
        "answer": "text",
    }
    tracks = [provider.track(), agent, {"recorded": "said"}, {"function": lambda asked: text}]
    reasons = {
        rows_of(workspace, ended)[0]["reason"] for ended in run([{"input": "q", "said": text}], *tracks)
    }
    assert reasons == {"The reply has reasoning and no answer. It thought: It may be Paris"}


def test_a_model_may_say_nothing_after_its_tools(run, provider, track):
    provider.answer = lambda body: completion(None) if body["messages"][1:] else calling("hours")
    cases = [{"input": "q", "tool_calls": "hours"}]
    assert run(cases, track(tools=[{"name": "hours"}]), metrics=["tool_calls"])[0].summary.passed == 1


def test_a_long_number_and_half_an_emoji_in_a_tool_call(workspace, run, provider, track):
    arguments = {"id": 10**21 + 1, "note": "ok \ud83d"}
    provider.answer = lambda body: "Done" if body["messages"][1:] else calling("order", **arguments)
    provider.serve = lambda call: arguments
    tool = {"name": "order", "writes": False, "request": {"url": f"{provider.origin}/api/orders"}}
    agent = {
        "name": "agent",
        "http": {"url": f"{provider.origin}/api/a", "body": "{query}"},
        "answer": "note",
        "tool_calls": "calls",
    }
    function = {
        "function": lambda text: {"output": "", "tool_calls": [{"name": "order", "arguments": arguments}]}
    }
    cases = [{"input": "q", "tool_calls": [{"name": "order", "arguments": {"id": 10**21}}]}]
    ours, theirs, coded = run(cases, track(tools=[tool]), agent, function, metrics=["tool_calls"])
    kept = {"id": 10**21 + 1, "note": "ok �"}
    for ended in (ours, coded):
        (row,) = rows_of(workspace, ended)
        assert (row["verdict"], row["tool_calls"][0]["arguments"]) == ("fail", kept)
        assert all(workspace.runs.export(ended, kind) for kind in ("csv", "xlsx"))
    assert (kept in [call.body for call in provider.received], rows_of(workspace, theirs)[0]["output"]) == (
        True,
        "ok �",
    )


@pytest.mark.parametrize("status", [402, 404, 422])
def test_an_agent_s_refusal_of_one_case_is_that_case_s_error(run, provider, status):
    provider.serve = lambda call: (
        refusal(status, "insufficient funds") if call.body == "q0" else {"a": call.body}
    )
    agent = {"name": "agent", "http": {"url": f"{provider.origin}/api/a", "body": "{query}"}, "answer": "a"}
    (ended,) = run(echo_cases(3), agent, concurrency=1)
    assert (ended.status, ended.summary.errors, ended.summary.passed) == ("finished", 1, 2)


def test_an_agent_that_knows_no_case_is_at_the_wrong_address(run, provider):
    provider.serve = lambda call: refusal(404)
    agent = {"name": "agent", "http": {"url": f"{provider.origin}/api/a", "body": "{query}"}}
    assert (run(echo_cases(100), agent, concurrency=1)[0].status, len(provider.received)) == ("failed", 20)


@pytest.mark.parametrize("concurrency", [None, 2])
def test_one_model_s_rate_limit_holds_up_no_other(workspace, run, provider, concurrency):
    def answer(body):
        if body["model"] == "busy":
            return refusal(429, **{"Retry-After": "200"})
        if Counter(body["model"] for body in provider.requests)["stand-in"] == 40:
            workspace.runs.stop(1)
        return body["messages"][-1]["content"]

    provider.answer, provider.delay = answer, 0.01
    started = time.monotonic()
    busy, free = run(
        echo_cases(40), provider.track("busy", model="busy"), provider.track(), concurrency=concurrency
    )
    assert (busy.status, free.summary.passed, time.monotonic() - started < 100) == ("stopped", 40, True)
    assert provider.most_in_flight <= (concurrency or 80)


def test_the_longest_answer_reaches_a_model_that_rejects_max_tokens(run, provider, track):
    no = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    provider.answer = lambda body: (
        refusal(400, no) if "max_tokens" in body else body["messages"][-1]["content"]
    )
    (ended,) = run(echo_cases(30), track(max_tokens=50), concurrency=4)
    assert (ended.summary.passed, provider.requests[-1]["max_completion_tokens"]) == (30, 50)


def test_the_timeout_reaches_litellm(run, provider):
    run(echo_cases(1), {"model": "openai/stand-in", "api_base": provider.url, "timeout": 1234})
    assert float(provider.headers[0]["x-stainless-read-timeout"]) == 1234


def test_earlier_turns_reasoning_goes_back_with_their_tool_calls(run, provider, track):
    def answer(body):
        function = {"name": "hours", "arguments": "{}"}
        made = (
            []
            if body["messages"][-1]["role"] == "tool"
            else [{"id": "c", "type": "function", "function": function}]
        )
        return completion(
            "Open", reasoning_content=f"thought {len(provider.requests)}", tool_calls=made or None
        )

    provider.answer = answer
    run([{"turns": ["a", "b"]}], track(tools=[{"name": "hours"}]))
    own = [message for message in provider.requests[-1]["messages"] if message["role"] == "assistant"]
    assert [message["reasoning_content"] for message in own] == ["thought 1", "thought 2", "thought 3"]


@pytest.mark.parametrize(("texts", "numbers", "unions"), [(10, 6, 16), (11, 6, 6), (0, 17, 0)])
def test_a_schema_has_no_more_nullable_values_than_claude_takes(texts, numbers, unions):
    columns = [Field(name=f"n{at}", type="number") for at in range(numbers)]
    fields = (
        *(Field(name=f"t{at}") for at in range(texts)),
        Field(name="lines", type="items", columns=columns),
    )
    assert json.dumps(json_schema(fields)).count('"null"') == unions


def test_ollama_is_asked_through_its_chat_api(run, provider):
    provider.serve = lambda call: {"message": {"role": "assistant", "content": "q0"}, "done": True}
    (ended,) = run(echo_cases(1), {"model": "ollama/small", "api_base": provider.origin})
    assert (ended.summary.passed, [call.path for call in provider.received]) == (1, ["/api/chat"])


def test_tiered_and_cached_prices_of_litellm_s_table():
    # Google's list: $1.25 and $10 up to 200,000 tokens in, and $2.50 and $15 beyond. The cache costs a tenth.
    gemini = price_by_name("gemini/gemini-2.5-pro")
    assert [gemini.of(200_000, 1000), gemini.of(400_000, 1000)] == pytest.approx([0.26, 1.015])
    assert gemini.of(100_000, 0, cached=80_000) == pytest.approx(0.035)
    # Alibaba's: $0.05 and $0.40 up to 256,000, and $0.25 and $2 beyond.
    qwen = price_by_name("dashscope/qwen-flash")
    assert [qwen.of(100_000, 1000), qwen.of(400_000, 1000)] == pytest.approx([0.0054, 0.102])


@pytest.fixture
def secure(tmp_path):
    """A server with a certificate of its own making, and that certificate's file."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1"
    address = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*making.split(), *address, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = Provider(context)
    yield server, certificate
    server.close()


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_an_untrusted_certificate_is_named_until_it_is_trusted(
    workspace, run, track, secure, monkeypatch, variable
):
    server, certificate = secure
    (refused,) = run(echo_cases(1), track(server=server))
    assert (refused.status, "is not trusted (self-signed certificate)" in refused.message) == ("failed", True)
    monkeypatch.setenv(variable, str(certificate))
    assert workspace.runs.resume(refused)[0].summary.passed == 1


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", ""), ("all_proxy", "http://")])
def test_the_usual_proxy_variables(run, provider, track, monkeypatch, variable, scheme):
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, scheme + provider.origin.removeprefix("http://"))
    provider.url = "http://models.invalid/v1"
    assert (run(echo_cases(1), track())[0].summary.passed, provider.headers[0]["Host"]) == (
        1,
        "models.invalid",
    )


def test_a_key_in_a_query_is_sent_and_never_stored(workspace, run, provider, home, cli, tmp_path):
    key = "Zx81-hunter2"
    provider.answer = lambda body: refusal(400, f"Bad request to ?code={key}")
    provider.serve = lambda call: {"a": f"I got {call.path}"}
    provider.files["cases.csv"] = "input\nq\n"
    workspace.connections.add("Ours", address=f"{provider.url}?sig={key}&api-version=2024-10-21")
    workspace.datasets.import_file(f"{provider.origin}/files/cases.csv?sas={key}", "linked")
    agent = {"name": "agent", "http": {"url": f"{provider.origin}/api/a?x={key}&q={{query}}"}, "answer": "a"}
    model = provider.track(base_url=f"{provider.url}?code={key}")
    judge = {"type": "correctness", "judge": {"model": "j", "base_url": f"{provider.url}?k={key}"}}
    run("linked", model, agent, {"model": "m", "connection": "Ours"}, metrics=[judge])
    assert provider.received[0].path == f"/api/a?x={key}&q=q"
    assert set(provider.queries) >= {f"code={key}", f"sig={key}&api-version=2024-10-21", f"sas={key}"}
    assert [run.version for run in workspace.run("test")] == [1, 1, 1]
    cli("report", 1, 2, 3, "-o", "report.html")
    assert [key.encode() in file.read_bytes() for file in (workspace.backup(), tmp_path / "report.html")] == [
        False,
        False,
    ]


def test_vertex_ai_works_as_installed(run, provider, write, monkeypatch):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()
    )
    account = {"type": "service_account", "project_id": "p", "client_email": "a@example.com"}
    account |= {"private_key": key.decode(), "token_uri": f"{provider.origin}/api/token"}
    monkeypatch.setenv("VERTEXAI_CREDENTIALS", str(write("account.json", account)))
    provider.serve = lambda call: {"access_token": "granted", "expires_in": 3600}
    provider.answer = lambda body: web.json_response(
        {
            "candidates": [{"content": {"role": "model", "parts": [{"text": "q0"}]}, "finishReason": "STOP"}],
            "usageMetadata": {},
        }
    )
    (ended,) = run(
        echo_cases(1), {"model": "vertex_ai/gemini-2.5-flash", "api_base": f"{provider.url}/gemini"}
    )
    assert (ended.summary.passed, provider.headers[0]["Authorization"]) == (1, "Bearer granted")


def test_a_plain_word_in_a_query_stays_in_answers(workspace, run, provider):
    provider.serve = lambda call: {"a": "Try the electronics aisle"}
    url = f"{provider.origin}/api/a?department=electronics&q={{query}}"
    (row,) = rows_of(workspace, *run(echo_cases(1), {"name": "agent", "http": {"url": url}, "answer": "a"}))
    assert row["output"] == "Try the electronics aisle"


def test_a_redirect_is_not_followed(run, provider, other_server, track):
    provider.answer = lambda body: web.Response(
        status=307, headers={"Location": f"{other_server.url}/chat/completions"}
    )
    assert ("redirects" in run(echo_cases(1), track())[0].message, other_server.requests) == (True, [])


def test_a_model_of_the_responses_api_keeps_its_cost(run, provider):
    text = {"type": "output_text", "text": "q0", "annotations": []}
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [text]}
    usage = {"input_tokens": 100, "output_tokens": 1000, "total_tokens": 1100}
    body = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5-pro", "status": "completed"}
    provider.answer = lambda request: reply(body | {"error": None, "output": [message], "usage": usage})
    (ended,) = run(echo_cases(1), {"model": "openai/gpt-5-pro", "api_base": provider.url})
    # At $15 and $120 for a million.
    assert (ended.summary.passed, ended.summary.cost) == (1, pytest.approx(0.1215))


def test_a_filtered_ruling_is_not_taken_for_a_lack_of_structured_output(run, provider):
    provider.answer = lambda body: completion(None, finish_reason="content_filter")
    judge = {"type": "correctness", "judge": {"model": "j", "base_url": provider.url}}
    run([{"input": "q", "expected": "a", "said": "a"}], {"recorded": "said"}, metrics=[judge])
    assert ["response_format" in body for body in provider.requests] == [True]


def test_a_429_in_a_200_body_is_a_rate_limit_and_no_server_error(
    workspace, run, provider, track, monkeypatch
):
    monkeypatch.setitem(calls._ATTEMPTS, "refused", 1)
    provider.answer = lambda body: reply(error("Slow down", code=429))
    (row,) = rows_of(workspace, *run(echo_cases(1), track()))
    assert ("The rate limit was reached" in row["reason"], len(provider.requests)) == (True, 1)


def test_arguments_with_a_bare_line_break_are_no_json():
    assert tool_call_of({"name": "note", "arguments": '{"text": "a\nb"}'}).error_code == "invalid_arguments"


def test_an_editor_may_type_a_query_s_value_and_not_name_a_hidden_one(workspace, provider):
    workspace.members.set("editor@example.com", "editor")
    workspace.connections.add("Shop", address=provider.origin, serves_models=False)
    tracks = workspace.acting_as("editor@example.com").tracks
    typed = tracks.create("a", http={"connection": "Shop", "path": "/ask?department=electronics&q={query}"})
    hidden = typed.published.spec.http.path.replace("/ask", "/echo")
    with pytest.raises(AccessError, match="hidden value"):
        tracks.create("b", http={"connection": "Shop", "path": hidden})
