"""What is said of one candidate against the baseline."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from evalcore.display.counts import left_out
from evalcore.display.labels import OUTCOMES, Tone
from evalcore.domain.figures import p_value, percent, points
from evalcore.domain.text import count_of

if TYPE_CHECKING:
    from evalcore.domain.comparing.comparisons import Comparison
    from evalcore.domain.comparing.leaderboards import Leaderboard
    from evalcore.domain.comparing.preferences import Preference
    from evalcore.domain.metrics.metrics import Misfit

_CORRECTED = "Expected answers have been corrected since, so these figures are out of date."
_OLD_PRICE = "A price has been changed since, so these costs are out of date."
_LARGE_GAP = 0.1


class Statement(NamedTuple):
    conclusion: str
    figures: str = ""
    tone: Tone = "neutral"
    # The sentences that back it up, or qualify it.
    details: Sequence[str] = ()

    @property
    def sentence(self) -> str:
        return f"{self.conclusion} {self.figures}".strip()


def verdict_of(comparison: Comparison) -> Statement:
    if misfit := comparison.misfit:
        remedy = f"Score both runs again with {misfit.metric.type} to compare them."
        return Statement(misfit_sentence(misfit), tone="warn", details=[remedy])
    if not comparison.paired:
        conclusion, figures = _without_verdicts(comparison)
    elif comparison.is_of_metrics:
        conclusion, figures = _of_two_scorings(comparison)
    else:
        conclusion, figures = _of_pass_rates(comparison)
    tone = "neutral" if comparison.is_of_metrics else OUTCOMES[comparison.leading_outcome].tone
    said = Statement(conclusion, figures, tone, [part for part in _details(comparison) if part])
    return with_outdating(said, comparison)


def with_outdating(said: Statement, of: Comparison | Leaderboard) -> Statement:
    notes = [*[_CORRECTED] * of.has_corrections, *[_OLD_PRICE] * of.has_old_price]
    return said._replace(figures=" ".join([said.figures, *notes]).strip(), tone="warn") if notes else said


def misfit_sentence(misfit: Misfit) -> str:
    return (
        f"Nearly every answer fails, and many for their form alone: {misfit.title} "
        f"passes {misfit.passed} of {misfit.tried} of them."
    )


def no_changes_text(comparison: Comparison) -> str:
    if comparison.score_rises:
        return f"No verdict changed, but a score rose in {count_of(comparison.score_rises, 'case')}."
    return "No case changed." if comparison.paired else "No case has a verdict in both runs."


def _conclusion(comparison: Comparison) -> str:
    return {
        "better": f"{comparison.names[1]} is better.",
        "worse": f"{comparison.names[1]} is worse.",
        "no_clear_difference": "There is no clear difference.",
        "incomplete": "It is too early to tell.",
    }[comparison.leading_outcome]


def _of_pass_rates(comparison: Comparison) -> tuple[str, str]:
    (baseline, candidate), errors = comparison.names, comparison.counts["error"]
    is_clear = comparison.outcome in ("better", "worse")
    if is_clear:
        reading = "That is more than chance would explain."
    elif comparison.outcome == "incomplete":
        reading = "Errors or unfinished cases could still change the outcome."
    elif comparison.difference and not comparison.cases_needed:
        reading = "On these cases, that gap could be chance."
    elif comparison.cases_needed:
        is_small = abs(comparison.difference or 0) < _LARGE_GAP
        reading = (
            f"{'A gap this small' if is_small else 'With so few cases, even this gap'} could be chance; "
            f"if it is real, about {comparison.cases_needed:,} cases would probably show it."
        )
    else:
        reading = "Neither is ahead on the others." if errors else "Neither is ahead."
    lost = f", and {errors:,} that passed now end in an error" if errors else ""
    subject = "It" if is_clear else candidate
    if comparison.outcome == "incomplete":
        subject = f"On the {count_of(comparison.paired, 'case')} decided in both, {candidate}"
    return _conclusion(comparison), (
        f"{subject} passes {percent(comparison.candidate_rate)} "
        f"against {baseline}'s {percent(comparison.baseline_rate)}. "
        f"It fixes {count_of(comparison.fixes, 'case')} and breaks {comparison.regressions:,}{lost}. "
        f"{reading}"
    )


def _of_two_scorings(comparison: Comparison) -> tuple[str, str]:
    baseline, candidate = comparison.names
    by_people = min(run.summary.decided_by_people for run in (comparison.baseline, comparison.candidate))
    fixed = f" People decided {by_people:,} in both, which the metrics cannot change." if by_people else ""
    return "These are the same answers, scored twice.", (
        f"{percent(comparison.candidate_rate)} pass in {candidate}, "
        f"and {percent(comparison.baseline_rate)} in {baseline}. "
        f"Now passing: {comparison.fixes:,}. Now failing: {comparison.regressions:,}.{fixed} "
        "That compares the scoring, not the track."
    )


def _without_verdicts(comparison: Comparison) -> tuple[str, str]:
    baseline, candidate = comparison.names
    if comparison.preference and comparison.preference.judged:
        return _conclusion(comparison), _preference_sentence(comparison.preference, baseline, candidate)
    if comparison.baseline.is_active or comparison.candidate.is_active:
        return "It is too early to tell.", "No case is finished in both runs yet."
    runs = zip(comparison.names, (comparison.baseline, comparison.candidate), strict=True)
    errors = "".join(
        f" {name} has only errors." for name, run in runs if run.summary.errors == run.summary.total
    )
    return f"{candidate} cannot be compared with {baseline}.", f"No unedited case is decided in both.{errors}"


def _preference_sentence(preference: Preference, baseline: str, candidate: str) -> str:
    reading = {
        "no_clear_difference": "That could be chance",
        "incomplete": "The cases that it has not judged could change that",
    }.get(preference.outcome, "That is more than chance would explain")
    return (
        f"A judge prefers {candidate} on {count_of(preference.wins, 'case')} "
        f"and {baseline} on {preference.losses:,}, "
        f"with {count_of(preference.ties, 'tie')}. {reading} ({p_value(preference.p_value)})."
    )


def _details(comparison: Comparison) -> list[str]:
    preference, paired = comparison.preference, comparison.paired
    summaries = dict(
        zip(comparison.names, (comparison.baseline.summary, comparison.candidate.summary), strict=True)
    )
    parts = []
    if paired:
        low, high = map(points, comparison.interval)
        corrected = f", both corrected for {comparison.rivals} candidates" if comparison.rivals > 1 else ""
        parts += [
            f"Difference {points(comparison.difference or 0)} points over {count_of(paired, 'case')} "
            f"(95% interval {low} to {high}, {p_value(comparison.p_value)}{corrected}).",
            doubt_text(comparison.decisive_unsure),
        ]
    if paired or not preference:
        sides = zip(comparison.names, map(left_out, (comparison.baseline, comparison.candidate)), strict=True)
        open_ends = "; ".join(f"{name} has {own}" for name, own in sides if own)
        parts += [_not_compared(comparison), open_ends and f"{open_ends}."]
    if not (paired or preference) and all(summary.needs_review for summary in summaries.values()):
        parts.append("Review the cases, or let a pairwise judge compare the answers.")
    if not comparison.is_of_metrics:
        by_people = " and ".join(
            f"{own.decided_by_people:,} in {name}" for name, own in summaries.items() if own.decided_by_people
        )
        has_old_times = comparison.baseline.has_old_times or comparison.candidate.has_old_times
        unlike = ", ".join(comparison.unlike_metrics)
        parts += [
            by_people
            and f"Verdicts that people gave: {by_people}. "
            "Each holds for the same answer in the other run. The rows of single metrics leave them out.",
            "Times are not compared, as some answers were reused from another day." * has_old_times,
            "The model's price was changed between the runs, so their costs are not compared."
            * bool(comparison.baseline.other_price_in(comparison.candidate)),
            unlike and f"The runs were not scored alike, which may explain changes: {unlike}.",
        ]
    if paired and preference and preference.judged:
        parts.append(_preference_sentence(preference, *comparison.names))
    return parts


def doubt_text(unsure: int) -> str:
    said = f"This outcome may hang on {count_of(unsure, 'verdict')} that a local model was unsure of."
    return said if unsure else ""


def _not_compared(comparison: Comparison) -> str:
    counts = {
        "undecided or unfinished in a run": comparison.undecided,
        "not asked of both": comparison.not_asked,
        "edited between the runs": comparison.counts["edited"],
        "only in the candidate": comparison.added,
        "only in the baseline": comparison.removed,
    }
    parts = ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)
    return parts and f"Not compared: {parts}."
