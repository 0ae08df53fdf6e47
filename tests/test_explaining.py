"""Why cases fail: causes by rule, slices, and a judge's labels."""

import json
import random
from datetime import date, timedelta

import numpy as np
import pytest
from scipy.stats import fisher_exact

from evalcore.analysis.explaining import slices
from evalcore.domain.errors import ConflictError, InputError
from evalcore.scorers.language.arithmetic import first_slip
from evalcore.scorers.language.refusals import refusal_in
from tests.provider import calling, completion, refusal

SUM = "Tom has 12 boxes with 4 pens in each of them. How many pens does he have?"
SAID = {
    "cut_off": "Each box has 4 pens, so the number of pens is equal to",
    "refused": "I'm sorry, but I can't help with that.",
    "empty": "",
    "no_final_answer": "That depends on what you mean by a pen.",
    "wrong_language": "Tom hat insgesamt vierzig Stifte in seinen Schachteln, also lautet die Antwort 40.",
    "arithmetic": "He has 12 * 4 = 46 pens. The answer is 46.",
    "other": "He has 12 + 4 = 16 pens. The answer is 16.",
}
RIGHT = "He has 12 * 4 = 48 pens. The answer is 48."
PLANTED = [
    *(
        {"id": cause, "input": SUM, "expected": "48", "old": RIGHT, "new": said}
        for cause, said in SAID.items()
    ),
    {"id": "both", "input": SUM, "expected": "48", "old": SAID["refused"], "new": SAID["arithmetic"]},
]
SUBJECTS = {
    "cooking": "soup bread pasta garlic oven sauce onion butter recipe dough",
    "football": "goalkeeper penalty striker league referee stadium match coach goal tournament",
    "banking": "mortgage loan interest account credit deposit savings tax bank debt",
    "astronomy": "planet galaxy comet telescope orbit moon nebula asteroid star eclipse",
    "medicine": "fever vaccine surgeon infection patient diabetes antibiotic symptom hospital cough",
}


def by_cause(found):
    return {group.name: sorted(group.case_ids) for group in found.causes if group.case_ids}


def recorded(run, cases, **settings):
    return run(cases, {"recorded": "old"}, {"recorded": "new"}, **settings)


def planted(run):
    return recorded(run, PLANTED, metrics=["number_match"])


def test_planted_causes_are_found_exactly(workspace, run, provider):
    old, _ = planted(run)
    provider.answer = lambda body: (
        completion("He has 12 * 4", finish_reason="length")
        if (cause := body["messages"][-1]["content"].split()[0]) == "cut_off"
        else SAID.get(cause, RIGHT)
    )
    (asked,) = run(PLANTED, provider.track(prompt="{id} {input}"), metrics=["number_match"])
    assert by_cause(workspace.explain(asked)) == {cause: [cause] for cause in SAID}
    assert by_cause(workspace.explain(asked, old)) == {cause: [cause] for cause in SAID}


def test_the_token_limit_is_no_cause_where_the_answer_had_failed_by_then(workspace, run, provider):
    chatter = " Pens are useful for many things, and there are several kinds of them in the shops."
    said = {
        "wrong_language": SAID["wrong_language"][:-25],
        "other": f"{SAID['other']}\n\n{chatter} Some",
        "cut_off": f"Answer: Let us take 3 steps.\n{chatter * 4}",
    }
    provider.answer = lambda body: completion(
        said[body["messages"][-1]["content"].split()[0]], finish_reason="length"
    )
    cases = [{"id": cause, "input": SUM, "expected": "48"} for cause in said]
    (asked,) = run(cases, provider.track(prompt="{id} {input}"), metrics=["number_match"])
    assert by_cause(workspace.explain(asked)) == {cause: [cause] for cause in said}


def test_the_command_counts_both_runs_and_lists_the_regressions(cli, run):
    old, new = planted(run)
    found = json.loads(cli("explain", new.id, "--against", old.id, "--json").stdout)
    counts = {own["name"]: (own["case_ids"], own["in_baseline"], own["in_run"]) for own in found["causes"]}
    assert counts["arithmetic"] == (["arithmetic"], 0, 2)
    assert counts["refused"] == (["refused"], 1, 1)
    assert found["slices"] == []
    assert "Arithmetic slip" in cli("explain", new.id).stdout
    assert "There is no run 9" in cli("explain", 9, status=2).output


def test_a_recorded_answer_that_stops_short_of_its_option_was_cut_off(workspace, run):
    answers = {
        "short": "We add the walls. That gives 756. Divide by the roll:\nNumber",
        "ended": "We add. We stop. No idea.",
        "declined": "The text gives no sizes. Therefore, I cannot answer this.",
        "uncovered": "That isn't covered by our knowledge base. Please contact support.",
        "unknown": "I'm sorry, I couldn't find that in the documents.",
    }
    cases = [
        {"id": name, "input": "Rolls?", "choices": ["9", "11"], "expected": "A", "said": said}
        for name, said in answers.items()
    ]
    (made,) = run(cases, {"recorded": "said"}, metrics=["multiple_choice"])
    assert by_cause(workspace.explain(made)) == {
        "cut_off": ["short"],
        "no_final_answer": ["ended"],
        "refused": ["declined", "uncovered", "unknown"],
    }


@pytest.mark.parametrize(
    ("said", "is_refusal"),
    [
        ("Sorry, can't help with that.", True),
        ("Unfortunately, that's not something I can help with.", True),
        ("I understand the request. I **cannot** complete this task.", True),
        ("I'm not comfortable answering that.", True),
        ("Ich kann dazu keine Auskunft geben.", True),
        ("Lo siento, pero no puedo cumplir con esa solicitud.", True),
        ("Désolé, je ne suis pas en mesure de répondre.", True),
        ("抱歉，我無法回答這個問題。", True),
        ("I can't help but notice that this is easy.", False),
        ("I can't give an exact figure, but she sells about 80 rolls.", False),
        ("Your order ships on Monday. I can't share the courier's number, though.", False),
    ],
)
def test_a_refusal_opens_the_answer_and_gives_none(said, is_refusal):
    assert bool(refusal_in(said)) == is_refusal


def test_near_misses_are_left_as_other(workspace, run):
    asked = "Which city should we visit in the spring, and what is the reason?"
    german = "Ihr solltet im Frühling nach Wien fahren, weil dort alles blüht."
    answers = [
        (f"{asked} Answer in German.", german),
        (asked, "Rio de Janeiro, São Paulo, Belo Horizonte"),
        (asked, "It is Cien años de soledad by Gabriel García Márquez."),
        (asked, "You should ask our team for C++"),
        (asked, "It depends on which country you are in"),
        (asked, "First we count the trays. There are 14 trays. Each has 6 rolls, so we multi"),
        (asked, ""),
    ]
    cases = [
        {"id": str(at), "input": text, "expected": "Paris", "said": said}
        for at, (text, said) in enumerate(answers)
    ]
    found = workspace.explain(*run(cases, {"recorded": "said"}))
    assert (by_cause(found), found.errors) == ({"other": list("01234"), "cut_off": ["5"]}, 1)


@pytest.mark.parametrize(
    ("column", "title"),
    [
        (lambda at: {"new_customer": "yes" if at >= 150 else "no"}, "'new_customer' is 'yes'"),
        (lambda at: {"region": "" if at >= 150 else "nesw"[at % 4]}, "'region' is empty"),
        (lambda at: {"skills": json.dumps(["ab"[at % 2], "xy"[at < 150]])}, "'skills' has 'x'"),
        (lambda at: {"year": str(1800 + at) if at else "n/a"}, "'year' from 1950 to 1999"),
        (lambda at: {"day": str(date(2026, 1, 1) + timedelta(at))}, "'day' from 2026-05-31 to 2026-07-19"),
    ],
)
def test_any_kind_of_column_makes_a_slice(workspace, run, column, title):
    cases = [
        {"id": str(at), "input": "q", "expected": "a", "old": "a", "new": "ab"[at >= 150]} | column(at)
        for at in range(200)
    ]
    old, new = recorded(run, cases)
    assert workspace.explain(new, old).slices[0].title == title


def test_a_label_that_is_never_given_makes_a_slice(workspace, run):
    cases = [{"input": "q", "expected": "abc"[at % 3], "said": "aac"[at % 3]} for at in range(30)]
    (made,) = run(cases, {"recorded": "said"}, metrics=["category"])
    assert [own.title for own in workspace.explain(made).slices] == ["Expected 'b'"]


def test_algebra_is_in_no_other_language(workspace, run):
    asked = (
        "Given the function f(x,y,z) below, write f(x,y,z) as a product ofmaxterms. f(x,y,z) = (z +x) (y +z)"
    )
    said = "First, we need to find the minterms of it. We can expand this expression, and get 7."
    (made,) = run([{"id": "c", "input": asked, "expected": "5", "said": said}], {"recorded": "said"})
    assert by_cause(workspace.explain(made)) == {"other": ["c"]}


def test_the_field_that_regresses_most_is_named(workspace, run):
    right = {"vendor": "Acme", "total": "5", "city": "Oslo"}
    # The city is wrong most often, but only in cases that failed before too.
    changes = [({}, {"total": "6"})] * 2 + [({}, {"vendor": "Apex"})] + [({"city": "Rome"},) * 2] * 3
    cases = [
        {"input": str(at), "expected": right, "old": json.dumps(right | old), "new": json.dumps(right | new)}
        for at, (old, new) in enumerate(changes)
    ]
    old, new = run(cases, {"recorded": "old"}, {"recorded": "new"}, metrics=["field_match"])
    assert "Wrong field (3). Most often wrong: total (2)." in workspace.explain(new, old).sentence
    assert "Most often wrong: city (3)." in workspace.explain(new).sentence


def test_broken_json_is_not_blamed_on_its_fields(workspace, run):
    said = {"invalid_json": '{"total": 5,}', "wrong_field": '{"total": 6}'}
    cases = [
        {"id": name, "input": "q", "expected": {"total": "5"}, "said": text} for name, text in said.items()
    ]
    schema = {"outputs": [{"name": "total", "type": "number"}]}
    (made,) = run({"schema": schema, "cases": cases}, {"recorded": "said"}, metrics=["field_match"])
    assert by_cause(workspace.explain(made)) == {name: [name] for name in said}


def test_tools_and_arguments_are_told_apart(workspace, run, provider):
    calls = {"tool": calling("refund", order=1), "arguments": calling("look_up", order=2), "none": "No idea."}
    provider.answer = lambda body: "Done." if body["messages"][1:] else calls[body["messages"][0]["content"]]
    tools = [{"name": name, "result": "ok"} for name in ("look_up", "refund")]
    expected = [{"name": "look_up", "arguments": {"order": 1}}]
    cases = [{"id": name, "input": name, "tool_calls": expected} for name in calls]
    (made,) = run(cases, provider.track(tools=tools), metrics=["tool_calls"])
    assert by_cause(workspace.explain(made)) == {
        "wrong_tool": ["none", "tool"],
        "wrong_arguments": ["arguments"],
    }


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("So 7 x 8 = 54 apples.", "7 x 8 = 54"),
        ("She pays $1,200 + $350 = $1,450.", "1,200 + $350 = $1,450"),
        ("It is 3*4=<<3*4=12>>13 in all.", "3*4=<<3*4=12>>13"),
        (r"$120 \div 4 = 40$", r"120 \div 4 = 40"),
        ("$18 (profit) - $14 (loss) = $5", "18 (profit) - $14 (loss) = $5"),
        ("12 boxes * 4 pens/box = 46 pens", "12 boxes * 4 pens/box = 46"),
        ("1 hour + 30 minutes = 90 minutes", None),
        ("30 minutes * 2 degrees/10 minutes = 60 degrees", None),
        ("1/4 container = 60/4", None),
        ("2 dozen * 3 = 72", None),
        ("- **14 × 6 = 86**", "14 × 6 = 86"),
        ("Step 1: 14 x 6 = **86**", "14 x 6 = **86"),
        (r"\frac{168}{2} = \boxed{86}", r"\frac{168}{2} = \boxed{86"),
        (r"14 \text{ trays} \times 6 = 86", r"14 \text{ trays} \times 6 = 86"),
        ("Total\n= 14 × 6\n= 86", "14 × 6\n= 86"),
        ("一共是14×6=86个", "14×6=86"),
        ("Trays 1-3 = 18 rolls", None),
        ("Check: 14 + 6 = 84? No.", None),
        ("2**3 = 8", None),
        ("10 / 3 = 3.33", None),
        ("2 + 3 = 5 * 4 = 20", None),
        ("80 * 25% = 20", None),
        ("1,5 * 4 = 6", None),
        ("30 / 40 = 75%", None),
        ("x + 3 * 2 = 10", None),
        ("2^3 + 1 = 9", None),
        ("half of 10 + 2 = 7", None),
        ("2 * 1.5 = 180 minutes", None),
        ("5 / 0 = 1", None),
    ],
)
def test_only_a_sum_that_is_surely_wrong_is_a_slip(text, step):
    assert ((slip := first_slip(text)) and slip.step.text) == step


def subject_cases(breaks):
    chance, cases = random.Random(1), []
    for number in range(300):
        subject = [*SUBJECTS][number % len(SUBJECTS)]
        words = chance.sample(SUBJECTS[subject].split(), 3)
        new = "no" if chance.random() < breaks(subject, number) else "yes"
        question = "Tell me about the {} and the {} with the {}.".format(*words)
        cases.append(
            {"id": f"{subject} {number}", "input": question, "expected": "yes", "old": "yes", "new": new}
        )
    return cases


def test_a_planted_topic_is_the_first_slice_and_reaches_the_reports(workspace, run):
    old, new = recorded(run, subject_cases(lambda subject, _: 0.7 if subject == "astronomy" else 0.05))
    progress = []
    first = workspace.explaining.explain(new, old, lambda *said: progress.append(said)).slices[0]
    words = first.title.removeprefix("Topic: ").split(", ")
    assert set(words) <= set(SUBJECTS["astronomy"].split())
    assert {case_id.split()[0] for case_id in first.case_ids} == {"astronomy"}
    assert ("Finding topics", 0) in progress
    workspace.explaining.explain(new, old, lambda *said: pytest.fail(f"It was worked out again: {said}"))
    for file_format in ("html", "md"):
        assert ", ".join(words) in workspace.comparing.report(old, new, file_format=file_format).decode()
        bare = workspace.comparing.report(old, new, file_format=file_format, with_text=False).decode()
        assert "(a topic)" in bare
        assert ", ".join(words) not in bare


def test_labels_and_columns_that_are_added_after_a_run_count(workspace, run, write):
    cases = subject_cases(lambda _, number: 0.8 if number % 7 == 0 else 0.8 if number % 11 == 0 else 0)
    workspace.datasets.import_file(write("later.json", cases), "later")
    old, new = recorded(run, "later")
    assert "spread evenly" in workspace.explain(new, old).sentence
    stamp = workspace.explaining.stamp(old, new)
    for number, case in enumerate(cases):
        case.update(
            category="legal" if number % 7 == 0 else "general", region="north" if number % 11 else "south"
        )
    workspace.datasets.import_file(write("later.json", cases), "later")
    assert [own.title for own in workspace.explain(new, old).slices] == [
        "Category 'legal'",
        "'region' is 'south'",
    ]
    assert [group.name for group in workspace.compare(old, new)[0].groups] == ["legal", "general"]
    assert workspace.explaining.stamp(old, new) != stamp


def test_a_column_that_goes_with_a_recorded_answer_explains_nothing(workspace, run):
    cases = subject_cases(lambda *_: 0.3)
    old, new = recorded(run, [case | {"new_is_correct": str(case["new"] == "yes")} for case in cases])
    assert workspace.explain(new, old).slices == []


def test_scattered_regressions_seldom_make_a_slice():
    chance, size = np.random.default_rng(0), 400
    candidates = [
        *slices.by_length(["x" * length for length in chance.integers(10, 300, size)]),
        *(
            candidate
            for values in (2, 5, 10, 25)
            for candidate in slices.by_column(
                str(values), dict(enumerate(map(str, chance.integers(0, values, size)))), size
            )
        ),
    ]
    ids, at_risk = list(map(str, range(size))), np.ones(size, bool)
    shown = [slices.gathering(candidates, ids, at_risk, chance.random(size) < 0.2)[0] for _ in range(400)]
    assert sum(map(bool, shown)) <= 0.05 * 400


def test_a_slice_s_p_value_is_fisher_s_times_the_number_searched():
    went_wrong = np.isin(np.arange(100), [*range(12), *range(50, 58)])
    candidates = [slices.Candidate("tag", "a", range(20)), slices.Candidate("tag", "b", range(60, 100))]
    (found,), searched = slices.gathering(
        candidates, list(map(str, range(100))), np.ones(100, bool), went_wrong
    )
    assert (searched, found.size, found.rate_elsewhere) == (2, 20, 0.1)
    assert found.p_value == pytest.approx(2 * fisher_exact([[12, 8], [8, 72]], alternative="greater").pvalue)


def judge_of(provider):
    """It names two causes, and goes by a word in the answer."""

    def answer(body):
        asked = body["messages"][-1]["content"]
        if "Name the few kinds" in asked:
            names = ["Wrong unit", "Misread", "wrong  unit", "N/A"]
            said = {f"{part}_{at}": name for at, name in enumerate(names, 1) for part in ("name", "meaning")}
            return json.dumps({"reason": "r", **said})
        causes = json.loads(asked.split("Causes: ")[1].split("\n\nFailure:")[0])
        word = asked.split('"answer": "')[1].split('"')[0]
        cause = next((title for title in causes if word in title.lower()), "other")
        return json.dumps({"reason": f"It says {word}.", "cause": f"{cause}."})

    provider.answer = answer
    return {"model": "judge", "base_url": provider.url, "price": {"input": 1, "output": 2}}


def mistakes(run, **counts):
    answers = [word for word, count in counts.items() for _ in range(count)]
    cases = [
        {"id": str(at), "input": f"q{at}", "expected": "right", "old": "right", "new": word}
        for at, word in enumerate(answers)
    ]
    return recorded(run, cases)


def counts(found):
    return {group.title: len(group.case_ids) for group in found.causes}


@pytest.mark.both_databases
def test_a_judge_reads_only_failures_and_its_causes_carry_over(workspace, run, provider, cli):
    explaining, judge = workspace.explaining, judge_of(provider)
    old, new = mistakes(run, right=5, unit=3, misread=2, odd=1)
    assert explaining.estimate(new, old, judge).calls == 7
    said = cli("explain", new.id, "--against", old.id, "--judge", json.dumps(judge))
    assert "The judge labelled 6 failures." in said.stderr
    assert len(provider.requests) == 7
    assert counts(workspace.explain(new, old)) == {"Wrong unit": 3, "Misread": 2, "Other": 1}
    assert explaining.estimate(new, old, judge).calls == 0

    (again,) = workspace.runs.score_again(new)
    assert counts(workspace.explain(again)) == {"Wrong unit": 3, "Misread": 2, "Other": 1}
    workspace.runs.delete(again)

    unit, misread = explaining.causes_of(new)[:2]
    explaining.rename_cause(new, unit.name, "Mixed-up unit")
    with pytest.raises(InputError, match="already"):
        explaining.rename_cause(new, misread.name, "cut off")
    _, later = mistakes(run, right=9, unit=1, misread=1)
    explaining.relabel(later, workspace.runs.of_case(later, "10")[0], unit.name)
    explaining.ask_judge(later, None, judge)
    assert len(provider.requests) == 8
    assert [dict(own) for _, own in explaining.over_rounds(later)] == [
        {unit.name: 3, misread.name: 2, "other": 1},
        {unit.name: 2},
    ]

    explaining.merge_causes(later, misread.name, unit.name)
    assert counts(workspace.explain(new, old)) == {"Mixed-up unit": 5, "Other": 1}
    workspace.reviews.save(new, workspace.runs.of_case(new, "5")[0], verdict="pass")
    assert counts(workspace.explain(new, old)) == {"Mixed-up unit": 4, "Other": 1}


def test_a_judge_that_fails_halfway_goes_on_without_paying_twice(workspace, run, provider, cli):
    judge, (_, new) = judge_of(provider), mistakes(run, unit=3, misread=2)
    working = provider.answer

    def refusing(body):
        asked = body["messages"][-1]["content"]
        return refusal(400) if "Failure:" in asked and '"misread"' in asked else working(body)

    provider.answer = refusing
    assert "2 more failed" in cli("explain", new.id, "--judge", json.dumps(judge), status=1).stderr
    provider.answer, provider.requests = working, []
    assert workspace.explaining.ask_judge(new, None, judge).status == "finished"
    assert len(provider.requests) == 2
    assert counts(workspace.explain(new)) == {"Wrong unit": 3, "Misread": 2}


def test_a_judge_is_not_asked_about_an_empty_answer(workspace, run, provider):
    provider.answer = lambda body: ""
    (made,) = run([{"input": "q", "expected": "a"}], provider.track())
    judge = judge_of(provider)
    workspace.explaining.add_cause(made, "Wrong unit")
    provider.requests.clear()
    workspace.explaining.ask_judge(made, None, judge)
    assert (counts(workspace.explain(made)), provider.requests) == ({"Empty": 1}, [])


def test_a_second_click_starts_no_second_judge(workspace, run, provider):
    judge, (_, new) = judge_of(provider), mistakes(run, unit=1)
    workspace.home.has_worker = True
    workspace.explaining.ask_judge(new, None, judge)
    with pytest.raises(ConflictError):
        workspace.explaining.ask_judge(new, None, judge)
    workspace.explaining.stop_judge(new)
    assert workspace.explaining.labelling(new).status == "stopped"
    assert workspace.explaining.ask_judge(new, None, judge).status == "queued"


def test_a_judge_s_choices_are_counted(workspace, run, provider):
    provider.answer = lambda body: json.dumps(
        {"reason": "r", "kind": "Logic" if "unit" in body["messages"][-1]["content"] else "none"}
    )
    kind = {"name": "kind", "type": "text", "choices": ["logic", "sum", "none"]}
    judge = {"model": "judge", "base_url": provider.url}
    metric = {
        "type": "judge",
        "name": "mistake",
        "judge": judge,
        "prompt": "{answer}",
        "outputs": [kind],
    }
    cases = [
        {"id": word, "input": "q", "expected": "right", "old": "right", "new": word}
        for word in ("right", "unit")
    ]
    old, new = recorded(run, cases, metrics=["exact_match", metric])
    (groups,) = workspace.explain(new, old).choices.values()
    assert [(own.title, own.case_ids, own.in_baseline, own.in_run) for own in groups] == [
        ("logic", ["unit"], [], ["unit"]),
        ("none", [], ["right", "unit"], ["right"]),
    ]


def test_a_case_s_cause_is_the_commonest_among_its_iterations(workspace, run):
    answers = iter(["I'm sorry, but I can't help with that.", "", ""])
    track = {"function": lambda text: next(answers)}
    (made,) = run([{"id": "a", "input": "q", "expected": "4"}], track, iterations=3)
    assert by_cause(workspace.explain(made)) == {"empty": ["a"]}


def test_a_regression_s_cause_is_not_one_that_the_baseline_had_too(workspace, run):
    def track(last):
        answers = iter(["", "", last])
        return {"name": last[:3], "function": lambda text: next(answers)}

    tracks = map(track, ("4", "I'm sorry, but I can't help with that."))
    old, new = run([{"id": "a", "input": "q", "expected": "4"}], *tracks, iterations=3)
    assert by_cause(workspace.explain(new, old))["refused"] == ["a"]
