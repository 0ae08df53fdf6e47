"""The charts of the Compare page."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from evalcore.domain import figures
from evalcore.domain.boards import Board, Expense, Grid, Milestone
from evalcore.domain.comparisons import Comparison, Group
from evalcore.domain.tracks import track_colour
from evalcore.ui.charts import GREY, heat_map, ink, label_of, show_chart
from evalcore.ui.text import moment

_RULE = {"color": "rgba(128,138,160,0.26)", "width": 1}
# Each reads on a light and on a dark page.
_OUTCOME_COLOURS = {
    "better": "#12945c",
    "worse": "#e5484f",
    "no_clear_difference": GREY,
    "incomplete": "#bd7d0b",
}


def _add_range(
    figure: go.Figure, row: int, limits: tuple[float, float, float], colour: str, size: int
) -> None:
    low, middle, high = limits
    line = {"color": colour, "width": size / 3.5}
    figure.add_scatter(x=[low, high], y=[row, row], mode="lines", line=line, opacity=0.55, hoverinfo="skip")
    figure.add_scatter(
        x=[middle], y=[row], mode="markers", marker={"color": colour, "size": size * 0.8}, hoverinfo="skip"
    )


def _as_table(
    figure: go.Figure,
    columns: Sequence[tuple[float, str]],
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    size: int,
) -> dict[str, Any]:
    """The layout that writes a table's cells beside a chart's rows. Each column is a place and a side."""
    notes = [
        {
            "x": x,
            "y": row,
            "xref": "paper",
            "xanchor": side,
            "text": cell,
            "showarrow": False,
            "font": {"size": size if row >= 0 else size * 0.88, "color": ink() if row >= 0 else GREY},
        }
        for row, cells in enumerate([header, *rows], -1)
        for (x, side), cell in zip(columns, cells, strict=True)
        if cell
    ]
    rules = [
        {
            "type": "line",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": row - 0.5,
            "y1": row - 0.5,
            "line": _RULE,
            "layer": "below",
        }
        for row in range(len(rows))
    ]
    y_axis = {"visible": False, "range": [len(rows) - 0.5, -1.5], "fixedrange": True}
    return {"annotations": notes, "shapes": [*rules, *figure.layout.shapes], "yaxis": y_axis}


def metric_changes(comparison: Comparison, size: int = 14) -> None:
    """Each figure's change with its interval, on a scale of its own around a shared zero."""
    if not (changes := comparison.figures):
        return
    figure, rows = go.Figure(), []
    figure.add_shape(
        type="line", x0=0, x1=0, y0=-0.5, y1=len(changes) - 0.5, line={"color": GREY, "width": 1}
    )
    for row, change in enumerate(changes):
        colour = _OUTCOME_COLOURS[change.outcome]
        _add_range(figure, row, change.scaled, colour, size)
        old, new, step, interval = (label_of(part, 40) for part in change.texts)
        outcome = f'<span style="color:{colour}">{change.verdict}</span>'
        rows.append([label_of(change.title, 26), old, new, f"<b>{step}</b>", interval, outcome])
    columns = [(0, "left"), (0.29, "right"), (0.42, "right"), (0.72, "right"), (0.86, "right"), (1, "right")]
    is_short = max(map(len, comparison.names)) * size <= 22 * 14
    names = comparison.names if is_short else ("Baseline", "Candidate")
    header = ["", *(label_of(name, 24) for name in names), "Change", "95% interval", ""]
    x_axis = {"visible": False, "domain": [0.45, 0.62], "range": [-1.1, 1.1], "fixedrange": True}
    layout = _as_table(figure, columns, header, rows, size)
    show_chart(
        figure, 2 * size * (len(rows) + 1), "Each figure's change, with its interval", xaxis=x_axis, **layout
    )


def leaderboard(board: Board, size: int = 14) -> None:
    figure, rows = go.Figure(), []
    is_timed = any(entry.expense("latency") is not None for entry in board.entries)
    for row, entry in enumerate(board.ranked):
        if entry.interval and entry.rate is not None:
            _add_range(
                figure,
                row,
                (entry.interval[0], entry.rate, entry.interval[1]),
                track_colour(entry.run.colour),
                size,
            )
        colour = _OUTCOME_COLOURS[entry.comparison.leading_outcome] if entry.comparison else GREY
        if board.is_behind:
            colour = _OUTCOME_COLOURS["worse"] if board.is_behind.get(entry.run.id) else GREY
        standing = board.standing_of(entry) or entry.standing
        usage = [entry.expense_text("cost"), entry.expense_text("latency")]
        summary = entry.run.summary
        rows.append(
            [
                f"{row + 1}.  {label_of(entry.name, 30)}",
                f"<b>{figures.percent(entry.rate)}</b>",
                entry.interval_text,
                f"{summary.total - summary.passed - summary.failed:,}",
                *(label_of(cell, 20) if is_timed else "–" for cell in usage),
                f'<span style="color:{colour}">{standing}</span>' if board.comparisons else "",
            ]
        )
    columns = [(0, "left"), *((x, "right") for x in (0.27, 0.6, 0.685, 0.78, 0.865, 1))]
    header = ["", "Pass rate", "95% interval", "Undecided", "Cost of a case", "Typical time"]
    header.append(
        "Against the highest" if board.is_behind else "Against the baseline" * bool(board.comparisons)
    )
    limits = [limit for entry in board.entries for limit in entry.interval or ()] or [0, 1]
    x_axis = {
        "domain": [0.29, 0.48],
        "range": [min(limits) - 0.02, max(limits) + 0.02],
        "tickformat": ".0%",
        "nticks": 4,
        "tickfont": {"size": size * 0.85},
        "fixedrange": True,
        "zeroline": False,
    }
    layout = _as_table(figure, columns, header, rows, size)
    show_chart(figure, round(2.1 * size * (len(rows) + 2)), "Leaderboard", xaxis=x_axis, **layout)


def trade_off(board: Board, kind: Expense) -> None:
    priced, figure = board.priced(kind), go.Figure()
    front = [(spent, entry.rate) for entry, spent, is_efficient in priced if is_efficient]
    line = {"color": GREY, "dash": "dot", "width": 1.5}
    figure.add_scatter(
        x=[x for x, _ in front], y=[y for _, y in front], mode="lines", line=line, hoverinfo="skip"
    )
    figure.add_scatter(
        x=[spent for _, spent, _ in priced],
        y=[entry.rate for entry, _, _ in priced],
        text=[str(board.ranked.index(entry) + 1) for entry, _, _ in priced],
        hovertext=[
            label_of(entry.name, 60) + " (efficient)" * is_efficient for entry, _, is_efficient in priced
        ],
        hoverinfo="text",
        mode="markers+text",
        textfont={"color": "#fff", "weight": 700},
        cliponaxis=False,
        marker={
            "size": 22,
            "opacity": 1,
            "color": [track_colour(entry.run.colour) for entry, _, _ in priced],
            "line": {"color": ink(), "width": [2.5 * is_efficient for _, _, is_efficient in priced]},
        },
    )
    x_axis = (
        {"tickprefix": "$", "exponentformat": "none"}
        if kind == "cost"
        else {"ticksuffix": " ms", "tickformat": ","}
    )
    show_chart(
        figure,
        250,
        f"Pass rate against {kind}",
        xaxis=x_axis | {"rangemode": "tozero", "nticks": 5, "fixedrange": True},
        yaxis={"tickformat": ".1~%", "nticks": 5, "fixedrange": True},
        margin={"l": 0, "r": 12, "t": 12, "b": 0},
    )


def model_prompt_map(grid: Grid) -> None:
    cells = [
        [grid.cells.get((row, column)) for column in range(len(grid.prompts))]
        for row in range(len(grid.models))
    ]
    heat_map(
        [[grid.shade(entry) if entry else None for entry in row] for row in cells],
        [[figures.percent(entry.rate) if entry else "" for entry in row] for row in cells],
        (
            "",
            [
                f"<b>{label_of(name, 24)}</b><br>{label_of(prompt, 90 // len(grid.prompts))}"
                for name, prompt in grid.prompts
            ],
        ),
        ("", [label_of(model, 40) for model in grid.models]),
        "Pass rate by model and prompt",
    )


def field_map(board: Board) -> None:
    rows = board.fields
    heat_map(
        [[one.accuracy if one else None for one in row] for row in rows.values()],
        [[figures.percent(one.accuracy) if one else "" for one in row] for row in rows.values()],
        ("", [label_of(entry.name, 120 // len(board.entries)) for entry in board.entries]),
        ("", [label_of(title, 40) for title in rows]),
        "Right, by output field",
    )


def breakdown(groups: Sequence[Group]) -> None:
    figure, most = go.Figure(), max(1, *(max(group.regressions, group.fixes) for group in groups))
    for sign, outcome, counts in (
        (-1, "worse", [one.regressions for one in groups]),
        (1, "better", [one.fixes for one in groups]),
    ):
        figure.add_bar(
            x=[sign * count for count in counts],
            y=list(range(len(groups))),
            text=[f"{'▼' if sign < 0 else '▲'} {count:,}" if count else "" for count in counts],
            orientation="h",
            marker={"color": _OUTCOME_COLOURS[outcome]},
            textposition="outside",
            textfont={"color": ink(), "size": 13},
            constraintext="none",
            cliponaxis=False,
            hoverinfo="skip",
        )
    rows = [
        [
            label_of(one.title, 34),
            f"{one.cases:,}",
            figures.percent(one.baseline_rate),
            figures.percent(one.candidate_rate),
            "",
            "",
        ]
        for one in groups
    ]
    columns = [
        (0, "left"),
        (0.3, "right"),
        (0.39, "right"),
        (0.48, "right"),
        (0.745, "right"),
        (0.755, "left"),
    ]
    layout = _as_table(
        figure, columns, ["", "Cases", "Baseline", "Candidate", "Regressions", "Fixes"], rows, 14
    )
    x_axis = {"visible": False, "domain": [0.5, 1], "range": [-most * 1.3, most * 1.3], "fixedrange": True}
    show_chart(
        figure,
        28 * (len(rows) + 1),
        "Regressions and fixes in each group",
        xaxis=x_axis,
        barmode="relative",
        bargap=0.4,
        **layout,
    )


def history(milestones: Sequence[Milestone]) -> None:
    """Rounds stand at even steps, as many are minutes apart and others months."""
    times = sorted({one.answered_at for one in milestones})
    figure = go.Figure()
    for track in dict.fromkeys(one.run.track for one in milestones):
        own = sorted((one for one in milestones if one.run.track == track), key=lambda one: one.answered_at)
        figure.add_scatter(
            x=[times.index(one.answered_at) for one in own],
            y=[one.run.summary.pass_rate for one in own],
            name=label_of(track, 40),
            hovertext=[
                f"{label_of(one.run.name, 60)}: {figures.percent(one.run.summary.pass_rate)}" for one in own
            ],
            hoverinfo="text",
            mode="lines+markers",
            cliponaxis=False,
            line={"color": track_colour(own[-1].run.colour)},
            marker={
                "size": 10,
                "line": {"width": 0},
                "symbol": ["circle" if one.is_alike else "x" for one in own],
            },
        )
    ticks = list(range(0, len(times), max(1, len(times) // 6)))
    show_chart(
        figure,
        320,
        "Pass rate over time",
        showlegend=True,
        xaxis={
            "tickvals": ticks,
            "ticktext": [moment(times[at]) for at in ticks],
            "fixedrange": True,
            "zeroline": False,
        },
        yaxis={"tickformat": ".1~%", "fixedrange": True},
        margin={"l": 0, "r": 0, "t": 12, "b": 0},
    )
