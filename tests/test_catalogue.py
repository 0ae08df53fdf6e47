"""The metrics that need no model, and the figures that they give a run."""

import csv
import io
import json
import subprocess
import sys
import time

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score

from evalcore import InputError
from evalcore.scorers import catalogue, parse_metrics
from tests.helpers import echo_cases, rows_of
from tests.provider import completion, refusal

RECORDED = {"recorded": "said"}


@pytest.fixture
def tried(workspace):
    return lambda metric, **example: workspace.metrics.try_on(parse_metrics([metric])[0], **example)[0]


def figures(run):
    return run.to_dict()["metrics"]


@pytest.mark.parametrize(
    "key",
    [
        key
        for key, scorer in catalogue().items()
        if set(scorer.uses) <= {"expected"} and key not in ("function", "column")
    ],
)
def test_each_metric_s_own_example_gives_a_value(tried, key):
    assert tried(key, **catalogue()[key].example).status == "scored"


@pytest.mark.parametrize(
    ("mode", "verdicts"),
    [
        ("all", ["pass", "fail", "fail"]),
        ("any", ["pass", "pass", "fail"]),
        ("none", ["fail", "fail", "pass"]),
    ],
)
@pytest.mark.parametrize("place", ["case", "metric"])
def test_contains_all_any_or_none(workspace, run, mode, verdicts, place):
    phrases = {"phrases": ["refund", "sorry"]}
    cases = [
        {"input": str(at), "said": said, **(phrases if place == "case" else {"expected": "Hello"})}
        for at, said in enumerate(["Sorry, a refund is due", "A refund is due", "Hello"])
    ]
    metric = {"type": "contains", "mode": mode, **(phrases if place == "metric" else {})}
    assert [row["verdict"] for row in rows_of(workspace, *run(cases, RECORDED, metrics=[metric]))] == verdicts


@pytest.mark.parametrize(
    ("options", "answer", "passed"),
    [
        ({}, "It is ORD-123.", True),
        ({}, "ord-123", False),
        ({"case_sensitive": False}, "ord-123", True),
        ({"match": "whole"}, "It is ORD-123.", False),
        ({"match": "whole"}, " ORD-123\n", True),
        ({"match": "nowhere"}, "ORD-123", False),
        ({"match": "nowhere"}, "No order", True),
    ],
)
def test_regex(tried, options, answer, passed):
    assert tried({"type": "regex", "pattern": r"ORD-\d+", **options}, answer=answer).passed is passed


def test_a_runaway_pattern_cannot_hang_a_run(run):
    cases = [{"input": str(at), "said": "a" * 60 + "!"} for at in range(60)]
    started = time.monotonic()
    (ended,) = run(cases, RECORDED, metrics=[{"type": "regex", "pattern": "^(a|aa)+$"}])
    assert (ended.summary.errors, ended.summary.failed) == (60, 0)
    # A second for each case would be a minute.
    assert time.monotonic() - started < 30


@pytest.mark.parametrize("pattern", ["(", "((a{999}){999}){999}"])
def test_an_unusable_pattern_is_refused_or_an_error(tried, pattern):
    with pytest.raises(InputError, match="not a valid regular expression"):
        parse_metrics([{"type": "regex", "pattern": pattern}])
    assert tried("regex", expected=pattern, answer="a").status == "error"


def test_similar_text_is_one_less_the_share_of_edits(tried):
    score = tried("similar_text", expected="kitten", answer="Sitting")
    assert (score.value, score.passed) == (pytest.approx(4 / 7), False)
    assert tried("similar_text", expected="abcde", answer="abcdx").passed


def test_category_agrees_with_scikit_learn(run):
    random, labels = np.random.default_rng(1), ["billing", "returns", "spam", "not spam"]
    expected = random.choice(labels, 300, p=[0.6, 0.25, 0.1, 0.05])
    given = np.where(random.random(300) < 0.7, expected, random.choice([*labels, "unsure"], 300))
    cases = [
        {"input": str(at), "expected": wanted, "said": f"I would say: {said.upper()}."}
        for at, (wanted, said) in enumerate(zip(expected.tolist(), given.tolist(), strict=True))
    ]
    (ended,) = run(cases, RECORDED, metrics=[{"type": "category", "labels": labels}])
    found, each = figures(ended), f1_score(expected, given, labels=labels, average=None)
    assert found["category"] == pytest.approx((expected == given).mean())
    assert [found[f"category.f1.{label}"] for label in labels] == pytest.approx(each)
    assert found["category.macro_f1"] == pytest.approx(each.mean())
    cells = {(wanted, said): count for wanted, said, count in ended.summary.metrics["category"].confusion}
    matrix = [[cells.get((wanted, said), 0) for said in labels] for wanted in labels]
    assert matrix == confusion_matrix(expected, given, labels=labels).tolist()


SCHEMA = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "pattern": "^A"}}}


@pytest.mark.parametrize(
    ("options", "answer", "reason"),
    [
        ({}, '{"a": 1}', None),
        ({}, '{"a": NaN}', "Not JSON"),
        ({}, 'Sure: {"a": 1}', "Not JSON"),
        ({}, '```json\n{"a": 1}\n```', "code fence"),
        ({"allow_fence": True}, '```json\n{"a": 1}\n```', None),
        ({"schema": SCHEMA}, '{"id": "A1"}', None),
        ({"schema": json.dumps(SCHEMA)}, "{}", "'id' is a required"),
        ({"schema": SCHEMA}, '{"id": "B1"}', "At $.id"),
    ],
)
def test_valid_json(tried, options, answer, reason):
    score = tried({"type": "valid_json", **options}, answer=answer)
    assert score.passed is (reason is None)
    assert (reason or "") in score.reason


def test_a_schema_fetches_nothing(tried, provider):
    score = tried({"type": "valid_json", "schema": {"$ref": f"{provider.origin}/api/schema"}}, answer="{}")
    assert (score.status, provider.received) == ("error", [])
    with pytest.raises(InputError, match="schema is not valid"):
        parse_metrics([{"type": "valid_json", "schema": {"type": "thing"}}])


def test_fields_match_by_type_and_in_any_order(workspace, run):
    lines = [{"item": "Bolt", "count": "2"}, {"item": "Nut", "count": "10"}]
    expected = {
        "number": "007",
        "total": "1,200.50",
        "due": "2026-03-31",
        "tags": ["a", "b", "b"],
        "lines": lines,
    }
    right = {
        "Number": "007",
        "total": 1200.5,
        "due": "31 March 2026",
        "tags": ["b", "A", "b"],
        "lines": [{"item": "nut", "count": 10.0}, {"item": "Bolt", "count": 2}],
    }
    crossed = [{"item": "Bolt", "count": 10}, {"item": "Nut", "count": 2}]
    answers = [right, right | {"number": 7, "tags": ["a", "b"]}, right | {"lines": crossed}, "no idea"]
    columns = [{"name": "item"}, {"name": "count", "type": "number"}]
    outputs = [
        {"name": "number"},
        {"name": "total", "type": "number"},
        {"name": "due", "type": "date"},
        {"name": "tags", "repeated": True},
        {"name": "lines", "type": "items", "columns": columns},
    ]
    cases = [
        {"input": str(at), "expected": expected, "said": json.dumps(answer)}
        for at, answer in enumerate(answers)
    ]
    (ended,) = run({"schema": {"outputs": outputs}, "cases": cases}, RECORDED, metrics=["field_match"])
    rows = rows_of(workspace, ended)
    assert [(row["scores"]["field_match"], row["verdict"]) for row in rows] == [
        (1, "pass"),
        (0.6, "fail"),
        (0.8, "fail"),
        (0, "fail"),
    ]
    assert (figures(ended)["field_match.total"], figures(ended)["field_match.tags"]) == (0.75, 0.5)


def test_a_number_from_a_column(workspace, run):
    cells = ["0.9", "0,4", "TRUE", "", "about 3"]
    cases = [{"input": str(at), "said": "x", "Reward": cell} for at, cell in enumerate(cells)]
    (ended,) = run(cases, RECORDED, metrics=[{"type": "column", "column": "reward", "threshold": 0.5}])
    assert [row["verdict"] for row in rows_of(workspace, ended)] == [
        "pass",
        "fail",
        "pass",
        "needs_review",
        "error",
    ]
    assert figures(ended)["column"] == pytest.approx(2.3 / 3)
    with pytest.raises(InputError, match="no column 'prize'"):
        run(cases, RECORDED, metrics=[{"type": "column", "column": "prize"}])


def test_a_number_from_a_function(workspace, cli, write):
    write(
        "checks.py", "def gap(answer, expected):\n    return 1 / (len(answer) - len(expected)), 'Inverse'\n"
    )
    write("cases.csv", "input,expected,said\na,x,xx\nb,x,xxxxx\nc,x,y\n")
    metric = {
        "type": "function",
        "name": "gap",
        "function": "checks.py:gap",
        "threshold": 0.5,
        "lower_is_better": True,
    }
    cli("run", write("b.yaml", {"dataset": "cases.csv", "tracks": [RECORDED], "metrics": [metric]}), status=1)
    rows = rows_of(workspace, 1)
    assert [(row["verdict"], row["scores"]["gap"]) for row in rows] == [
        ("fail", 1),
        ("pass", 0.25),
        ("error", None),
    ]
    assert (rows[0]["reason"], "ZeroDivisionError" in rows[2]["reason"]) == ("Inverse", True)


def test_operational_metrics_decide_only_with_a_rule_and_never_on_the_unknown(workspace, run, provider):
    provider.answer = lambda body: completion("q0", usage=body["messages"][-1]["content"] == "q0")
    cases = [{"input": text, "expected": "q0"} for text in ("q0", "q1")]

    def verdicts(**rule):
        (ended,) = run(
            cases, provider.track(), metrics=["exact_match", "latency", {"type": "tokens", **rule}]
        )
        return [row["verdict"] for row in rows_of(workspace, ended)]

    assert verdicts() == ["pass", "pass"]
    assert verdicts(threshold=15) == ["pass", "needs_review"]
    assert verdicts(threshold=14) == ["fail", "needs_review"]


def test_latency_quantiles_agree_with_numpy(workspace, run, provider):
    (ended,) = run(echo_cases(37), provider.track())
    latencies = [row["latency_ms"] for row in rows_of(workspace, ended)]
    assert [ended.summary.median_latency_ms, ended.summary.p95_latency_ms] == pytest.approx(
        np.percentile(latencies, [50, 95])
    )


def test_figures_and_export_over_iterations(workspace, run, provider):
    answers = {"same": iter(["abcd"] * 3), "varied": iter(["abcd", "abxd", "ab"])}
    provider.answer = lambda body: next(answers[body["messages"][-1]["content"]])
    cases = [{"input": text, "expected": "abcd"} for text in answers]
    (ended,) = run(cases, provider.track(), metrics=["exact_match", "hamming_distance"], iterations=3)
    # The pairs differ at 1, 2 and 2 of 4 positions.
    assert figures(ended) == pytest.approx(
        {
            "exact_match": 4 / 6,
            "num_exact_matches": 4,
            "hamming_distance": 5 / 24,
            "flaky_cases": 1,
            "pass@1": 2 / 3,
            "pass@2": 5 / 6,
            "pass@3": 1,
            "pass^1": 2 / 3,
            "pass^2": 0.5,
            "pass^3": 0.5,
        }
    )
    rows = list(csv.DictReader(io.StringIO(workspace.runs.export(ended, "csv").decode("utf-8-sig"))))
    assert [float(row["hamming_distance"]) for row in rows] == pytest.approx([0] * 3 + [5 / 12] * 3)
    assert [row["cosine_variance"] and float(row["cosine_variance"]) for row in rows] == [0] * 3 + [""] * 3
    assert {row["expected_ai_response"] for row in rows} == {"abcd"}


def test_a_rule_on_iterations_is_applied_again_when_one_is_resumed(workspace, run, provider):
    answers = iter(["a", "a", refusal(400), "b"])
    provider.answer = lambda body: next(answers)
    metric = {"type": "hamming_distance", "threshold": 0}
    (ended,) = run(echo_cases(1), provider.track(), metrics=[metric], iterations=3)
    assert (ended.summary.passed, ended.summary.errors) == (2, 1)
    (ended,) = workspace.runs.resume(ended)
    assert (ended.status, ended.summary.failed, len(provider.requests)) == ("finished", 3, 4)


def test_two_metrics_of_one_type_keep_their_figures_apart(run):
    cases = [{"input": "q", "expected": "Oslo", "said": "oslo"}]
    metrics = ["exact_match", {"type": "exact_match", "name": "loose", "case_sensitive": False}]
    assert figures(*run(cases, RECORDED, metrics=metrics)) == {
        "exact_match": 0,
        "num_exact_matches": 0,
        "loose": 1,
        "loose.num_exact_matches": 1,
    }


@pytest.mark.parametrize(
    ("metric", "example", "passed"),
    [
        ("contains", {"expected": "don't go to New York", "answer": "Don’t go to New\nYork"}, True),
        (
            {"type": "category", "labels": ["good", "bad"]},
            {"expected": "good", "answer": "It isn't good"},
            False,
        ),
        (
            {"type": "category", "labels": ["good", "bad"]},
            {"expected": "good", "answer": "Not bad but good"},
            True,
        ),
        ("field_match", {"expected_fields": '{"a": 5}', "answer": 'Here: {"a": 5}. I left out {tax}.'}, True),
        ("field_match", {"expected_fields": '{"a": 5}', "answer": '{"a": 5} or {"a": 6}'}, False),
    ],
)
def test_answers_as_models_write_them(tried, metric, example, passed):
    assert tried(metric, **example).passed is passed


def test_a_number_field_is_only_a_number(workspace, run):
    said = {"$500.00": "pass", "500 USD": "pass", "less than 500": "fail", "(500)": "fail", "500-": "fail"}
    cases = [
        {"input": text, "expected": {"total": 500}, "said": json.dumps({"total": text})} for text in said
    ]
    schema = {"outputs": [{"name": "total", "type": "number"}]}
    rows = rows_of(workspace, *run({"schema": schema, "cases": cases}, RECORDED, metrics=["field_match"]))
    assert {row["input"]: row["verdict"] for row in rows} == said


@pytest.mark.parametrize(
    ("metric", "library"), [("tool_calls", "scipy.optimize"), ("cosine_similarity", "sentence_transformers")]
)
def test_what_a_metric_needs_is_loaded_before_any_answer_is_timed(metric, library, write):
    code = """
import sys, evalcore
def track(text):
    return str(sys.argv[2] in sys.modules)
cases = {"dataset": "c.csv", "name": "b", "tracks": [{"function": track}], "metrics": sys.argv[1]}
workspace = evalcore.Workspace()
print(workspace.runs.of_case(workspace.run(cases)[0], "a")[0].output)
"""
    write("c.csv", "id,input,expected\na,q,r\n")
    command = [sys.executable, "-c", code, metric, library]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "True\n"


def test_a_function_metric_scores_again_when_its_module_changed(workspace, run, write):
    metrics, code = (
        [{"type": "function", "function": "checks.py:short"}],
        "def short(answer):\n    return len(answer) < MOST\n",
    )
    write("checks.py", f"{code}MOST = 9\n")
    (first,) = run([{"input": "q", "said": "four"}], RECORDED, metrics=metrics)
    write("checks.py", f"{code}MOST = 2\n")
    assert (first.summary.passed, workspace.runs.score_again(first, metrics=metrics)[0].summary.failed) == (
        1,
        1,
    )


def test_a_field_is_the_same_with_another_dash_or_a_number_sign(workspace, run):
    pairs = {
        ("42-46, JLN SULTAN", "42–46, Jln Sultan"): "pass",
        ("Hauptstr. 12-14", "Hauptstr. 12 - 14"): "pass",
        ("Hauptstr. 12-14", "Hauptstr. 1214"): "fail",
        ("030/1234567", "030 1234567"): "pass",
        ("RE-2026-0042", "#RE-2026-0042"): "pass",
        ("LOT 2,4,6 JALAN 7", "Lot 2, 4, 6 Jalan 7"): "pass",
        ("Lot 2,4,6", "Lot 24, 6"): "fail",
        ("NO.53 55,57 & 59", "No. 53, 55, 57 & 59"): "pass",
        ("Unit 4, 12 High St", "Unit 4 - 12 High St"): "pass",
        ("01 23 45 67 89", "0123456789"): "pass",
        ("PO# 4471", "PO #4471"): "pass",
        ("C#", "C"): "fail",
    }
    cases = [
        {"input": f"q{at}", "expected": {"value": wanted}, "said": json.dumps({"value": given})}
        for at, (wanted, given) in enumerate(pairs)
    ]
    (made,) = run(cases, RECORDED, metrics=["field_match"])
    assert [row["verdict"] for row in rows_of(workspace, made)] == list(pairs.values())


@pytest.mark.parametrize(
    ("made", "reason"),
    [
        ([[{"no": "H1", "from": "EWR"}], [{"no": "H2"}]], "As expected."),
        ([[{"no": "H1"}], [{"no": "H3"}]], "book has legs[0].no 'H3', expected 'H2'."),
        ([[{"no": "H1"}]], 'A further call of book is missing: {"legs":[{"no":"H2"}]}.'),
    ],
)
def test_a_wrong_call_s_reason_names_what_differs(workspace, run, made, reason):
    def calls(each):
        return [{"name": "book", "arguments": {"legs": legs}} for legs in each]

    case = {"input": "q", "tool_calls": calls([[{"no": "H1"}], [{"no": "H2"}]])}
    track = {"function": lambda text: {"output": "", "tool_calls": calls(made)}}
    assert rows_of(workspace, *run([case], track, metrics=["tool_calls"]))[0]["reason"] == reason


def test_a_refusal_after_its_reasons_is_left_to_review(workspace, run):
    answers = {
        "The fare is basic. Since you have no insurance, I am unable to cancel it.": "needs_review",
        "It is on its way. I cannot guarantee the day.": "pass",
        "We ship within Europe. We cannot ship to islands.": "pass",
    }
    (made,) = run([{"input": "q", "said": said} for said in answers], RECORDED, metrics=["no_refusal"])
    assert [row["verdict"] for row in rows_of(workspace, made)] == list(answers.values())


def test_an_amount_may_have_a_unit_but_not_another_currency(workspace, run):
    pairs = {
        ("19%", 0.19): "pass",
        ("19%", "0.19%"): "fail",
        ("2.5", "2,5 Std."): "pass",
        ("€100.00", "100 EUR"): "pass",
        ("€100.00", "$100.00"): "fail",
        ("RM20.40", "MYR 20.40"): "pass",
        ("RM20.40", "USD 20.40"): "fail",
        ("SEK 20.40", "NOK 20.40"): "fail",
        ("A$450.00", "US$450.00"): "fail",
        ("CAD $450.00", "USD 450"): "fail",
        ("A$450.00", "$450"): "pass",
        ("-A$50.00", -50): "pass",
        ("-A$50.00", "A$50.00"): "fail",
        ("-50.00", "-R$ 50,00"): "pass",
        ("-50.00", "(CHF 50.00)"): "pass",
        ("-£250.00", "£250.00 CR"): "pass",
        ("£250.00", "£250.00 CR"): "fail",
        ("₹1,18,000.00", "Rs. 1,18,000/-"): "pass",
        ("128000", "128,000円"): "pass",
        ("n/a", "Not provided"): "pass",
        ("n/a", 0): "fail",
        ("none", "not approved"): "fail",
        ("$5", "5 euros"): "fail",
        ("$100", "100%"): "fail",
        ("-₹5", "₹5 Cr"): "fail",
        ("(1.500 €)", -1500): "pass",
        ("-2.504,71 €", "- 2504.71"): "pass",
        ("-210,51 €", "210,51 €-"): "pass",
        ("210,51 €", "210,51 €-"): "fail",
        ("8,21 €", "8,21 € inkl. MwSt."): "pass",
    }
    cases = [
        {"input": f"q{at}", "expected.value (number)": wanted, "said": json.dumps({"value": given})}
        for at, (wanted, given) in enumerate(pairs)
    ]
    (made,) = run(cases, RECORDED, metrics=["field_match"])
    assert [row["verdict"] for row in rows_of(workspace, made)] == list(pairs.values())


def test_a_line_item_in_another_currency_is_wrong(workspace, run):
    cases = [
        {
            "input": price,
            "expected": {"lines": [{"item": "Tyre", "price": "€80.00"}]},
            "said": json.dumps({"lines": [{"item": "Tyre", "price": price}]}),
        }
        for price in ("80 EUR", "$80.00")
    ]
    metric = {"type": "field_match", "fields": {"lines.price": "within 0.01"}}
    (made,) = run(cases, RECORDED, metrics=[metric])
    assert [row["verdict"] for row in rows_of(workspace, made)] == ["pass", "fail"]


def test_fields_are_read_as_extractors_write_them(workspace, run):
    expected, right = {"total": "£1,000.00", "currency": "EUR"}, "Every field is as expected."
    wrong = "Wrong or missing: 'total'. Got '-1000', expected '£1,000.00'."
    answers = {
        '{"total": 1000, "currency": "€"}': right,
        '{"total": -1000, "currency": "EUR"}': wrong,
    }
    cases = [{"input": said, "expected": expected, "said": said} for said in answers]
    (made,) = run(cases, RECORDED, metrics=["field_match"])
    reasons = [
        workspace.runs.of_case(made, row["case_id"])[0].scores[0].reason for row in rows_of(workspace, made)
    ]
    assert reasons == list(answers.values())


def test_a_reference_in_a_text_field_is_no_amount(workspace, run):
    pairs = {("SAR-001", "SAR-1"): "fail", ("SAR-001", "SAR001"): "pass", ("$5M", "$5m"): "pass"}
    pairs |= {("MYR", "RM"): "pass", ("EUR", "Euro"): "pass", ("USD", "£"): "fail"}
    pairs |= {("Fr", "FR"): "pass", ("$1.50", "$1,500"): "fail", ("$10", "10 hours"): "fail"}
    cases = [
        {"input": given, "expected": {"value": wanted}, "said": json.dumps({"value": given})}
        for wanted, given in pairs
    ]
    (made,) = run(cases, RECORDED, metrics=["field_match"])
    assert [row["verdict"] for row in rows_of(workspace, made)] == list(pairs.values())
