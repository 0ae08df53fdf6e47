"""Why a comparison passes or fails a gate."""

from typing import TYPE_CHECKING

from evalcore.display.counts import left_out
from evalcore.domain.figures import percent
from evalcore.domain.text import count_of

if TYPE_CHECKING:
    from evalcore.domain.comparing.comparisons import Comparison, Gate
    from evalcore.domain.comparing.leaderboards import Leaderboard


def objection_to(comparison: Comparison, gate: Gate | None, least_pass_rate: float | None = None) -> str:
    """Empty if it passes. With no gate, only errors and unfinished runs count."""
    is_gated = gate is not None or least_pass_rate is not None
    for name, run in zip(comparison.names, (comparison.baseline, comparison.candidate), strict=True):
        if not (run.meets(0) if is_gated else run.is_complete):
            return f"{name} has {left_out(run) or 'not finished'}."
    baseline, candidate = comparison.names
    found = []
    if least_pass_rate is not None and not comparison.candidate.meets(least_pass_rate):
        rate = percent(comparison.candidate.summary.pass_rate)
        found.append(f"{candidate} passes {rate}, under {least_pass_rate:.1%}.")
    if gate == "regression" and comparison.regressions:
        regressions = count_of(comparison.regressions, "regression")
        found.append(f"{candidate} has {regressions}, and the gate allows none.")
    if gate == comparison.outcome == "worse":
        found.append(f"{candidate} is worse than {baseline} by more than chance would explain.")
    if gate and comparison.outcome == "incomplete" and not found:
        found.append(f"The comparison is incomplete. {comparison.sentence}")
    return " ".join(found)


def gate_outcome(
    board: Leaderboard, gate: Gate | None, least_pass_rate: float | None
) -> tuple[bool, str] | None:
    if gate is None and least_pass_rate is None:
        return None
    objections = dict.fromkeys(
        objection_to(comparison, gate, least_pass_rate) for comparison in board.comparisons
    )
    if failed := " ".join(filter(None, objections)):
        return False, f"The gate failed. {failed}"
    met = [
        {"regression": "no case regressed", "worse": "no candidate is clearly worse", None: ""}[gate],
        "" if least_pass_rate is None else f"at least {least_pass_rate:.1%} pass",
    ]
    return True, f"The gate passed: {' and '.join(filter(None, met))}."
