"""Choosing metrics: for a benchmark, or to score runs again."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from evalcore.display.runs import calls_text, cost_sentence
from evalcore.display.verdicts import misfit_sentence
from evalcore.domain.metrics.metrics import Metric, MetricSpec, Misfit
from evalcore.domain.runs.runs import Run
from evalcore.scorers import Scorer, are_alike, catalogue, completed, parse_metrics, scorer_for
from evalcore.scorers.judges.mission_success import MissionSuccess
from evalcore.ui.common import text
from evalcore.ui.common.appearance import metric_text
from evalcore.ui.common.pickers import pick_many
from evalcore.ui.common.session import go, go_to_comparison, has_role, problems, workspace
from evalcore.ui.tracks.model_choice import model_choice
from evalcore.workspace.metrics import metric_spec


def metrics_choice(
    held: Sequence[MetricSpec],
    hint: str,
    offered: Sequence[MetricSpec] = (),
    key: str = "metrics",
    *,
    has_missions: bool = False,
    is_in_dialog: bool = False,
    fits: Callable[[Scorer], bool] | None = None,
    **options: Any,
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
    if fits:
        specs = {stored: spec for stored, spec in specs.items() if fits(scorer_for(spec))}
        judged = [key for key in judged if fits(scorer_for(metric_spec(key, None, {"model": "any"})))]
    labels = {stored: metric_text(spec) for stored, spec in specs.items()}
    labels |= {key: f"{catalogue()[key].title} · Asks a judge" for key in judged}
    with st.container():
        chosen = pick_many(
            "Metrics",
            labels,
            [*(completed(spec).stored() for spec in held), *[MissionSuccess.key] * has_missions],
            key,
            help=f"{hint} Options and your own judges are set up on the Metrics page.",
            wrap=True,
            select_all=False,
            **options,
        )
        if wanting := [picked for picked in chosen if picked in judged]:
            judge = model_choice(None, "judge", offers_connection=not is_in_dialog)
            if not judge["model"]:
                return None
            specs |= {key: metric_spec(key, None, {"judge": judge}) for key in wanting}
    return [specs[picked] for picked in chosen]


def saved_metric(run: Run, spec: MetricSpec) -> Metric | None:
    """The saved metric that one of a run's came from, also where it has been changed since."""
    benchmark = workspace().benchmarks.find(run.benchmark_id or 0)
    namesakes = [
        metric
        for metric in workspace().metrics.all()
        if (metric.spec.name, metric.spec.type) == (spec.name, spec.type)
    ]
    own = [metric for metric in namesakes if benchmark and metric.id in benchmark.metric_ids]
    return next(
        iter([*own, *(metric for metric in namesakes if are_alike(metric.spec, spec)), *namesakes]), None
    )


def _present_metrics(run: Run) -> Sequence[MetricSpec]:
    """The benchmark's, unless the run was scored again with others."""
    benchmark = workspace().benchmarks.find(run.benchmark_id or 0)
    usual = workspace().metrics.of(benchmark) if benchmark else run.plan.metrics
    if run.asks_track or {spec.name for spec in run.plan.metrics} <= {spec.name for spec in usual}:
        return usual
    return [saved.spec if (saved := saved_metric(run, spec)) else spec for spec in run.plan.metrics]


def with_round(run: Run) -> list[Run]:
    """The run and, unless the user unticks them, the others of its round."""
    others = [
        other_run
        for other_run in workspace().runs.all()
        if other_run.round_id == run.round_id and other_run.id != run.id and not other_run.is_active
    ]
    named = others[0].name if len(others) == 1 else f"the {len(others)} other runs of its round"
    is_wanted = others and st.checkbox(text.plain(f"Also score {named}, to keep them comparable"), True)
    return [run, *others] if is_wanted else [run]


@st.dialog("Score again", width="medium")
def offer_scoring(runs: Sequence[Run], *, is_comparing: bool = False, is_fixing: bool = False) -> None:
    """One run, with which the others of its round are offered, or those that are being compared."""
    st.caption(
        "The stored answers are scored as a new run, so the earlier scores stay. The track is not called, "
        "unchanged metrics are not paid for again, and people's verdicts carry over."
    )
    if any("dataset" in readiness.changed for readiness in workspace().runs.readiness_of(runs)):
        if any(map(workspace().runs.has_corrections, runs)):
            text.notice(
                "It takes your corrected expectations. Any added, removed or reworded cases need a new run.",
                "info",
            )
        else:
            text.notice("The dataset has changed. Added, removed and reworded cases need a new run.", "warn")
    present = _present_metrics(max(runs, key=lambda run: run.id) if is_comparing else runs[0])
    earlier = [spec for run in runs for spec in run.plan.metrics]
    metrics = metrics_choice(
        present,
        "To begin with, the run's, as they are saved now.",
        earlier,
        "scoring again",
        is_in_dialog=True,
    )
    if metrics is None:
        return
    if not is_comparing:
        runs = with_round(runs[0])
    with problems():
        estimate = workspace().runs.estimate_scoring(*runs, metrics=metrics)
        if estimate.calls:
            text.muted(f"The judges make {calls_text(estimate)}. {cost_sentence(estimate)}")
        if st.button("Score", type="primary"):
            scored = workspace().runs.score_again(*runs, metrics=metrics)
            if is_comparing:
                go_to_comparison(scored)
            if is_fixing:
                go("playground", fix=scored[0].id)
            go("runs", "Scoring the stored answers.", run=scored[0].id)


def show_misfit(misfit: Misfit, runs: Sequence[Run]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text.notice("", "warn", lead=misfit_sentence(misfit))
        label = f"Score with {text.plain(misfit.title)}"
        if has_role("editor") and st.button(label, type="primary", key=f"misfit {[run.id for run in runs]}"):
            scored = workspace().runs.score_again(*runs, metrics=[misfit.metric, *misfit.others])
            go_to_comparison(scored) if scored[1:] else go("runs", run=scored[0].id)
