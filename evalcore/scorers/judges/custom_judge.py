from collections.abc import Mapping, Sequence

from pydantic import Field, field_validator

from evalcore.domain.figures import Unit
from evalcore.domain.metrics.judges import Output
from evalcore.domain.metrics.metrics import Figure, Rule
from evalcore.domain.runs.summaries import MetricSummary
from evalcore.domain.text import name_key
from evalcore.parsing import templates
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Result
from evalcore.scorers.judges.judging import PLACEHOLDERS, Judged, meant


class CustomJudge(Judged):
    """Your own judge. One call gives all its variables, which are named `METRIC.VARIABLE` in results. Saved
    on the Metrics page, it can be used in any benchmark. Each of `outputs` has these keys:

    - `name`, `description`: Both are told to the judge.
    - `type` (by default number): `number`, `boolean` or `text`.
    - `minimum`, `maximum` (by default 1, 5): A number's range.
    - `passes` (by default high): `high` (true), `low` (false), or `any` for no pass rule. A text has none.
    - `threshold`: By default three quarters of the way to the good end, such as 4 on 1 to 5.
    - `summary`: The run's figure: a number's `average`; a boolean's `count` of conversations that are true
      on every turn, or its `average`.
    - `choices`: The only texts that a text may be.
    """

    key = "judge"
    uses = ("expected", "judge")
    title = "Your own judge"
    summary = (
        "A model follows your prompt and gives the numbers, yes-or-no answers and texts that you define."
    )
    needs = "Your prompt and a judge model."
    example = {
        "input": "My parcel is a week late.",
        "expected": "An apology, and an offer to trace the parcel.",
        "context": "",
        "answer": "Check the tracking page.",
    }
    group = "Custom"

    description: str = Field(
        default="", title="Description", description="Shown in the list of saved metrics."
    )
    outputs: tuple[Output, ...] = Field(
        default=(Output(name="score"),),
        max_length=20,
        title="Variables",
        description="Up to 20. By default one number, named score.",
    )

    @field_validator("prompt")
    @classmethod
    def _has_single_braces(cls, prompt: str) -> str:
        if doubled := [name for name in templates.doubled(prompt) if meant(name) in PLACEHOLDERS]:
            raise ValueError(f"{{{{{doubled[0]}}}}} would be sent as it stands. Write {{{doubled[0]}}}")
        return prompt

    @field_validator("outputs")
    @classmethod
    def _are_usable(cls, outputs: tuple[Output, ...]) -> tuple[Output, ...]:
        if not outputs:
            raise ValueError("Give the judge at least one variable")
        if len({name_key(output.name) for output in outputs}) < len(outputs):
            raise ValueError("Two variables have the same name")
        return outputs

    @property
    def variables(self) -> Sequence[Output]:
        return self.outputs

    @property
    def rules(self) -> Mapping[str, Rule]:
        return {output.name: output.rule for output in self.outputs if output.rule}

    @property
    def question(self) -> object:
        rules = {"__all__": {"passes", "threshold", "summary"}}
        return self.key, self.model_dump(exclude={"report_only": True, "description": True, "outputs": rules})

    @property
    def scores_traffic(self) -> bool:
        return "expected" not in self._used

    def traffic_directions(self, name: str) -> dict[str, bool]:
        numbers = (output.name for output in self.outputs if output.type != "text")
        return {name if part == name else f"{name}.{part}": self.is_lower_better(part) for part in numbers}

    def unit_of(self, part: str) -> Unit:
        return (
            "share"
            if any((output.name, output.type) == (part, "boolean") for output in self.outputs)
            else "number"
        )

    def is_yes_or_no(self, part: str) -> bool:
        return self.unit_of(part) == "share"

    def is_lower_better(self, part: str) -> bool:
        return any((output.name, output.passes) == (part, "low") for output in self.outputs)

    async def score(self, answer: Answer) -> list[Result]:
        values, reason, cost = await self.ruling(answer)
        return [
            Result(
                None if output.type == "text" else float(values[output.name]),
                reason,
                part=output.name,
                text=values[output.name] if output.type == "text" else None,
                # All outputs come from one call, so its cost is counted once.
                cost=cost if output is self.outputs[0] else None,
            )
            for output in self.outputs
        ]

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        numbers = [output for output in self.outputs if output.type != "text"]
        own = {output.name: totals.get(output.name, MetricSummary()) for output in numbers}
        found = super().figures(own)
        for output in numbers:
            total = own[output.name]
            counted = {"value": total.ones, "unit": "count", "basis": f"yes, of {total.scored:,} scored"}
            found[output.name] = found[output.name].but(
                is_headline=True, **counted if output.is_counted else {}
            )
        return found
