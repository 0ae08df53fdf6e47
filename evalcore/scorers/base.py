"""What a scorer is, and the one wrapper that turns its outcome into scores."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from pydantic import Field

from evalcore.domain.cases import Case, Step
from evalcore.domain.errors import EvalcoreError, FatalCallError
from evalcore.domain.metrics import Score
from evalcore.domain.results import Reply, Turn
from evalcore.domain.tracks import ModelSpec
from evalcore.domain.value import Value


class Models(Protocol):
    async def ask(self, spec: ModelSpec, messages: list[dict[str, Any]]) -> Reply: ...

    async def embed(self, name: str, texts: list[str]) -> list[Any]: ...


@dataclass(frozen=True, slots=True)
class Answer:
    """One stored turn with its step and its conversation: all that a scorer gets to see."""

    case: Case
    step: Step
    turns: Sequence[Turn]
    turn: int
    models: Models

    @property
    def reply(self) -> Reply:
        return self.turns[self.turn - 1].reply


@dataclass(frozen=True, slots=True)
class Result:
    value: float | str
    reason: str
    passed: bool | None = None
    # Set on every value but the metric's main one.
    name: str | None = None


class NotApplicableError(Exception):
    """The step expects nothing that this scorer can check."""


class Scorer(Value):
    """A scorer's fields are its options. They drive the form, the YAML and the docs."""

    key: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    # A share is the mean of yes-or-no values, and is shown as a percentage.
    is_share: ClassVar[bool] = True
    needs_model: ClassVar[bool] = False

    report_only: bool = Field(
        default=False,
        title="Report only",
        description="Show the value, but leave it out of the verdict.",
    )

    @property
    def judges(self) -> tuple[ModelSpec, ...]:
        """The chat models that it calls, which are checked and priced before a run."""
        return ()

    def judged_turns(self, case: Case) -> int:
        return len(case.steps)

    @abstractmethod
    async def score(self, answer: Answer) -> Sequence[Result]: ...

    async def scores(self, metric: str, answer: Answer) -> list[Score]:
        decides = not self.report_only
        try:
            results = await self.score(answer)
        except NotApplicableError as reason:
            return [Score(metric, metric, answer.turn, "skipped", decides=decides, reason=str(reason))]
        except FatalCallError:
            raise
        except Exception as error:
            said = str(error) if isinstance(error, EvalcoreError) else f"{type(error).__name__}: {error}"
            return [Score(metric, metric, answer.turn, "error", decides=decides, reason=said)]
        return [
            Score(
                metric,
                result.name or metric,
                answer.turn,
                "scored",
                value=None if isinstance(result.value, str) else float(result.value),
                text=result.value if isinstance(result.value, str) else None,
                passed=result.passed if decides else None,
                decides=decides,
                reason=result.reason,
            )
            for result in results
        ]


def yes_or_no(passed: bool, reason: str) -> list[Result]:
    return [Result(float(passed), reason, passed)]
