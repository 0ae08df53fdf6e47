"""A run's figures: the main ones as tiles, and all of them with any confusion matrix one click down."""

import streamlit as st

from evalcore.domain import figures
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of
from evalcore.ui import text
from evalcore.ui.run_list import counts_text
from evalcore.ui.table import Column, record_table

_MOST_TILES = 10


def show_figures(run: Run) -> None:
    summary = run.summary
    every = summary.all_figures
    main = [name for name, figure in every.items() if figure.is_headline][:_MOST_TILES]
    split = "" if summary.tokens is None else f"{summary.input_tokens:,} in, {summary.output_tokens:,} out"
    helping = (
        "" if run.evaluation_cost == 0 else f"judges and simulator: {figures.dollars(run.evaluation_cost)}"
    )
    slow = (
        ""
        if summary.p95_latency_ms is None
        else f"median; 95th percentile {figures.duration(summary.p95_latency_ms)}"
    )
    rating = (
        [("Rating", f"{summary.rating:.1f} of 5", count_of(summary.rated, "rating"))]
        if summary.rating
        else []
    )
    text.tiles(
        [
            ("Pass rate", figures.percent(summary.pass_rate), counts_text(run)),
            *((name, every[name].text, every[name].basis) for name in main),
            *rating,
            ("Tokens", figures.whole(summary.tokens), split),
            ("Cost", figures.dollars(summary.cost), helping),
            ("Typical time", figures.duration(summary.median_latency_ms), slow),
        ]
    )


def show_all_figures(run: Run) -> None:
    confusions = {name: total.confusion for name, total in run.summary.metrics.items() if total.confusion}
    for name, confusion in confusions.items():
        from evalcore.ui.charts import confusion_matrix

        st.markdown(f"**Confusion matrix of {text.plain(name)}**")
        confusion_matrix(name, confusion)
    rows = {name: [name, one.text, one.basis] for name, one in run.summary.all_figures.items()}
    summary = run.summary
    operational = {
        "Latency, median": (figures.duration(summary.median_latency_ms), "over answers"),
        "Latency, 95th percentile": (figures.duration(summary.p95_latency_ms), "over answers"),
        "Tokens in": (figures.whole(summary.input_tokens), "in all"),
        "Tokens out": (figures.whole(summary.output_tokens), "in all"),
        "Cost of the track": (figures.dollars(summary.cost), "in all"),
        "Cost of judges and simulator": (figures.dollars(run.evaluation_cost), "in all"),
        "Errors": (figures.whole(summary.errors), f"of {count_of(summary.total, 'conversation')}"),
        "People's rating": (
            figures.in_unit(summary.rating, "number"),
            f"mean of {summary.rated:,}, from 1 to 5",
        ),
    }
    rows |= {f" {name}": [name, *cells] for name, cells in operational.items()}
    columns = [Column("Figure", 3), Column("Value", 1, numeric=True), Column("Basis", 4)]
    record_table("All figures", columns, rows, pickable=False)
