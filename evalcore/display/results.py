"""A comparison's tables: the figure rows, the leaderboard, the breakdown and the heat maps."""

import math
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.changes import label_of, texts_of
from evalcore.display.counts import left_out
from evalcore.display.decisions import place_of
from evalcore.display.labels import track_colour
from evalcore.display.markup import html
from evalcore.display.rankings import (
    EXPENSES,
    against_baseline,
    against_leader,
    caveat_of,
    expense_text,
    interval_text,
)
from evalcore.display.table import Cell, Column, Row, table
from evalcore.domain.comparing.comparisons import Comparison, Group
from evalcore.domain.comparing.leaderboards import Entry, Leaderboard
from evalcore.domain.comparing.metric_changes import MetricChange
from evalcore.domain.figures import percent
from evalcore.domain.runs.decisions import Contender, Decision
from evalcore.domain.runs.runs import Run


def figure_rows(comparison: Comparison, figures: Sequence[MetricChange]) -> Markup:
    """Each figure's change with its interval, on a scale of its own around a shared zero."""
    rows: list[Row] = []
    for figure in figures:
        texts, label = texts_of(figure), label_of(figure)
        low, high = figure.interval or (figure.change, figure.change)
        # A tenth of the baseline at least, or a sure but tiny change would look as large as any other.
        scale = 2 * max(abs(low), abs(high), abs(figure.baseline) / 10) or 1
        start, middle, end = (0.5 + step / scale for step in (low, figure.change, high))
        colour = f"var(--ec-{'muted' if label.tone == 'neutral' else label.tone})"
        mark = parts.interval_mark(start, middle, end, colour, has_zero=True)
        rows.append(
            [
                *texts[:3],
                Cell("", drawing=mark),
                Cell(texts.change, is_bold=True),
                texts.interval,
                Cell.of(label),
            ]
        )
    # A long name gets room for two lines.
    sides = [Column(name, max(1.2, len(name) / 22), True) for name in comparison.names]
    columns = [Column("", 2.2), *sides, Column("", 2.2), Column("Change", 1.2, True)]
    columns += [Column("95% interval", 1.6, True), Column("", 1.6, True)]
    return table("Figures", columns, rows) if rows else Markup()


class _Scale:
    """Shared by the intervals of one table."""

    def __init__(self, intervals: Iterable[tuple[float, float] | None]) -> None:
        limits = [limit for interval in intervals for limit in interval or ()] or [0, 1]
        self._low, self._high = math.floor(min(limits) * 10) / 10, math.ceil(max(limits) * 10) / 10
        self.column = Column(f"95% interval (scale: {self._low:.0%} to {self._high:.0%})", 2.8)

    def cell(self, of: Entry | Contender, colour: str) -> Cell:
        if not of.interval or of.rate is None:
            return Cell("")
        start, rate, end = (
            (at - self._low) / (self._high - self._low) for at in (of.interval[0], of.rate, of.interval[1])
        )
        return Cell("", interval_text(of), drawing=parts.interval_mark(start, rate, end, colour))


def contenders(decision: Decision, runs: Sequence[Run]) -> Markup:
    """On a fixed scale, so that the intervals are seen to narrow."""
    scale, colours = _Scale([]), {run.id: track_colour(run.colour) for run in runs}
    rows: list[Row] = [
        [
            Cell(contender.name, dot=(colour := colours.get(contender.run_id, ""))),
            Cell(percent(contender.rate), is_bold=True),
            scale.cell(contender, colour),
            f"{contender.cases:,}",
            Cell.of(place_of(decision, contender)),
        ]
        for contender in decision.ranked
    ]
    columns = [Column("Run", 5), Column("Pass rate", 1, True), scale.column, Column("Cases", 1, True)]
    return table("Decision", [*columns, Column("Outcome", 2, True)], rows)


def leaderboard(board: Leaderboard) -> Markup:
    scale, decision = _Scale(entry.interval for entry in board.entries), board.decision
    rows: list[Row] = [
        [
            Cell(
                f"{place}. {entry.name}" if board.has_same_cases else entry.name,
                left_out(entry.run),
                dot=track_colour(entry.run.colour),
            ),
            Cell(percent(entry.rate), is_bold=True),
            scale.cell(entry, track_colour(entry.run.colour)),
            f"{entry.cases:,}" if any(other.run.is_partial for other in board.entries) else "",
            *(expense_text(entry.expense(kind), kind) for kind in EXPENSES),
            Cell.of(against_leader(board, entry)) if board.is_behind or decision else "",
            Cell.of(against_baseline(entry)) if board.comparisons and not decision else "",
        ]
        for place, entry in enumerate(board.ranked, 1)
    ]
    columns = [
        Column("Run", 5),
        Column("Pass rate", 1, True),
        scale.column,
        Column("Cases", 0.9, True),
        *(Column(title, 1.2, True) for title in EXPENSES.values()),
        Column("Outcome" if decision else "Against the leader", 1.6, True),
        Column("Against the baseline", 1.6, True),
    ]
    caveat = caveat_of(board)
    strictness = f"The tests allow for comparing {len(rows)} runs, so two alone may differ more clearly."
    note = parts.note(strictness) if rows[2:] and not decision else ""
    return html(t"{table('Leaderboard', columns, rows)}{note}{caveat and parts.notice(caveat, 'warn')}")


def breakdown(groups: Sequence[Group]) -> Markup:
    most = max(1, *(max(group.regressions, group.fixes) for group in groups))
    rows: dict[str, Row] = {
        f"{group.kind}:{group.name}": [
            group.title,
            f"{group.cases:,}",
            percent(group.baseline_rate),
            percent(group.candidate_rate),
            Cell(f"{group.regressions:,}", drawing=parts.bar(group.regressions / most, "var(--ec-bad)")),
            Cell(f"{group.fixes:,}", drawing=parts.bar(group.fixes / most, "var(--ec-good)")),
        ]
        for group in groups
    }
    counts = [Column(title, 1, True) for title in ("Cases", "Baseline", "Candidate")]
    columns = [Column("Category or tag", 3), *counts, Column("Regressions", 2), Column("Fixes", 2)]
    return table("Categories and tags", columns, rows)


def field_map(board: Leaderboard) -> Markup:
    rows: list[Row] = [
        [title, *(_shaded(total.accuracy, total.accuracy**2) if total else "" for total in totals)]
        for title, totals in board.fields.items()
    ]
    is_reviewed = any(entry.run.summary.decided_by_people for entry in board.entries)
    title = "Right, by output field" + ", before people's verdicts" * is_reviewed
    return _heat_map(title, "Field", [entry.name for entry in board.entries], rows)


def heat_maps(board: Leaderboard, *, with_prompts: bool = True) -> Markup:
    """Those that the runs have."""
    maps = [field_map(board)] if board.fields else []
    if grid := board.grid:
        rates = [entry.rate for entry in grid.cells.values() if entry.rate is not None] or [0]
        # The shades span 20 points at least, so that close rates look close.
        span = max(0.2, max(rates) - min(rates))
        cells = {
            place: _shaded(entry.rate, 1 - (max(rates) - entry.rate) / span)
            for place, entry in grid.cells.items()
            if entry.rate is not None
        }
        rows = [
            [model, *(cells.get((row, column), "") for column in range(len(grid.prompts)))]
            for row, model in enumerate(grid.models)
        ]
        prompts = [
            f"{name}: {opening}" if with_prompts and opening else name for name, opening in grid.prompts
        ]
        maps.append(_heat_map("Pass rate by model and prompt", "Model", prompts, rows))
    return html(t"{maps}")


def confusion_matrix(title: str, cells: Sequence[tuple[str, str, int]]) -> Markup:
    """Shaded by the share of each expected class, so that a rare class's mistakes show too."""
    counts = {(expected, given): count for expected, given, count in cells}
    classes = sorted({expected for expected, _ in counts})
    given_classes = classes + sorted({given for _, given in counts} - set(classes))
    rows: list[Row] = []
    for expected in classes:
        own = [counts.get((expected, given), 0) for given in given_classes]
        rows.append(
            [
                f"Expected: {expected}",
                *(Cell(f"{count:,}", shade=count / sum(own)) if count else "" for count in own),
            ]
        )
    return _heat_map(f"Confusion matrix of {title}", "", [f"Given: {given}" for given in given_classes], rows)


def _shaded(rate: float, shade: float) -> Cell:
    return Cell(percent(rate), shade=shade)


def _heat_map(title: str, down: str, across: Sequence[str], rows: Sequence[Row]) -> Markup:
    columns = [Column(down, 1.5), *(Column(label, numeric=True) for label in across)]
    return html(t'<div class="ec-heat">{parts.caption(title)}{table(title, columns, rows)}</div>')
