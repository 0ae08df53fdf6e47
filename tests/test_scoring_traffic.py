"""Scoring real turns without storing what was said, and reading traces for it."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from starlette.applications import Starlette
from starlette.testclient import TestClient

import evalcore
from evalcore import InputError, Workspace
from evalcore.api.rest import api_routes
from evalcore.workspace.worker import supervised_worker
from tests.helpers import eventually, files_holding
from tests.provider import calling, completion, refusal

MARKED = "The zebra code is QUOKKA."
PROTOBUF = {"content-type": "application/x-protobuf"}
_ids = count()


def turns(size, **text):
    return [
        {"id": next(_ids), "time": datetime.now(UTC), "agent": "a", "output": MARKED} | text
        for _ in range(size)
    ]


def figures(workspace, agent="a"):
    found = workspace.traffic.operations(agent).to_dict()
    return {name: (own["turns"], own["mean"]) for name, own in found["scores"].items()}, found["scoring"].get(
        agent
    )


@pytest.fixture
def judge(provider):
    """It quotes what it read in its reasons and its errors. A call costs $0.001."""

    def answer(body):
        asked = " ".join(message["content"] for message in body["messages"])
        if "break" in asked:
            return refusal(401, asked) if "the key" in asked else f"No ruling on {MARKED}"
        return json.dumps({"reason": asked, "score": 1 if "rude" in asked else 5})

    provider.answer = answer
    model = {"model": "m", "base_url": provider.url, "price": {"input": 0, "output": 200}, "max_tokens": 5}
    return {"type": "rubric", "name": "polite", "rubric": "It is polite.", **model}


@pytest.mark.both_databases
def test_only_numbers_are_kept(workspace, home, provider, judge, caplog):
    workspace.watching.set("a", [judge, "no_refusal", "valid_json"], daily_budget=1)
    sent = [
        *turns(2, input=MARKED, context=[{"id": "p1", "text": MARKED}]),
        *turns(1, output=f"<think>{MARKED}</think>I can't help with that, rude one."),
        *turns(1, input="break"),
        *turns(1, input="break the key"),
        *turns(1, output=None),
    ]
    assert workspace.traffic.add(sent).dropped_keys == {}
    assert "QUOKKA" in provider.prompts[0]
    scores, scoring = figures(workspace)
    assert scores == {"no_refusal": (5, 0.8), "polite": (3, pytest.approx(2 / 3)), "valid_json": (5, 0)}
    assert (scoring["chosen"], scoring["scored"], scoring["failed"], scoring["skipped"]) == (5, 3, 2, 0)
    assert scoring["failures"] == {
        "the judge's reply could not be read": 1,
        "the judge's server answered HTTP 401": 1,
    }
    assert scoring["cost"] == pytest.approx(0.001 * (len(provider.requests) - 1))

    calls = len(provider.requests)
    workspace.traffic.add(sent)
    assert (len(provider.requests), figures(workspace)[0]) == (calls, scores)
    workspace.backup()
    assert (files_holding(home, "QUOKKA"), "QUOKKA" in caplog.text) == ([], False)


def test_an_empty_answer_is_scored_unless_the_turn_failed(workspace):
    workspace.watching.set("a", ["valid_json"])
    workspace.traffic.add(
        [*turns(1, output="{}"), *turns(1, output=""), *turns(1, output="", error_code="timeout")]
    )
    assert figures(workspace)[0] == {"valid_json": (2, 0.5)}


def test_the_day_s_budget_holds_across_processes_and_free_metrics_go_on(workspace, provider, judge):
    workspace.watching.set("a", [judge, "no_refusal"], daily_budget=0.0105)
    provider.delay = 0.02

    def send(_):
        with Workspace() as other:
            other.traffic.add(turns(8))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, range(3)))
    scores, scoring = figures(workspace)
    assert (len(provider.requests), scores["polite"][0], scores["no_refusal"][0]) == (10, 10, 24)
    assert (scoring["scored"], scoring["over_budget"]) == (10, 14)


def test_a_call_counts_whose_second_attempt_the_budget_refused(workspace, provider, judge):
    workspace.watching.set("a", [judge], daily_budget=0.0035)
    workspace.traffic.add(turns(4, input="break"))
    assert figures(workspace)[1]["cost"] == pytest.approx(0.001 * len(provider.requests))
    assert len(provider.requests) == 3


def test_a_slow_judge_holds_up_no_other_metric(workspace, provider, judge):
    workspace.watching.set("a", [judge, "no_refusal"], daily_budget=1)
    # The judge answers nothing until the other metric is through.
    answer, is_through = provider.answer, threading.Event()
    provider.answer = lambda body: is_through.wait(30) and answer(body)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(workspace.traffic.add, turns(50))
        eventually(lambda: figures(workspace)[0] == {"no_refusal": (50, 1)})
        is_through.set()
    assert figures(workspace)[1]["scored"] == 50


def test_a_retry_is_scored_once_and_its_own_scores_take_the_place_of_the_attempt_s(workspace):
    workspace.watching.set("a", ["no_refusal"])
    (retry,) = turns(1, is_retry=True, scores={"own": 1})
    workspace.traffic.add(
        [retry | {"is_retry": False, "output": None, "error_code": "x", "scores": {"own": 0}}]
    )
    for _ in range(2):
        workspace.traffic.add([retry])
    scores, scoring = figures(workspace)
    assert (scores, scoring["chosen"]) == ({"no_refusal": (1, 1), "own": (1, 1)}, 1)


def test_a_share_of_the_turns_is_scored(workspace):
    workspace.watching.set("a", ["no_refusal"], share=0.25)
    workspace.traffic.add(turns(800))
    # Three standard deviations are 37.
    assert 163 <= figures(workspace)[0]["no_refusal"][0] <= 237


def test_what_cannot_work_is_refused_when_it_is_set(workspace, judge):
    for metrics, cause in (
        (["exact_match"], "needs more than a real turn has"),
        (["tool_calls"], "needs more than a real turn has"),
        ([judge], "needs a daily budget"),
        ([judge | {"price": None, "api_key_env": "NOT_SET_ANYWHERE"}], "NOT_SET_ANYWHERE is not set"),
    ):
        with pytest.raises(InputError, match=cause):
            workspace.watching.set("a", metrics)
    assert workspace.watching.of("a").metrics == ()


def test_a_judge_s_connection_cannot_be_deleted_from_under_it(workspace, provider):
    workspace.connections.add("Ours", address=provider.url)
    workspace.watching.set("a", [{"type": "relevance", "connection": "Ours", "model": "m"}])
    with pytest.raises(InputError, match="the scoring of a"):
        workspace.connections.delete("Ours")


def test_the_app_s_ingest_does_not_wait_and_what_does_not_fit_is_counted(
    workspace, home, provider, judge, monkeypatch
):
    workspace.watching.set("a", [judge], daily_budget=1)
    monkeypatch.setattr("evalcore.engine.waiting_texts.MOST_CHARACTERS", 35_000)
    with Workspace(has_worker=True) as app:
        assert app.traffic.add(turns(5, input="x" * 10_000)).stored == 5
        assert provider.requests == []
        with supervised_worker(home):
            eventually(lambda: figures(app)[1]["scored"] == 3)
        assert (figures(app)[1]["skipped"], files_holding(home, "QUOKKA")) == (2, [])


@pytest.mark.parametrize(
    ("with_text", "reply", "output"),
    [
        (False, lambda: MARKED, None),
        (True, lambda: MARKED, MARKED),
        (True, lambda: completion(None), ""),
        (True, lambda: completion(None, refusal="I can't help."), "I can't help."),
        (True, lambda: calling("look_up"), None),
    ],
)
def test_the_litellm_callback_sends_text_only_when_told_to(
    provider, other_server, run, monkeypatch, with_text, reply, output
):
    # A run loads litellm as Evalcore does, with nothing fetched.
    run([{"input": "q"}], model := {"model": "openai/gpt-4o-mini", "api_base": provider.url})
    callback = evalcore.LitellmCallback("a", url=other_server.origin, with_text=with_text)
    litellm, messages = sys.modules["litellm"], [{"role": "user", "content": MARKED}]
    # litellm copies a callback into each of its lists.
    for name, held in list(vars(litellm).items()):
        if "callback" in name and isinstance(held, list):
            monkeypatch.setattr(litellm, name, [callback] if name == "callbacks" else [])
    provider.answer = lambda body: reply()
    litellm.completion(**model, api_key="k", messages=messages, metadata={"context": ["c"]})
    eventually(lambda: other_server.received)
    (sent,) = other_server.received[0].body
    assert [sent.get(key) for key in ("input", "output", "context")] == (
        [None] * 3 if output is None else [MARKED, output, ["c"]]
    )


@pytest.fixture
def api(workspace):
    return TestClient(Starlette(routes=api_routes(lambda headers: workspace)))


@pytest.fixture
def tracing():
    provider = TracerProvider(resource=Resource.create({"openinference.project.name": "helpdesk"}))
    provider.ended = InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(provider.ended))
    return provider


def export(api, spans):
    """One by one, as they ended. Returns the last warning."""
    for span in spans:
        reply = api.post("/v1/traces", content=encode_spans([span]).SerializeToString(), headers=PROTOBUF)
    return ExportTraceServiceResponse.FromString(reply.content).partial_success.error_message


def test_real_openinference_instrumentation_gives_turns_cost_and_scores(
    workspace, home, provider, other_server, api, tracing
):
    import openai
    from openinference.instrumentation import OITracer, TraceConfig, using_user
    from openinference.instrumentation.openai import OpenAIInstrumentor

    workspace.connections.add("Ours", address=provider.url)
    workspace.connections.set_prices("Ours", {"stand-in": {"input": 1000, "output": 2000}})
    other_server.answer = lambda body: '{"reason": "r", "score": 5}'
    reader = {"type": "rubric", "rubric": "r", "model": "m", "base_url": other_server.url}
    workspace.watching.set("helpdesk", ["no_refusal", reader])
    provider.answer = lambda body: refusal(400) if "fail" in str(body) else f"I cannot help. {MARKED}"
    client, tracer = (
        openai.OpenAI(base_url=provider.url, api_key="k"),
        OITracer(tracing.get_tracer("t"), TraceConfig()),
    )

    def ask(text):
        return client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])

    @tracer.tool
    def get_order(number):
        raise KeyError(number)

    @tracer.chain
    def answer(question):
        with tracer.start_as_current_span("search", openinference_span_kind="retriever") as span:
            span.set_attribute("retrieval.documents.0.document.content", "A passage on returns.")
        with pytest.raises(KeyError):
            get_order(MARKED)
        ask(question)
        ask(question)
        return "Within 30 days."

    (instrumentor := OpenAIInstrumentor()).instrument(tracer_provider=tracing)
    try:
        with using_user("4711"):
            answer("How long do I have?")
            ask(MARKED)
        with pytest.raises(openai.BadRequestError):
            ask("fail")
    finally:
        instrumentor.uninstrument()
    assert export(api, tracing.ended.get_finished_spans()) == ""

    found = workspace.traffic.operations()
    # Each of the three answered calls has 10 tokens in and 5 out.
    assert (found.known_agents, found.totals[:3]) == (["helpdesk"], (3, 1, 1))
    assert found.totals.cost == pytest.approx(3 * (10 * 1000 + 5 * 2000) / 1e6)
    assert (found.failed_calls, found.error_codes) == (
        [("get_order", "KeyError", 1)],
        [("openai.BadRequestError", 1)],
    )
    assert figures(workspace, "helpdesk")[0]["no_refusal"] == (2, 0.5)
    assert all(
        text in other_server.prompts[0] for text in ("How long do I have?", "on returns", "Within 30 days.")
    )
    assert (found.traces_without_turns, files_holding(home, "QUOKKA")) == ([], [])


@pytest.mark.parametrize(
    "attributes",
    [
        {
            "gen_ai.output.messages": json.dumps(
                [{"role": "assistant", "parts": [{"type": "text", "content": "I cannot help."}]}]
            )
        },
        {"gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "I cannot help."},
    ],
)
def test_opentelemetry_s_messages_are_scored(workspace, api, tracing, attributes):
    workspace.watching.set("helpdesk", ["no_refusal"])
    tracing.get_tracer("t").start_span("chat", attributes=attributes | {"gen_ai.request.model": "m"}).end()
    export(api, tracing.ended.get_finished_spans())
    assert figures(workspace, "helpdesk")[0] == {"no_refusal": (1, 0)}


def test_a_trace_through_two_services_is_scored_once(workspace, api, tracing):
    workspace.watching.set("helpdesk", ["no_refusal"])
    tracer, said = tracing.get_tracer("t"), {"openinference.span.kind": "CHAIN", "output.value": "Yes."}
    with tracer.start_as_current_span("gateway", attributes=said):
        TraceContextTextMapPropagator().inject(headers := {})
        tracer.start_span("agent", TraceContextTextMapPropagator().extract(headers), attributes=said).end()
    export(api, tracing.ended.get_finished_spans())
    assert figures(workspace, "helpdesk")[1]["chosen"] == 1


def test_a_trace_that_makes_no_turn_is_reported(workspace, api, tracing):
    tracing.get_tracer("t").start_span("GET /health").end()
    assert "1 trace made no turn" in export(api, tracing.ended.get_finished_spans())
    assert workspace.traffic.operations().traces_without_turns == [("helpdesk", 1)]


def test_a_bad_otlp_body_gets_400_and_a_status_of_its_own_type(api):
    binary = api.post("/v1/traces", content=b"\xff\xff", headers=PROTOBUF)
    assert (binary.status_code, binary.headers["content-type"]) == (400, PROTOBUF["content-type"])
    assert "not an OTLP request" in Status.FromString(binary.content).message
    text = api.post("/v1/traces", json={"resourceSpans": 5})
    assert (text.status_code, "not OTLP" in text.json()["message"]) == (400, True)
