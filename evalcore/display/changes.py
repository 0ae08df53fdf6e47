"""How a figure's change is written."""

import math
from typing import TYPE_CHECKING, NamedTuple

from evalcore.display.labels import OUTCOMES, Label
from evalcore.domain.figures import Unit, change_in_unit, in_unit, per_thousand, points

if TYPE_CHECKING:
    from evalcore.domain.comparing.comparisons import Comparison
    from evalcore.domain.comparing.metric_changes import MetricChange, Outcome

_EXPENSE_WORDS: dict[Unit, dict[Outcome, str]] = {
    "dollars": {"better": "Costs less", "worse": "Costs more"},
    "milliseconds": {"better": "Faster", "worse": "Slower"},
}


class ChangeTexts(NamedTuple):
    title: str
    baseline: str
    candidate: str
    change: str
    interval: str


def texts_of(figure: MetricChange) -> ChangeTexts:
    title, unit = figure.title, figure.unit
    old, new = (in_unit(value, unit) for value in (figure.baseline, figure.candidate))
    steps = [figure.change, *(figure.interval or ())]
    if unit == "dollars":
        title, old, new = f"{title} per 1,000 cases", *map(per_thousand, (figure.baseline, figure.candidate))
        steps = [step if figure.baseline else step * 1000 for step in steps]
    # A cost or a time is easier to weigh as a share of what it was.
    if unit in _EXPENSE_WORDS and figure.baseline:
        change, *limits = (f"{points(max(-1, step / figure.baseline))}%" for step in steps)
    else:
        change, *limits = (change_in_unit(step, unit) for step in steps)
    has_spread = len(set(limits)) > 1
    interval = " to ".join(limit.removesuffix(" points") for limit in limits) if has_spread else "–"
    return ChangeTexts(title, old, new, change, interval)


def label_of(figure: MetricChange) -> Label:
    words, tone = OUTCOMES[figure.outcome]
    if figure.outcome == "no_clear_difference" and figure.interval and math.prod(figure.interval) > 0:
        return Label("Too small to count")
    return Label(_EXPENSE_WORDS.get(figure.unit, {}).get(figure.outcome, words), tone)


def distinct_figures(comparison: Comparison) -> list[MetricChange]:
    """Without those that repeat an earlier one, as the only metric's does the pass rate."""
    found: dict[tuple[str, str, int], MetricChange] = {}
    for figure in comparison.figures:
        found.setdefault((f"{figure.baseline:.9g}", f"{figure.candidate:.9g}", figure.cases), figure)
    return list(found.values())
