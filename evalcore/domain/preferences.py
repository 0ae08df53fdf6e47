"""What a pairwise judge made of two runs."""

from dataclasses import dataclass
from typing import Any

from evalcore.domain.figures import p_value
from evalcore.domain.metric_changes import Outcome
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of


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
