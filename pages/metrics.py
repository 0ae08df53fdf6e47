import streamlit as st

from evalcore.domain.metrics import Metric
from evalcore.scorers import catalogue
from evalcore.ui.appearance import options_text
from evalcore.ui.metric_form import show_metric_form
from evalcore.ui.session import go, header, linked, workspace
from evalcore.ui.table import Column, record_table


def show_list(metrics: list[Metric]) -> None:
    header("Metrics", "How answers are scored. A case passes when it passes every metric of its benchmark.")
    with st.grid(3):
        for key, scorer in catalogue().items():
            with st.container(border=True, height="stretch", vertical_alignment="distribute"):
                st.markdown(f"**{scorer.title}**  \n:small[{scorer.summary}]")
                if st.button(f"Set up {scorer.title.lower()}"):
                    go("metrics", type=key)
    st.subheader("Saved metrics", anchor=False)
    benchmarks = workspace().benchmarks.all()
    rows = {
        str(metric.id): [
            metric.spec.name,
            catalogue()[metric.spec.type].title,
            options_text(metric.spec) or "Defaults",
            ", ".join(benchmark.name for benchmark in benchmarks if metric.id in benchmark.metric_ids),
        ]
        for metric in metrics
    }
    if not rows:
        st.caption(
            "None yet. Set one up above, or pick a metric with its defaults when you create a benchmark."
        )
    elif picked := record_table(
        "Saved metrics",
        [Column("Name", 2), Column("Type", 2), Column("Options", 4), Column("Used by", 3)],
        rows,
    ):
        go("metrics", metric=picked)


every = workspace().metrics.all()
if chosen := linked("metric", every, "metric"):
    show_metric_form(chosen.spec.type, chosen)
elif st.query_params.get("type") in catalogue():
    show_metric_form(st.query_params["type"], None)
else:
    show_list(every)
