import time
from types import SimpleNamespace

import pytest

from evalcore import InputError
from evalcore.scorers import patterns
from tests.helpers import rows_of


@pytest.fixture
def verdict(workspace, run):
    def judge(metric, expected, answer, **case):
        (scored,) = run(
            [{"input": "q", "expected": expected, "said": answer, **case}],
            {"recorded": "said"},
            metrics=[metric],
        )
        return rows_of(workspace, scored)[0]["verdict"]

    return judge


@pytest.mark.parametrize(
    ("options", "expected", "answer", "result"),
    [
        ({}, "Paris", " Paris\n", "pass"),
        ({}, "Paris", "paris", "fail"),
        ({"case_sensitive": False}, "STRASSE", "straße", "pass"),
        ({}, "7", "007", "fail"),
        ({}, ["Oslo", "Paris"], "Paris", "pass"),
        ({}, None, "Paris", "needs_review"),
        ({"extract": "A: *(.*)"}, "B", "A: C\nA: B", "pass"),
        ({"extract": "A: *(.*)"}, "B", "B", "fail"),
        ({"extract": "A: *(.*)"}, "So A: B", "A: B", "pass"),
        ({"extract": "(.*)"}, "B", "C", "fail"),
        ({"extract": "(a|aa)+$"}, "B", "a" * 80 + "!", "error"),
        ({"report_only": True}, "Paris", "Oslo", "needs_review"),
    ],
)
def test_exact_match(verdict, options, expected, answer, result):
    assert verdict({"type": "exact_match", **options}, expected, answer) == result


def test_a_model_s_unicode_form_does_not_matter(run, provider):
    provider.answer = lambda body: "cafe\u0301"
    (scored,) = run(
        [{"input": "q", "expected": "café"}], provider.track(), metrics=["exact_match", "contains"]
    )
    assert scored.summary.passed == 1


@pytest.mark.parametrize(
    ("options", "expected", "phrases", "result"),
    [
        ({}, ["Oslo", "PARIS"], [], "pass"),
        ({"case_sensitive": True}, "PARIS", [], "fail"),
        ({}, None, ["paris", "15 days"], "pass"),
        ({}, None, ["paris", "Oslo"], "fail"),
        ({}, "Oslo", ["paris"], "fail"),
        ({"look_for": "phrases"}, "Oslo", ["paris"], "pass"),
        ({"whole_words": True}, "5 days", [], "fail"),
        ({}, " ", [], "needs_review"),
    ],
)
def test_contains(verdict, options, expected, phrases, result):
    assert verdict({"type": "contains", **options}, expected, "Paris, in 15 days.", phrases=phrases) == result


@pytest.mark.parametrize(
    ("expected", "answer", "result"),
    [
        ("1200", "That makes $1,200.00.", "pass"),
        ("18", "16 - 7 = 9, and 9 * 2 = 18", "pass"),
        ("-5", "It fell by −5", "pass"),
        ("5", "-$5", "fail"),
        ("5", "-€ 5", "fail"),
        ("-5", "-€ 5", "pass"),
        ("1234.5", "1'234,5", "pass"),
        ("20", "10-20", "needs_review"),
        ("-20", "10-20", "fail"),
        ("0.5", "1/2", "pass"),
        ("2", "1/2", "fail"),
        ("2.5", "2½", "pass"),
        ("1,5", "2,5", "fail"),
        ("1234.5", "1.234,5", "pass"),
        ("100000", "1,00,000", "pass"),
        ("3", "1,2,3", "needs_review"),
        ("1800000", "1.8 million", "pass"),
        ("1000", r"\boxed{1{,}000}", "pass"),
        ("1286.5", "1\u202f286,50 €", "pass"),
        ("1200.5", r"$1\,200.5$", "pass"),
        ("0.00001", "1e-5", "pass"),
        ("9007199254740993", "9007199254740992", "fail"),
        ("($1,234.50)", "-1234.5", "pass"),
        ("1 200", "1200", "pass"),
        ("1 200", "200", "fail"),
        ("$1.2M", "1,200,000", "pass"),
        ("5k", "5", "fail"),
        ("5", "5m", "pass"),
        ("2026-03-31", "2025-01-31", "needs_review"),
        ("3:30", "4:30", "needs_review"),
        ("12", "12 items, as of 31/03/2026 at 9:15", "pass"),
        ("5", "five", "pass"),
        ("5", "9" * 5000, "fail"),
        ("many", "5", "needs_review"),
    ],
    ids=lambda value: value[:20],
)
def test_number_match(verdict, expected, answer, result):
    assert verdict("number_match", expected, answer) == result


def test_number_options(verdict):
    assert verdict({"type": "number_match", "tolerance": 0.3}, "1", "1.3") == "pass"
    assert verdict({"type": "number_match", "relative_tolerance": 0.01}, "200", "202.1") == "fail"
    assert verdict({"type": "number_match", "pick": "first"}, "4", "4 apples for 2 people") == "pass"


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        (["exact"], "no metric type 'exact'.*exact_match"),
        ([{"type": "contains", "threshhold": 1}], "'threshhold' is not a known option"),
        ([{"type": "contains", "extract": "("}], "not a valid regular expression"),
        ([{"type": "cosine_similarity", "threshold": 85}], "threshold"),
        ([{"type": "contains", "name": "x"}, {"type": "exact_match", "name": "x"}], "Two metrics"),
    ],
)
def test_a_bad_metric_is_explained(run, metrics, message):
    with pytest.raises(InputError, match=message):
        run([{"input": "q", "said": "a"}], {"recorded": "said"}, metrics=metrics)


def test_a_fail_outranks_an_error_and_a_skipped_metric_does_not_count(run):
    hanging = {"type": "contains", "extract": "(a|aa)+$"}
    (scored,) = run(
        [{"input": "q", "expected": "b", "said": "a" * 80 + "!"}],
        {"recorded": "said"},
        metrics=[hanging, "exact_match"],
    )
    assert (scored.summary.failed, scored.summary.errors) == (1, 0)
    (scored,) = run(
        [{"input": "q", "expected": "b", "said": "b"}],
        {"recorded": "said"},
        metrics=["number_match", "exact_match"],
    )
    assert (scored.summary.passed, scored.to_dict()["metrics"]) == (
        1,
        {"number_match": None, "exact_match": 1, "num_exact_matches": 1},
    )


def test_a_pause_elsewhere_in_the_process_is_not_blamed_on_a_pattern(monkeypatch):
    pattern, pauses = patterns.Pattern("A: *(.)"), [0.1]
    compiled = pattern._compiled

    def pausing(text, timeout):
        for found in compiled.finditer(text, timeout=timeout):
            busy_until = time.process_time() + (pauses.pop() if pauses else 0)
            while time.process_time() < busy_until:
                pass
            yield found

    monkeypatch.setattr(patterns, "_SECONDS", 0.05)
    pattern._compiled = SimpleNamespace(finditer=pausing)
    assert len(pattern.matches("A: 1 " * 5000)) == 5000
