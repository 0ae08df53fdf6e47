"""The result of comparing a candidate run with a baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from evalcore.domain.comparing.metric_changes import MetricChange, Outcome
from evalcore.domain.comparing.preferences import Preference
from evalcore.domain.datasets.cases import own_id
from evalcore.domain.metrics.metrics import Misfit
from evalcore.domain.runs.results import Conversation
from evalcore.domain.runs.runs import Run

# In the order in which changed cases are listed.
Change = Literal["regression", "error", "score_drop", "fix", "edited"]
# What else a case can be, which is listed only on request.
Rest = Literal["score_rise", "unchanged", "undecided", "not_asked", "added", "removed"]
Gate = Literal["regression", "worse"]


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
    # The unsure verdicts that would change the outcome, were they wrong.
    decisive_unsure: int
    cases: list[ChangedCase]
    score_rises: int
    metrics: list[MetricChange]
    # Cost and time for a case.
    usage: list[MetricChange]
    # Metrics that only one run has, or that the two configure differently.
    unlike_metrics: list[str]
    undecided: int
    # The cases that one of the runs did not come to, where a random part stands for all.
    not_asked: int
    added: int
    removed: int
    # Where the most regressions are comes first.
    groups: list[Group]
    preference: Preference | None
    # Where both runs fail for their form, which leaves nothing to compare.
    misfit: Misfit | None = None
    # Whether a run was scored against expectations that have been corrected since.
    has_corrections: bool = False
    has_old_price: bool = False
    # The verdict in words, from display/verdicts.py.
    sentence: str = ""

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
    def gain(self) -> float | None:
        """In pass rate or, where no case has a verdict, in the share of cases that a judge prefers."""
        if self.paired or not (self.preference and self.preference.judged):
            return self.difference
        return (self.preference.wins - self.preference.losses) / self.preference.judged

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

    def to_dict(self) -> dict[str, Any]:
        decision = self.candidate.decision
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
            "not_asked": self.not_asked,
            "edited": self.counts["edited"],
            "added": self.added,
            "removed": self.removed,
            "metrics": {change.name: change.to_dict() for change in self.metrics},
            "usage": {
                "cost" if change.unit == "dollars" else "latency_ms": change.to_dict()
                for change in self.usage
            },
            "unlike_metrics": self.unlike_metrics,
            "decision": decision.to_dict() if decision and decision.of(self.baseline.id) else None,
            "pairwise": self.preference and self.preference.to_dict(),
            "cases": [
                {"case_id": case.case_id, "change": case.change} | ({"flaky": True} if case.is_flaky else {})
                for case in self.cases
            ],
        }


def names_of(runs: Sequence[Run]) -> dict[int, str]:
    """By id, told apart where they are runs of the same track version."""
    # That all were scored again tells none from another.
    are_all_rescored = not any(run.asks_track for run in runs)
    names = {run.id: (replace(run, kind="run") if are_all_rescored else run).name for run in runs}
    counts = Counter(names.values())
    return {run_id: f"{name} (run {run_id})" if counts[name] > 1 else name for run_id, name in names.items()}
