"""Answers that were given earlier and sit in a column: plain texts or whole conversations."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from evalcore.chat.messages import Exchange, calls_of, exchanges_of, is_transcript, tool_call_of
from evalcore.chat.placeholders import is_expectation
from evalcore.chat.reasoning import separated
from evalcore.domain.datasets.cases import Case, Step, ToolCall
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.errors import CallError, InputError
from evalcore.domain.runs.results import Reply
from evalcore.domain.runs.retrieved import retrieval_extras
from evalcore.domain.text import name_key, quoted
from evalcore.domain.tracks.tracks import RecordedTrack, retrieved_column
from evalcore.models.halt import Halt
from evalcore.parsing.json_text import read_json
from evalcore.parsing.python_text import read_python
from evalcore.tracks.base import Ask, Responder

_ID = re.compile(r"[!-~]+")


class RecordedResponder(Responder):
    def __init__(self, spec: RecordedTrack, layout: Layout) -> None:
        self._layout = layout
        alike = (name for name in layout.variables if name_key(name) == name_key(spec.recorded))
        self._column = spec.recorded if spec.recorded in layout.variables else next(alike, spec.recorded)
        self._retrieved = spec.retrieved or retrieved_column(layout.variables, self._column)

    async def check(self) -> None:
        self.check_columns()

    def check_columns(self) -> None:
        if is_expectation(self._column, self._layout):
            raise InputError(
                f"'{self._column}' is the expected column, so every answer would pass. "
                "Recorded answers need a column of their own. "
                "If nothing is expected, import it with no expected column."
            )
        for column in filter(None, (self._column, self._retrieved)):
            if column not in self._layout.variables:
                others = quoted(self._layout.variables) or "none"
                raise InputError(f"The dataset has no column '{column}'. Its further columns: {others}.")

    def script(self, case: Case, iteration: int) -> Sequence[Step]:
        """A recorded conversation brings its own user; what the case expects applies to its end."""
        exchanges = self._transcript(case, iteration)
        if not exchanges:
            return case.steps
        if len(exchanges) < len(case.steps):
            raise CallError("The recorded conversation has fewer turns than the case has steps.")
        lead_in = [Step()] * (len(exchanges) - len(case.steps))
        return [
            step.model_copy(update={"input": exchange.input}) if lead_in or case.mission else step
            for step, exchange in zip([*lead_in, *case.steps], exchanges, strict=True)
        ]

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        if exchanges := self._transcript(ask.case, ask.iteration):
            exchange = exchanges[len(ask.turns)]
            return separated(
                Reply(exchange.output, tuple(exchange.tool_calls)), "\n\n".join(exchange.thought)
            )
        cells = ask.steps[-1].variables_in(ask.iteration)
        if answer := cells.get(self._column):
            extras = retrieval_extras(_passages(cells.get(self._retrieved, ""))) if self._retrieved else None
            reply = separated(Reply(answer, extras=extras))
            is_json = reply.output.lstrip().startswith(("[", "{"))
            return replace(reply, tool_calls=_calls_in(reply.output)) if is_json else reply
        raise CallError(f"The case has no recorded answer in '{self._column}'.")

    def _transcript(self, case: Case, iteration: int) -> list[Exchange]:
        cell = case.steps[0].variables_in(iteration).get(self._column, "")
        return _answered_exchanges(cell) if cell.lstrip().startswith("[") else []


@lru_cache(maxsize=8)
def _answered_exchanges(cell: str) -> list[Exchange]:
    try:
        messages = read_json(cell)
        exchanges = exchanges_of(messages) if is_transcript(messages) else []
    except ValueError, InputError:
        return []
    return [exchange for exchange in exchanges if exchange.is_answered]


def _passages(cell: str) -> list[Any]:
    """A list in JSON or as pandas writes one, ids with commas between them, or else one passage."""
    for read in (read_json, read_python) if cell.lstrip().startswith("[") else ():
        with suppress(ValueError, TypeError, RecursionError):
            return list(read(cell.strip()))
    listed = re.split(r"\s*[,;\n]\s*", cell.strip().removeprefix("[").removesuffix("]"))
    return listed if all(map(_ID.fullmatch, listed)) else [cell] if cell else []


def _calls_in(cell: str) -> tuple[ToolCall, ...]:
    """A cell that is nothing but tool calls, or a message with some, records those calls."""
    try:
        held = read_json(cell)
        if isinstance(held, dict) and isinstance(held.get("tool_calls"), list):
            return tuple(calls_of(held))
        items = held if isinstance(held, list) else [held]
        is_calls = all(
            isinstance(item, dict) and item.keys() & {"function", "arguments", "args"} for item in items
        )
        return tuple(map(tool_call_of, items)) if is_calls else ()
    except ValueError, InputError:
        return ()
