"""Metrics as they are configured, the scores they give, and a run's figures."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import Field

from evalcore.domain import figures
from evalcore.domain.figures import Unit
from evalcore.domain.value import Name, Value


class Rule(NamedTuple):
    threshold: float
    at_most: bool = False

    def passes(self, value: float) -> bool:
        return value <= self.threshold if self.at_most else value >= self.threshold

    def __str__(self) -> str:
        return f"{'at most' if self.at_most else 'at least'} {self.threshold:,.10g}"


class Traits(Value):
    """What is needed to read an installed scorer's values once its package is gone. All go by part."""

    title: str
    unit: Unit
    rules: dict[str, Rule]
    known_as: dict[str, str]
    lower_is_better: tuple[str, ...]


class MetricSpec(Value):
    """A scorer's type, its options (the pass rule among them) and the name its value goes by."""

    name: Name
    type: str
    options: dict[str, Any] = Field(default_factory=dict)
    # Of its scorer. Scores of different versions are not alike.
    version: int = 1
    traits: Traits | None = None


@dataclass(frozen=True)
class Metric:
    id: int
    spec: MetricSpec


@dataclass(frozen=True, slots=True)
class Score:
    metric: str
    # Equal to `metric` for its main value; a metric may give further ones.
    name: str
    turn: int
    # Undecided: the metric applies, but what it needs is not there yet, such as a rating.
    status: Literal["scored", "skipped", "undecided", "error"]
    value: float | None = None
    text: str | None = None
    # None where the value has no pass rule, or there is no value.
    passed: bool | None = None
    decides: bool = True
    reason: str = ""
    source: Literal["scorer", "person"] = "scorer"
    # Set on a value that is pooled over the run: how much this turn counts in it.
    weight: float | None = None
    # Dollars that its judge cost.
    cost: float | None = None
    # The part of the answer that was checked, and where in the answer it starts.
    final_answer: str | None = None
    read_at: int | None = None
    # A local model was in doubt.
    unsure: bool = False


class Reuse(NamedTuple):
    """A stored value that is taken over under another name or pass rule."""

    old_name: str
    metric: str
    name: str
    rule: Rule | None


class Figure(Value):
    """One number about a whole run."""

    value: int | float | None = None
    unit: Unit = "share"
    # How it was worked out, such as "mean of 200 scored".
    basis: str = ""
    metric: str = ""
    is_headline: bool = False

    @property
    def text(self) -> str:
        if self.unit == "dollars" and self.value is not None:
            return f"{figures.per_thousand(self.value)} per 1,000"
        return figures.in_unit(self.value, self.unit)


class Inference(NamedTuple):
    """The chances that a hypothesis follows from a premise, and that it contradicts it."""

    entailment: float
    contradiction: float


class Misfit(NamedTuple):
    """A metric that passes many of a run's answers, where nearly all fail for their form."""

    metric: MetricSpec
    title: str
    # The run's metrics that it does not replace.
    others: list[MetricSpec]
    passed: int
    tried: int
