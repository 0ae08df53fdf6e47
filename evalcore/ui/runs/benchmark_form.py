"""Creating and editing a benchmark."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from evalcore.domain.datasets.cases import BUILT_IN_KINDS
from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.errors import InputError
from evalcore.domain.runs.benchmarks import Benchmark, Settings
from evalcore.domain.tracks.tracks import Track
from evalcore.scorers.suggestion import suggested_metrics
from evalcore.ui.common import text
from evalcore.ui.common.editing import editing
from evalcore.ui.common.pickers import optional_number, pick_many, pick_one
from evalcore.ui.common.session import centred, go, header, problems, visit, workspace
from evalcore.ui.datasets.field_inputs import rows_input
from evalcore.ui.metrics.metric_choice import metrics_choice
from evalcore.ui.runs.question import question_inputs
from evalcore.ui.tracks.model_choice import helper_choice

_ALL_MUST_PASS = "A case passes when it passes every metric."


def untested(tracks: Sequence[Track]) -> list[int]:
    used = {track_id for benchmark in workspace().benchmarks.all() for track_id in benchmark.track_ids}
    return sorted(track.id for track in tracks if track.id not in used and not track.benchmark)


def _first_choice(tracks: Sequence[Track]) -> list[int]:
    linked = [track.id for track in tracks if str(track.id) == st.query_params.get("track")]
    return linked or untested(tracks) or [track.id for track in tracks if not tracks[1:]]


def _values(benchmark: Benchmark | None) -> dict[str, Any]:
    if benchmark is None:
        return {}
    return {
        "name": benchmark.name,
        "description": benchmark.description,
        "dataset": benchmark.dataset_id,
        "tracks": list(benchmark.track_ids),
        "metrics": list(benchmark.metric_ids),
        "settings": benchmark.settings.plain(),
    }


def show_benchmark_form(current: Benchmark | None) -> None:
    saved = {metric.id: metric.spec for metric in workspace().metrics.all()}
    edit = editing("benchmark", (current, saved), lambda opened: _values(opened[0]))
    benchmark, saved_at_first = edit.opened
    actions = header(
        f"Edit {benchmark.name}" if benchmark else "New benchmark",
        "Past runs keep what they ran with." if benchmark else "",
    )
    datasets = {dataset.id: dataset for dataset in workspace().datasets.all()}
    every_track = workspace().tracks.all()
    tracks = {track.id: track.label for track in every_track}
    if not (datasets and tracks):
        text.empty_state(
            "A benchmark needs a dataset and a track",
            "The dataset holds the cases, and a track is what answers them.",
        )
        with centred():
            if datasets and st.button("Models × prompts", icon=":material/grid_view:"):
                go("tracks", view="matrix")
            if st.button("Add a track" if datasets else "Import a dataset", type="primary"):
                go("tracks" if datasets else "datasets", view="new" if datasets else "import")
        return
    is_starting, is_saving = actions.button("Save and start", type="primary"), actions.button("Save")
    if actions.button("Cancel"):
        go("benchmarks", benchmark=benchmark and benchmark.id)
    messages = st.container()
    recipe, running = st.columns(2, gap="large")
    wanted = str(benchmark.dataset_id) if benchmark else st.query_params.get("dataset", str(max(datasets)))
    with recipe:
        name = st.text_input(
            "Benchmark name",
            benchmark.name if benchmark else "",
            placeholder="The dataset's name",
            key=edit.key("name"),
        )
        description = st.text_area(
            "Description",
            benchmark.description if benchmark else "",
            height=68,
            placeholder="Optional: the question this should answer",
        )
        first = next((dataset for dataset in datasets if str(dataset) == wanted), next(iter(datasets)))
        names = {dataset: datasets[dataset].name for dataset in datasets}
        dataset = datasets[pick_one("Dataset", names, first, edit.key("dataset")) or first]
        track_ids = pick_many(
            "Tracks",
            tracks,
            benchmark.track_ids if benchmark else _first_choice(every_track),
            edit.key("tracks"),
            help="The first is the baseline.",
            wrap=True,
        )
        held = (
            {saved_at_first[metric_id].stored(): metric_id for metric_id in benchmark.metric_ids}
            if benchmark
            else {}
        )
        if benchmark:
            specs = [saved_at_first[metric_id] for metric_id in benchmark.metric_ids]
            metrics = metrics_choice(specs, _ALL_MUST_PASS, key=edit.key("metrics"))
        else:
            sample = workspace().cases.sample(dataset)
            metrics = metrics_choice(
                suggested_metrics(sample),
                f"Suggested from what the cases expect. {_ALL_MUST_PASS}",
                key=edit.key(f"metrics for {dataset.id}"),
                has_missions=any(case.mission for case in sample),
            )
    with running:
        settings = _settings(benchmark.settings if benchmark else Settings(), dataset)
    if is_starting or is_saving:
        with messages, problems():
            if metrics is None:
                raise InputError("Choose the judge's model.")
            if settings.get("simulator", {}).get("model") == "":
                raise InputError("Choose the simulator's model, which plays the user in missions.")
            typed = {
                "name": name.strip() or workspace().benchmarks.unused_name(dataset.name, current),
                "description": description,
                "dataset": dataset.id,
                "tracks": track_ids,
                # By id, as a metric may have been changed since the form showed it.
                "metrics": [held.get(spec.stored(), spec) for spec in metrics],
                "settings": Settings.parse(settings).plain(),
            }
            values = edit.merged(typed, (current, saved))
            stored = workspace().benchmarks.save(
                values["name"],
                description=values["description"],
                dataset_id=values["dataset"],
                track_ids=values["tracks"],
                metric_specs=[
                    (saved_at_first | saved)[stored_spec] if isinstance(stored_spec, int) else stored_spec
                    for stored_spec in values["metrics"]
                ],
                settings=Settings.parse(values["settings"]),
                replacing=current,
            )
            # Started from its own page, so that a refusal leaves it saved and says why there.
            st.session_state["start benchmark"] = is_starting
            st.session_state["results when started"] = is_starting and len(track_ids) == 1 and stored.id
            go("benchmarks", "" if is_starting else "Benchmark saved.", benchmark=stored.id)


def _settings(settings: Settings, dataset: Dataset) -> dict[str, Any]:
    labels = workspace().cases.labels(dataset)
    chosen = question_inputs(settings)
    with st.container(horizontal=True):
        chosen["iterations"] = st.number_input(
            "Iterations", 1, 1000, settings.iterations, help="How often each case is asked."
        )
        chosen["budget"] = optional_number(
            "Budget in dollars",
            settings.budget,
            f"budget {visit()} {settings.budget}",
            min_value=0.0,
            step=1.0,
            format="%g",
            placeholder="None",
            help="The round pauses before it would spend more.",
        )
    with st.container(horizontal=True):
        chosen["concurrency"] = optional_number(
            "Calls at once",
            settings.concurrency,
            f"at once {visit()} {settings.concurrency}",
            min_value=1,
            max_value=1024,
            placeholder="Adapts to the provider",
        )
        chosen["pause"] = st.number_input(
            "Pause after each turn (seconds)", 0.0, 3600.0, float(settings.pause), 0.1, "%g"
        )
    with st.container(horizontal=True):
        for part, known in (("categories", labels.categories), ("tags", labels.tags)):
            held = getattr(settings, part)
            chosen[part] = st.multiselect(
                f"Only these {part}",
                list(dict.fromkeys([*known, *held])),
                held,
                placeholder="All",
                select_all=False,
            )
    if labels.has_missions:
        chosen["simulator"] = helper_choice(settings.simulator, "simulator")
        chosen["max_turns"] = optional_number(
            "Most turns in a mission",
            settings.max_turns,
            f"most turns {visit()} {settings.max_turns}",
            min_value=1,
            max_value=200,
            placeholder="Each mission's own",
        )
        st.caption("The simulator plays the user in missions, and the Mission success metric judges them.")
    with st.expander(
        "When a run counts as green", expanded=settings.required_kinds != Settings().required_kinds
    ):
        st.caption(
            "A run is green when every case passes, and it has at least one case of each of these kinds."
        )
        chosen["required_kinds"] = st.multiselect(
            "Kinds of case that a green run needs",
            list(dict.fromkeys([*BUILT_IN_KINDS, *labels.kinds, *settings.required_kinds])),
            settings.required_kinds,
            placeholder="None",
            select_all=False,
        )
    with st.expander("Variables for prompts", expanded=bool(settings.variables)):
        columns = {
            "name": st.column_config.TextColumn("Name"),
            "value": st.column_config.TextColumn("Value", width="large"),
        }
        rows = rows_input(
            "variables",
            columns,
            [{"name": name, "value": value} for name, value in settings.variables.items()],
        )
    return chosen | {"variables": {row.get("name", ""): row.get("value", "") for row in rows}}
