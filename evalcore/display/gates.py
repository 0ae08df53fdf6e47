"""Why a comparison passes or fails a gate."""

from typing import TYPE_CHECKING

from evalcore.display.counts import left_out
from evalcore.domain.figures import percent
from evalcore.domain.text import count_of

if TYPE_CHECKING:
    from evalcore.domain.comparing.comparisons import Comparison, Gate
    from evalcore.domain.comparing.leaderboards import Leaderboard
    from evalcore.domain.runs.runs import Run


def objection_to(comparison: Comparison, gate: Gate | None, least_pass_rate: float | None = None) -> str:
    """Empty if it passes. With no gate, only errors and unfinished runs count."""
    is_gated = gate is not None or least_pass_rate is not None
    for name, run in zip(comparison.names, (comparison.baseline, comparison.candidate), strict=True):
        if not (run.meets(0) if is_gated else run.is_complete):
            return f"{name} has {left_out(run) or 'not finished'}."
    baseline, candidate = comparison.names
    found = []
    if least_pass_rate is not None and not comparison.candidate.meets(least_pass_rate):
        found.append(f"{candidate} {shortfall_of(comparison.candidate, least_pass_rate)}.")
    if gate == "regression" and comparison.regressions:
        regressions = count_of(comparison.regressions, "regression")
        found.append(f"{candidate} has {regressions}, and the gate allows none.")
    elif gate == "regression" and comparison.not_asked:
        found.append(
            f"A regression may hide in the {count_of(comparison.not_asked, 'case')} that were not asked."
        )
    if gate == "worse" and (margin := _margin_of(comparison)) is not None:
        return " ".join([*found, *_doubts_within(comparison, margin)])
    if gate == comparison.outcome == "worse":
        found.append(f"{candidate} is worse than {baseline} by more than chance would explain.")
    elif gate and comparison.added and comparison.removed and _have_other_samples(comparison):
        found.append(
            f"{baseline} and {candidate} ran on different samples. Give both the same sample and seed."
        )
    if gate and comparison.outcome == "incomplete" and not found:
        found.append(f"The comparison is incomplete. {comparison.sentence}")
    return " ".join(found)


def shortfall_of(run: Run, least_pass_rate: float) -> str:
    rate = run.summary.pass_rate
    if run.not_asked and (rate or 0) >= least_pass_rate:
        return f"passes {percent(rate)}, but stopped too early to be sure of {least_pass_rate:.1%}"
    return f"passes {percent(rate)}, under {least_pass_rate:.1%}"


def _margin_of(comparison: Comparison) -> float | None:
    """Where finding no clear difference is not enough: too few cases were asked, or that was the question."""
    question = comparison.candidate.plan.settings.decide or comparison.baseline.plan.settings.decide
    is_asked = question and question.goal == "no_worse" and comparison.candidate.needs_anytime_tests
    return question.margin if question and (is_asked or comparison.not_asked) else None


def _doubts_within(comparison: Comparison, margin: float) -> list[str]:
    (baseline, candidate), decision = comparison.names, comparison.candidate.decision
    if decision and not decision.is_withdrawn and decision.of(comparison.baseline.id):
        own, goal = decision.of(comparison.candidate.id), decision.question.goal
        if goal == "no_worse" and decision.contenders[0].run_id == comparison.baseline.id:
            return [] if own and own.place == "no_worse" else [decision.sentence]
        if goal != "no_worse" and own == decision.winner:
            return []
    if comparison.interval[0] > -margin:
        return []
    if comparison.outcome == "worse":
        return [f"{candidate} is worse than {baseline} by more than chance would explain."]
    cases = count_of(comparison.paired, "case")
    return [f"The {cases} that both were asked leave open whether {candidate} is worse than {baseline}."]


def _have_other_samples(comparison: Comparison) -> bool:
    first, second = (run.plan.settings for run in (comparison.baseline, comparison.candidate))
    return bool(first.sample and second.sample) and (first.sample, first.seed) != (second.sample, second.seed)


def gate_outcome(
    board: Leaderboard, gate: Gate | None, least_pass_rate: float | None
) -> tuple[bool, str] | None:
    if gate is None and least_pass_rate is None:
        return None
    objections = dict.fromkeys(
        objection_to(comparison, gate, least_pass_rate) for comparison in board.comparisons
    )
    decided = board.decision.sentence if board.decision else ""
    if failed := " ".join(filter(None, objections)):
        return False, f"The gate failed. {failed} {'' if decided in failed else decided}".rstrip()
    has_margin = any(_margin_of(comparison) is not None for comparison in board.comparisons)
    not_worse = (
        "no candidate is worse by more than the margin" if has_margin else "no candidate is clearly worse"
    )
    met = [
        {"regression": "no case regressed", "worse": not_worse, None: ""}[gate],
        "" if least_pass_rate is None else f"at least {least_pass_rate:.1%} pass",
    ]
    return True, f"The gate passed: {' and '.join(filter(None, met))}. {decided}".rstrip()
