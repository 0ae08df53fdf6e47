"""What a gate, a leaderboard or a green run says must be so."""

import asyncio

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evalcore import Workspace
from evalcore.display.rankings import summary_of
from tests.helpers import echo_cases


def test_two_files_of_one_name_each_run_as_they_were_loaded(workspace, write, tmp_path):
    loaded = []
    for folder, column, metric in (("good", "right", "exact_match"), ("bad", "wrong", "contains")):
        (tmp_path / folder).mkdir()
        write(f"{folder}/cases.json", [{"input": folder, "expected": "a", "right": "a", "wrong": "b"}])
        recipe = {
            "dataset": "cases.json",
            "tracks": [{"name": "ours", "recorded": column}],
            "metrics": metric,
        }
        loaded.append(workspace.benchmarks.resolve(write(f"{folder}/bench.yaml", recipe)))
    started = [workspace.runs.start(benchmark)[0] for benchmark in loaded]
    assert [(run.summary.pass_rate, run.plan.metrics[0].type) for run in started] == [
        (1, "exact_match"),
        (0, "contains"),
    ]


@settings(max_examples=10)
@example([["a", "a", "a"]], [0, 1, 2], False)
@example([["a", "a", "b"]], [0, 0, 1, 2], False)
@given(
    st.lists(st.lists(st.sampled_from(["a", "a", "b", ""]), min_size=3, max_size=3), min_size=1, max_size=3),
    st.lists(st.integers(0, 2), min_size=3, max_size=5),
    st.booleans(),
)
def test_any_ties_and_empty_or_partial_runs_make_a_leaderboard(
    tmp_path_factory, answers, columns, is_partial
):
    cases = [
        {"id": str(at), "input": "q", "expected": "a"}
        | {f"t{column}": said for column, said in enumerate(row)}
        for at, row in enumerate([*answers, ["a"] * 3])
    ]
    with Workspace(tmp_path_factory.mktemp("ties")) as workspace:
        workspace.cases.append("d", cases)
        tracks = [{"name": f"track {at}", "recorded": f"t{column}"} for at, column in enumerate(columns)]
        ended = workspace.run(
            {"name": "b", "dataset": {"name": "d"}, "tracks": tracks, "metrics": "exact_match"}
        )
        if is_partial:
            ended += workspace.run("b", case_ids=["0"])
        board = workspace.comparing.analyse(*ended).board
        assert workspace.comparing.report(*ended, file_format="html")
    assert summary_of(board).sentence.endswith(".")
    if not is_partial and all(row[column] for row in answers for column in columns):
        passes = [sum(row[column] == "a" for row in answers) for column in columns]
        named = [f"track {at} v1" in summary_of(board).conclusion for at in range(len(columns))]
        assert named == [count == max(passes) for count in passes]


def test_a_run_is_out_of_date_by_what_it_ran_with(workspace, run, provider):
    def changed(*runs):
        return [readiness.changed for readiness in workspace.runs.readiness_of(runs)]

    cases, track = echo_cases(3), provider.track(system="In {city}.")
    (whole,) = run(cases, track, variables={"city": "Oslo"})
    (chosen,) = workspace.run("test", case_ids=["0"])
    cases[1]["expected"] = "other"
    run(cases, track, variables={"city": "Oslo"}, concurrency=2)
    assert changed(whole, chosen) == [("dataset",), ()]
    cases[0]["expected"] = "other"
    (latest,) = run(cases, track, variables={"city": "Oslo"})
    run(cases, track, variables={"city": "Rome"})
    assert changed(chosen, latest) == [("dataset", "settings"), ("settings",)]


@pytest.mark.parametrize(
    ("function", "second"),
    [
        (lambda text, variables: variables["city"], "unchanged"),
        (lambda text, variables: variables.get("city"), "unchanged"),
        (lambda text, variables: "{city}".format(**variables), "edited"),
    ],
)
def test_editing_a_column_that_a_function_reads_is_an_edit(workspace, run, function, second):
    cases = [{"id": name, "input": "q", "expected": "Oslo", "city": "Oslo", "note": "x"} for name in "ab"]
    (before,) = run(cases, {"name": "f", "function": function})
    cases[0]["city"], cases[1]["note"] = "Rome", "y"
    (after,) = run(cases, {"name": "f", "function": function})
    changes = {case.case_id: case.change for case in workspace.compare(before, after)[0].cases}
    assert {"b": "unchanged"} | changes == {"a": "edited", "b": second}


def test_answers_that_have_arrived_are_timed_before_any_is_scored(run, provider, monkeypatch):
    from evalcore.scorers.text.similar_text import SimilarText
    from evalcore.tracks.model import ModelResponder

    events, reply, score = [], ModelResponder.reply, SimilarText.score
    arrived, all_there = [], asyncio.Event()

    async def together(self, ask, halt):
        """All have arrived at once, and each takes the loop a different number of turns to read."""
        arrived.append(answer := await reply(self, ask, halt))
        turns = len(arrived)
        if turns == 10:
            all_there.set()
        await all_there.wait()
        for _ in range(turns):
            await asyncio.sleep(0)
        events.append("timed")
        return answer

    async def noted(self, answer):
        events.append("scored")
        return await score(self, answer)

    # Long enough that a busy machine cannot pass for a lull.
    monkeypatch.setattr("evalcore.engine.lulls._NAP_SECONDS", 0.3)
    monkeypatch.setattr("evalcore.engine.lulls._LATE_SECONDS", 30)
    monkeypatch.setattr(ModelResponder, "reply", together)
    monkeypatch.setattr(SimilarText, "score", noted)
    run(
        [{"input": f"{at} " * 1000, "expected": "a"} for at in range(10)],
        provider.track(),
        metrics=["similar_text"],
    )
    assert events == ["timed"] * 10 + ["scored"] * 10


def test_conversations_with_a_large_document_take_turns(workspace, run, provider, write, monkeypatch):
    monkeypatch.setattr("evalcore.engine.room._BYTES", 3500)
    provider.delay = 0.02
    document = workspace.documents.add(write("manual.txt", "x" * 1000))
    (ended,) = run([case | {"documents": [document.id]} for case in echo_cases(20)], provider.track())
    assert (ended.summary.done, provider.most_in_flight <= 3) == (20, True)
