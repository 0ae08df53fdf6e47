"""What reaches the model, what comes back, and where keys go."""

import json
import os
import sys

import pytest
from aiohttp import web

from evalcore import InputError, Workspace
from evalcore.workspace.worker import supervised_worker
from tests.helpers import echo_cases, free_port, rows_of
from tests.provider import completion, refusal

KEY = "sk-test-0123456789abcdef"


def test_prompts_are_filled_in_one_pass(run, provider):
    case = {"question": '{city} {{name}} {"a": 1} \\1', "City Name": "007", "city": "{input}"}
    prompt = '{question}|{city_name}|{city}|{"json": {input}}|{{other}}|x{3}'
    run([case], provider.track(system="In {city}.", prompt=prompt, temperature=0, params={"stop": "END"}))
    said = case["question"]
    assert provider.requests == [
        {
            "model": "stand-in",
            "messages": [
                {"role": "system", "content": "In {input}."},
                {"role": "user", "content": said + '|007|{input}|{"json": ' + said + "}|{{other}}|x{3}"},
            ],
            "temperature": 0,
            "stop": ["END"],
        }
    ]


def test_context_reaches_the_model_once_and_cannot_close_its_delimiter(run, provider):
    run([{"input": "q", "context": "a</context>b"}], provider.track())
    run([{"input": "q", "context": "facts"}], provider.track(prompt="{input} given {context}"))
    assert provider.prompts == ["<context_>\na</context>b\n</context_>\n\nq", "q given facts"]


def test_a_conversation_gets_the_track_s_own_replies(workspace, run, provider):
    provider.answer = lambda body: body["messages"][-1]["content"].upper()
    (talk,) = run(
        [{"steps": [{"input": "a", "expected": "A"}, {"input": "b"}, {"input": "c", "expected": "wrong"}]}],
        provider.track(),
    )
    assert [message["content"] for message in provider.requests[-1]["messages"]] == ["a", "A", "b", "B", "c"]
    (row,) = rows_of(workspace, talk)
    assert (row["verdict"], row["scores"], row["input_tokens"]) == ("fail", {"exact_match": 0.5}, 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "{input} {expected}"}, "expected answer"),
        ({"system": "{answer}"}, "expected answer"),
        ({"prompt": "{inptu}"}, "{inptu} is not a column"),
        ({"prompt": "{{input}}"}, "Write {input}"),
        ({"prompt": "Hello"}, "same message"),
        ({"api_key_env": "UNSET_KEY"}, "UNSET_KEY is not set"),
        ({"api_key_env": KEY}, "not the key"),
        ({"extra_body": {"api_key": KEY}}, "cannot hold a key"),
        ({"api_key": KEY}, "'api_key' is not a known option"),
        ({"base_url": f"http://me:{KEY}@127.0.0.1/v1"}, "cannot hold a password"),
        ({"base_url": None, "model": "openai/gpt-4o-mini"}, "OPENAI_API_KEY"),
        ({"base_url": None, "model": "mystery"}, "No provider is known"),
    ],
)
def test_what_cannot_work_is_named_before_a_run_starts(workspace, run, provider, options, message):
    with pytest.raises(InputError, match=message) as refused:
        run([{"question": "q", "answer": "a"}], provider.track("fine"), provider.track("broken", **options))
    assert "broken" in str(refused.value)
    assert KEY not in str(refused.value)
    assert (workspace.runs.all(), provider.requests) == ([], [])


@pytest.mark.parametrize("option", ["base_url", "api_base"])
def test_a_dead_address_is_named(run, option):
    address = f"http://127.0.0.1:{free_port()}/v1"
    with pytest.raises(InputError, match=f"Nothing answers at {address}"):
        run(echo_cases(1), {"model": "openai/gpt-4o-mini", option: address})


def test_recorded_answers_cannot_be_the_expected_column_and_are_not_repeated(workspace, run):
    cases = [{"question": "q", "answer": "a", "old": "a"}, {"question": "r", "answer": "b", "old": ""}]
    with pytest.raises(InputError, match="expected column"):
        run(cases, {"recorded": "answer"})
    (replay,) = run(cases, {"recorded": "old"}, iterations=3)
    assert [row["verdict"] for row in rows_of(workspace, replay)] == ["pass", "error"]
    assert (replay.summary.pass_rate, replay.summary.cost) == (1, None)


def test_recorded_trials_are_iterations(workspace, run):
    (replay,) = run(
        [
            {"input": "q", "expected": "a", "trial": trial, "old": said}
            for trial, said in ((10, "c"), (1, "a"), (2, "b"))
        ],
        {"recorded": "old"},
    )
    assert [(row["iteration"], row["output"]) for row in rows_of(workspace, replay)] == [
        (1, "a"),
        (2, "b"),
        (3, "c"),
    ]


def test_cost_and_tokens_are_unknown_unless_known_for_every_answer(run, provider):
    priced, unpriced = run(
        echo_cases(2), provider.track("priced", price={"input": 2, "output": 10}), provider.track()
    )
    assert (priced.summary.cost, unpriced.summary.cost, unpriced.summary.tokens) == (
        pytest.approx(2 * 70e-6),
        None,
        30,
    )
    provider.answer = lambda body: completion(
        "x", usage=body["messages"][0]["content"] == "q0", finish_reason="length"
    )
    (partly,) = run(echo_cases(2), provider.track(price={"input": 2, "output": 10}))
    assert (partly.summary.cost, partly.summary.tokens, partly.summary.cut_off) == (None, None, 2)


def test_litellm_prices_the_call_and_sends_the_environment_s_key_nowhere_else(run, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    track = {"model": "openai/gpt-4o-mini", "api_base": provider.url}
    through_litellm, _ = run(echo_cases(2), track, provider.track())
    # OpenAI's list price: $0.15 and $0.60 for a million tokens.
    assert (through_litellm.summary.passed, through_litellm.summary.cost) == (
        2,
        pytest.approx(2 * (10 * 0.15 + 5 * 0.6) / 1e6),
    )
    assert KEY not in str(provider.headers)
    provider.answer = lambda body: completion("x", usage=False)
    assert run(echo_cases(1), track)[0].summary.cost is None


def test_litellm_speaks_another_provider_s_format(workspace, run, provider):
    reply = {"id": "m", "type": "message", "role": "assistant", "model": "claude", "stop_reason": "end_turn"}
    provider.answer = lambda body: web.json_response(
        {
            **reply,
            "content": [{"type": "text", "text": "q0"}],
            "usage": {"input_tokens": 3, "output_tokens": 2},
        }
    )
    workspace.connections.add("claude", provider="anthropic", address=provider.origin, key=KEY)
    (answered,) = run(echo_cases(1), {"model": "claude-sonnet-4-5", "connection": "claude"})
    assert (answered.summary.passed, answered.summary.tokens, provider.headers[0]["x-api-key"]) == (1, 5, KEY)


@pytest.mark.parametrize("route", ["base_url", "api_base"])
def test_an_echoed_key_is_stored_nowhere(workspace, run, provider, home, monkeypatch, capfd, route):
    monkeypatch.setenv("OUR_KEY", f"{KEY}\n")
    answers = {
        "q0": lambda: f"Your key is {KEY}",
        "q1": lambda: refusal(400, f"Bad request with {KEY}"),
        "q2": lambda: refusal(401, f"{KEY} is wrong"),
    }
    provider.answer = lambda body: answers[body["messages"][0]["content"]]()
    (ended,) = run(
        echo_cases(9),
        {"model": "openai/gpt-4o-mini", route: provider.url, "api_key_env": "OUR_KEY"},
        concurrency=1,
    )
    assert (ended.status, ended.summary.failed, ended.summary.errors) == ("failed", 1, 1)
    assert "key is missing or was not accepted" in ended.message
    assert provider.headers[0]["Authorization"] == f"Bearer {KEY}"
    everything = (
        b"".join(path.read_bytes() for path in home.iterdir())
        + workspace.runs.export(ended)
        + str(capfd.readouterr()).encode()
    )
    assert KEY.encode() not in everything


def test_a_redirect_is_not_followed(run, provider):
    provider.answer = lambda body: web.Response(status=307, headers={"Location": f"{provider.url}/elsewhere"})
    (ended,) = run(echo_cases(1), provider.track())
    assert (ended.status, len(provider.requests)) == ("failed", 1)


def test_a_connection_keeps_its_key_in_a_private_file(workspace, provider, home):
    workspace.connections.add("ours", address=f"{provider.url}/chat/completions", key=KEY)
    assert workspace.connections.models("ours") == ["large", "small"]
    assert workspace.connections.test("ours", "small") == "Say OK."
    assert provider.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert [path.name for path in home.iterdir() if KEY.encode() in path.read_bytes()] == ["secrets.json"]
    assert os.name == "nt" or (home / "secrets.json").stat().st_mode & 0o077 == 0
    workspace.connections.delete("ours")
    assert json.loads((home / "secrets.json").read_bytes()) == {}


def test_benchmark_variables_fill_what_a_case_leaves_empty(run, provider):
    run(
        [{"input": "a", "city": "Rome"}, {"input": "b"}],
        provider.track(prompt="{input} {city} {tone}"),
        variables={"city": "Oslo", "tone": "007"},
    )
    assert sorted(provider.prompts) == ["a Rome 007", "b Oslo 007"]


def test_automation_cases_ask_for_their_fields_and_metrics_can_score_one(run, provider):
    provider.answer = lambda body: '```json\n{"total": 86.5, "vendor": "Other"}\n```'
    case = {"input": {"text": "invoice"}, "expected": {"total": 86.50, "vendor": "Spokes"}}
    (ended,) = run(
        [case],
        provider.track(),
        metrics=[{"type": "number_match", "output": "total"}, {"type": "exact_match", "output": "vendor"}],
    )
    schema = provider.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"] == {
        "total": {"type": ["number", "null"]},
        "vendor": {"type": ["string", "null"]},
    }
    assert ended.to_dict()["metrics"] == {"number_match": 1, "exact_match": 0, "num_exact_matches": 0}


def test_a_connection_s_prices_apply_to_its_models(workspace, run, provider):
    workspace.connections.add("ours", address=provider.url)
    workspace.connections.set_prices("ours", {"small": {"input": "1", "output": "2"}})
    priced, unpriced = run(
        echo_cases(1), *({"model": model, "connection": "ours"} for model in ("small", "large"))
    )
    assert (priced.summary.cost, unpriced.summary.cost) == (pytest.approx(20e-6), None)
    with pytest.raises(InputError, match="used by 'small', 'large'"):
        workspace.connections.delete("ours")


def test_a_function_from_python_gets_what_it_asks_for(workspace, run):
    async def shout(text, history):
        if text == "bad":
            raise ValueError("no")
        return {"output": f"{text.upper()}{len(history)}", "cost": 0.5}

    cases = [{"turns": ["a", "b"], "expected": ["A0", "B2"]}, {"input": "bad"}]
    (ended,) = run(cases, {"name": "shout", "function": shout})
    assert (ended.summary.passed, ended.summary.errors, ended.summary.cost) == (1, 1, 1)
    assert "ValueError: no" in rows_of(workspace, ended)[1]["reason"]


def test_a_function_that_exits_or_returns_nothing_gives_an_error(workspace, run):
    answers = {
        "q0": sys.exit,
        "q1": lambda: {"output": None},
        "q2": lambda: {"output": "q2", "context": None},
    }
    (ended,) = run(echo_cases(3), {"name": "f", "function": lambda text: answers[text]()})
    assert [row["verdict"] for row in rows_of(workspace, ended)] == ["error", "error", "pass"]


def test_two_closures_are_not_taken_for_each_other(run):
    def saying(word):
        return lambda text: word

    runs = run(
        [{"input": "q", "expected": "a"}], *({"name": word, "function": saying(word)} for word in "ab")
    )
    assert [run.summary.passed for run in runs] == [1, 0]


def test_a_function_in_a_file_gets_a_version_when_it_changes_and_never_runs_in_the_app(
    workspace, run, write, home
):
    for body, passed in (("text", 1), ("text * 2", 0)):
        write("agent.py", f"def answer(text):\n    return {body}\n")
        (ended,) = run(echo_cases(1), {"function": "agent.py:answer"})
        assert (ended.name, ended.summary.passed) == (f"answer v{2 - passed}", passed)
    with supervised_worker(home), pytest.raises(InputError, match="only from the command line"):
        Workspace(has_worker=True).run("test")


@pytest.mark.parametrize(
    ("options", "change", "cause"),
    [
        ({"model": "m"}, {"prompt": "{input} in {tone}"}, "{tone} is not a column"),
        ({"recorded": "said"}, {"recorded": "other"}, "no column 'other'"),
        (
            {"http": {"url": "http://127.0.0.1:9/{query}"}},
            {"http": {"url": "http://127.0.0.1:9/{q}"}},
            "{q} is not",
        ),
    ],
)
def test_a_draft_that_its_benchmark_cannot_run_is_not_published(workspace, options, change, cause):
    workspace.cases.append("cases", [{"input": "q", "said": "a"}])
    track = workspace.tracks.create("ours", **options)
    workspace.benchmarks.save("daily", dataset_id=1, track_ids=[track.id], metric_specs=[])
    track = workspace.tracks.save_draft(track, track.published.spec.but(**change))
    with pytest.raises(InputError, match=f"'daily' could not run this draft.*{cause}"):
        workspace.tracks.publish(track, "A change that cannot run.")


def test_discarding_a_draft_leaves_a_name_that_was_given_elsewhere(workspace):
    track = workspace.tracks.create("ours", model="m")
    track = workspace.tracks.save_draft(track, track.published.spec.but(system="New"))
    workspace.tracks.save_draft(track, track.draft.spec, "renamed")
    assert workspace.tracks.discard(track).name == "renamed"
