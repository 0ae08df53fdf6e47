"""Creating and editing a benchmark, and starting one."""

from typing import NoReturn

import streamlit as st

from evalcore.domain.benchmarks import Benchmark, Settings
from evalcore.scorers import catalogue, parse_metrics
from evalcore.ui import text
from evalcore.ui.appearance import options_text
from evalcore.ui.session import centred, go, header, problems, workspace


def start(benchmark: Benchmark) -> NoReturn:
    with st.spinner("Checking the tracks"):
        workspace().runs.start(benchmark.id)
    go("benchmarks", "Started. It keeps running if you close this tab.", benchmark=benchmark.id)


def show_benchmark_form(benchmark: Benchmark | None) -> None:
    header(
        f"Edit {benchmark.name}" if benchmark else "New benchmark",
        "Past runs keep what they ran with." if benchmark else "",
    )
    datasets = {one.id: one.name for one in workspace().datasets.all()}
    tracks = {one.id: one.label for one in workspace().tracks.all()}
    if not (datasets and tracks):
        text.empty_state(
            "A benchmark needs a dataset and a track",
            "The dataset holds the cases, and a track is what answers them.",
        )
        if centred().button("Add a track" if datasets else "Import a dataset", type="primary"):
            go("tracks" if datasets else "datasets", view="new" if datasets else "import")
        return
    saved = {metric.id: metric.spec for metric in workspace().metrics.all()}
    # Every type can be used as it comes, without a visit to the Metrics page.
    specs = {spec.stored(): spec for spec in (*saved.values(), *parse_metrics(list(catalogue())))}
    dataset_id = (
        benchmark.dataset_id
        if benchmark
        else next((one for one in datasets if str(one) == st.query_params.get("dataset")), None)
    )
    settings = benchmark.settings if benchmark else Settings()
    with st.form("benchmark", border=False, width=760, enter_to_submit=False):
        name = st.text_input(
            "Benchmark name", benchmark.name if benchmark else "", placeholder="The dataset's name"
        )
        description = st.text_area(
            "Description",
            benchmark.description if benchmark else "",
            height=68,
            placeholder="Optional: the question this should answer",
        )
        dataset_id = st.selectbox(
            "Dataset", datasets, list(datasets).index(dataset_id) if dataset_id else 0, datasets.__getitem__
        )
        track_ids = st.multiselect(
            "Tracks",
            tracks,
            benchmark.track_ids if benchmark else None,
            tracks.__getitem__,
            help="The first is the baseline.",
        )
        chosen = st.multiselect(
            "Metrics",
            specs,
            [saved[one].stored() for one in benchmark.metric_ids] if benchmark else None,
            lambda key: " · ".join(filter(None, [specs[key].name, options_text(specs[key])])),
            help="A case passes when it passes every metric. Options are set on the Metrics page.",
            select_all=False,
        )
        with st.container(horizontal=True):
            iterations = st.number_input(
                "Iterations", 1, 1000, settings.iterations, help="How often each case is asked."
            )
            concurrency = st.number_input(
                "Calls at once", 1, 1024, settings.concurrency, placeholder="Adapts to the provider"
            )
        with st.container(horizontal=True):
            is_starting, is_saving = (
                st.form_submit_button("Save and start", type="primary"),
                st.form_submit_button("Save"),
            )
            if st.form_submit_button("Cancel"):
                go("benchmarks", benchmark=benchmark and benchmark.id)
    if is_starting or is_saving:
        with problems():
            stored = workspace().benchmarks.save(
                name.strip() or datasets[dataset_id],
                description=description,
                dataset_id=dataset_id,
                track_ids=track_ids,
                metric_specs=[specs[key] for key in chosen],
                settings=settings.but(iterations=iterations, concurrency=concurrency),
                replacing=benchmark,
            )
            # Started from its own page, so that a refusal leaves it saved and says why there.
            st.session_state["start benchmark"] = is_starting
            go("benchmarks", "" if is_starting else "Benchmark saved.", benchmark=stored.id)
