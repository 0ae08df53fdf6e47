"""The result of comparing a candidate run with a baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from evalcore.domain.figures import Unit, change_in_unit, in_unit, p_value, percent, points
from evalcore.domain.results import Conversation
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of

# In the order in which changed cases are listed.
Change = Literal["regression", "error", "score_drop", "fix", "edited"]
# What else a case can be, which is listed only on request.
Rest = Literal["unchanged", "undecided", "added", "removed"]
Outcome = Literal["better", "worse", "no_clear_difference", "incomplete"]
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
OUTCOME_WORDS: dict[Outcome, str] = {
    "better": "▲ Better",
    "worse": "▼ Worse",
    "no_clear_difference": "No clear difference",
    "incomplete": "! Incomplete",
}
_LARGE_GAP = 0.1
_EXPENSE_WORDS: dict[Unit, dict[Outcome, str]] = {
    "dollars": {"better": "Costs less", "worse": "Costs more"},
    "milliseconds": {"better": "Faster", "worse": "Slower"},
}


class ChangedCase(NamedTuple):
    case_id: str
    change: Change | Rest
    # -1 in the run that does not have the case.
    baseline_position: int
    candidate_position: int
    # Whether it both passed and failed within one of the runs.
    is_flaky: bool = False


# A case with its conversations in the baseline and in the candidate.
Pair = tuple[ChangedCase, list[Conversation], list[Conversation]]


@dataclass(frozen=True)
class MetricChange:
    """A figure in each run, over the unedited cases that both have it for."""

    name: str
    unit: Unit
    baseline: float
    candidate: float
    cases: int
    # None with a single case.
    interval: tuple[float, float] | None
    p_value: float
    outcome: Outcome

    @property
    def change(self) -> float:
        return self.candidate - self.baseline

    @property
    def texts(self) -> tuple[str, str, str, str]:
        """The two figures, the change and its interval."""
        steps = (self.change, *(self.interval or ()))
        change, *limits = (change_in_unit(step, self.unit) for step in steps)
        # A cost or a time is easier to weigh as a share of what it was.
        if self.unit in _EXPENSE_WORDS and self.baseline:
            change, *limits = (f"{points(step / self.baseline)}%" for step in steps)
        interval = " to ".join(limit.removesuffix(" points") for limit in limits) or "–"
        return in_unit(self.baseline, self.unit), in_unit(self.candidate, self.unit), change, interval

    @property
    def verdict(self) -> str:
        return _EXPENSE_WORDS.get(self.unit, {}).get(self.outcome, OUTCOME_WORDS[self.outcome])

    @property
    def scaled(self) -> tuple[float, float, float]:
        """The lower limit, the change and the upper limit on a scale of its own, from -1 to 1."""
        low, high = self.interval or (self.change, self.change)
        # Or a sure but tiny change would look as large as any other.
        reach = max(abs(low), abs(high), abs(self.baseline) / 10) or 1
        return low / reach, self.change / reach, high / reach

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in ("name", "unit")}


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
class Preference:
    """What a judge made of each pair of answers, asked in both orders. Counts are cases."""

    # The run that holds its rulings.
    run: Run
    wins: int
    ties: int
    losses: int
    # Those whose answers differ, which are all that the judge sees.
    asked: int
    # Those on which it ruled differently in the two orders. They count as ties.
    flipped: int
    errors: int
    p_value: float
    outcome: Outcome

    @property
    def judged(self) -> int:
        return self.wins + self.ties + self.losses

    @property
    def consistency(self) -> float | None:
        return 1 - self.flipped / self.asked if self.asked else None

    @property
    def problem(self) -> str:
        errors = (total.first_error for total in self.run.summary.metrics.values() if total.first_error)
        return self.run.message or next(
            errors, "" if self.judged else "The runs have no answered case in common."
        )

    def sentence(self, baseline: str, candidate: str) -> str:
        reading = {
            "no_clear_difference": "That could be chance",
            "incomplete": "The cases that it has not judged could change that",
        }.get(self.outcome, "That is more than chance would explain")
        return (
            f"A judge prefers {candidate} on {count_of(self.wins, 'case')} "
            f"and {baseline} on {self.losses:,}, "
            f"with {count_of(self.ties, 'tie')}. {reading} ({p_value(self.p_value)})."
        )

    def to_dict(self) -> dict[str, Any]:
        names = ("wins", "ties", "losses", "flipped", "errors", "consistency", "p_value", "outcome")
        return {name: getattr(self, name) for name in names} | {"cost": self.run.evaluation_cost}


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
            "Pass rate", "share", *rates, self.paired, self.interval, self.p_value, self.outcome
        )
        return [rate, *self.metrics, *self.usage]

    @property
    def sentence(self) -> str:
        baseline, candidate = self.names
        if self.baseline_rate is None or self.candidate_rate is None:
            if self.preference and self.preference.judged:
                return self.preference.sentence(baseline, candidate)
            if self.baseline.is_active or self.candidate.is_active:
                return "No case is finished in both runs yet."
            return f"{candidate} cannot be compared with {baseline}: no unedited case is decided in both."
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
        by_people = sum(run.summary.decided_by_people for run in runs.values())
        is_open = not (self.paired or self.preference) and all(
            run.summary.needs_review for run in runs.values()
        )
        parts = [
            evidence if self.paired else "",
            ""
            if self.preference and not self.paired
            else self.left_out and f"Not compared: {self.left_out}.",
            "" if self.preference and not self.paired else open_ends and f"{open_ends}.",
            "Review the cases, or let a pairwise judge compare the answers." if is_open else "",
            f"People gave {by_people:,} of the verdicts, in place of the metrics." if by_people else "",
            unlike if self.unlike_metrics else "",
            self.preference.sentence(*self.names) if self.preference and is_judged_too else "",
        ]
        return [part for part in parts if part]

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
        if least_pass_rate is not None and not self.candidate.meets(least_pass_rate):
            return (
                f"{self.names[1]} passes {percent(self.candidate.summary.pass_rate)}, "
                f"under {least_pass_rate:.1%}."
            )
        is_tripped = self.regressions if gate == "regression" else self.outcome == "worse"
        return self.sentence if gate and (is_tripped or self.outcome == "incomplete") else None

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
