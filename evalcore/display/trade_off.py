"""Pass rate against cost and time, as a chart that needs no script, so that a report can hold it."""

import math

from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.labels import track_colour
from evalcore.display.markup import html
from evalcore.display.rankings import EXPENSES, expense_text
from evalcore.domain.comparing.leaderboards import Expense, Leaderboard
from evalcore.domain.figures import percent

# The room that a run's number takes, as shares of the plot on a phone.
_LABEL_WIDTH, _LABEL_HEIGHT = 0.08, 0.085


def trade_offs(board: Leaderboard) -> Markup:
    """Two runs are compared well enough by their figures."""
    charts = [_chart(board, kind) for kind in EXPENSES if len(board.priced(kind)) > 2]
    key = (
        "Numbered as in the leaderboard. A ring marks the efficient runs: no other is as good on both counts."
    )
    return html(t'<div class="ec-pair">{charts}</div>{parts.note(key)}') if charts else Markup()


def _chart(board: Leaderboard, kind: Expense) -> Markup:
    priced, title = board.priced(kind), f"Pass rate against {EXPENSES[kind].lower()}"
    rates = [entry.rate or 0 for entry, _, _ in priced]
    low, high = max(0, math.ceil(min(rates) * 10) - 1) / 10, min(10, math.floor(max(rates) * 10) + 1) / 10
    # An even step, so that the tick at half of the axis is a round figure too.
    step = 2 * 10 ** math.floor(math.log10(priced[-1][1] / 2))
    most = math.ceil(priced[-1][1] / step) * step
    marks = []
    for share in (0, 0.5, 1):
        rate = f"{low + (high - low) * share:.0%}"
        marks += [
            html(t'<div class="ec-y" style="bottom:{share:.0%}"><span>{rate}</span></div>'),
            html(t'<div class="ec-x" style="left:{share:.0%}">{expense_text(most * share, kind)}</div>'),
        ]
    labelled: list[tuple[float, float]] = []
    for entry, spent, is_efficient in sorted(priced, key=lambda point: board.ranked.index(point[0])):
        x, y = spent / most, ((entry.rate or 0) - low) / (high - low)
        labelled.append((x, _free_height(x, y, labelled)))
        hint = f"{entry.name}: {percent(entry.rate)}, {expense_text(spent, kind)}"
        marks.append(
            html(
                t'<i class="{is_efficient and "ec-efficient"}" title="{hint}" '
                t'style="left:{x:.1%};bottom:{y:.1%};background:{track_colour(entry.run.colour)}"></i>'
                t'<b title="{hint}" style="left:{x:.1%};bottom:{labelled[-1][1]:.1%}">'
                t"{board.ranked.index(entry) + 1}</b>"
            )
        )
    return html(
        t'<div>{parts.caption(title)}<div class="ec-plot" role="img" aria-label="{title}">{marks}</div></div>'
    )


def _free_height(x: float, y: float, labelled: list[tuple[float, float]]) -> float:
    """The nearest at which a number covers no other. In a full column it stays where it belongs."""
    taken = [other_y for other_x, other_y in labelled if abs(other_x - x) < _LABEL_WIDTH]
    heights = (y + sign * steps * _LABEL_HEIGHT / 4 for steps in range(50) for sign in (-1, 1))
    free = (at for at in heights if 0 <= at <= 1 and all(abs(at - other) >= _LABEL_HEIGHT for other in taken))
    return next(free, y)
