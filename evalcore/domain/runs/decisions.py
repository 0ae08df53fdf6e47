"""A benchmark's question, and how far a round has come in answering it."""

from typing import Any, Literal

from pydantic import Field, model_validator

from evalcore.domain.value import Value

Goal = Literal["best", "cheapest", "no_worse"]
# A track is still in, or has left the round: as clearly behind, as dearer than a better one, or as no worse
# than the baseline.
Place = Literal["in", "behind", "dearer", "no_worse"]


class Question(Value):
    goal: Goal = "best"
    # A gap in pass rate that does not matter: 0.02 is two points.
    margin: float = Field(default=0.02, ge=0, le=0.5)

    @model_validator(mode="before")
    @classmethod
    def _from_goal(cls, given: Any) -> Any:
        return {"goal": given} if isinstance(given, str) else given


class Contender(Value):
    """A run as it stood when it was last looked at."""

    run_id: int
    track: str
    name: str
    place: Place = "in"
    cases: int = 0
    rate: float | None = None
    interval: tuple[float, float] | None = None
    errors: int = 0
    # For one case, judges included, and without what is reused. The cost is None where it is not known.
    calls: float = 0
    cost: float | None = None
    # The cases after which it stops, once that is known.
    last: int | None = None


class Forecast(Value):
    """What going on would take, if the cases to come are like those so far."""

    calls: int
    cost: float | None
    # False where the cases would run out first.
    settles: bool


class Decision(Value):
    question: Question
    # The round's cases, and those that every track still in had answered at the last look.
    total: int
    cases: int = 0
    # The baseline first.
    contenders: tuple[Contender, ...]
    winner_id: int | None = None
    forecast: Forecast | None = None
    # Set when a verdict that it rests on was changed, or a run that it needs was deleted.
    is_withdrawn: bool = False
    # The runs that were told to go on to the last case.
    released: tuple[int, ...] = ()
    # All this in words, from display/decisions.py.
    sentence: str = ""

    @property
    def is_settled(self) -> bool:
        return self.winner_id is not None

    @property
    def still_in(self) -> list[Contender]:
        return [contender for contender in self.contenders if contender.place == "in"]

    @property
    def ranked(self) -> list[Contender]:
        """The chosen one, then those that were not beaten, each by pass rate."""
        return sorted(
            self.contenders,
            key=lambda own: (
                own.run_id != self.winner_id,
                own.place in ("behind", "dearer"),
                -(own.rate or 0),
            ),
        )

    @property
    def winner(self) -> Contender | None:
        return None if self.is_withdrawn else self.of(self.winner_id)

    def of(self, run_id: int | None) -> Contender | None:
        return next((contender for contender in self.contenders if contender.run_id == run_id), None)

    @property
    def saved(self) -> tuple[int, float | None]:
        """The calls and dollars that the cases which are left out would have taken."""
        return expense_of(
            [
                (contender, self.total - contender.last)
                for contender in self.contenders
                if contender.last is not None and contender.run_id not in self.released
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        calls, cost = self.saved
        return {
            "outcome": "settled" if self.winner else "undecided",
            "winner": self.winner and self.winner.track,
            "winner_run": self.winner and self.winner.run_id,
            "sentence": self.sentence,
            **self.question.model_dump(),
            "cases": self.cases,
            "still_in": []
            if self.is_settled or self.is_withdrawn
            else [contender.run_id for contender in self.still_in],
            "calls_saved": calls,
            "cost_saved": cost,
            "to_decide": self.forecast and self.forecast.model_dump(),
        }


def expense_of(asked: list[tuple[Contender, float]]) -> tuple[int, float | None]:
    """The calls and dollars for so many cases of each."""
    costs = [contender.cost * cases for contender, cases in asked if contender.cost is not None]
    calls = sum(contender.calls * cases for contender, cases in asked)
    return round(calls), sum(costs) if len(costs) == len(asked) else None
