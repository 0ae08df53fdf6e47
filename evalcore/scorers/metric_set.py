"""A run's metrics together: the names of their values, and the one wrapper that makes scores."""

import math
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Self

from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.errors import (
    CallError,
    FatalCallError,
    InputError,
    JudgeError,
    cause_text,
)
from evalcore.domain.figures import Unit
from evalcore.domain.metrics.metrics import Figure, MetricSpec, Reuse, Rule, Score
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.summaries import FieldTotal, MetricSummary
from evalcore.scorers import are_alike, scorer_for, title_of
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import MAIN, NotApplicableError, Result, Scorer, UndecidedError
from evalcore.scorers.repeats import reliability_title


class MetricSet:
    def __init__(
        self,
        specs: Sequence[MetricSpec],
        make: Callable[[MetricSpec], Scorer] = scorer_for,
        layout: Layout | None = None,
    ) -> None:
        self._layout = layout
        self.specs = {spec.name: spec for spec in specs}
        self.scorers = {spec.name: make(spec) for spec in specs}
        self._rules = {
            name: {} if scorer.report_only else scorer.rules for name, scorer in self.scorers.items()
        }
        # A well-known name goes to the first metric that claims it.
        self._owners: dict[str, str] = {}
        for metric, scorer in self.scorers.items():
            for part in scorer.known_as:
                if part not in self.scorers:
                    self._owners.setdefault(part, metric)

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """For telling whether two plans score alike, which their fields' types bear on too."""
        return cls(plan.metrics, layout=plan.layout)

    def of_type(self, key: str) -> list[str]:
        return [name for name, spec in self.specs.items() if spec.type == key]

    @property
    def over_iterations(self) -> list[str]:
        return [name for name, scorer in self.scorers.items() if "iterations" in scorer.uses]

    def name_of(self, metric: str, part: str) -> str:
        if part in (MAIN, metric):
            return metric
        return part if self._owners.get(part) == metric else f"{metric}.{part}"

    def title_of(self, name: str) -> str:
        """What pages and reports call a value or figure. Exports and the API use its name."""
        if name in self.specs:
            return title_of(self.specs[name])
        if name in self._owners:
            return self.scorers[self._owners[name]].title_of(name)
        for metric in sorted(self.specs, key=len, reverse=True):
            if name.startswith(f"{metric}."):
                return f"{self.title_of(metric)}: {self.scorers[metric].title_of(_part(metric, name))}"
        return reliability_title(name) or name.replace("_", " ").capitalize()

    def fields(self, layout: Layout, totals: Mapping[str, MetricSummary]) -> list[FieldTotal]:
        """The output fields, most often wrong first, each followed by its line items' columns."""

        def ranked(metric: str, parts: Iterable[str], of: str = "") -> list[tuple[str, FieldTotal]]:
            found = [
                (
                    part,
                    FieldTotal(
                        name, part.removeprefix(of and f"{of}."), of, total.scored - total.ones, total.scored
                    ),
                )
                for part in parts
                if (total := totals.get(name := self.name_of(metric, part))) and total.scored
            ]
            return sorted(found, key=lambda ranked_field: -ranked_field[1].wrong)

        for metric, scorer in self.scorers.items():
            if columns := scorer.checked_fields(layout):
                return [
                    total
                    for part, field in ranked(metric, columns)
                    for total in (field, *(column for _, column in ranked(metric, columns[part], part)))
                ]
        return []

    def rule_of(self, metric: str, name: str) -> Rule | None:
        rules = self._rules.get(metric, {})
        return next((rule for part, rule in rules.items() if self.name_of(metric, part) == name), None)

    def unit_of(self, metric: str, name: str) -> Unit:
        """The automatic cases' check is no scorer, and gives yes or no."""
        return self.scorers[metric].unit_of(_part(metric, name)) if metric in self.scorers else "share"

    def is_yes_or_no(self, metric: str, name: str) -> bool:
        return metric not in self.scorers or self.scorers[metric].is_yes_or_no(_part(metric, name))

    def is_lower_better(self, metric: str, name: str) -> bool:
        return self.scorers[metric].is_lower_better(_part(metric, name))

    @property
    def gives_verdicts(self) -> bool:
        return any(self._rules.values())

    def kept_from(self, earlier: MetricSet) -> list[str]:
        """The metrics whose earlier scores still hold for the same answer. Its price may have changed."""
        afresh = {*self.over_iterations, *self.of_type("cost")}
        return [metric for metric in self.shared_with(earlier) if metric not in afresh]

    def shared_with(self, other: MetricSet) -> list[str]:
        """The metrics that give the same values under the same names in both."""
        return [
            name
            for name, spec in self.specs.items()
            if name in other.specs
            and are_alike(spec, other.specs[name])
            and not self._has_other_types(name, other)
            and all(
                self.name_of(name, part) == other.name_of(name, part) for part in self.scorers[name].known_as
            )
        ]

    def _has_other_types(self, metric: str, other: MetricSet) -> bool:
        if not (self._layout and other._layout and self.scorers[metric].checked_fields(self._layout)):
            return False
        return self._layout.fields.with_types_of(other._layout.fields) != self._layout.fields

    def reusable(self, earlier: MetricSet, totals: Mapping[str, MetricSummary]) -> list[Reuse]:
        """The values of judges that differ from an earlier one only in name or pass rule."""
        shared, found = self.shared_with(earlier), []
        for metric, scorer in self.scorers.items():
            same = (
                old
                for old, other in earlier.scorers.items()
                if (other.question, earlier.specs[old].version)
                == (scorer.question, self.specs[metric].version)
            )
            if metric in shared or not scorer.judges or (old := next(same, None)) is None:
                continue
            for old_name in (name for name, total in totals.items() if total.metric == old):
                name = self.name_of(metric, _part(old, old_name))
                rule = self.rule_of(metric, name)
                found.append(Reuse(old_name, metric, name, rule))
        return found

    def check(self, layout: Layout, outputs: frozenset[str] | None) -> None:
        for metric, scorer in self.scorers.items():
            try:
                scorer.check(layout, outputs)
            except InputError as error:
                raise InputError(f"Metric '{metric}': {error}") from None

    async def add_scores(
        self,
        given: list[Score],
        answer: Answer,
        metrics: Iterable[str],
        before_each: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Added one metric at a time, so that the caller has the earlier ones if the run halts."""
        for metric in metrics:
            if before_each:
                await before_each()
            try:
                if self.specs[metric].version != self.scorers[metric].version:
                    raise UndecidedError("This metric has changed since the run began. Score the run again.")
                results = await self.scorers[metric].score(answer)
                given += [self.score(metric, answer.turn, result) for result in results]
            except FatalCallError:
                raise
            except Exception as error:
                given.append(self.unscored(metric, answer.turn, error))

    async def scores(self, answer: Answer, metrics: Iterable[str]) -> list[Score]:
        given: list[Score] = []
        await self.add_scores(given, answer, metrics)
        return given

    def score(self, metric: str, turn: int, result: Result) -> Score:
        rule = self._rules[metric].get(result.part)
        value, passed = None if result.value is None else float(result.value), None
        if value is not None and not math.isfinite(value):
            raise CallError(f"The metric gave {value}, which is no score.")
        if rule and value is not None:
            passed = not result.is_void and rule.passes(value)
        return Score(
            metric,
            self.name_of(metric, result.part),
            turn,
            "scored",
            value=value,
            text=result.text,
            passed=passed,
            decides=rule is not None,
            reason=result.reason,
            weight=result.weight,
            cost=result.cost,
            final_answer=result.read and result.read.text,
            read_at=result.read and result.read.start,
            unsure=result.unsure,
        )

    def unscored(self, metric: str, turn: int, cause: Exception) -> Score:
        decides = bool(self._rules[metric])
        if isinstance(cause, NotApplicableError | UndecidedError):
            is_open = isinstance(cause, UndecidedError)
            return Score(
                metric,
                metric,
                turn,
                "undecided" if is_open else "skipped",
                decides=decides,
                reason=str(cause),
            )
        cost = cause.cost if isinstance(cause, JudgeError) else None
        return Score(metric, metric, turn, "error", decides=decides, reason=cause_text(cause), cost=cost)

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        """By name, from the totals of each value."""
        found: dict[str, Figure] = {}
        for metric, scorer in self.scorers.items():
            own = {_part(metric, name): total for name, total in totals.items() if total.metric == metric}
            for part, figure in scorer.figures({MAIN: MetricSummary()} | own).items():
                name = self.name_of(metric, part)
                found[name] = figure.but(metric=metric)
        for name, total in totals.items():
            if total.metric not in self.scorers:
                basis = f"mean of {total.scored:,} scored"
                found[name] = Figure(value=total.mean, basis=basis, metric=name, is_headline=True)
        return found


def _part(metric: str, name: str) -> str:
    return MAIN if name == metric else name.removeprefix(f"{metric}.")
