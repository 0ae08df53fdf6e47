"""What was checked: each metric's value, threshold and reason."""

from collections.abc import Sequence
from itertools import groupby

from markupsafe import Markup

from evalcore.display.labels import VERDICTS, Tone
from evalcore.display.markup import html
from evalcore.display.parts import badge
from evalcore.domain import figures
from evalcore.domain.metrics.metrics import MetricSpec, Score
from evalcore.scorers.metric_set import MetricSet
from evalcore.ui.common import text

_FLAGS: dict[bool, tuple[str, Tone]] = {True: ("✓", "good"), False: ("✕", "bad")}


def show_checks(scores: Sequence[Score], metrics: Sequence[MetricSpec], *, is_brief: bool = False) -> None:
    """`is_brief` leaves out the details of what passed."""
    if not scores:
        return
    metric_set = MetricSet(metrics)
    bodies = (
        _rows(list(own), metric_set, is_brief) for _, own in groupby(scores, lambda score: score.metric)
    )
    header = html(t"<thead><tr><th>What was checked</th><th>Value</th><th>Passes</th><th></th></tr></thead>")
    text.show(html(t'<table class="ec-checks" aria-label="What was checked">{header}{bodies}</table>'))


def _rows(scores: Sequence[Score], metric_set: MetricSet, is_brief: bool) -> Markup:
    """A judge's variables stand side by side and share its reason. Other further values are details."""
    leading = [score for score in scores if score.name == score.metric] or scores
    costs = [score.cost for score in scores if score.cost]
    reason = leading[0].reason + (f" (Judging cost {figures.dollars(sum(costs))}.)" if costs else "")
    rows = [_row(score, metric_set) for score in leading if score.value is not None or not score.text]
    rows += [
        _note(f"{metric_set.title_of(score.name)}: {score.text}", "")
        for score in leading
        if score.value is None and score.text
    ]
    rows.append(_note(reason, "ec-sub"))
    for score in (score for score in scores if score not in leading and not (is_brief and leading[0].passed)):
        part = metric_set.title_of(score.name).removeprefix(f"{metric_set.title_of(score.metric)}: ")
        is_flag = _is_flag(score, metric_set)
        value = badge(*_FLAGS[bool(score.value)]) if is_flag else _value(score, metric_set)
        cells = html(t'<td>{part}</td><td>{value}</td><td colspan="2">{score.reason}</td>')
        rows.append(html(t'<tr class="ec-part ec-sub">{cells}</tr>'))
    return html(t"<tbody>{rows}</tbody>")


def _is_flag(score: Score, metric_set: MetricSet) -> bool:
    return score.value in (0, 1) and metric_set.is_yes_or_no(score.metric, score.name)


def _value(score: Score, metric_set: MetricSet) -> str:
    if _is_flag(score, metric_set):
        return "Yes" if score.value else "No"
    unit = metric_set.unit_of(score.metric, score.name)
    # A share's threshold is typed as a fraction, so its value is shown as one.
    if score.value is not None and (unit == "share" or (unit == "number" and score.value % 1 == 0)):
        return f"{round(score.value, 4):,.10g}"
    return figures.in_unit(score.value, unit)


def _note(said: str, style: str) -> Markup:
    return html(t'<tr><td colspan="4" class="{style}">{said}</td></tr>')


def _row(score: Score, metric_set: MetricSet) -> Markup:
    state: tuple[str, Tone] = ("Skipped" if score.status == "skipped" else "No rule", "neutral")
    if score.status == "error":
        state = VERDICTS["error"]
    elif score.status == "undecided" and score.decides:
        state = VERDICTS["needs_review"]
    elif score.passed is not None:
        label, tone = VERDICTS["pass" if score.passed else "fail"]
        state = (f"{label}, unsure", "warn") if score.unsure else (label, tone)
    unit, rule = metric_set.unit_of(score.metric, score.name), metric_set.rule_of(score.metric, score.name)
    value = _value(score, metric_set)
    limit = f"{rule} ms" if rule and unit == "milliseconds" else rule or "–"
    if rule and metric_set.is_yes_or_no(score.metric, score.name) and rule.passes(1) != rule.passes(0):
        limit = "if yes" if rule.passes(1) else "if no"
    title = metric_set.title_of(score.name)
    return html(
        t"<tr><td><b>{title}</b></td><td>{value}</td><td>{str(limit)}</td><td>{badge(*state)}</td></tr>"
    )
