import streamlit as st

from evalcore.display.table import Cell, Column
from evalcore.domain.metrics.metrics import Metric
from evalcore.scorers import catalogue, scorer_for, title_of
from evalcore.scorers.base import Group
from evalcore.scorers.judges.custom_judge import CustomJudge
from evalcore.scorers.reference import NO_MODEL, WORKS_WITH, works_with
from evalcore.ui.common.appearance import options_text
from evalcore.ui.common.session import go, header, linked, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.metrics.metric_form import show_metric_form

INTRODUCTIONS: dict[Group, str] = {
    "Evaluative": "Is the answer right? With two or more iterations, every run also shows its flaky cases.",
    "Operational": "Every run shows these figures and takes people's ratings. "
    "Set one up to make it a pass rule.",
    "Custom": "Your own judges and numbers.",
}


def show_saved(metrics: list[Metric]) -> None:
    benchmarks = workspace().benchmarks.all()
    rows: dict[str, list[Cell | str]] = {
        str(metric.id): [
            Cell(title_of(metric.spec), metric.spec.options.get("description", "")),
            Cell((scorer := scorer_for(metric.spec)).title, scorer.group),
            options_text(metric.spec) or "Defaults",
            ", ".join(benchmark.name for benchmark in benchmarks if metric.id in benchmark.metric_ids),
        ]
        for metric in metrics
    }
    columns = [Column("Name", 3), Column("Type", 2), Column("Options", 4), Column("Used by", 2.5)]
    if not rows:
        st.caption("None yet. Set one up, or pick a metric with its defaults when you create a benchmark.")
    elif picked := record_table("Saved metrics", columns, rows):
        go("metrics", metric=picked)


def show_group(group: Group) -> None:
    st.caption(INTRODUCTIONS[group])
    members = [scorer for scorer in catalogue().values() if scorer.group == group and scorer.is_listed]
    rows: dict[str, list[Cell | str]] = {
        scorer.key: [
            scorer.title,
            scorer.summary,
            scorer.needs,
            Cell(works_with(scorer), tone="neutral" if works_with(scorer) == NO_MODEL else "info"),
        ]
        for scorer in sorted(
            members, key=lambda scorer: [NO_MODEL, *WORKS_WITH.values()].index(works_with(scorer))
        )
    }
    columns = [
        Column("Metric", 1.7),
        Column("What it measures", 5.6),
        Column("What it needs", 3.3),
        Column("Works with", 1.25),
    ]
    if picked := record_table(f"{group} metrics", columns, rows):
        go("metrics", type=picked)


def show_list(metrics: list[Metric]) -> None:
    with header("Metrics", "How answers are scored. Click one to try it on an example and set it up."):
        if st.button("New judge", icon=":material/add:", type="primary"):
            go("metrics", type=CustomJudge.key)
    saved = f"Saved ({len(metrics):,})"
    is_sought = "saved" in st.query_params or any(metric.spec.type == CustomJudge.key for metric in metrics)
    *tabs, of_saved = st.tabs([*INTRODUCTIONS, saved], default=saved if is_sought else None)
    for tab, group in zip(tabs, INTRODUCTIONS, strict=True):
        with tab:
            show_group(group)
    with of_saved:
        show_saved(metrics)


every = workspace().metrics.all()
if chosen := linked("metric", every, "metric"):
    show_metric_form(chosen.spec.type, chosen, linked("run", workspace().runs.all(), "run"))
elif st.query_params.get("type") in catalogue():
    show_metric_form(st.query_params["type"], None)
else:
    show_list(every)
