"""People's review of a run, and what their blind labels say about its scorers."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Queue = Literal["undecided", "unsure", "failed", "passed", "reviewed"]


@dataclass(frozen=True)
class Agreement:
    """People's verdicts against the metrics', on the conversations that both decided."""

    true_passes: int
    false_passes: int
    false_fails: int
    true_fails: int

    @property
    def labels(self) -> int:
        return self.true_passes + self.true_fails + self.false_passes + self.false_fails

    @property
    def agreed(self) -> int:
        return self.true_passes + self.true_fails

    @property
    def agreement(self) -> float:
        return self.agreed / self.labels

    @property
    def kappa(self) -> float | None:
        """Cohen's. None where both gave one and the same verdict throughout."""
        by_scorers, by_person = self.true_passes + self.false_passes, self.true_passes + self.false_fails
        by_chance = by_scorers * (self.labels - by_person) + by_person * (self.labels - by_scorers)
        return 1 - (self.false_passes + self.false_fails) * self.labels / by_chance if by_chance else None


@dataclass(frozen=True)
class JudgeCheck(Agreement):
    """On a random sample that was decided blind. The rates are over all that the metrics decided."""

    population: int
    scorer_rate: float
    corrected_rate: float
    interval: tuple[float, float]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"labels": self.labels, "agreement": self.agreement, "kappa": self.kappa}
