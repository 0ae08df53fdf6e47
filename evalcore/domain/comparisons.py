"""The result of comparing a candidate run with a baseline."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from evalcore.domain.figures import Unit, p_value, percent, points
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of

# In the order in which changed cases are listed.
Change = Literal["regression", "error", "fix", "edited"]
Outcome = Literal["better", "worse", "no_clear_difference", "incomplete"]
Gate = Literal["regression", "worse"]


class ChangedCase(NamedTuple):
    case_id: str
    change: Change
    baseline_position: int
    candidate_position: int


@dataclass(frozen=True)
class MetricChange:
    """A value's mean in each run, over the unedited cases that both runs scored."""

    name: str
    unit: Unit
    baseline: float
    candidate: float
    cases: int


@dataclass(frozen=True)
class Comparison:
    baseline: Run
    candidate: Run
    # The unedited cases that are decided in both runs, and each run's pass rate on them.
    paired: int
    baseline_rate: float | None
    candidate_rate: float | None
    difference: float | None
    interval: tuple[float, float]
    p_value: float
    outcome: Outcome
    cases: list[ChangedCase]
    metrics: list[MetricChange]
    # Metrics that only one run has, or that the two configure differently.
    unlike_metrics: list[str]
    undecided: int
    added: int
    removed: int

    @cached_property
    def counts(self) -> Counter[Change]:
        return Counter(case.change for case in self.cases)

    @property
    def regressions(self) -> int:
        return self.counts["regression"]

    @property
    def fixes(self) -> int:
        return self.counts["fix"]

    @property
    def names(self) -> tuple[str, str]:
        """Of the baseline and the candidate, told apart where they are runs of the same track."""
        first, second = self.baseline, self.candidate
        if first.name != second.name:
            return first.name, second.name
        return f"{first.name} (run {first.id})", f"{second.name} (run {second.id})"

    @property
    def sentence(self) -> str:
        if self.baseline_rate is None or self.candidate_rate is None:
            if self.baseline.is_active or self.candidate.is_active:
                return "No case is finished in both runs yet."
            return "These runs have no unedited case that is decided in both, so there is nothing to compare."
        baseline, candidate = self.names
        reading = {
            "better": "It is better by more than chance would explain.",
            "worse": "It is worse by more than chance would explain.",
            "no_clear_difference": "A gap this small could be chance."
            if self.difference
            else "Neither is ahead.",
            "incomplete": "Errors or unfinished cases could still change the outcome.",
        }[self.outcome]
        return (
            f"{candidate} passes {percent(self.candidate_rate)} "
            f"against {percent(self.baseline_rate)} for {baseline}. "
            f"It fixes {count_of(self.fixes, 'case')} and breaks {self.regressions:,}. {reading}"
        )

    @property
    def evidence(self) -> str:
        low, high = map(points, self.interval)
        return (
            f"Difference {points(self.difference or 0)} points (95% interval {low} to {high}, "
            f"{p_value(self.p_value)}) over {count_of(self.paired, 'case')}."
        )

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

    def passes(self, gate: Gate | None) -> bool:
        runs = (self.baseline, self.candidate)
        if gate is None:
            return all(run.is_complete for run in runs)
        if self.outcome == "incomplete" or not all(run.meets(0) for run in runs):
            return False
        return not self.regressions if gate == "regression" else self.outcome != "worse"

    def to_dict(self) -> dict[str, Any]:
        return {
            "baseline": self.baseline.id,
            "candidate": self.candidate.id,
            "difference": self.difference,
            "interval": list(self.interval),
            "p_value": self.p_value,
            "outcome": self.outcome,
            "regressions": self.regressions,
            "fixes": self.fixes,
            "paired": self.paired,
            "undecided": self.undecided,
            "edited": self.counts["edited"],
            "added": self.added,
            "removed": self.removed,
            "metrics": {
                one.name: {"baseline": one.baseline, "candidate": one.candidate} for one in self.metrics
            },
            "unlike_metrics": self.unlike_metrics,
            "cases": [{"case_id": case.case_id, "change": case.change} for case in self.cases],
        }
