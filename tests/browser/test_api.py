"""The REST API and the senders of traffic, against the real app."""

import gzip
import json
import os
import re
import subprocess
import sys
import time
from datetime import UTC, datetime
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from playwright.sync_api import expect
from starlette.requests import HTTPConnection as Connection

from evalcore import Workspace
from evalcore.api.admission import Admission
from evalcore.workspace.bundle import ROOT
from evalcore.workspace.served import COOKIE
from tests.browser.app import User, serving
from tests.helpers import echo_cases, eventually, free_port
from tests.provider import refusal
from tests.test_traffic import stored_bytes

TURN = {"time": datetime.now(UTC).isoformat(), "agent": "a"}
APPLICATION = """
import asyncio, sys, evalcore, litellm
litellm.callbacks.append(evalcore.LitellmCallback("bot", "v1", url=sys.argv[1], with_text=True))
litellm.callbacks.append(evalcore.LitellmCallback("bot", "v1", url=sys.argv[3]))
call = {"model": "openai/gpt-4o-mini", "api_base": sys.argv[2], "api_key": "MARKER", "max_retries": 0}
def ask(text): return {"messages": [{"role": "user", "content": text}], "user": "MARKER-1", **call}
async def later():
    await litellm.acompletion(**ask("MARKER"), metadata={"turn_id": "mine"})
    await asyncio.sleep(0.5)
router = litellm.Router([{"model_name": "ours", "litellm_params": call}], num_retries=1)
print(router.completion("ours", ask("fail once")["messages"], user="MARKER-1").choices[0].message.content)
asyncio.run(later())
try:
    litellm.completion(**ask("fail"))
except litellm.BadRequestError:
    pass
"""


def request(url, method, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request(
        method, path, body if body is None or isinstance(body, bytes) else json.dumps(body), headers
    )
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response.status, json.loads(content) if response.getheader(
        "Content-Type"
    ) == "application/json" and content else content


def test_the_documented_benchmark_with_curl(app, provider, write, tmp_path, user):
    provider.answer = lambda body: "Paris" if body["model"] == "large" else "Lyon"
    write("cases.csv", "input,expected\nFrance,Paris\n")
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.S)[1]
    subprocess.run(
        ["sh", "-ec", script],
        env=os.environ | {"EVALCORE_URL": app, "MODELS": provider.url, "no_proxy": "*"},
        check=True,
    )
    (comparison,) = json.loads((tmp_path / "comparison.json").read_bytes())["comparisons"]
    assert (comparison["regressions"], "Lyon" in (tmp_path / "new.csv").read_text(encoding="utf-8")) == (
        1,
        True,
    )
    user.page.goto(f"{app}/api/v1/docs")
    user.sees("Start Benchmark")


def test_runs_pages_and_errors(app, provider):
    def api(method, path, body=None, **headers):
        return request(app, method, f"/api/v1{path}", body, **headers)

    provider.delay = 0.3
    api("POST", "/connections", {"name": "c", "address": provider.url, "key": "MARKER"})
    assert "MARKER" not in str(api("GET", "/connections"))
    api("POST", "/datasets", {"name": "d"})
    assert api("POST", "/datasets/d/cases", echo_cases(30))[0] == 201
    page = api("GET", "/datasets/d/cases?offset=28&limit=5")[1]
    assert ([case["id"] for case in page["cases"]], page["total"]) == (["28", "29"], 30)
    api("POST", "/tracks", {"name": "t", "connection": "c", "model": "m"})
    api("POST", "/metrics", {"type": "exact_match", "name": "same"})
    api(
        "POST",
        "/benchmarks",
        {"name": "b", "dataset": "d", "tracks": ["t"], "metrics": ["same"], "concurrency": 1},
    )
    assert api("POST", "/benchmarks/b/runs")[0] == 202
    eventually(lambda: provider.requests)
    api("POST", "/runs/1/stop")
    assert api("GET", "/runs/1?wait=30")[1]["status"] == "stopped"
    provider.delay = 0
    api("POST", "/runs/1/resume")
    assert (api("GET", "/runs/1?wait=30")[1]["metrics"]["same"], len(provider.requests)) == (1, 30)
    assert [row["output"] for row in api("GET", "/runs/1/rows?offset=3&limit=1")[1]["rows"]] == ["q3"]
    assert api("DELETE", "/runs/1")[0] == 204

    own = {"model": "m", "base_url": provider.url, "api_key_env": "HOME"}
    agent = {"name": "x", "http": {"base_url": provider.origin, "api_key_env": "HOME"}}
    packed = {"Content-Encoding": "gzip"}
    refused = [
        (api("GET", "/runs/1"), 404, "no run 1"),
        (api("GET", "/nothing"), 404, "See /api/v1/docs"),
        (api("GET", "/runs?limit=0"), 422, "'limit'"),
        (api("POST", "/datasets", {"name": "d"}), 409, "already exists"),
        (api("POST", "/datasets", b"{"), 422, "not JSON"),
        (api("DELETE", "/tracks/t"), 422, "part of the benchmark"),
        (api("POST", "/tracks", {"name": "x", **own}), 422, "saved 'connection'"),
        (api("POST", "/tracks", agent), 422, "saved 'connection'"),
        (api("POST", "/metrics", {"type": "correctness", **own}), 422, "saved 'connection'"),
        (
            api("POST", "/benchmarks", {"name": "x", "dataset": "d", "tracks": [1], "simulator": own}),
            422,
            "saved 'connection'",
        ),
        (api("POST", "/tracks", {"name": "x", "function": "os:getcwd"}), 422, "Python function"),
        (api("POST", "/metrics", {"type": "function", "function": "os:getcwd"}), 422, "Python function"),
        (api("POST", "/turns", [{"agent": "a"}]), 422, "Turn 1: 'time' is required"),
        (api("POST", "/turns", b"", **{"Content-Length": str(2**25)}), 413, "over the limit"),
        (api("POST", "/turns", gzip.compress(b" " * 2**25), **packed), 413, "over the limit"),
        (api("DELETE", "/turns"), 422, "which turns"),
        (api("GET", "/operations?time_zone=../x"), 422, "time zone"),
    ]
    assert [
        (got, reply)
        for (got, reply), status, cause in refused
        if got != status or cause not in reply["error"]
    ] == []
    # OTLP asks for 400, with a Status in the request's own encoding.
    status, reply = api("POST", "/traces", b"\xff\xff", **{"Content-Type": "application/x-protobuf"})
    assert (status, b"not an OTLP" in reply) == (400, True)
    assert api("POST", "/turns", gzip.compress(json.dumps([TURN, {}]).encode()), **packed)[1]["stored"] == 1


def test_the_real_exporter_and_real_litellm_calls_reach_the_page(app, provider, user, workspace, home):
    user.open("operations")
    user.sees("No traffic yet")
    tracing = TracerProvider(resource=Resource({"service.name": "shop", "service.version": "2"}))
    tracing.add_span_processor(
        SimpleSpanProcessor(OTLPSpanExporter(f"{app}/v1/traces", compression=Compression.Gzip))
    )
    span = tracing.get_tracer("test").start_as_current_span
    totals = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.usage.input_tokens": 3_000_000,
        "user.id": "MARKER-2",
    }
    with span("MARKER", attributes=totals):
        for model, tokens in (("gpt-4o-mini", 2_000_000), ("gpt-4o", 1_000_000)):
            with span(
                "chat",
                attributes={
                    "gen_ai.request.model": model,
                    "gen_ai.usage.prompt_tokens": tokens,
                    "gen_ai.prompt": "MARKER",
                },
            ):
                pass
        with pytest.raises(KeyError), span("tool", attributes={"gen_ai.tool.name": "get_order"}):
            raise KeyError("MARKER")
    with span("GET /health"):
        pass

    refusals = {"fail": 400, "fail once": 500}
    provider.answer = lambda body: (
        refusal(status, "MARKER")
        if (status := refusals.pop(body["messages"][0]["content"], None))
        else "MARKER"
    )
    offline = {
        "LITELLM_OFFLINE_MODE": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
        "LITELLM_MODE": "PRODUCTION",
    }
    workspace.watching.set("bot", [{"type": "contains", "phrases": "MARK", "name": "fits"}])
    command = [sys.executable, "-c", APPLICATION, app, provider.url, f"http://127.0.0.1:{free_port()}"]
    assert (
        "MARKER"
        in subprocess.run(
            command, env=os.environ | offline, capture_output=True, text=True, check=True
        ).stdout
    )
    assert (
        request(
            app,
            "POST",
            "/api/v1/feedback",
            {"id": "mine", "feedback": "down", "feedback_reason": "<i>Slow</i>"},
        )[0]
        == 200
    )

    eventually(lambda: workspace.traffic.operations().totals.scores == {"fits": (2, 2)})

    # gpt-4o-mini costs $0.15 and $0.60 a million tokens, and gpt-4o $2.50 a million in.
    user.open("operations?view=Agents")
    expect(user.rows("All agents")).to_contain_text(
        ["bot3133.3%$0.0045< $0.0001", "shop110.0%$2,800.00$2.80"]
    )
    user.page.get_by_role("tab", name="Errors and feedback").click()
    expect(user.rows("Failed tool calls")).to_contain_text(["get_orderKeyError1"])
    user.sees("75% of these turns come from one person")
    user.sees("<i>Slow</i>")
    user.choose("Agent", "shop")
    user.click("7 days")
    expect(user.page.get_by_role("group", name="Total cost")).to_contain_text("$2.80")
    assert "agent=shop&days=7" in user.page.url
    user.choose("Agent", "All agents")
    assert b"MARKER" not in stored_bytes(home)

    user.rows("Recent issues").filter(has_text="BadRequestError").click()
    box = user.page.get_by_role("combobox", name="Dataset")
    box.fill("From traffic")
    box.press("Enter")
    user.fill("Input", "Where is my order?")
    user.click("Add case")
    eventually(lambda: workspace.datasets.find("From traffic") and workspace.cases.all("From traffic"))
    user.click("Delete turns")
    user.fill("Of this user", "MARKER-1")
    user.page.get_by_role("button", name=re.compile(r"Delete [1-9]\d* turn")).click()
    user.sees("Deleted")
    user.page.get_by_role("tab", name="Agents").click()
    expect(user.rows("All agents")).to_have_count(1)


def test_a_playground_turn_counts_and_leaves_no_text(user, workspace, provider, home):
    workspace.connections.add("c", address=provider.url)
    workspace.tracks.create("ours", connection="c", model="m")
    user.open("playground")
    user.page.get_by_placeholder("Your message").fill("MARKER " * 2000)
    user.page.keyboard.press("Enter")
    user.sees("tokens in: 10")
    user.open("operations")
    expect(user.rows("By version")).to_contain_text(["v1oursDraft"])
    assert b"MARKER" not in stored_bytes(home)


@pytest.mark.parametrize("client", ["192.0.2.7", "::ffff:192.0.2.7"])
def test_another_machine_needs_a_token_whatever_host_it_names(client):
    scope = {"type": "http", "path": "/", "client": (client, 1), "headers": [(b"host", b"localhost:8501")]}
    assert Admission(Workspace).of(Connection(scope)).status == 401


def test_beyond_loopback_pages_and_api_need_a_token_however_it_is_started(browser, workspace, home):
    port, first = free_port(), workspace.tokens.create("first")
    command = [sys.executable, "-m", "uvicorn", "app:app", "--host", "0.0.0.0", "--port", str(port)]
    with serving(command, port, cwd=ROOT) as url:
        assert [request(url, "GET", path)[0] for path in ("/", "/api/v1/runs", "/api/v1/docs")] == [401] * 3
        user = User(browser.new_context().new_page(), url)
        user.page.goto(f"{url}/settings")
        for secret in ("wrong", first):
            user.page.get_by_label("Access token").fill(secret)
            user.page.get_by_role("button", name="Sign in").click()
        user.click("New token")
        user.fill("Token name", "sender")
        user.page.get_by_role("button", name="Create").dblclick()
        user.settle()
        sender = user.page.get_by_role("dialog").locator("code").inner_text().strip()
        bearer = {"Authorization": f"Bearer {sender}"}
        asked = [
            ("POST", "/api/v1/turns", [TURN]),
            ("DELETE", "/api/v1/turns?agent=a"),
            ("GET", "/api/v1/runs"),
            ("GET", "/"),
        ]
        assert [request(url, *call, **bearer)[0] for call in asked] == [200, 403, 403, 403]
        assert sender.encode() not in stored_bytes(home)

        other = User(user.page.context.new_page(), url)
        other.open("settings")
        (cookie,) = (
            f"{COOKIE}={cookie['value']}"
            for cookie in user.page.context.cookies()
            if cookie["name"] == COOKIE
        )
        assert request(url, "GET", "/api/v1/runs", Cookie=cookie)[0] == 200
        other.page.get_by_role("link", name="Sign out").click()
        other.sees("Someone who is signed in can make you one")
        assert request(url, "GET", "/api/v1/runs", Cookie=cookie)[0] == 401
        user.page.keyboard.press("Escape")
        user.sees("Someone who is signed in can make you one")

        workspace.tokens.revoke("first")
        assert request(url, "GET", "/api/v1/runs", Authorization=f"Bearer {first}")[0] == 401


def test_a_drop_in_quality_reaches_home_and_a_webhook_and_a_benchmark_is_scheduled(
    app, user, workspace, provider, run
):
    run(echo_cases(1), provider.track())
    user.open("settings")
    user.click("Add a channel")
    user.click("Webhook")
    user.page.get_by_label("Address", exact=True).fill(f"{provider.origin}/api/hook")
    # This leads to the box's eye.
    user.press("Tab")
    user.click("Try it and save")
    user.sees("the channel is saved")
    turns = [
        {"id": at, "agent": "support", "user": at % 500, "time": time.time() - 120 * (2800 - at)}
        | {
            "version": f"v{1 + at // 1400}",
            "feedback": "down" if at % 50 < (6 if at < 1400 else 31) else "up",
        }
        for at in range(2800)
    ]
    request(app, "POST", "/api/v1/turns", turns)
    eventually(lambda: provider.received[1:])
    sentence, link = provider.received[1].body["message"].splitlines()
    assert "Thumbs down rose after v2 of support was published: 62.0% of 1,400 rated turns" in sentence
    user.go_to("Home")
    user.sees("against 12.0% of 1,400 rated turns on v1")
    user.open(link.removeprefix(f"{app}/"))
    expect(user.page.get_by_role("img", name="Thumbs down per day")).to_be_visible()
    user.click("Dismiss")
    user.click("Dismiss it")
    assert (workspace.alerts.open(), len(provider.received)) == ([], 2)

    user.go_to("Benchmarks")
    user.rows("Benchmarks").first.click()
    user.click("Schedule")
    user.click("Weekly")
    user.click("Save the schedule")
    user.sees("Scheduled: At 02:00 on Monday")
