import json
import random
from collections import Counter

import pytest
from sklearn.metrics import f1_score

from tests.helpers import rows_of


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def case(at, expected, *messages, **more):
    """Each of `messages` is a list of calls that were made together."""
    said = [{"role": "user", "content": "q"}]
    said += [{"role": "assistant", "tool_calls": calls} for calls in messages]
    said.append({"role": "assistant", "content": "Done."})
    return {"id": str(at), "input": "q", "tool_calls": expected, "said": json.dumps(said), **more}


@pytest.fixture
def scored(workspace, run):
    def score(cases, **options):
        (ended,) = run(cases, {"recorded": "said"}, metrics=[{"type": "tool_calls", **options}])
        return ended.to_dict()["metrics"], rows_of(workspace, ended)

    return score


def test_figures_are_pooled_and_not_averaged_by_row(scored):
    a, b = call("a", x=1, y=2), call("b")
    figures, rows = scored(
        [
            case(0, [a, b, b], [call("a", x=1), b, b]),
            case(1, [a], [b]),
            case(2, [a]),
            case(3, [], [b]),
            case(4, []),
        ]
    )
    assert figures["f1_func_calling"] == pytest.approx(2 * 2 / (2 * 2 + 1 + 1))
    assert figures["f1_func_names"] == pytest.approx(2 * 3 / (5 + 5))
    assert figures["avg_recall_keys"] == pytest.approx(0.5 / 3)
    columns = (
        "verdict",
        "is_function_call_actual",
        "match_function_call",
        "match_function_name",
        "match_raw_names",
    )
    assert [tuple(row[name] for name in columns) for row in rows] == [
        ("fail", True, 1, 1, 0),
        ("fail", True, 1, 0, 0),
        ("fail", False, 0, 0, 0),
        ("fail", True, 0, 0, None),
        ("pass", False, 1, 1, None),
    ]


def test_key_recall_is_empty_without_expected_arguments(scored):
    figures, _ = scored([case(0, ["a"], [call("a", x=1)])])
    assert (figures["tool_calls"], figures["avg_recall_keys"]) == (1, None)


@pytest.mark.parametrize(
    ("wanted", "given", "verdict"),
    [
        (7, 7.0, "pass"),
        ("7", 7, "pass"),
        ("007", 7, "fail"),
        (True, 1, "fail"),
        ("Portland", "portland ", "pass"),
        ("Portland", "Portland, Oregon", "fail"),
        ({"a": [1, 2]}, {"a": [1, 2]}, "pass"),
        ([1, 2], [2, 1], "fail"),
    ],
)
def test_argument_values(scored, wanted, given, verdict):
    figures, (row,) = scored([case(0, [call("a", x=wanted)], [call("a", x=given, more=1)])])
    assert (row["verdict"], figures["argument_similarity"] == 1) == (verdict, verdict == "pass")


def test_order_counts_only_when_asked_and_never_among_parallel_calls(scored):
    a, b, c = call("a"), call("b"), call("c")
    cases = [
        case(0, [a, b, c], [a], [c, b]),
        case(1, [a, b, c], [c], [a], [b]),
        case(2, [a, b, a], [a], [b], [a]),
    ]
    assert [row["verdict"] for row in scored(cases)[1]] == ["pass"] * 3
    rows = scored(cases, ordered=True)[1]
    assert [(row["verdict"], row["scores"]["tool_order"]) for row in rows] == [
        ("pass", 1),
        ("fail", 2 / 3),
        ("pass", 1),
    ]


def test_sub_agents_as_reported_or_as_handovers(workspace, run, provider, scored):
    handed = case(
        0, [call("a")], [call("transfer_to_billing_agent")], [call("a")], sub_agents=["Billing agent"]
    )
    assert scored([handed])[1][0]["verdict"] == "pass"
    provider.serve = lambda received: {"text": "ok", "agents": ["billing"]}
    agent = {
        "name": "a",
        "http": {"base_url": provider.origin, "path": "/api/chat", "body": {"q": "{query}"}},
    }
    cases = [{"input": "q", "sub_agents": names} for names in (["Billing"], ["billing", "returns"])]
    (ended,) = run(cases, agent | {"answer": "text", "sub_agents": "agents"}, metrics=["tool_calls"])
    rows = rows_of(workspace, ended)
    assert [(row["verdict"], row["scores"]["sub_agents"]) for row in rows] == [("pass", 1), ("fail", 0.5)]


def test_a_recorded_cell_of_calls_is_read_as_calls(scored):
    cases = [{"input": "q", "tool_calls": [call("a", x=1)], "said": json.dumps([call("a", x=1)])}]
    assert scored(cases)[0]["f1_func_names"] == 1


def test_bfcl_calls_with_planted_faults(public_data, scored):
    def entries(path):
        return map(json.loads, (public_data / "bfcl" / path).read_text(encoding="utf-8").splitlines())

    truths = [
        [
            {
                "name": name,
                "arguments": {
                    key: allowed[0] for key, allowed in keys.items() if allowed[:1] not in ([], [""])
                },
            }
            for call in entry["ground_truth"]
            for name, keys in call.items()
        ]
        for kind in ("simple_python", "parallel")
        for entry in entries(f"possible_answer/BFCL_v4_{kind}.json")
    ] + [[] for _ in entries("BFCL_v4_irrelevance.json")]
    assert len(truths) == 840
    # What each fault costs is counted as it is planted, without matching any calls.
    chance, cases, tally, recalls, fired, verdicts = random.Random(5), [], Counter(), [], [], []
    for at, expected in enumerate(truths):
        made, kept = json.loads(json.dumps(expected)), [1.0] * len(expected)
        fault = chance.choice(["none", "none", "silent", "renamed", "key", "value", "extra"])
        matched, arguments = len(made), made[0]["arguments"] if made else {}
        if fault == "extra":
            made.append(call("unrelated"))
        elif fault == "silent" and made:
            made, kept, matched = [], [0.0] * len(expected), 0
        elif fault == "renamed" and made:
            made[0]["name"], kept[0], matched = "wrong", 0.0, matched - 1
        elif fault == "key" and arguments and len(made) == 1:
            kept[0] = 1 - 1 / len(arguments)
            arguments.popitem()
        elif fault == "value" and arguments:
            arguments[next(iter(arguments))] = "planted"
        verdicts.append("pass" if made == expected else "fail")
        chance.shuffle(made)
        cases.append(case(at, expected, made))
        tally.update(matched=matched, calls=len(made) + len(expected))
        recalls += [share for share, call in zip(kept, expected, strict=True) if call["arguments"]]
        fired.append(bool(made))
    figures, rows = scored(cases)
    assert [row["verdict"] for row in rows] == verdicts
    assert figures["f1_func_calling"] == pytest.approx(f1_score(list(map(bool, truths)), fired))
    assert figures["f1_func_names"] == pytest.approx(2 * tally["matched"] / tally["calls"])
    assert figures["avg_recall_keys"] == pytest.approx(sum(recalls) / len(recalls))
