import csv
import io
import json
import re

import pytest

from tests.provider import refusal


def shown(body):
    """The two responses, as the judge was given them."""
    return map(json.loads, re.findall(r"^Response [AB]: (.*)$", body["messages"][1]["content"], re.M))


@pytest.fixture
def judge(provider):
    return {"model": "judge", "base_url": provider.url}


@pytest.fixture
def pair(run):
    def runs(*answers):
        cases = [
            {"id": str(at), "input": f"q{at}", "old": old, "new": new}
            for at, (old, new) in enumerate(answers)
        ]
        return run(cases, {"recorded": "old"}, {"recorded": "new"}, metrics=[])

    return runs


def by_length(body):
    """Prefers the longer answer, and between two of one length, the first."""
    first, second = shown(body)
    return json.dumps({"reason": "Fuller.", "winner": "B" if len(second) > len(first) else "A"})


def test_a_win_must_hold_in_both_orders(workspace, provider, judge, pair):
    provider.answer = by_length
    old, new = pair(*[("a", "bb")] * 7, ("aa", "b"), ("a", "b"), ("same", "same"))
    for _ in range(2):
        workspace.comparing.judge(old, new, judge)
    (comparison,) = workspace.compare(old, new)
    assert comparison.to_dict()["pairwise"] == {
        "wins": 7,
        "ties": 2,
        "losses": 1,
        "flipped": 1,
        "errors": 0,
        "consistency": pytest.approx(8 / 9),
        "p_value": pytest.approx(18 / 256),
        "outcome": "no_clear_difference",
        "cost": None,
    }
    assert comparison.sentence.partition(". ")[2].startswith(
        "A judge prefers new v1 on 7 cases and old v1 on 1, with 2 ties."
    )
    assert (len(provider.requests), len(workspace.runs.all())) == (18, 2)
    workspace.comparing.judge(old, new, judge, "Another question")
    workspace.comparing.judge(old, new, judge)
    assert (len(provider.requests), workspace.compare(old, new)[0].preference.run.id) == (36, 3)
    rows = list(
        csv.DictReader(
            io.StringIO(workspace.comparing.report(old, new, file_format="csv").decode("utf-8-sig"))
        )
    )
    assert [row["judge"] for row in rows] == ["win"] * 7 + ["loss", "tie", "tie"]
    assert ("q7" in (html := workspace.comparing.report(old, new).decode()), "q6" in html) == (True, False)
    workspace.runs.delete(old)
    with pytest.raises(Exception, match="no run"):
        workspace.runs.get(comparison.preference.run)


def test_a_failed_ruling_is_no_tie_and_is_asked_again(cli, provider, judge, pair):
    provider.answer = lambda body: refusal(400) if "ccc" in shown(body) else by_length(body)
    pair(*[("a", "bb")] * 6, ("a", "ccc"))
    arguments = ("compare", 1, 2, "--judge", json.dumps(judge), "--json")
    found = json.loads(cli(*arguments, status=1).stdout)["comparisons"][0]["pairwise"]
    assert (found["wins"], found["ties"], found["errors"], found["outcome"]) == (6, 0, 1, "incomplete")
    provider.answer, provider.requests = by_length, []
    found = json.loads(cli(*arguments).stdout)["comparisons"][0]["pairwise"]
    assert (found["wins"], found["outcome"], len(provider.requests)) == (7, "better", 2)


def test_replaying_llmbar_s_recorded_verdicts(public_data, workspace, run, provider, judge):
    entries = json.loads((public_data / "llmbar" / "MT-Bench" / "GPT-4.result.json").read_bytes())
    said = {}
    for entry in entries:
        answers, results = (entry["output_1"], entry["output_2"]), entry["results"][0]
        said[answers], said[answers[::-1]] = (
            results[f"swap = {is_swapped}"]["completion"][0] for is_swapped in (False, True)
        )
    provider.answer = lambda body: json.dumps({"winner": re.search(r"\((a|b)\)", said[*shown(body)])[1]})
    cases = [
        {"input": entry["input"], "old": entry["output_1"], "new": entry["output_2"]} for entry in entries
    ]
    runs = run(cases, {"recorded": "old"}, {"recorded": "new"}, metrics=[])
    workspace.comparing.judge(*runs, judge)
    preference = workspace.compare(*runs)[0].preference
    assert (preference.judged, preference.consistency) == (200, 0.87)
    winners = [[result["winner"] for result in entry["results"][0].values()] for entry in entries]
    assert (preference.wins, preference.losses) == (winners.count(["2", "2"]), winners.count(["1", "1"]))


def echo(body):
    return body["messages"][-1]["content"]


@pytest.mark.parametrize("late", ["A", "BB"])
def test_only_what_was_answered_since_is_judged_and_paid_for(
    workspace, run, provider, other_server, judge, late
):
    provider.answer = by_length
    other_server.answer = lambda body: refusal(400) if echo(body) == f"{late} q0" else echo(body)
    tracks = [other_server.track(name, prompt=f"{name} {{input}}") for name in ("A", "BB")]
    both = run([{"input": f"q{at}"} for at in range(3)], *tracks, metrics=[])
    workspace.comparing.judge(*both, judge)
    assert (workspace.compare(*both)[0].preference.wins, len(provider.requests)) == (2, 4)
    other_server.answer = echo
    both = workspace.runs.resume(*both)
    for same_answers in (both, workspace.runs.score_again(*both, metrics=["valid_json"])):
        workspace.comparing.judge(*same_answers, judge)
        assert (workspace.compare(*same_answers)[0].preference.wins, len(provider.requests)) == (3, 6)


def test_a_case_whose_prompt_column_was_edited_is_not_judged(workspace, run, provider, other_server, judge):
    provider.answer = by_length
    track = other_server.track(prompt="{input} {language}")
    both = [
        run([{"id": "1", "input": "q", "language": language}], track, metrics=[])[0]
        for language in ("en", "german")
    ]
    workspace.comparing.judge(*both, judge)
    assert (workspace.compare(*both)[0].preference.wins, provider.requests) == (0, [])


def test_cases_that_the_baseline_failed_to_answer_could_turn_the_result(
    workspace, run, provider, other_server, judge
):
    provider.answer = by_length
    other_server.answer = lambda body: refusal(400) if echo(body) in ("A q0", "A q1") else echo(body)
    tracks = [other_server.track(name, prompt=f"{name} {{input}}") for name in ("A", "BB")]
    both = run([{"input": f"q{at}"} for at in range(8)], *tracks, metrics=[])
    workspace.comparing.judge(*both, judge)
    preference = workspace.compare(*both)[0].preference
    # A sign test has p = 0.03 for 6 to 0, and 0.29 for 6 to 2.
    assert (preference.wins, preference.outcome) == (6, "incomplete")
