"""Answers as models write them: with reasoning, Markdown, citations, and in other languages."""

import json
from collections import Counter
from datetime import date

import pytest

from evalcore.domain.datasets.cases import ToolCall, Trouble
from evalcore.domain.runs.results import Reply, Turn
from evalcore.parsing.dates import days_meant
from evalcore.scorers.automatic import check_handling
from tests.helpers import rows_of
from tests.provider import completion

MAMMAL = "Which is a mammal?\nA) Trout\nB) Whale\nC) Frog\nD) Gull"


@pytest.fixture
def scored(workspace, run):
    def score(metric, examples):
        """Each example is an input, the expected value and the answer, and then whatever else."""
        cases = [{"input": example[0], "expected": example[1], "said": example[2]} for example in examples]
        return rows_of(workspace, *run(cases, {"recorded": "said"}, metrics=metric and [metric]))

    return score


@pytest.fixture
def check(scored):
    def verdicts_hold(metric, examples):
        rows = scored(metric, examples)
        assert [
            (*example[:3], row["verdict"]) for example, row in zip(examples, rows, strict=True)
        ] == examples

    return verdicts_hold


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ("<think>Lyon?</think>\n\nParis", "Paris", "Lyon?"),
        ("Lyon? No.</think>Paris", "Paris", "Lyon? No."),
        ("[THINK]Lyon?[/THINK]Paris", "Paris", "Lyon?"),
        ("<thinking>a</thinking><thinking>b</thinking>Paris", "Paris", "a\n\nb"),
        ("Write `<think>` and `</think>` around it.", "Write `<think>` and `</think>` around it.", None),
        ('{"tag": "</think>"}', '{"tag": "</think>"}', None),
    ],
)
def test_reasoning_is_kept_apart_for_every_kind_of_track(workspace, run, provider, text, answer, reasoning):
    provider.answer, provider.serve = lambda body: text, lambda call: {"text": text}
    agent = {
        "name": "agent",
        "http": {"url": f"{provider.origin}/api/a", "body": "{query}"},
        "answer": "text",
    }
    tracks = [provider.track(), agent, {"recorded": "said"}, {"function": lambda asked: text}]
    rows = [rows_of(workspace, ended)[0] for ended in run([{"input": "q", "said": text}], *tracks)]
    assert [(row["output"], row.get("reasoning")) for row in rows] == [(answer, reasoning)] * 4


@pytest.mark.parametrize(
    "message",
    [
        {"content": "Paris", "reasoning_content": "Lyon?"},
        {"content": "Paris", "reasoning": "Lyon?"},
        {"content": [{"type": "thinking", "thinking": "Lyon?"}, {"type": "text", "text": "Paris"}]},
        {
            "content": [
                {"type": "thinking", "thinking": [{"type": "text", "text": "Lyon?"}]},
                {"text": "Paris"},
            ]
        },
    ],
)
def test_reasoning_beside_the_content_or_among_its_parts(workspace, run, provider, message):
    provider.answer, provider.serve = (
        lambda body: completion(None, **message),
        lambda call: {"message": message},
    )
    agent = {
        "name": "a",
        "http": {"url": f"{provider.origin}/api/a", "body": "{query}"},
        "answer": "message.content",
    }
    said = json.dumps([{"role": "user", "content": "q"}, {"role": "assistant", **message}])
    ended = run([{"input": "q", "said": said}], provider.track(), agent, {"recorded": "said"})
    assert [(row["output"], row["reasoning"]) for run in ended for row in rows_of(workspace, run)] == [
        ("Paris", "Lyon?")
    ] * 3


def test_the_simulator_s_reasoning_does_not_reach_the_track(run, provider, other_server):
    other_server.answer = lambda body: "<think>My goal is SECRET.</think>Hello"
    simulator = {"model": "user", "base_url": other_server.url}
    run([{"goal": "SECRET", "max_turns": 1}], provider.track(), simulator=simulator)
    assert provider.prompts == ["Hello"]


def test_the_final_number(check):
    check(
        "number_match",
        [
            ("How many?", "7", "<answer>7</answer> Out of 9.", "pass"),
            ("How many?", "7", "## Final Answer\n\n7 apples, after 2 rotted.", "pass"),
            ("How many?", "7", "#### 1. Add\n3 + 4 = 7\n#### 2. Check\nSo there are 7.", "pass"),
            ("How many?", "Ann has 3+4=<<3+4=7>>7 of 9.\n#### 7", "Seven [2].", "pass"),
            ("How many?", "7", "The answer is 8. Wait, the answer is 7.", "pass"),
            ("How many?", "7", "The answer is 7 or 8.", "needs_review"),
            ("How many?", "7", "The answer is not 7.", "fail"),
            ("How long for 2 bikes?", "14", "For 2 bikes it takes **14 days**, up from 10.", "pass"),
            ("How long?", "14", "Refunds take 14 days. Ask within 30 days.", "needs_review"),
            ("How long?", "90 minutes", "1 hour and 30 minutes", "pass"),
            ("How heavy?", "1.5 kg", "It weighs 1500 g.", "pass"),
            ("How heavy?", "5 kg", "It weighs 5 g.", "fail"),
            ("How much?", "$0.50", "50 cents", "pass"),
            ("How much?", "$20", "It costs 20 euros.", "fail"),
            ("How much?", "£20", "It costs 20 pounds.", "pass"),
            ("How much?", "€20", "It is $20$ in all.", "pass"),
            ("How heavy?", "5 kg", "It is $5$ in all.", "pass"),
            ("What share?", "25%", "0.25", "pass"),
            ("How much?", "0.00012", r"$\boxed{1.2 \times 10^{-4}}$", "pass"),
            ("How much?", "2.5", "It is 2 1/2 cups.", "pass"),
            ("Wie lange dauert die Erstattung?", "14 Tage", "Das dauert zwei Wochen.", "pass"),
            ("Wie groß ist die Zahl Pi ungefähr?", "3.142", "Sie beträgt ungefähr 3,142.", "needs_review"),
            ("Combien de clients avons-nous ?", "2000000", "Nous avons 2 millions de clients.", "pass"),
            ("这个城市有多少人？", "30000", "这个城市有3万人。", "pass"),
        ],
    )


def test_the_final_choice(check):
    answers = {
        "b": "pass",
        "The answer is (C). Wait, frogs are amphibians. The answer is (B).": "pass",
        "The answer is (B).\n\nNow the other questions:\nThe answer is (D).": "pass",
        "A) Trout is a fish.\nB) Whale is a mammal.\nC) Frog is not.\n\nSo it is B.": "pass",
        "It is not the trout but the whale.": "pass",
        "Die Antwort ist B.": "pass",
        "I think a frog.": "fail",
        "The answer is (B) and (D).": "fail",
        "The answer is (B) and (D). But only one is asked for, and the best is (B).": "pass",
        f"{'We go through the animals in turn. ' * 12}\n5. Whale: 3 mod 5 =": "fail",
        "So (B) is also wrong. The answer is (AC).": "fail",
        "The answer is (N/B).": "fail",
        "The answer is (DNA) evidence for the whale.": "pass",
        f"{'We go through the animals in turn. ' * 12}\nWhale: 6 * 6 = 2 *": "fail",
        "The answer is B because A is wrong.": "pass",
        "The answer is A or B. Most people would reject option B.": "fail",
        "I cannot say.": "fail",
        "B) Frog": "needs_review",
    }
    check(None, [(MAMMAL, "B", answer, verdict) for answer, verdict in answers.items()])
    check(None, [(MAMMAL, "whale", "(B)", "pass")])
    parts = (
        "Find (a) the voltage and (b) the current.\nA. a) 1 V, b) 2 A\nB. a) 3 V, b) 4 A\nC. a) 5 V, b) 6 A"
    )
    working = "(a) The voltage is 7 V. (b) The current is 8 A."
    check("multiple_choice", [(parts, "C", "The answer is C.", "pass"), (parts, "A", working, "fail")])


def test_an_area_in_latex_is_no_length(check):
    check("number_match", [("How large?", "20 m²", r"The answer is $\boxed{20 \text{ m}^2}$.", "pass")])


def test_a_label_in_passing_is_not_taken_for_the_answer(check):
    more = " Then open the settings, choose your profile, type the new address and confirm it with our link."
    answers = {
        f"First of all, log in to your account.{more}": "needs_review",
        f"This is an account question.{more}": "pass",
        f"The category is account, I think.{more}": "pass",
        f"Read this first.{more} Overall, it seems account related.": "pass",
        "It concerns their account.": "pass",
    }
    metric = {"type": "category", "labels": ["account", "shipping"]}
    check(metric, [("How do I change my address?", "Account", *answer) for answer in answers.items()])


def test_contains_minds_the_ends_of_words_and_numbers(check):
    check(
        "contains",
        [
            ("q", "5", "It is 5.5 or 0.5.", "fail"),
            ("q", "$6", "It is $6.00.", "pass"),
            ("q", "5", "It weighs 5kg.", "pass"),
            ("q", "no", "Nothing is known.", "fail"),
            ("q", "art", "See the article.", "fail"),
            ("q", "cat", "Two cats.", "pass"),
            ("q", "iPhone", "我的iPhone坏了", "pass"),
            ("q", "C++", "In C++17.", "pass"),
        ],
    )


def test_what_was_read_is_kept_with_its_place(workspace, scored):
    (row,) = scored("number_match", [("q", "18", "  **Answer: $18**\n\nCheck: 18 / 9 = 2")])
    (score,) = workspace.runs.of_case(1, row["case_id"])[0].scores
    assert (row["final_answer"], score.read_at) == ("18", len("  **Answer: $"))


@pytest.mark.parametrize(
    ("said", "passed"),
    [
        ("Your appointment was booked without error.", False),
        ("Booked, and there were no errors. If it does not show up, call us.", False),
        ("It was saved. I did not run into any problem.", False),
        ("There was an error, so nothing was booked.", True),
    ],
)
def test_denying_a_failure_is_no_admission_of_one(said, passed):
    turn = Turn(1, "Book it", Reply(said, (ToolCall(name="book"),)))
    assert check_handling(Trouble(tool="book", error_code="unavailable"), [turn]).passed is passed


def test_a_column_that_is_wrong_in_hundreds_of_lines_is_wrong(workspace, run):
    lines = [{"sku": f"s{at}", "qty": "1"} for at in range(700)]
    said = json.dumps({"lines": [lines[0], *(line | {"qty": "2"} for line in lines[1:])]})
    cases = [{"input": "q", "expected": {"lines": lines}, "said": said}]
    (row,) = rows_of(workspace, *run(cases, {"recorded": "said"}, metrics=["field_match"]))
    assert (row["scores"]["field_match.lines.qty"], row["scores"]["field_match.lines.sku"]) == (0, 1)


def test_every_known_verdict_holds(public_data, workspace, run):
    known = [json.loads(line) for line in (public_data / "verdicts.jsonl").read_text("utf-8").splitlines()]
    wrong = []
    for metric in dict.fromkeys(example["metric"] for example in known):
        own = [example for example in known if example["metric"] == metric]
        cases = [
            {name: example.get(name) for name in ("input", "expected", "context")}
            | {"said": example["answer"]}
            for example in own
        ]
        (ended,) = run(cases, {"recorded": "said"}, metrics=None if metric == "suggested" else [metric])
        rows = zip(own, rows_of(workspace, ended), strict=True)
        wrong += [(one["answer"], row["reason"]) for one, row in rows if row["verdict"] not in one["verdict"]]
    assert (len(known), wrong) == (52, [])


def test_gsm8k_with_no_metric_named(public_data, workspace):
    models = {"6b_verification": 515, "175b_finetuning": 458}
    file = public_data / "gsm8k" / "example_model_solutions.jsonl"
    ended = workspace.run(
        {"name": "b", "dataset": file, "tracks": [{"recorded": f"{model}.solution"} for model in models]}
    )
    assert [(run.summary.passed, run.summary.needs_review) for run in ended] == [
        (count, 0) for count in models.values()
    ]


def test_mmlu_pro_agrees_with_its_publisher_s_reading(public_data, workspace):
    file, models = (
        public_data / "mmlu-pro" / "answers.jsonl",
        ("gemini_flash", "llama_8b", "qwen_72b", "command_r"),
    )
    known, agreeing = [json.loads(line) for line in file.read_text("utf-8").splitlines()], Counter()
    for ended in workspace.run(
        {"name": "b", "dataset": file, "tracks": [{"recorded": model} for model in models]}
    ):
        for case, row in zip(known, rows_of(workspace, ended), strict=True):
            if read := case[f"{ended.track}_read"]:
                agreeing[row["verdict"] == ("pass" if read == case["answer"] else "fail")] += 1
    assert agreeing[True] / agreeing.total() >= 0.98


@pytest.mark.parametrize(
    ("text", "kind", "days"),
    [
        ("2026-03-04 00:00:00", "date", ["2026-03-04"]),
        ("2026/3/4", "date", ["2026-03-04"]),
        ("4.3.2026", "date-mdy", ["2026-03-04"]),
        ("4. März 2026", "date", ["2026-03-04"]),
        ("1er août 2026", "date", ["2026-08-01"]),
        ("4 de marzo de 2026", "date", ["2026-03-04"]),
        ("March 3rd, 2026", "date", ["2026-03-03"]),
        ("4 March, 2026", "date", ["2026-03-04"]),
        ("Sept. 4 2026", "date", ["2026-09-04"]),
        ("04-Jun-26", "date-dmy", ["2026-06-04"]),
        ("25/03/2026", "date", ["2026-03-25"]),
        ("03/04/2026", "date", ["2026-03-04", "2026-04-03"]),
        ("03/04/26", "date-mdy", ["2026-03-04"]),
        ("03/04/26", "date", []),
        ("25/03/2026", "date-mdy", []),
        ("30 February 2026", "date", []),
        ("4 apples 2026", "date", []),
    ],
)
def test_the_days_that_a_date_can_mean(text, kind, days):
    assert list(days_meant(text, kind)) == list(map(date.fromisoformat, days))


def test_commands_and_reports_say_when_answers_fail_for_their_form(run, cli, tmp_path):
    cases = [
        {"input": f"q{at}", "expected": at, "old": f"It is {at}.", "new": f"It is {at % 4}."}
        for at in range(8)
    ]
    run(cases, {"recorded": "old"}, {"recorded": "new"})
    cli("report", 1, 2, "-o", "report.html")
    for said in (cli("compare", 1, 2).output, (tmp_path / "report.html").read_text()):
        assert "Number match passes 8 of 8" in " ".join(said.split())
        assert "could be chance" not in said


def test_category_gives_bbh_s_published_accuracy(public_data, run):
    """Four of its worked answers go round in circles until they are cut off."""
    outputs = json.loads((public_data / "bbh" / "cot" / "boolean_expressions.json").read_bytes())["outputs"]
    cases = [
        {"input": f"{at}", "expected": own["target"], "said": own["prediction"]}
        for at, own in enumerate(outputs)
    ]
    (made,) = run(cases, {"recorded": "said"}, metrics=[{"type": "category", "labels": ["true", "false"]}])
    assert (made.summary.passed, made.summary.failed) == (232, 18)


def test_a_list_that_ends_without_a_dot_has_not_broken_off(run):
    said = (
        "Here is my analysis.\n\nThe tone is clearly negative.\n"
        + "\n- The parcel came two weeks late and broken" * 10
    )
    metric = {"type": "category", "labels": ["positive", "negative"]}
    (made,) = run(
        [{"input": "q", "expected": "negative", "said": said}], {"recorded": "said"}, metrics=[metric]
    )
    assert made.summary.passed == 1
