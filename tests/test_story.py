"""What Present and the report tell."""

import re

import pytest

from evalcore.analysis.comparing.history import best_rates, history_of
from evalcore.display.recommendation import recommendation_of
from evalcore.display.results import heat_maps, leaderboard
from evalcore.display.table import Cell, Column, table
from evalcore.domain.comparing.leaderboards import comparison_of_round
from evalcore.domain.figures import per_thousand
from evalcore.formats.comparing.story import subtitle_of
from tests.helpers import echo_cases
from tests.provider import refusal
from tests.test_reports import Page

ANSWERS = {"p": "yes", "f": "no", "e": None}


@pytest.fixture
def analysed(workspace, run):
    """Each track's verdicts are letters: pass, fail or error."""

    def analyse(**tracks):
        cases = [
            {"id": f"c{at}", "input": f"question {at}", "expected": "yes"}
            | {name: ANSWERS[verdict] for name, verdict in zip(tracks, verdicts, strict=True)}
            for at, verdicts in enumerate(zip(*tracks.values(), strict=True))
        ]
        return workspace.comparing.analyse(*run(cases, *({"recorded": name} for name in tracks)))

    return analyse


def marks(passed, failed=0, errors=0):
    return "p" * passed + "f" * failed + "e" * errors


@pytest.mark.parametrize(
    ("tracks", "conclusion", "sureness"),
    [
        ({"a": marks(10, 10), "b": marks(20)}, "Choose b v1.", "Clear"),
        ({"a": marks(20), "b": marks(10, 10)}, "Choose a v1.", "Clear"),
        ({"a": marks(18, 2), "b": marks(19, 1)}, "b v1 leads, but not clearly.", "Too close to call"),
        ({"a": marks(18, 2), "b": marks(18, 2)}, "a v1 and b v1 are level.", "Too close to call"),
        ({"a": marks(20), "b": marks(10, 1, 9)}, "a v1 leads so far.", "Not settled"),
        ({"a": marks(16, 4), "b": marks(3, 0, 17)}, "a v1 leads so far.", "Not settled"),
        (
            {"a": marks(10, 0, 10), "b": marks(10, 10), "c": marks(0, 0, 20)},
            "b v1 leads, but not clearly.",
            "Too close to call",
        ),
        ({"a": marks(10, 10), "b": marks(2, 18), "c": marks(20)}, "Choose c v1.", "Clear"),
        ({"a": marks(20), "b": marks(2, 18), "c": marks(10, 10)}, "Choose a v1.", "Clear"),
        # One failed call must not hand the lead to a far worse run, nor many give it to their own.
        ({"a": marks(10, 20), "b": marks(2, 28), "c": marks(29, 0, 1)}, "Choose c v1.", "Clear"),
        (
            {"a": marks(15, 5), "b": marks(2, 18), "c": marks(3, 0, 17)},
            "a v1 leads, but not clearly.",
            "Too close to call",
        ),
    ],
)
def test_the_recommendation_names_the_winner_and_how_sure_it_is(analysed, tracks, conclusion, sureness):
    statement, tiles = recommendation_of(analysed(**tracks).board)
    assert (statement.conclusion, tiles[0].figure) == (conclusion, sureness)


def test_a_verdict_opens_with_its_conclusion(analysed):
    (comparison,) = analysed(a=marks(20), b=marks(10, 10)).board.comparisons
    assert comparison.to_dict()["sentence"].startswith(
        "b v1 is worse. It passes 50.0% against a v1's 100.0%."
    )


def test_the_story_is_of_the_best_candidate_and_the_report_tells_it_too(workspace, analysed):
    analysis = analysed(a="p" * 10 + "f" * 20, loser="f" * 30, winner="f" + "p" * 29)
    screens = workspace.comparing.story(analysis)
    assert [screen.title for screen in screens] == [
        "Recommendation",
        "Leaderboard",
        "What broke",
        "What changed in the set-up",
    ]
    told = [Page(str(screen.body)).text for screen in screens]
    assert told[0].startswith("Choose winner v1.")
    assert all(part in told[2] for part in ("winner v1 breaks 1 case.", "question 0", "✕ Fail Got"))
    report = Page(workspace.comparing.report(1, 2, 3).decode()).text
    places = [report.index(text) for text in told]
    assert places == sorted(places)


def test_nothing_is_said_twice(workspace, analysed):
    analysis = analysed(a=marks(20), b=marks(10, 10))
    assert "Exact match" not in "".join(screen.body for screen in workspace.comparing.story(analysis))
    workspace.cases.append("same", [{"input": "q", "expected": "a", "said": "a"}])
    (run,) = workspace.run(
        {
            "name": "same",
            "dataset": {"name": "same"},
            "tracks": [{"recorded": "said"}],
            "metrics": "exact_match",
        }
    )
    assert "same" not in subtitle_of(workspace.comparing.analyse(run).board)


def test_costs_read_per_thousand_cases_and_one_prompt_has_no_heat_map(workspace, run, provider):
    # The provider bills ten tokens in and five out.
    tracks = [provider.track(name, model=name, price={"input": 0.1, "output": 0.1}) for name in "abc"]
    board = workspace.comparing.analyse(*run(echo_cases(3), *tracks)).board
    assert re.findall(r"\$[\d.]+", leaderboard(board)) == ["$0.0015"] * 3
    assert heat_maps(board) == ""
    assert list(map(per_thousand, (0, 0.000_012_34, 0.000_456, 1.5))) == [
        "$0.00",
        "$0.012",
        "$0.46",
        "$1,500.00",
    ]


def test_columns_that_say_nothing_are_left_out(analysed):
    assert "Cost" not in leaderboard(analysed(a="p", b="f").board)
    columns = [Column("Answer"), Column("Note"), Column("Cost", numeric=True), Column("Time", numeric=True)]
    rows = [["unknown", "", "unknown", "unknown"], ["unknown", Cell(""), "–", "5 ms"]]
    assert re.findall(r"(\w+)</th>", table("t", columns, rows)) == ["Answer", "Time"]


def test_scoring_again_leaves_a_benchmark_s_verdict_and_its_trend(workspace, run):
    cases = [
        {"input": f"q{at}", "expected": "yes", "old": "yes", "new": "no" * at or "yes"} for at in range(2)
    ]
    first = run(cases, {"recorded": "old"}, {"recorded": "new"})
    second = run(cases, {"recorded": "new"})
    workspace.runs.score_again(*second, metrics=["valid_json"])
    runs = workspace.runs.all()
    assert [run.id for run in comparison_of_round(workspace.runs.latest_round(runs), runs)] == [
        first[1].id,
        second[0].id,
    ]
    assert best_rates(history_of(runs, second[0])) == [1, 0.5]


def test_a_round_that_is_scored_with_its_benchmark_s_corrected_metrics_takes_over(workspace, run):
    cases = [{"input": "q", "expected": "yes", "old": "yes", "new": "Yes, sure"}]
    asked = run(cases, {"recorded": "old"}, {"recorded": "new"})
    again = workspace.runs.score_again(*asked, metrics=["contains"])
    assert [run.id for run in workspace.runs.latest_round(workspace.runs.all())] == [run.id for run in asked]
    benchmark = workspace.benchmarks.find("test")
    workspace.benchmarks.add_metrics(benchmark, again[0].plan.metrics)
    corrected = workspace.runs.score_again(*asked)
    assert [run.id for run in workspace.runs.latest_round(workspace.runs.all())] == [
        run.id for run in corrected
    ]


def test_failed_calls_do_not_make_a_track_cheaper(workspace, run, provider):
    provider.answer = lambda body: (
        refusal(400) if body["model"] == "b" and body["messages"][0]["content"] == "q1" else "a"
    )
    tracks = [provider.track(name, model=name, price={"input": 1, "output": 1}) for name in "ab"]
    board = workspace.comparing.analyse(*run(echo_cases(2), *tracks)).board
    assert [entry.run.summary.errors for entry in board.entries] == [0, 1]
    assert [entry.expense("cost") for entry in board.entries] == pytest.approx([15e-6] * 2)


def test_nothing_is_claimed_that_was_not_compared(workspace, analysed):
    screens = workspace.comparing.story(analysed(a=marks(2, 0, 18), b=marks(2, 18)))
    assert "Nothing broke in the 2 cases compared." in screens[2].body
    statement, _ = recommendation_of(analysed(a="ff", b="ff", c="ff").board)
    assert statement.conclusion == "No run passes any case."
