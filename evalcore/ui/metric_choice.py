"""Choosing metrics: for a benchmark, or to score runs again."""

from collections.abc import Sequence

import streamlit as st

from evalcore.domain.metrics import MetricSpec
from evalcore.domain.runs import Run
from evalcore.domain.text import unused_name
from evalcore.scorers import catalogue, completed, parse_metrics
from evalcore.scorers.mission_success import MissionSuccess
from evalcore.ui import text
from evalcore.ui.appearance import metric_text
from evalcore.ui.model_choice import model_choice
from evalcore.ui.session import go, go_to_comparison, problems, workspace
from evalcore.workspace.metrics import metric_spec


def metrics_choice(
    held: Sequence[MetricSpec],
    hint: str,
    offered: Sequence[MetricSpec] = (),
    key: str | None = None,
    *,
    has_missions: bool = False,
    is_in_dialog: bool = False,
) -> list[MetricSpec] | None:
    """None while a judge that was chosen has no model."""
    saved = [metric.spec for metric in workspace().metrics.all()]
    # A type that needs no set-up, or only its judge's model, can be used without a visit to the Metrics page.
    ready, judged = (
        [
            key
            for key, scorer in catalogue().items()
            if [name for name, field in scorer.model_fields.items() if field.is_required()] == required
        ]
        for required in ([], ["judge"])
    )
    specs = {spec.stored(): spec for spec in map(completed, (*held, *offered, *saved, *parse_metrics(ready)))}
    # The list tells its entries apart by their labels.
    labels: dict[str, str] = {}
    for stored, spec in specs.items():
        labels[stored] = unused_name(metric_text(spec), labels.values())
    labels |= {one: f"{catalogue()[one].title} · Asks a judge" for one in judged}
    with st.container():
        chosen = st.multiselect(
            "Metrics",
            labels,
            [*(completed(spec).stored() for spec in held), *[MissionSuccess.key] * has_missions],
            labels.__getitem__,
            help=f"{hint} Options and your own judges are set up on the Metrics page.",
            wrap=True,
            select_all=False,
            key=key,
        )
        if wanting := [one for one in chosen if one in judged]:
            judge = model_choice(None, "judge", offers_connection=not is_in_dialog)
            if not judge["model"]:
                return None
            specs |= {one: metric_spec(one, None, {"judge": judge}) for one in wanting}
    return [specs[one] for one in chosen]


@st.dialog("Score again", width="medium")
def offer_scoring(runs: Sequence[Run], *, is_comparing: bool = False) -> None:
    """The first run is the one that was asked for. The others are offered, unless they are being compared."""
    st.caption(
        "The stored answers are scored as a new run, so the earlier scores stay. The track is not called, "
        "unchanged metrics are not paid for again, and people's verdicts carry over."
    )
    benchmark = workspace().benchmarks.find(runs[0].benchmark_id or 0)
    present = workspace().metrics.of(benchmark) if benchmark else runs[0].plan.metrics
    earlier = [spec for run in runs for spec in run.plan.metrics]
    metrics = metrics_choice(
        present, "To begin with, those that the benchmark has now.", earlier, is_in_dialog=True
    )
    if metrics is None:
        return
    others = ", ".join(run.name for run in runs[1:])
    if (
        others
        and not is_comparing
        and not st.checkbox(text.plain(f"Also {others}, to keep them comparable"), True)
    ):
        runs = runs[:1]
    with problems():
        estimate = workspace().runs.estimate_scoring(*runs, metrics=metrics)
        if estimate.calls:
            text.muted(f"The judges make {estimate.calls_text}. Estimated cost: {estimate.cost_text}.")
        if st.button("Score", type="primary"):
            scored = workspace().runs.score_again(*runs, metrics=metrics)
            if is_comparing:
                go_to_comparison(scored)
            go("runs", "Scoring the stored answers.", run=scored[0].id)
