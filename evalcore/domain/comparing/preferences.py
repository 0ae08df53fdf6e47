"""What a pairwise judge made of two runs."""

from dataclasses import dataclass
from typing import Any

from evalcore.domain.comparing.metric_changes import Outcome
from evalcore.domain.runs.runs import Run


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

    def to_dict(self) -> dict[str, Any]:
        names = ("wins", "ties", "losses", "flipped", "errors", "consistency", "p_value", "outcome")
        return {name: getattr(self, name) for name in names} | {"cost": self.run.evaluation_cost}
