"""The user's own number: from a column, or from a Python function."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import SupportsFloat

from pydantic import Field

from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.datasets.fields import FALSE_WORDS, TRUE_WORDS
from evalcore.domain.errors import CallError, InputError
from evalcore.domain.text import excerpt, name_key, quoted
from evalcore.domain.tracks.tracks import FunctionTrack
from evalcore.domain.value import Name
from evalcore.parsing.numbers import lone_number
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Measure, NotApplicableError, Result, pass_at

_YES_OR_NO = dict.fromkeys((*TRUE_WORDS, "pass"), 1.0) | dict.fromkeys((*FALSE_WORDS, "fail"), 0.0)


class _OwnNumber(Measure):
    group = "Custom"
    unit = "number"

    threshold: float | None = pass_at(1, "The lowest value that passes. True is 1.", None, None)
    lower_is_better: bool = Field(
        default=False, title="Lower is better", description="The threshold is then the highest that passes."
    )

    def is_lower_better(self, part: str) -> bool:
        return self.lower_is_better


class ColumnValue(_OwnNumber):
    """The number in a column, for each recorded trial where the file has trials. Yes, true and pass are 1;
    no, false and fail are 0. An empty cell is skipped, and other text is an error. A column is the same
    for every track, so give each recorded track that has its own scores its own benchmark.
    """

    key = "column"
    uses = ("case",)
    title = "Number from a column"
    summary = "A score that you already have, such as a reward beside recorded answers."
    needs = "A column of numbers or of yes and no, or an agent's output that holds one."
    example = {"cell": "0.8"}

    column: Name = Field(
        title="Column", description="An agent's or function's output of this name is taken first."
    )

    async def score(self, answer: Answer) -> list[Result]:
        outputs = (answer.reply.extras or {}).get("outputs", {})
        cell = self._in(outputs) or self._in(answer.step.variables_in(answer.iteration))
        if not cell:
            raise NotApplicableError(f"The case has nothing in '{self.column}'.")
        value = _YES_OR_NO.get(cell.casefold(), lone_number(cell))
        if value is None:
            raise CallError(f"'{excerpt(cell)}' in '{self.column}' is not a number.")
        return [Result(float(value), f"'{self.column}' holds {cell}.")]

    def _in(self, cells: Mapping[str, str]) -> str:
        alike = (cell for name, cell in cells.items() if name_key(name) == name_key(self.column))
        return (cells.get(self.column) or next(alike, "")).strip()

    def check(self, layout: Layout, outputs: frozenset[str] | None) -> None:
        if outputs is not None and name_key(self.column) not in map(name_key, (*layout.variables, *outputs)):
            others = quoted(layout.variables) or "none"
            raise InputError(f"The dataset has no column '{self.column}'. Its further columns: {others}.")


class PythonFunction(_OwnNumber):
    """The number or boolean that a Python function returns, alone or with a reason as a pair. None skips the
    turn, and an exception is an error. It gets the answer and, if it has parameters of these names,
    `input`, `expected`, `accepted`, `context`, `variables` and `tool_calls`. It is named and run as a
    track's function is, and so never in the app.
    """

    key = "function"
    uses = ("expected",)
    title = "Python function"
    summary = "Your own code gives the number."
    needs = "A benchmark file or Python: nothing is run as code through the browser."
    example = {"input": "2 + 2", "expected": "4", "answer": "4"}

    function: str = Field(
        pattern=r"^.+:[\w.<>]+$", title="Function", description="Such as checks.py:brevity."
    )
    source: str = Field(
        default="",
        title="Hash of its source",
        description="Set by Evalcore, so that a change makes a different metric.",
    )

    @property
    def code(self) -> FunctionTrack:
        return FunctionTrack(function=self.function, source=self.source)

    async def score(self, answer: Answer) -> list[Result]:
        step = answer.step
        offered = {
            "input": answer.turns[answer.turn - 1].input,
            "expected": next(iter(step.expected.answers), None),
            "accepted": list(step.expected.answers),
            "context": answer.sources,
            "variables": dict(step.variables_in(answer.iteration)),
            "tool_calls": [call.plain() for call in answer.calls],
        }
        returned = await answer.services.call(self.code, answer.reply.output, offered)
        value, reason = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, "")
        if value is None:
            raise NotApplicableError(str(reason) or "The function returned None.")
        with suppress(TypeError, ValueError, OverflowError):
            if isinstance(value, SupportsFloat) and math.isfinite(number := float(value)):
                return [Result(number, str(reason) or f"The function returned {number:g}.")]
        raise CallError(f"The function returned {excerpt(repr(value))}, which is not a finite number.")
