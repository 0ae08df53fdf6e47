"""How one figure differs between two runs, and whether that is more than chance."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from evalcore.domain.figures import Unit, change_in_unit, in_unit, points

Outcome = Literal["better", "worse", "no_clear_difference", "incomplete"]

OUTCOME_WORDS: dict[Outcome, str] = {
    "better": "▲ Better",
    "worse": "▼ Worse",
    "no_clear_difference": "No clear difference",
    "incomplete": "! Incomplete",
}
_EXPENSE_WORDS: dict[Unit, dict[Outcome, str]] = {
    "dollars": {"better": "Costs less", "worse": "Costs more"},
    "milliseconds": {"better": "Faster", "worse": "Slower"},
}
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

    @property
    def texts(self) -> tuple[str, str, str, str]:
        """The two figures, the change and its interval."""
        steps = (self.change, *(self.interval or ()))
        change, *limits = (change_in_unit(step, self.unit) for step in steps)
        # A cost or a time is easier to weigh as a share of what it was.
        if self.unit in _EXPENSE_WORDS and self.baseline:
            change, *limits = (f"{points(max(-1, step / self.baseline))}%" for step in steps)
        interval = " to ".join(limit.removesuffix(" points") for limit in limits) or "–"
        return in_unit(self.baseline, self.unit), in_unit(self.candidate, self.unit), change, interval

    @property
    def verdict(self) -> str:
        if (
            self.outcome == "no_clear_difference"
            and self.interval
            and self.interval[0] * self.interval[1] > 0
        ):
            return "Too small to count"
        return _EXPENSE_WORDS.get(self.unit, {}).get(self.outcome, OUTCOME_WORDS[self.outcome])

    @property
    def scaled(self) -> tuple[float, float, float]:
        """The lower limit, the change and the upper limit on a scale of its own, from -1 to 1."""
        low, high = self.interval or (self.change, self.change)
        # Or a sure but tiny change would look as large as any other.
        reach = max(abs(low), abs(high), abs(self.baseline) / 10) or 1
        return low / reach, self.change / reach, high / reach

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in ("name", "title", "unit")}
