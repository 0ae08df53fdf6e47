"""Making a case of an issue in real traffic, in a benchmark that checks it."""

import streamlit as st

from evalcore.domain.benchmarks import Benchmark
from evalcore.domain.cases import Case
from evalcore.domain.datasets import Dataset
from evalcore.domain.operations import Issue
from evalcore.domain.tracks import Track
from evalcore.scorers import title_of
from evalcore.scorers.suggestion import missing_metrics, suggested_metrics
from evalcore.ui import text
from evalcore.ui.case_actions import dataset_choice
from evalcore.ui.field_inputs import list_input
from evalcore.ui.session import done, go, problems, workspace


def track_of(agent: str) -> Track | None:
    """The track with an agent's name, if this person may edit it. One made in the app comes first."""
    namesakes = [
        one for one in workspace().tracks.all() if one.name == agent and workspace().access.may_edit(one)
    ]
    return min(namesakes, key=lambda one: bool(one.benchmark), default=None)


@st.dialog("Start a case from this issue", width="medium")
def start_case(issue: Issue) -> None:
    cause = " ".join(filter(None, [issue.tool, issue.code]))
    text.block(
        f"{issue.kind.capitalize()}: {cause}".rstrip(": "),
        f"Turn {issue.turn_id} of {issue.agent} {issue.version}, at {issue.time:%Y-%m-%d %H:%M:%S %Z}",
    )
    st.caption("Evalcore does not store what was said. Find the turn in your own logs by its id.")
    track = track_of(issue.agent)
    by_dataset = {
        workspace().datasets.get(one.dataset_id).name: one
        for one in workspace().benchmarks.all()
        if track and track.id in one.track_ids
    }
    target = dataset_choice("issue", next(iter(by_dataset), None))
    benchmark = by_dataset.get(target or "")
    asked, expected = st.text_area("Input"), st.text_area("Expected", placeholder="Optional", height=68)
    phrases = list_input("Phrases that must all appear", (), "issue phrases", names=False)
    with st.container(horizontal=True):
        is_fixing = track and st.button("Add it, and fix the track", type="primary", disabled=not target)
        is_adding = st.button("Add case", type="secondary" if track else "primary", disabled=not target)
    if target and (is_adding or is_fixing):
        with problems():
            step = {
                "input": asked,
                "expected": {"answers": [expected] if expected.strip() else [], "phrases": phrases},
            }
            labels = {
                "title": f"From real traffic ({cause or issue.kind})",
                "source": f"operations, turn {issue.turn_id}",
            }
            # Or a benchmark that takes only some cases would leave it out.
            if benchmark:
                labels["category"] = "".join(benchmark.settings.categories[:1])
            case = Case.parse(
                {"steps": [step], "tags": benchmark.settings.tags[:1] if benchmark else (), **labels}
            )
            dataset = workspace().datasets.find_or_create(target)
            workspace().cases.add(dataset, case)
            said = f"Added to {dataset.name}.{_check_in(benchmark, case) if benchmark else ''}"
            if track and is_fixing:
                go("tracks", said + ("" if benchmark else _new_benchmark(track, dataset)), track=track.id)
            done(said)


def _check_in(benchmark: Benchmark, case: Case) -> str:
    missing = missing_metrics([case], workspace().metrics.of(benchmark))
    if not missing or benchmark.from_file:
        return ""
    workspace().benchmarks.add_metrics(benchmark, missing)
    return f" To check it, {benchmark.name} now has the metric {', '.join(map(title_of, missing))}."


def _new_benchmark(track: Track, dataset: Dataset) -> str:
    benchmarks = workspace().benchmarks
    made = benchmarks.save(
        benchmarks.unused_name(dataset.name),
        dataset_id=dataset.id,
        track_ids=[track.id],
        metric_specs=suggested_metrics(workspace().cases.sample(dataset)),
    )
    return f" The new benchmark {made.name} runs it."
