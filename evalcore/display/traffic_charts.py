"""Each day's traffic as charts, with publishes marked."""

from collections import defaultdict
from datetime import date
from functools import partial

from markupsafe import Markup

from evalcore.display.daily import Days, Mark, Series, daily_chart
from evalcore.display.markup import html
from evalcore.display.traffic import THUMBS_TITLE, is_share
from evalcore.domain.figures import dollars, in_unit, per_thousand, percent, short_number
from evalcore.domain.traffic.operations import Operations
from evalcore.domain.traffic.signals import COMPLAINTS, NO_TURNS, THUMBS_DOWN, Signal

_BLUE, _AMBER, _VIOLET, _GREY = "#4a7de8", "#e8912d", "#9a6be0", "#7b869c"
_TOOLS_CHARTED = 2


def _days_of(operations: Operations, shaded: tuple[date, date] | None = None) -> Days:
    marks: defaultdict[date, list[Mark]] = defaultdict(list)
    for agent, version, time in operations.publishes:
        marks[time.date()].append(Mark(version * bool(operations.scope.agent), f"{agent} {version}"))
    return Days([day.day for day in operations.days], marks, shaded)


def traffic_charts(operations: Operations) -> Markup:
    days, evaluation = operations.days, operations.evaluation
    turns = [
        Series("Live", _BLUE, [day.totals.turns - day.draft for day in days]),
        Series("Draft", _AMBER, [day.draft for day in days]),
    ]
    users = [Series("Users", _BLUE, [day.totals.users for day in days])]
    costs = [Series("Traffic", _BLUE, [day.totals.cost for day in days])]
    if evaluation:
        turns.append(Series("Evaluation", _VIOLET, [day.conversations for day in evaluation]))
        costs.append(Series("Evaluation", _VIOLET, [day.track_cost + day.judge_cost for day in evaluation]))
    bars, count = partial(daily_chart, is_bars=True), partial(in_unit, unit="count")
    thumbs = COMPLAINTS if operations.totals.has_only_complaints else THUMBS_DOWN
    signals = [Signal("error_rate"), Signal("latency"), *[thumbs] * bool(operations.totals.thumbs.turns)]
    tools = [*dict.fromkeys(tool for tool, _, _ in operations.failed_calls)]
    signals += [Signal("tool_errors", tool) for tool in tools[:_TOOLS_CHARTED]]
    signals += [Signal("score", name) for name in operations.totals.shown_scores]
    charts = [
        bars("Turns per day", _days_of(operations), turns, count, least_top=6),
        bars("Users per day", _days_of(operations), users, count, least_top=6),
        bars("Cost per day", _days_of(operations), costs, dollars),
        *(signal_chart(operations, signal) for signal in signals),
    ]
    return html(t'<div class="ec-charts">{charts}</div>')


def signal_chart(operations: Operations, signal: Signal, shaded: tuple[date, date] | None = None) -> Markup:
    totals, days = [day.totals for day in operations.days], _days_of(operations, shaded)

    def chart(title: str, values: list[float | None], *, is_rate: bool) -> Markup:
        text_of = percent if is_rate else short_number
        return daily_chart(
            f"{title} per day", days, [Series(title, _BLUE, values)], text_of, least_top=0.01 * is_rate
        )

    means = [own.levels.get(signal, NO_TURNS).mean for own in totals]
    match signal.kind:
        case "error_rate":
            return chart("Error rate", [own.error_rate for own in totals], is_rate=True)
        case "tool_errors":
            failed = [own.share_of_turns(signal) for own in totals]
            return chart(f"Turns in which '{signal.name}' failed", failed, is_rate=True)
        case "feedback" if signal == COMPLAINTS:
            shares = [own.share_of_turns(THUMBS_DOWN) for own in totals]
            return chart("Thumbs down among all turns", shares, is_rate=True)
        case "feedback":
            return chart(THUMBS_TITLE, means, is_rate=True)
        case "score":
            return chart(f"Score '{signal.name}'", means, is_rate=is_share(means))
        case "cost":
            costs = [Series("Cost", _BLUE, [own.cost_per_turn for own in totals])]
            return daily_chart("Cost of 1,000 turns per day", days, costs, per_thousand)
        case "latency":
            times = [
                Series("Median", _BLUE, [own.median_latency_ms for own in totals]),
                Series("95th percentile", _GREY, [own.p95_latency_ms for own in totals]),
            ]
            return daily_chart("Latency per day", days, times, partial(in_unit, unit="milliseconds"))
