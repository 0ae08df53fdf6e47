"""What is said of a single run: how it stands, what it would cost, and how far its judge is trusted."""

from typing import TYPE_CHECKING

from evalcore.display.counts import left_out
from evalcore.domain.figures import UNKNOWN, dollars, percent
from evalcore.domain.text import count_of, listed, quoted

if TYPE_CHECKING:
    from evalcore.display.labels import Tone
    from evalcore.domain.review.reviews import JudgeCheck
    from evalcore.domain.runs.benchmarks import Estimate
    from evalcore.domain.runs.runs import Readiness


def readiness_tone(readiness: Readiness) -> Tone:
    return "warn" if readiness.changed else "good" if readiness.run.is_green else "neutral"


def readiness_sentence(readiness: Readiness) -> str:
    run, summary, changed = readiness.run, readiness.run.summary, readiness.changed
    lacks = [
        summary.failed and f"{summary.failed:,} failed",
        left_out(run),
        run.not_asked and f"{run.not_asked:,} not asked",
        run.missing_kinds and f"no case of the required kind {quoted(run.missing_kinds)}",
    ]
    verdict = "Green: every case passed."
    if not run.is_green:
        causes = ", ".join(str(part) for part in lacks if part)
        verdict = f"Not green: {causes or run.status}."
    if run.plan.of_chosen_cases:
        verdict += " It ran on chosen cases only."
    if not changed:
        return verdict
    if not run.asks_track and changed == ("metrics",):
        return f"{verdict} It was scored with other metrics than its benchmark has."
    if changed == ("dataset",):
        return f"{verdict} Out of date: its cases are not those that the benchmark has now."
    parts = listed(changed)
    verb = "has" if len(changed) == 1 and not parts.endswith("s") else "have"
    return f"{verdict} Out of date: the {parts} {verb} changed since."


def check_sentence(check: JudgeCheck) -> str:
    low, high = map(percent, check.interval)
    return (
        f"The metrics pass {percent(check.scorer_rate)}. "
        f"Going by {count_of(check.labels, 'blind verdict')}, "
        f"a person would pass {percent(check.corrected_rate)} of cases like these "
        f"(95% interval {low} to {high})."
    )


def calls_text(estimate: Estimate) -> str:
    hedge = "up to " if estimate.is_limit else "" if estimate.is_exact else "about "
    return hedge * bool(estimate.calls) + count_of(estimate.calls, "call")


def cost_text(estimate: Estimate) -> str:
    if estimate.unpriced:
        return f"over {dollars(estimate.cost)}" if estimate.cost else UNKNOWN
    return (
        f"{'up to ' * estimate.is_limit}about {dollars(estimate.cost)}"
        if estimate.cost >= 0.0001
        else dollars(estimate.cost)
    )


def cost_caveat(estimate: Estimate) -> str:
    if not estimate.untried:
        return ""
    return (
        f"There is no earlier run of {quoted(estimate.untried)}, so the length of answers is a guess. "
        "A reasoning model can cost many times as much."
    )


def cost_sentence(estimate: Estimate) -> str:
    said = (f"Estimated cost: {cost_text(estimate)}.", cost_caveat(estimate), reuse_sentence(estimate.reused))
    return " ".join(filter(None, said))


def reuse_sentence(reused: int) -> str:
    return f"It reuses {count_of(reused, 'answer')} of unchanged tracks from earlier runs." if reused else ""
