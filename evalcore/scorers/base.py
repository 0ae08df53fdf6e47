"""What a scorer is."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.figures import Unit
from evalcore.domain.metrics.metrics import Figure, Rule, Score
from evalcore.domain.runs.results import Conversation
from evalcore.domain.runs.summaries import MetricSummary
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.domain.value import Value
from evalcore.scorers.answer import Answer, Services

Group = Literal["Evaluative", "Operational", "Custom"]
# An expected answer; another part of a case, such as its expected calls; all of a case's iterations at once;
# a local model; a judge model.
Need = Literal["expected", "case", "iterations", "local_model", "judge"]

# A metric's values are its parts. The main one has no name of its own.
MAIN = ""


class Span(NamedTuple):
    """A part of an answer."""

    text: str
    start: int = 0

    def part(self, start: int, end: int | None = None) -> Span:
        """Without outer whitespace."""
        text = self.text[start:end]
        return Span(text.strip(), self.start + start + len(text) - len(text.lstrip()))


@dataclass(frozen=True, slots=True)
class Result:
    value: float | None
    reason: str
    part: str = MAIN
    text: str | None = None
    weight: float | None = None
    cost: float | None = None
    # Fails whatever the threshold is, as when there is nothing to measure.
    is_void: bool = False
    # What was taken for the final answer.
    read: Span | None = None
    unsure: bool = False


class NotApplicableError(Exception):
    """The step expects nothing that this scorer can check."""


class UndecidedError(Exception):
    """The scorer applies, but what it needs is not known. With a pass rule, a person must decide."""


class Scorer(Value):
    """A scorer's fields are its options. They and its docstring drive the form, the YAML and the docs."""

    key: ClassVar[str]
    # Raised whenever the same answer may get another score.
    version: ClassVar[int] = 1
    title: ClassVar[str]
    summary: ClassVar[str]
    uses: ClassVar[tuple[Need, ...]] = ()
    # What it needs, in a sentence for the Metrics page.
    needs: ClassVar[str] = "An expected answer."
    # What the trial on the Metrics page asks for, with something to start from.
    example: ClassVar[Mapping[str, str]] = {"input": "", "expected": "", "answer": ""}
    group: ClassVar[Group] = "Evaluative"
    unit: ClassVar[Unit] = "share"
    # Parts that go by a well-known name, where the others are called metric.part, and their titles.
    known_as: ClassVar[Mapping[str, str]] = {}
    # Whether its scores' texts are counted, as pairs of an expected and a given label.
    has_confusion: ClassVar[bool] = False
    # Modules that it imports on first use.
    libraries: ClassVar[tuple[str, ...]] = ()
    is_listed: ClassVar[bool] = True

    report_only: bool = Field(
        default=False,
        title="Report only",
        description="Show the value, but leave it out of the verdict.",
    )

    def __call__(self, answer: str = "", **given: object) -> Score:
        """Its main score for plain values, which are named as in `example`."""
        from evalcore.scorers.trial import score_plainly

        return score_plainly(self, {"answer": answer, **given})

    @property
    def judges(self) -> tuple[ModelSpec, ...]:
        """The chat models that it calls, which are checked and priced before a run."""
        return ()

    @property
    def is_local(self) -> bool:
        """Whether it runs a local model."""
        return "local_model" in self.uses

    @property
    def scores_traffic(self) -> bool:
        """Whether an input, an answer and its context are enough for it, as a real turn has no more."""
        return self.group != "Operational" and not {"expected", "iterations", "case"} & {*self.uses}

    def traffic_directions(self, name: str) -> dict[str, bool]:
        """For each score that it gives real turns under this name, whether lower is better. A pass is 1."""
        return {name: MAIN not in self.rules and self.is_lower_better(MAIN)}

    @property
    @abstractmethod
    def rules(self) -> Mapping[str, Rule]:
        """By part."""

    @property
    def question(self) -> object:
        """Its options apart from the pass rule. Two scorers with the same question give the same values."""
        return self.key, self.model_dump(exclude={"threshold", "report_only"})

    def judged_turns(self, case: Case) -> int:
        return 0

    def judged_calls(self, stored: Conversation) -> int:
        return min(len(stored.turns), self.judged_turns(stored.case))

    def unit_of(self, part: str) -> Unit:
        return self.unit

    def is_yes_or_no(self, part: str) -> bool:
        return part == MAIN and self.unit == "share"

    def is_lower_better(self, part: str) -> bool:
        return False

    def title_of(self, part: str) -> str:
        """What pages and reports call a further value."""
        return self.known_as.get(part, part)

    def checked_fields(self, layout: Layout) -> Mapping[str, Sequence[str]]:
        """The parts that say whether an output field is right, each with those of its columns."""
        return {}

    def check(self, layout: Layout, outputs: frozenset[str] | None) -> None:
        """Raise InputError if no case of such a dataset could be scored.

        `outputs` are the further outputs that the tracks give, or None where that is not known.
        """

    async def prepare(self, services: Services) -> None:
        """Loads what `score` needs. Later, that would count in the time of every answer in flight."""
        for name in self.libraries:
            await asyncio.to_thread(import_module, name)

    @abstractmethod
    async def score(self, answer: Answer) -> Sequence[Result]: ...

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        """A run's figures from its totals, both by part."""
        return {
            part: Figure(
                value=total.mean,
                unit=self.unit_of(part),
                basis=self._basis(part, total),
                is_headline=part == MAIN,
            )
            for part, total in totals.items()
        }

    def _basis(self, part: str, total: MetricSummary) -> str:
        if total.is_pooled:
            return "over the whole run"
        is_partial = self.is_yes_or_no(part) and (total.mean or 0) * total.scored > total.ones + 1e-6
        return (
            f"mean share of turns; every turn in {total.ones:,} of {total.scored:,} conversations"
            if is_partial
            else f"mean of {total.scored:,} scored"
        )


def pass_at(default: float | None, description: str, low: float | None = 0, high: float | None = 1) -> Any:
    return Field(default=default, ge=low, le=high, title="Pass at", description=description)


class Measure(Scorer):
    """A scorer whose main value is held against a threshold."""

    threshold: float | None = pass_at(1, "The lowest value that passes. Yes is 1 and no is 0.")

    @property
    def rules(self) -> Mapping[str, Rule]:
        return {} if self.threshold is None else {MAIN: Rule(self.threshold, self.is_lower_better(MAIN))}


class Limit(Measure):
    """A measure of which less is better. It has no pass rule unless given one."""

    def is_lower_better(self, part: str) -> bool:
        return True


def yes_or_no(is_yes: bool, reason: str, read: Span | None = None) -> list[Result]:
    return [Result(float(is_yes), reason, read=read)]
