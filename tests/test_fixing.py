"""Trying a draft beside its failures, and checking it on cases that it was not written for."""

import json

import pytest

from evalcore.display.explanations import check_statement
from evalcore.domain.comparing.leaderboards import default_runs
from evalcore.domain.errors import ConflictError, InputError, NotFoundError
from evalcore.domain.runs.benchmarks import Start

CASES = [
    {"id": str(number), "input": f"Question number {number}?", "expected": "right"} for number in range(90)
]


def model(body):
    """Wrong on every third question, unless it is told to be careful or is given the answer."""
    system, asked = body["messages"][0]["content"], body["messages"][-1]["content"]
    number = int(asked.split()[-1][:-1])
    if "careful" in system:
        return "wrong" if number in (1, 2) else "right"
    return "right" if number % 3 or f"{number}: right" in system.split(", ") or asked in system else "wrong"


@pytest.fixture
def broken(run, provider):
    provider.answer = model
    return run(CASES, provider.track(system="Answer.", price={"input": 1, "output": 2}))[0]


def shown_of(workspace, broken):
    return workspace.fixing.examples(broken, workspace.explain(broken).failing(None))


def drafted(workspace, broken, system):
    track = workspace.tracks.get(broken.track_id)
    return workspace.tracks.save_draft(track, track.latest.spec.but(system=system)).latest.spec


def checked(workspace, broken):
    return workspace.fixing.judged(broken, workspace.fixing.check_draft(broken))


@pytest.mark.both_databases
def test_a_real_fix_is_better_on_unseen_cases(workspace, provider, broken):
    shown = shown_of(workspace, broken)
    assert [own.verdict for own in shown] == ["fail"] * 8 + ["pass"] * 4
    assert shown_of(workspace, broken) == shown
    ids, spec = [own.case.id for own in shown], drafted(workspace, broken, "Be careful.")
    provider.requests.clear()
    assert workspace.fixing.estimate(broken, spec, ids).calls == 12
    workspace.fixing.try_draft(broken, ids)
    assert sorted(provider.prompts) == sorted(own.turns[0].input for own in shown)

    check = checked(workspace, broken)
    breaks = len({"1", "2"} - set(ids))
    assert check == (22, 22, 56, breaks, "better", 1)
    assert check_statement(check).sentence == (
        "Better by more than chance. "
        f"It fixes 22 of 22 unseen failures and breaks {breaks} of 56 unseen passes."
    )
    assert workspace.fixing.latest_check(workspace.tracks.get(broken.track_id)) == check
    drafted(workspace, broken, "Another draft.")
    assert workspace.fixing.latest_check(workspace.tracks.get(broken.track_id)) is None
    assert workspace.runs.all() == [broken]
    trial = workspace.fixing.trials(broken)[0]
    workspace.runs.delete(broken)
    with pytest.raises(NotFoundError, match="There is no run"):
        workspace.runs.get(trial)


def test_a_draft_that_lists_the_answers_it_saw_is_not_better(workspace, broken):
    ids = [own.case.id for own in shown_of(workspace, broken)]
    drafted(workspace, broken, ", ".join(f"{case_id}: right" for case_id in ids))
    assert workspace.fixing.try_draft(broken, ids).summary.pass_rate == 1
    assert checked(workspace, broken) == (22, 0, 56, 0, "no_clear_difference", 1)


def test_cases_that_a_draft_quotes_are_not_unseen_wherever_they_were_read(workspace, broken):
    drafted(workspace, broken, " ".join(f"{case['input']} right." for case in CASES[::3]))
    assert checked(workspace, broken) == (0, 0, 60, 0, "no_clear_difference", 1)


@pytest.mark.parametrize("key", ["id", "order", "expected"])
def test_nor_are_cases_that_it_names_by_what_only_they_have(workspace, run, provider, key):
    cases = [
        {"id": f"q-{at}", "input": f"What of item {at}?", "order": f"A{at}7", "expected": f"{at + 100} days"}
        for at in range(30)
    ]
    provider.answer = lambda body: "unknown"
    (failing,) = run(cases, provider.track(system="Answer."))
    spec = drafted(workspace, failing, " ".join(f"({case[key]})," for case in cases[10:]))
    assert {*workspace.fixing.unseen(failing, spec).case_ids} == {f"q-{at}" for at in range(10)}


def test_naming_the_answer_that_many_cases_share_hides_none(workspace, broken):
    assert len(workspace.fixing.unseen(broken, drafted(workspace, broken, "Say right.")).case_ids) == 90


@pytest.mark.both_databases
def test_cases_that_were_read_are_not_unseen(workspace, broken):
    workspace.fixing.note_read(broken, read := [case["id"] for case in CASES[:40]])
    assert {*workspace.fixing.unseen(broken, broken.spec).case_ids} == {case["id"] for case in CASES[40:]}
    assert {own.case.id for own in shown_of(workspace, broken)} <= {*read}


def test_a_check_in_which_nothing_could_break_proves_nothing(workspace, run, provider):
    provider.answer = model
    cases = [case for at, case in enumerate(CASES[:21]) if at % 3 == 0 or at in (1, 2, 4)]
    (broken,) = run(cases, provider.track(system="Answer."))
    workspace.fixing.note_read(broken, ["1", "2", "4"])
    drafted(workspace, broken, "Be careful.")
    assert checked(workspace, broken)[:5] == (7, 7, 0, 0, "no_pass_left")


def test_a_draft_gets_no_credit_for_what_people_overruled(workspace, broken):
    for case in CASES[1::3]:
        workspace.reviews.save(broken, workspace.runs.of_case(broken, case["id"])[0], verdict="fail")
    drafted(workspace, broken, "Answer!")
    assert checked(workspace, workspace.runs.get(broken)) == (30, 0, 30, 0, "no_clear_difference", 1)


def test_repeated_checks_raise_the_bar_and_wear_the_cases_out(workspace, provider, broken):
    # Seven fixes and no break have p = 2 / 2**7 = 0.016, which is under 0.05 / 3 but not under 0.05 / 6.
    provider.answer = lambda body: (
        "right" if int(body["messages"][-1]["content"].split()[-1][:-1]) < 21 else model(body)
    )
    drafted(workspace, broken, "Again.")
    outcomes = [checked(workspace, broken).outcome for _ in range(6)]
    assert outcomes == ["better"] * 2 + ["no_clear_difference"] * 3 + ["worn_out"]


def test_a_second_click_starts_no_second_trial(workspace, broken, monkeypatch):
    monkeypatch.setattr("evalcore.workspace.explaining.fixing.dispatch", lambda *_: [None])
    workspace.fixing.check_draft(broken)
    with pytest.raises(ConflictError):
        workspace.fixing.check_draft(broken)
    assert workspace.fixing.unseen(broken, broken.spec).tries == 2


def test_a_model_suggests_from_the_failures_in_view(workspace, provider, broken):
    shown, writer = shown_of(workspace, broken), {"model": "writer", "base_url": provider.url}
    provider.answer = lambda body: json.dumps(
        {"reason": "It is hasty.", "system": "Be careful.", "prompt": "{input}"}
    )
    said = workspace.fixing.suggest(writer, broken.spec, shown)
    assert (said.spec, said.reason) == (broken.spec.but(system="Be careful."), "It is hasty.")
    assert {case["id"] for case in CASES if case["input"] in provider.prompts[-1]} == {
        own.case.id for own in shown[:8]
    }
    assert workspace.tracks.get(broken.track_id).draft is None
    provider.answer = lambda body: json.dumps({"system": r"Use \boxed{answer}.", "prompt": "{input}"})
    assert workspace.fixing.suggest(writer, broken.spec, shown).spec.system == r"Use \boxed{ answer }."
    provider.answer = lambda body: json.dumps({"reason": "r", "system": "", "prompt": "Say right."})
    with pytest.raises(InputError, match=r"leaves out \{input\}"):
        workspace.fixing.suggest(writer, broken.spec, shown)


def test_publishing_is_judged_against_what_was_published_and_never_against_a_draft(workspace, broken):
    drafted(workspace, broken, "A first draft.")
    _, of_draft = workspace.runs.start(broken.benchmark_id, Start(drafts=True))
    drafted(workspace, broken, "Be careful.")
    assert checked(workspace, of_draft).outcome == "better"
    track = workspace.tracks.get(broken.track_id)
    assert workspace.fixing.latest_check(track) is None
    workspace.tracks.publish(track, "More careful now.")
    workspace.runs.start(broken.benchmark_id)
    assert [run.version for run in default_runs(workspace.runs.all())] == [1, track.latest.number]


def test_a_check_against_an_expectation_that_was_corrected_is_out_of_date(workspace, broken):
    drafted(workspace, broken, "Be careful.")
    assert checked(workspace, broken).outcome == "better"
    saved = workspace.cases.get(1, "3")
    step = saved.case.steps[0].but(expected={"answers": ["wrong"]})
    workspace.cases.save(1, saved.case.with_step(0, step), saved.version)
    assert workspace.fixing.latest_check(workspace.tracks.get(broken.track_id)).outcome == "corrected"
