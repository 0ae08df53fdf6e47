"""What is said of real traffic."""

from typing import TYPE_CHECKING

from evalcore.domain.figures import UNKNOWN, dollars, in_unit, p_value, per_thousand, percent, whole
from evalcore.domain.text import count_of

if TYPE_CHECKING:
    from evalcore.domain.traffic.operations import Operations, Release, Totals
    from evalcore.domain.traffic.turns import Receipt

TITLES = ("Turns", "Users", "Error rate", "Cost per 1,000 turns", "Total cost", "Typical time")


def totals_texts(totals: Totals) -> tuple[str, ...]:
    """In the order of TITLES."""
    return (
        whole(totals.turns),
        whole(totals.users),
        percent(totals.error_rate),
        UNKNOWN if totals.cost_per_turn is None else per_thousand(totals.cost_per_turn),
        dollars(totals.cost),
        in_unit(totals.median_latency_ms, "milliseconds"),
    )


def release_sentence(release: Release) -> str:
    lead = {
        "rose": f"The error rate rose after {'a' if release.unmended_by else 'the last'} publish",
        "fell": "The error rate fell after the last publish",
        "no_clear_change": "The error rate has not clearly changed since the last publish",
    }[release.outcome]
    new, old = (
        f"{percent(totals.error_rate)} of {count_of(totals.turns, 'turn')}"
        for totals in (release.totals, release.earlier)
    )
    sentences = [
        f"{lead} of {release.agent}: {new} on {release.version}, against {old} on {release.earlier_version} "
        f"(last {release.days} days, {p_value(release.p_value)}).",
        release.unmended_by and f"The later {release.unmended_by} is not clearly better so far.",
        release.is_dismissed and "This alarm was dismissed.",
        release.rolled_back_to and f"Since then it was rolled back to {release.rolled_back_to}.",
        release.followed_by and f"Since then {release.followed_by} was published.",
    ]
    return " ".join(part for part in sentences if part and isinstance(part, str))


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
        receipt.invalid and f"{receipt.invalid:,} invalid",
    ]
    return f"{', '.join(str(part) for part in parts if part)}."


def problem_lines(receipt: Receipt) -> list[str]:
    lines = [f"{place}: {cause}" for place, cause in receipt.problems]
    more = receipt.invalid - len(lines)
    return [*lines, f"And {more:,} more."] if more else lines
