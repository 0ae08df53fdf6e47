"""A judge as data: a prompt, and the typed values that it must give."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from evalcore.domain.metrics.metrics import Rule
from evalcore.domain.text import quoted
from evalcore.domain.value import Name, Value

REASON = "reason"
# How far along its range a number must be to pass by default: 4 on 1 to 5.
_PASSING_SHARE = 0.75


class Output(Value):
    name: Name
    type: Literal["number", "boolean", "text"] = "number"
    description: str = ""
    minimum: float = 1
    maximum: float = 5
    # The only texts that it may be.
    choices: tuple[Name, ...] = ()
    # Which end passes. For a boolean, high is true.
    passes: Literal["high", "low", "any"] = "high"
    threshold: float | None = None
    summary: Literal["average", "count"] | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        low, high = self.range
        if self.name.casefold() == REASON:
            raise ValueError(f"Every judge gives a '{REASON}', so a variable cannot have that name")
        if self.choices and self.type != "text":
            raise ValueError(f"Variable '{self.name}': only a text has choices")
        if low >= high:
            raise ValueError(f"Variable '{self.name}': its minimum must be below its maximum")
        if self.threshold is not None and not low <= self.threshold <= high:
            raise ValueError(f"Variable '{self.name}': its threshold must be from {low:g} to {high:g}")
        if self.summary and (self.type == "text" or (self.type, self.summary) == ("number", "count")):
            raise ValueError(f"Variable '{self.name}': a {self.type} has no {self.summary}")
        return self

    @property
    def range(self) -> tuple[float, float]:
        return (self.minimum, self.maximum) if self.type == "number" else (0, 1)

    @property
    def is_counted(self) -> bool:
        return self.type == "boolean" and self.summary != "average"

    @property
    def rule(self) -> Rule | None:
        if self.type == "text" or self.passes == "any":
            return None
        (low, high), at_most = self.range, self.passes == "low"
        share = 1 if self.type == "boolean" else _PASSING_SHARE
        usual = low + (high - low) * (1 - share if at_most else share)
        return Rule(round(usual, 10) if self.threshold is None else self.threshold, at_most)

    @property
    def wanted(self) -> str:
        kinds = {
            "boolean": "a boolean",
            "text": f"one of {quoted(self.choices)}" if self.choices else "a string",
        }
        return kinds.get(self.type, f"a number from {self.minimum:g} to {self.maximum:g}")

    @property
    def json_schema(self) -> dict[str, Any]:
        limits: dict[str, Any] = (
            {"minimum": self.minimum, "maximum": self.maximum} if self.type == "number" else {}
        )
        limits |= {"enum": list(self.choices)} if self.choices else {}
        kind = "string" if self.type == "text" else self.type
        return {"type": kind, "description": f"{self.description} ({self.wanted})".strip(), **limits}

    def accepts(self, value: object) -> bool:
        if self.choices:
            return isinstance(value, str) and value.strip().lower() in map(str.lower, self.choices)
        if self.type != "number":
            return isinstance(value, bool if self.type == "boolean" else str)
        return (
            isinstance(value, int | float)
            and not isinstance(value, bool)
            and self.minimum <= value <= self.maximum
        )


class Brief(Value):
    """A built-in judge, as its file in scorers/judges holds it."""

    prompt: str
    outputs: tuple[Output, ...] = Field(min_length=1)
