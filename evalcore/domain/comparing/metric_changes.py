"""How one figure differs between two runs, and whether that is more than chance."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from evalcore.domain.figures import Unit

Outcome = Literal["better", "worse", "no_clear_difference", "incomplete"]

# A run's times share the load of that moment, so a test over its cases takes a small drift for real.
_NOTABLY_LONGER, _NOTABLE_MILLISECONDS = 1.1, 50


def is_notably_longer(milliseconds: float, than: float) -> bool:
    return milliseconds > max(than * _NOTABLY_LONGER, than + _NOTABLE_MILLISECONDS)


@dataclass(frozen=True)
class MetricChange:
    """A figure in each run, over the unedited cases that both have it for."""

    name: str
    title: str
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

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in ("name", "title", "unit")}
