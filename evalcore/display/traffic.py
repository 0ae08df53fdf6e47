"""What is said of real traffic."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from evalcore.domain.figures import UNKNOWN, dollars, in_unit, p_value, per_thousand, percent, points, whole
from evalcore.domain.text import count_of, quoted
from evalcore.domain.traffic.signals import NO_TURNS, TEXT_KEYS, THUMBS_DOWN, Signal

if TYPE_CHECKING:
    from evalcore.domain.traffic.operations import Operations, Release, Totals
    from evalcore.domain.traffic.turns import Receipt
    from evalcore.domain.traffic.watching import Scoring

TITLES = ("Turns", "Users", "Error rate", "Cost per 1,000 turns", "Total cost", "Typical time")
THUMBS_TITLE = "Thumbs down"


def totals_texts(totals: Totals) -> tuple[str, ...]:
    """In the order of TITLES."""
    return (
        whole(totals.turns),
        whole(totals.users) if totals.users or not totals.turns else UNKNOWN,
        percent(totals.error_rate),
        UNKNOWN if totals.cost_per_turn is None else per_thousand(totals.cost_per_turn),
        dollars(totals.cost),
        in_unit(totals.median_latency_ms, "milliseconds"),
    )


def release_sentence(release: Release) -> str:
    lead = {
        "rose": "The error rate rose after the last publish",
        "fell": "The error rate fell after the last publish",
        "no_clear_change": "The error rate has not clearly changed since the last publish",
    }[release.outcome]
    new, old = (
        f"{percent(totals.error_rate)} of {count_of(totals.turns, 'turn')}"
        for totals in (release.totals, release.earlier)
    )
    return (
        f"{lead} of {release.agent}: {new} on {release.version}, against {old} on {release.earlier_version} "
        f"(last {release.days} days, {p_value(release.p_value)})."
    )


def against_before(now: float | None, before: float | None, shown: str, *, is_rate: bool) -> str:
    if now is None or before is None or not (before or is_rate):
        return f"before: {shown}"
    if math.isclose(now, before, rel_tol=5e-5):
        return "as before"
    if not is_rate and now > 10 * before:
        return f"up from {shown}"
    step = f"{points(now - before)} points" if is_rate else f"{points(now / before - 1)}%"
    return f"{step} from {shown}"


def one_user_note(operations: Operations) -> str:
    if operations.top_user_share <= 0.5:
        return ""
    return (
        f"{operations.top_user_share:.0%} of these turns come from one person, "
        "so the figures mainly describe that person's experience."
    )


def unpriced_note(operations: Operations) -> str:
    unpriced = operations.totals.turns - operations.totals.priced
    return f"Unpriced, and so left out of the costs: {count_of(unpriced, 'turn')}." if unpriced else ""


def receipt_sentence(receipt: Receipt) -> str:
    parts = [
        f"Stored {count_of(receipt.stored, 'turn')}",
        receipt.duplicates and f"{receipt.duplicates:,} already there",
        receipt.feedback and f"feedback on {receipt.feedback:,}",
        receipt.scores and f"scores on {receipt.scores:,}",
        receipt.invalid and f"{receipt.invalid:,} invalid",
        receipt.dated_ahead and f"{receipt.dated_ahead:,} dated in the future and in no figure until then",
    ]
    return f"{', '.join(str(part) for part in parts if part)}."


def left_out_lines(dropped_keys: Iterable[str], traces_without_turn: int) -> list[str]:
    """What was sent and is in no figure."""
    keys, lines = list(dropped_keys), []
    if keys:
        is_text = not TEXT_KEYS.isdisjoint(keys)
        lines.append(
            f"Keys that were dropped: {quoted(keys)}."
            + " Text is only used where the agent's turns are set to be scored." * is_text
        )
    if traces_without_turn:
        lines.append(
            f"{count_of(traces_without_turn, 'trace')} made no turn, as no span so far has GenAI or "
            "OpenInference attributes."
        )
    return lines


def score_text(mean: float | None, *, is_share: bool) -> str:
    return in_unit(mean, "share" if is_share else "number")


def is_share(means: Iterable[float | None]) -> bool:
    """Senders do not say a score's scale."""
    return all(0 <= mean <= 1 for mean in means if mean is not None)


def quality_texts(totals: Totals, overall: Totals) -> dict[str, tuple[str, str]]:
    """For thumbs down and each score that `overall` has: by title, the figure and what it rests on."""
    found = {}
    if overall.has_only_complaints:
        found[THUMBS_TITLE] = (
            percent(totals.share_of_turns(THUMBS_DOWN)),
            f"of {count_of(totals.turns, 'turn')}",
        )
    elif overall.thumbs.turns:
        found[THUMBS_TITLE] = percent(totals.thumbs.mean), f"{totals.thumbs.turns:,} rated"
    for name in overall.shown_scores:
        level, in_all = (own.levels.get(Signal("score", name), NO_TURNS) for own in (totals, overall))
        figure = score_text(level.mean, is_share=is_share([in_all.mean]))
        found[f"Score: {name}"] = figure, f"{level.turns:,} scored"
    return found


def scoring_sentence(agent: str, scoring: Scoring) -> str:
    outcomes = scoring.outcomes
    left = {
        "skipped for lack of time, or still waiting": scoring.skipped,
        "for which too little of the daily budget was left": outcomes["over_budget"],
        "with nothing that a metric could judge": outcomes["no_verdict"],
        **{f"as {cause}": count for cause, count in scoring.failures.items()},
    }
    rest = "; ".join(f"{count:,} {cause}" for cause, count in left.items() if count)
    cost = f", for {dollars(scoring.cost)}" * bool(scoring.cost)
    scored = f"Scored {outcomes['scored']:,} of {count_of(scoring.chosen, 'chosen turn')} of {agent}{cost}."
    return scored + (rest and f" Not fully scored: {rest}.")


def problem_lines(receipt: Receipt) -> list[str]:
    lines = [f"{place}: {cause}" for place, cause in receipt.problems]
    more = receipt.invalid - len(lines)
    return [*lines, f"And {more:,} more."] if more else lines


def intake_lines(operations: Operations) -> list[str]:
    """What became of the texts, keys and traces that were sent in the range."""
    traces = operations.traces_without_turns
    left_out = left_out_lines((key for key, _ in operations.dropped_keys), sum(count for _, count in traces))
    if traces:
        left_out[-1] += f" They came from {quoted(service for service, _ in traces)}."
    if more := len(operations.totals.scores) - len(operations.totals.shown_scores):
        left_out.append(f"The tables' CSV files and the JSON have {count_of(more, 'more score')}.")
    return [*(scoring_sentence(*own) for own in operations.scoring.items()), *left_out]
