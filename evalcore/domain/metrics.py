"""Metrics as they are configured, and the scores they give."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from evalcore.domain.value import Name, Value


class MetricSpec(Value):
    """A scorer's type, its options (the pass rule among them) and the name its value goes by."""

    name: Name
    type: str
    options: dict[str, Any] = Field(default_factory=dict)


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
    status: Literal["scored", "skipped", "error"]
    value: float | None = None
    text: str | None = None
    # None where the value has no pass rule, or there is no value.
    passed: bool | None = None
    decides: bool = True
    reason: str = ""
    source: Literal["scorer", "person"] = "scorer"
