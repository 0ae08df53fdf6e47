"""The result of comparing a candidate run with a baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from evalcore.domain.cases import own_id
from evalcore.domain.figures import p_value, percent, points
from evalcore.domain.metric_changes import MetricChange, Outcome
from evalcore.domain.metrics import Misfit
from evalcore.domain.preferences import Preference
from evalcore.domain.results import Conversation
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of

# In the order in which changed cases are listed.
Change = Literal["regression", "error", "score_drop", "fix", "edited"]
# What else a case can be, which is listed only on request.
Rest = Literal["unchanged", "undecided", "added", "removed"]
Gate = Literal["regression", "worse"]

CHANGE_WORDS: dict[Change | Rest, str] = {
    "regression": "▼ Regression",
    "error": "! Now an error",
    "score_drop": "▽ Score drop",
    "fix": "▲ Fix",
    "edited": "Edited",
    "unchanged": "Unchanged",
    "undecided": "Undecided",
    "added": "Added",
    "removed": "Removed",
}
_LARGE_GAP = 0.1


class ChangedCase(NamedTuple):
    case_id: str
    change: Change | Rest
    # -1 in the run that does not have the case.
    baseline_position: int
    candidate_position: int
    # Whether it both passed and failed within one of the runs.
    is_flaky: bool = False

    @property
    def name(self) -> str:
        """Its own id, or else its place in the run."""
        position = self.baseline_position if self.candidate_position < 0 else self.candidate_position
        return own_id(self.case_id) or f"case {position + 1}"


# A case with its conversations in the baseline and in the candidate.
Pair = tuple[ChangedCase, list[Conversation], list[Conversation]]


class Group(NamedTuple):
    """The compared cases of one category or tag."""

    kind: Literal["category", "tag"]
    name: str
    cases: int
    baseline_rate: float
    candidate_rate: float
    regressions: int
    fixes: int

    @property
    def title(self) -> str:
        return self.name if self.kind == "category" else f"Tag: {self.name}"


@dataclass(frozen=True)
class Comparison:
    baseline: Run
    candidate: Run
    names: tuple[str, str]
    # How many candidates its tests and intervals are corrected for.
    rivals: int
    # The unedited cases that are decided in both runs, and each run's pass rate on them.
    paired: int
    baseline_rate: float | None
    candidate_rate: float | None
    difference: float | None
    interval: tuple[float, float]
    p_value: float
    outcome: Outcome
    # For 80% power, where a gap is not clear.
    cases_needed: int | None
    cases: list[ChangedCase]
    metrics: list[MetricChange]
    # Cost and time for a case.
    usage: list[MetricChange]
    # Metrics that only one run has, or that the two configure differently.
    unlike_metrics: list[str]
    undecided: int
    added: int
    removed: int
    # Where the most regressions are comes first.
    groups: list[Group]
    preference: Preference | None
    # Where both runs fail for their form, which leaves nothing to compare.
    misfit: Misfit | None = None

    def __repr__(self) -> str:
        return f"<Comparison: {self.sentence}>"

    @cached_property
    def counts(self) -> Counter[Change | Rest]:
        return Counter(case.change for case in self.cases)

    @property
    def regressions(self) -> int:
        return self.counts["regression"]

    @property
    def fixes(self) -> int:
        return self.counts["fix"]

    @property
    def is_of_metrics(self) -> bool:
        return self.baseline.answers_id == self.candidate.answers_id and self.baseline.id != self.candidate.id

    @property
    def leading_outcome(self) -> Outcome:
        """That of its sentence: the pairwise judge's, where no case has a verdict."""
        return self.preference.outcome if self.preference and not self.paired else self.outcome

    @property
    def no_changes_text(self) -> str:
        return "No case changed." if self.paired else "No case has a verdict in both runs."

    @property
    def figures(self) -> list[MetricChange]:
        """The pass rate, the metrics, cost and time."""
        if self.baseline_rate is None or self.candidate_rate is None:
            return [*self.metrics, *self.usage]
        rates = (self.baseline_rate, self.candidate_rate)
        rate = MetricChange(
            "Pass rate", "Pass rate", "share", *rates, self.paired, self.interval, self.p_value, self.outcome
        )
        return [rate, *self.metrics, *self.usage]

    @property
    def sentence(self) -> str:
        baseline, candidate = self.names
        if self.misfit:
            return self.misfit.sentence
        if self.baseline_rate is None or self.candidate_rate is None:
            if self.preference and self.preference.judged:
                return self.preference.sentence(baseline, candidate)
            if self.baseline.is_active or self.candidate.is_active:
                return "No case is finished in both runs yet."
            return f"{candidate} cannot be compared with {baseline}: no unedited case is decided in both."
        if self.is_of_metrics:
            by_people = min(run.summary.decided_by_people for run in (self.baseline, self.candidate))
            standing = f" People decided {by_people:,} in both, which the metrics cannot change." * bool(
                by_people
            )
            return (
                f"These are the same answers, scored twice: "
                f"{percent(self.candidate_rate)} pass in {candidate}, "
                f"and {percent(self.baseline_rate)} in {baseline}. "
                f"Now passing: {self.fixes:,}. "
                f"Now failing: {self.regressions:,}.{standing} That compares the scoring, not the track."
            )
        gap = (
            "A gap this small"
            if abs(self.difference or 0) < _LARGE_GAP
            else "With so few cases, even this gap"
        )
        needed = f"; if it is real, about {self.cases_needed or 0:,} cases would probably show it"
        lost = (
            f", and {self.counts['error']:,} that passed now end in an error" if self.counts["error"] else ""
        )
        reading = {
            "better": "It is better by more than chance would explain.",
            "worse": "It is worse by more than chance would explain.",
            "no_clear_difference": f"{gap} could be chance{needed}."
            if self.cases_needed
            else "Neither is ahead" + " on the others" * bool(lost) + ".",
            "incomplete": "Errors or unfinished cases could still change the outcome.",
        }[self.outcome]
        return (
            f"{candidate} passes {percent(self.candidate_rate)} "
            f"against {baseline}'s {percent(self.baseline_rate)}. "
            f"It fixes {count_of(self.fixes, 'case')} and breaks {self.regressions:,}{lost}. {reading}"
        )

    @property
    def details(self) -> list[str]:
        """The sentences that back the verdict up, or qualify it."""
        if self.misfit:
            return [f"Score both runs again with {self.misfit.metric.type} to compare them."]
        low, high = map(points, self.interval)
        corrected = f", both corrected for {self.rivals} candidates" if self.rivals > 1 else ""
        evidence = (
            f"Difference {points(self.difference or 0)} points over {count_of(self.paired, 'case')} "
            f"(95% interval {low} to {high}, {p_value(self.p_value)}{corrected})."
        )
        unlike = (
            f"The runs were not scored alike, which may explain changes: {', '.join(self.unlike_metrics)}."
        )
        is_judged_too = self.paired and self.preference and self.preference.judged
        runs = dict(zip(self.names, (self.baseline, self.candidate), strict=True))
        open_ends = "; ".join(
            f"{name} has {run.summary.left_out}" for name, run in runs.items() if run.summary.left_out
        )
        by_people = " and ".join(
            f"{count:,} in {name}" for name, run in runs.items() if (count := run.summary.decided_by_people)
        )
        is_open = not (self.paired or self.preference) and all(
            run.summary.needs_review for run in runs.values()
        )
        parts = [
            evidence if self.paired else "",
            self._doubt,
            ""
            if self.preference and not self.paired
            else self.left_out and f"Not compared: {self.left_out}.",
            "" if self.preference and not self.paired else open_ends and f"{open_ends}.",
            "Review the cases, or let a pairwise judge compare the answers." if is_open else "",
            f"Verdicts that people gave in place of the metrics: {by_people}."
            if by_people and not self.is_of_metrics
            else "",
            unlike if self.unlike_metrics and not self.is_of_metrics else "",
            self.preference.sentence(*self.names) if self.preference and is_judged_too else "",
        ]
        return [part for part in parts if part]

    @property
    def _doubt(self) -> str:
        """Each verdict that turned would move the difference by one case, and its interval with it."""
        unsure = self.baseline.summary.unsure + self.candidate.summary.unsure
        if not (unsure and self.paired) or unsure < min(map(abs, self.interval)) * self.paired:
            return ""
        return f"This outcome may hang on {count_of(unsure, 'verdict')} that a local model was unsure of."

    @property
    def left_out(self) -> str:
        """The cases that are not compared, in words. Empty when there are none."""
        parts = {
            "undecided or unfinished in a run": self.undecided,
            "edited between the runs": self.counts["edited"],
            "only in the candidate": self.added,
            "only in the baseline": self.removed,
        }
        return ", ".join(f"{count:,} {reason}" for reason, count in parts.items() if count)

    def objection(self, gate: Gate | None, least_pass_rate: float | None = None) -> str | None:
        """Why it fails a gate. With none, only errors and unfinished runs count."""
        is_gated = gate is not None or least_pass_rate is not None
        for name, run in zip(self.names, (self.baseline, self.candidate), strict=True):
            if not (run.meets(0) if is_gated else run.is_complete):
                return f"{name} has {run.summary.left_out or 'not finished'}."
        baseline, candidate = self.names
        found = []
        if least_pass_rate is not None and not self.candidate.meets(least_pass_rate):
            rate = percent(self.candidate.summary.pass_rate)
            found.append(f"{candidate} passes {rate}, under {least_pass_rate:.1%}.")
        if gate == "regression" and self.regressions:
            found.append(
                f"{candidate} has {count_of(self.regressions, 'regression')}, and the gate allows none."
            )
        if gate == self.outcome == "worse":
            found.append(f"{candidate} is worse than {baseline} by more than chance would explain.")
        if gate and self.outcome == "incomplete" and not found:
            found.append(f"The comparison is incomplete. {self.sentence}")
        return " ".join(found) or None

    def passes(self, gate: Gate | None) -> bool:
        return self.objection(gate) is None

    def to_dict(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline.id,
            "candidate": self.candidate.id,
            "sentence": self.sentence,
            "difference": self.difference,
            "interval": list(self.interval),
            "p_value": self.p_value,
            "outcome": self.outcome,
            "cases_needed": self.cases_needed,
            "regressions": self.regressions,
            "fixes": self.fixes,
            "paired": self.paired,
            "undecided": self.undecided,
            "edited": self.counts["edited"],
            "added": self.added,
            "removed": self.removed,
            "metrics": {one.name: one.to_dict() for one in self.metrics},
            "usage": {"cost" if one.unit == "dollars" else "latency_ms": one.to_dict() for one in self.usage},
            "unlike_metrics": self.unlike_metrics,
            "pairwise": self.preference and self.preference.to_dict(),
            "cases": [
                {"case_id": one.case_id, "change": one.change} | ({"flaky": True} if one.is_flaky else {})
                for one in self.cases
            ],
        }


def names_of(runs: Sequence[Run]) -> dict[int, str]:
    """By id, told apart where they are runs of the same track version."""
    counts = Counter(run.name for run in {run.id: run for run in runs}.values())
    return {run.id: f"{run.name} (run {run.id})" if counts[run.name] > 1 else run.name for run in runs}
