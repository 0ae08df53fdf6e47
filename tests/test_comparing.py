import json

import numpy as np
import pytest
from scipy import stats
from sqlalchemy import case

from evalcore.analysis.comparing.comparison import _change
from evalcore.analysis.comparing.pairing import KINDS, Filter
from evalcore.display.changes import label_of
from evalcore.display.differences import marked
from evalcore.display.gates import objection_to
from evalcore.display.rankings import against_leader, caveat_of, saving_among, summary_of
from evalcore.display.runs import readiness_sentence
from evalcore.domain.comparing.leaderboards import default_runs
from evalcore.domain.runs.results import ResultFilter
from evalcore.store.tables import tasks, turns
from tests.helpers import echo_cases


def recorded(outcomes):
    """Cases from pairs of letters: p passes, f fails, e has no answer."""
    said = {"p": "a", "f": "b", "e": ""}
    return [
        {"id": str(at), "input": "q", "expected": "a", "old": said[old], "new": said[new]}
        for at, (old, new) in enumerate(outcomes)
    ]


@pytest.fixture
def compared(workspace, run):
    return lambda outcomes: workspace.compare(
        *run(recorded(outcomes), {"recorded": "old"}, {"recorded": "new"})
    )[0]


def test_regressions_come_first_and_a_small_gain_is_not_called_better(compared):
    comparison = compared(["fp"] * 15 + ["pf"] * 10 + ["pp"] * 150 + ["ff"] * 25)
    assert [case.change for case in comparison.cases] == ["regression"] * 10 + ["fix"] * 15
    assert (comparison.difference, comparison.outcome) == (pytest.approx(0.025), "no_clear_difference")
    assert comparison.p_value == pytest.approx(stats.binomtest(10, 25).pvalue)
    assert comparison.sentence == (
        "There is no clear difference. new v1 passes 82.5% against old v1's 80.0%. "
        "It fixes 15 cases and breaks 10. "
        "A gap this small could be chance; if it is real, about 1,700 cases would probably show it."
    )
    assert [bool(objection_to(comparison, gate)) for gate in ("worse", "regression")] == [False, True]


def test_errors_are_no_regressions_and_make_it_incomplete_only_if_they_could_matter(compared):
    open_ended = compared(["pp"] * 20 + ["pe"] * 8)
    assert (open_ended.regressions, open_ended.counts["error"], open_ended.outcome) == (0, 8, "incomplete")
    settled = compared(["fp"] * 20 + ["pe"])
    assert (settled.outcome, objection_to(settled, "worse")) == ("better", "new v1 has 1 error.")


def test_cases_pair_by_id_and_edited_ones_are_set_apart(workspace, run, provider):
    cases = [case | {"city": "Oslo", "note": "x"} for case in echo_cases(5)]
    (before,) = run(cases, provider.track(system="In {city}."))
    cases[0]["expected"], cases[1]["city"], cases[2]["note"] = "other", "Rome", "not in the prompt"
    (after,) = run([{"id": "new", "input": "n"}, *reversed(cases[:4])], provider.track(system="In {city}."))
    (comparison,) = workspace.compare(before, after)
    assert {case.case_id: case.change for case in comparison.cases} == {"0": "edited", "1": "edited"}
    assert (comparison.paired, comparison.added, comparison.removed) == (2, 1, 1)


def test_runs_with_nothing_in_common_are_incomplete(workspace, run, provider):
    (before,), (after,) = (run([{"input": text, "expected": text}], provider.track()) for text in "ab")
    assert workspace.compare(before, after)[0].outcome == "incomplete"


def test_a_changed_metric_is_named_and_not_charted(workspace, run):
    (before,) = run(recorded(["pp"]), {"recorded": "old"})
    (after,) = run(
        recorded(["pp"]), {"recorded": "old"}, metrics=[{"type": "exact_match", "case_sensitive": False}]
    )
    (comparison,) = workspace.compare(before, after)
    assert (comparison.unlike_metrics, comparison.metrics) == (["exact_match"], [])


def test_with_iterations_a_lower_share_is_a_regression_and_the_worst_comes_first(workspace, run):
    trials = {"slight": ("aaa", "aab"), "total": ("aaa", "bbb"), "same": ("aab", "baa")}
    cases = [
        {"id": name, "input": name, "expected": "a", "trial": at, "old": old[at], "new": new[at]}
        for name, (old, new) in trials.items()
        for at in range(3)
    ]
    (comparison,) = workspace.compare(*run(cases, {"recorded": "old"}, {"recorded": "new"}))
    assert [case.case_id for case in comparison.cases] == ["total", "slight"]
    assert comparison.difference == pytest.approx(-4 / 9)


def listed(workspace, runs, **wanted):
    analysis = workspace.comparing.analyse(*runs)
    page = workspace.comparing.cases(analysis, analysis.board.comparisons[0], Filter(**wanted))
    return [(case.case_id, case.change) for case in page.items]


def test_the_order_of_changes_and_the_filters(workspace, run):
    answers = {
        "same": ("abcdefghij", "abcdefghij"),
        "fixed": ("zzz", "abcdefghij"),
        "slipped": ("abcdefghij", "abcdefghXX"),
        "hardly": ("abcdefghij", "abcdefghijk"),
        "silent": ("abcdefghij", ""),
        "broke": ("abcdefghij", "abcdeXXXXX"),
        "shattered": ("abcdefghij", "needle"),
    }
    cases = [
        {
            "id": name,
            "input": "q",
            "expected": "abcdefghij",
            "old": old,
            "new": new,
            "category": name[0],
            "tags": ["all"],
        }
        for name, (old, new) in answers.items()
    ]
    runs = run(cases, {"recorded": "old"}, {"recorded": "new"}, metrics=["similar_text"])
    assert listed(workspace, runs) == [
        ("shattered", "regression"),
        ("broke", "regression"),
        ("silent", "error"),
        ("slipped", "score_drop"),
        ("fixed", "fix"),
    ]
    assert listed(workspace, runs, kinds=("unchanged",)) == [("same", "unchanged"), ("hardly", "unchanged")]
    assert listed(workspace, runs, search="NEEDLE") == [("shattered", "regression")]
    assert [name for name, _ in listed(workspace, runs, label=("category", "s"))] == [
        "shattered",
        "silent",
        "slipped",
    ]
    groups = {group.title: group[2:] for group in workspace.compare(*runs)[0].groups}
    assert (groups["s"], groups["Tag: all"]) == ((3, 1, 2 / 3, 1, 0), (6, 5 / 6, 4 / 6, 2, 1))


def test_changes_in_scores_and_cost_agree_with_scipy(workspace, run):
    chance = np.random.default_rng(3)
    old, new = chance.normal(5, 1, 40).round(3), chance.normal(5.8, 1, 40).round(3)

    def track(name, values):
        def answer(text):
            return {"output": "x", "outputs": {"grade": values[int(text)]}, "cost": values[int(text)] / 100}

        return {"name": name, "function": answer}

    metric = {"type": "column", "column": "grade", "threshold": 5}
    runs = run(
        [{"input": str(at)} for at in range(40)],
        track("old", old.tolist()),
        track("new", new.tolist()),
        metrics=[metric],
    )
    (comparison,) = workspace.compare(*runs)
    (grade,), cost, expected = comparison.metrics, comparison.usage[0], stats.ttest_rel(new, old)
    assert (grade.p_value, *grade.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert (grade.outcome, cost.outcome, cost.change) == (
        "better",
        "worse",
        pytest.approx((new - old).mean() / 100),
    )


def test_a_pooled_figure_counts_a_case_that_only_one_run_has_it_for(workspace, run):
    call = json.dumps([{"name": "a", "arguments": {}}])
    cases = [
        {"input": "use it", "tool_calls": ["a"], "old": call, "new": call},
        {"input": "do not", "tool_calls": [], "old": "No.", "new": call},
    ]
    (comparison,) = workspace.compare(
        *run(cases, {"recorded": "old"}, {"recorded": "new"}, metrics=["tool_calls"])
    )
    change = comparison.to_dict()["metrics"]["f1_func_calling"]
    assert (change["baseline"], change["candidate"]) == (1, pytest.approx(2 / 3))


def test_a_board_ranks_runs_and_marks_the_efficient_ones(workspace, run, provider):
    right = {("small", "A"): 4, ("small", "B"): 10, ("large", "A"): 8, ("large", "B"): 20}

    def answer(body):
        system, asked = (message["content"] for message in body["messages"])
        return asked if int(asked[1:]) < right[body["model"], system] else "no"

    provider.answer = answer
    prices = {"small": {"input": 1, "output": 1}, "large": {"input": 9, "output": 9}}
    tracks = [
        provider.track(f"{model} {system}", model=model, system=system, price=prices[model])
        for model, system in right
    ]
    board = workspace.comparing.analyse(*run(echo_cases(20), *tracks)).board
    assert [entry.name for entry in board.ranked] == ["large B v1", "small B v1", "large A v1", "small A v1"]
    assert board.entries[0].interval == pytest.approx(
        tuple(stats.binomtest(4, 20).proportion_ci(method="wilson"))
    )
    assert [entry.name for entry, _, is_efficient in board.priced("cost") if is_efficient] == [
        "small B v1",
        "large B v1",
    ]
    assert {place: entry.rate for place, entry in board.grid.cells.items()} == {
        (0, 0): 0.2,
        (0, 1): 0.5,
        (1, 0): 0.4,
        (1, 1): 1,
    }
    # Six fixes alone give p = 0.031, which three candidates make 0.094.
    assert (board.comparisons[0].p_value, board.comparisons[0].outcome) == (3 / 32, "no_clear_difference")
    assert summary_of(board).details[0].endswith("1 better, 2 not clearly different.")
    assert (
        summary_of(board).sentence
        == "large B v1 is the best. It passes 100.0%, and is clearly ahead of all the others."
    )


def test_a_lead_that_could_be_chance_names_the_cheaper_rival(workspace, run, provider):
    passing = {"dear": 20, "cheap": 14, "poor": 13}
    provider.answer = lambda body: (
        (asked := body["messages"][-1]["content"]) * (int(asked[1:]) < passing[body["model"]])
    )
    prices = {"dear": 10, "cheap": 2, "poor": 1}
    tracks = [
        provider.track(name, model=name, price={"input": price, "output": price})
        for name, price in prices.items()
    ]
    board = workspace.comparing.analyse(*run(echo_cases(20), *tracks)).board
    # For two rivals, six losses give p = 2 × 2 / 64 and seven p = 2 × 2 / 128.
    assert [against_leader(board, entry).words for entry in board.ranked] == [
        "Leader",
        "Too close to call",
        "▼ Clearly behind",
    ]
    assert summary_of(board).sentence.endswith(
        "The gap to cheap v1 (70.0%) could be chance. Of these 2, cheap v1 is the cheapest."
    )


def test_the_baseline_is_the_pinned_run_or_the_round_s_first_or_the_run_before(workspace, run):
    def defaults(**known):
        return [run.id for run in default_runs(workspace.runs.all(), **known)]

    run(recorded(["pp"]), {"recorded": "old"})
    assert defaults() == [1]
    run(recorded(["pp"]), {"recorded": "old"}, {"recorded": "new"})
    assert (defaults(), defaults(candidate=workspace.runs.get(3))) == ([2, 3], [2, 3])
    run(recorded(["pp"]), {"recorded": "old"})
    assert defaults() == [2, 4]
    workspace.comparing.pin(1)
    assert defaults() == [1, 4]
    assert len(workspace.comparing.analyse(1).board.history) == 4


@pytest.mark.parametrize(
    ("answer", "other", "changed"),
    [
        ("It costs 1,200 euros today.", "It costs 1,300 euros.", ["1,200", "today"]),
        ("a\n b", "a b", []),
        ("今日は晴れ", "今日は雨", ["晴れ"]),
    ],
)
def test_changed_words(answer, other, changed):
    pieces = marked(answer, other)
    assert ("".join(text for text, _ in pieces), [text for text, is_changed in pieces if is_changed]) == (
        answer,
        changed,
    )


def test_a_run_of_mostly_errors_does_not_lead_and_its_errors_are_named(workspace, run):
    cases = [case | {"third": case["old"]} for case in recorded(["pp", *["pe"] * 3, "fe"])]
    board = workspace.comparing.analyse(
        *run(cases, *({"recorded": name} for name in ("old", "new", "third")))
    ).board
    assert (board.ranked[-1].name, board.ranked[-1].rate) == ("new v1", 1)
    assert summary_of(board).sentence.startswith("old v1 and third v1 share the lead. They pass 80.0%.")
    assert "and 3 that passed now end in an error" in board.comparisons[0].sentence


def test_a_run_of_chosen_cases_does_not_speak_for_the_benchmark(workspace, run):
    cases = [{"id": said, "input": "q", "expected": "yes", "said": said} for said in ("yes", "no")]
    both = [*run(cases, {"recorded": "said"}), *workspace.run("test", case_ids=["yes"])]
    whole, chosen = workspace.runs.readiness_of(both)
    assert (whole.changed, chosen.changed) == ((), ())
    assert readiness_sentence(chosen) == "Green: every case passed. It ran on chosen cases only."
    assert [milestone.is_alike for milestone in workspace.comparing.analyse(*both).board.history] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (20, 16, "Too small to count"),
        (2000, 2150, "Too small to count"),
        (2000, 2300, "Slower"),
        (200, 140, "Faster"),
    ],
)
def test_a_drift_in_time_is_no_change_however_steady(before, after, verdict):
    times = np.linspace(-1, 1, 100)
    change = _change(("time", "Time"), "milliseconds", times + before, times[::-1] + after, 1, True)
    assert (label_of(change).words, change.p_value < 0.001) == (verdict, True)


@pytest.mark.parametrize(
    ("model", "quickest", "is_slower"),
    [("other", 100, False), ("other", 400, True), ("same", 400, False), ("other", 160, False)],
)
def test_waiting_for_another_track_of_the_round_is_not_being_slower(
    workspace, run, provider, model, quickest, is_slower
):
    made = run(echo_cases(50), provider.track("a", model="same"), provider.track("b", model=model))
    time = case(
        (turns.c.run_id == made[0].id, 100),
        else_=quickest + (16 if quickest != 160 else 1) * turns.c.position,
    )
    with workspace.home.database.write() as db:
        db.execute(turns.update().values(latency_ms=time))
        db.execute(tasks.update().values(result=None))
    board = workspace.comparing.analyse(*(own.id for own in made)).board
    assert [change.outcome for change in board.comparisons[0].usage if change.unit == "milliseconds"] == [
        "worse"
    ] * is_slower
    assert saving_among(board, board.entries) == "Of these 2, a v1 is the fastest." * is_slower


def test_the_interval_of_a_score_from_0_to_1_stays_within_what_is_possible():
    change = _change(("s", "S"), "number", np.array([0.02, 0.9]), np.array([0.98, 0.5]), 1, False)
    assert change.interval == (-1, 1)


def test_a_failed_gate_gives_each_of_its_reasons(compared):
    assert objection_to(compared(["pf"] * 10 + ["pp"] * 10), "worse", 0.9) == (
        "new v1 passes 50.0%, under 90.0%. new v1 is worse than old v1 by more than chance would explain."
    )


def test_no_leader_is_named_among_runs_that_were_not_scored_alike(workspace, run):
    old, new, third = run(
        recorded(["pp", "pf"]), {"recorded": "old"}, {"recorded": "new"}, {"name": "third", "recorded": "new"}
    )
    (other,) = workspace.runs.score_again(third, metrics=["valid_json"])
    board = workspace.comparing.analyse(old, new, other).board
    assert caveat_of(board).startswith("Not scored as the baseline was: third v1 (scored again).")
    assert summary_of(board).sentence.endswith("They were not all scored alike.")
    assert summary_of(board).conclusion == "No winner can be named."


def test_a_draft_s_run_is_one_of_the_published_version_once_that_is_it(workspace, provider):
    workspace.connections.add("Ours", address=provider.url)
    track = workspace.tracks.create("t", connection="Ours", model="large")
    workspace.cases.append("d", echo_cases(1))
    workspace.benchmarks.save("b", dataset_id=1, track_ids=[track.id], metric_specs=[])
    for system in ("Discarded.", "Kept."):
        track = workspace.tracks.save_draft(track, track.published.spec.but(system=system))
        workspace.run("b", drafts=True)
    workspace.tracks.publish(track, "A system prompt")
    assert {run.name for run in workspace.runs.all()} == {"t v1", "t v2 (draft)", "t v3"}


def test_a_regression_that_a_person_overruled_is_no_change(workspace, run):
    cases = [{"id": name, "input": name, "expected": "a", "old": "a", "new": "b"} for name in "xy"]
    old, new = run(cases, {"recorded": "old"}, {"recorded": "new"})
    workspace.reviews.save(new, *workspace.runs.of_case(new, "x"), verdict="pass")
    assert [case[:2] for case in workspace.compare(old, new)[0].cases] == [("y", "regression")]


@pytest.mark.both_databases
def test_search_finds_answers_in_any_letter_case(workspace, run):
    answers = ["Die Überweisung (2)", "Die U\u0308berweisung (2)", "Die Uberweisung (2)", "ΑΘΗΝΑ", "STRASSE"]
    cases = [{"id": str(at), "input": "q", "expected": "-", "said": said} for at, said in enumerate(answers)]
    (ended,) = run(cases, {"recorded": "said"})
    found = [
        [
            conversation.case.id
            for conversation, *_ in workspace.runs.page(ended, ResultFilter(search=search)).items
        ]
        for search in ("überweisung (2", "αθηνα", "straße")
    ]
    assert found == [["0", "1"], ["3"], ["4"]]
    analysis = workspace.comparing.analyse(ended, *workspace.runs.score_again(ended))
    wanted = Filter(KINDS, "überweisung")
    assert workspace.comparing.cases(analysis, analysis.board.comparisons[0], wanted).total == 2
