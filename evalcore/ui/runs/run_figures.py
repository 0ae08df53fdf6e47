"""A run's figures: the main ones as tiles, and all of them with any confusion matrix one click down."""

from collections.abc import Mapping

from evalcore.display.counts import counts_text
from evalcore.display.results import confusion_matrix
from evalcore.display.table import Cell, Column
from evalcore.domain import figures
from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import RecordedTrack
from evalcore.scorers.metric_set import MetricSet
from evalcore.scorers.repeats import FLAKY
from evalcore.ui.common import text
from evalcore.ui.common.table import record_table

_MOST_TILES = 10
_TILES_IN_A_ROW = 8


def show_figures(run: Run) -> None:
    summary = run.summary
    every, metric_set = summary.all_figures, MetricSet(run.plan.metrics)
    split = "" if summary.tokens is None else f"{summary.input_tokens:,} in, {summary.output_tokens:,} out"
    helpers = "judges and simulator" if run.plan.settings.simulator else "judges"
    rate = f"{figures.per_thousand(summary.cost_of_one)} per 1,000 cases" if summary.cost_of_one else ""
    helping = "" if run.evaluation_cost == 0 else f"{helpers}: {figures.dollars(run.evaluation_cost)}"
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
    by_people = f"; people decided {summary.decided_by_people:,}" * bool(summary.decided_by_people)
    usage = [
        ("Tokens", figures.whole(summary.tokens), split),
        ("Cost", figures.dollars(summary.cost), "; ".join(filter(None, [rate, helping]))),
        ("Typical time", figures.duration(summary.median_latency_ms), slow),
    ]
    if isinstance(run.spec, RecordedTrack):
        usage = [("Cost of judging", figures.dollars(run.evaluation_cost), "")] if helping else []
    main = _tiled(every, _TILES_IN_A_ROW - 1 - len(rating) - len(usage))
    text.tiles(
        [
            (
                "Pass rate so far" if summary.unfinished else "Pass rate",
                figures.percent(summary.pass_rate),
                counts_text(run) + by_people,
            ),
            *((metric_set.title_of(name), every[name].text, every[name].basis) for name in main),
            *rating,
            *usage,
        ]
    )


def _tiled(every: Mapping[str, Figure], room: int) -> list[str]:
    """Each metric's own figure and the flaky cases, and as many further ones as keep the cases on screen."""
    headlines = [name for name, figure in every.items() if figure.is_headline]
    first = [name for name in headlines if name.startswith(every[name].metric or FLAKY)]
    further = [name for name in headlines if name not in first][: max(0, room - len(first))]
    return [name for name in headlines if name in first or name in further][:_MOST_TILES]


def show_all_figures(run: Run) -> None:
    metric_set = MetricSet(run.plan.metrics)
    confusions = {name: total.confusion for name, total in run.summary.metrics.items() if total.confusion}
    for name, confusion in confusions.items():
        text.show(confusion_matrix(metric_set.title_of(name), confusion))
    rows: dict[str, list[Cell | str]] = {
        name: [
            Cell(title := metric_set.title_of(name), f"In exports: {name}" * (name != title)),
            figure.text,
            figure.basis,
        ]
        for name, figure in run.summary.all_figures.items()
    }
    summary = run.summary
    operational = {
        "Latency, median": (figures.duration(summary.median_latency_ms), "over answers"),
        "Latency, 95th percentile": (figures.duration(summary.p95_latency_ms), "over answers"),
        "Tokens in": (figures.whole(summary.input_tokens), "in all"),
        "Tokens out": (figures.whole(summary.output_tokens), "in all"),
        "Cost of the track": (figures.dollars(summary.cost), "in all"),
        "Cost of judges and simulator": (figures.dollars(run.evaluation_cost), "in all"),
        "Errors": (figures.whole(summary.errors), f"of {summary.total:,}"),
    }
    if summary.rated:
        operational["People's rating"] = (
            figures.in_unit(summary.rating, "number"),
            f"mean of {summary.rated:,}, from 1 to 5",
        )
    rows |= {f" {name}": [name, *cells] for name, cells in operational.items()}
    columns = [Column("Figure", 3), Column("Value", 1, numeric=True), Column("Basis", 4)]
    record_table("All figures", columns, rows, pickable=False)
