"""What all judges share: the model, the prompt, and what a prompt can refer to."""

import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from evalcore.domain.datasets.cases import Case
from evalcore.domain.metrics.judges import Brief, Output
from evalcore.domain.runs.results import Turn
from evalcore.domain.text import name_key, quoted
from evalcore.domain.tracks.tracks import ModelSpec, Parameters
from evalcore.parsing import templates
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Need, NotApplicableError, Result, Scorer
from evalcore.scorers.judges.replies import JudgeReply, messages_for, ruling_of


def transcript_of(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    return [
        {
            "user": turn.input,
            "tool_calls": [call.plain() for call in turn.reply.tool_calls],
            "assistant": turn.reply.output,
        }
        for turn in turns
    ]


def _history(answer: Answer) -> list[dict[str, Any]]:
    given = [
        message.plain()
        for step in answer.steps[: answer.turn]
        for message in step.history
        if message.role != "system"
    ]
    return given + transcript_of(answer.turns[: answer.turn - 1])


PLACEHOLDERS: dict[str, Callable[[Answer], object]] = {
    "input": lambda answer: answer.turns[answer.turn - 1].input,
    "expected": lambda answer: answer.step.expected.text or None,
    "response": lambda answer: answer.reply.output,
    "context": lambda answer: answer.sources or None,
    "system": lambda answer: answer.system or None,
    "history": _history,
    "transcript": lambda answer: transcript_of(answer.turns[: answer.turn]),
    "goal": lambda answer: answer.case.steps[0].text,
}
_SPELLINGS = {
    "expectedoutput": "expected",
    "agentresponse": "response",
    "output": "response",
    "answer": "response",
}


def meant(placeholder: str) -> str:
    return _SPELLINGS.get(name_key(placeholder), name_key(placeholder))


@cache
def built_in(key: str) -> Brief:
    return Brief.parse(tomllib.loads(Path(__file__).with_name(f"{key}.toml").read_text("utf-8")))


def prompt_of(key: str) -> Any:
    return Field(
        default=built_in(key).prompt,
        title="Judge's prompt",
        description="Each placeholder is filled in as a JSON value.",
    )


class Judged(Scorer):
    uses: ClassVar[tuple[Need, ...]] = ("judge",)
    # Further placeholders that the prompt must have. Each is an option, or given with the ruling.
    prompt_options: ClassVar[tuple[str, ...]] = ()
    # A turn that lacks one of these is skipped, if the prompt refers to it.
    skips_without: ClassVar[tuple[str, ...]] = ("expected",)

    judge: ModelSpec | None = Field(title="Judge")
    prompt: str = Field(title="Judge's prompt")

    @model_validator(mode="before")
    @classmethod
    def _gather_judge(cls, data: Any) -> Any:
        """A file names the judge's model as it does a track's."""
        own = data.keys() & {*ModelSpec.model_fields, *Parameters.model_fields}
        if data.get("judge") or not (own or cls.model_fields["judge"].is_required()):
            return data
        if "model" not in own:
            raise ValueError("It needs a judge: give its 'model'")
        return {name: data[name] for name in data.keys() - own} | {
            "judge": {name: data[name] for name in own}
        }

    @model_validator(mode="after")
    def _prompt_is_sound(self) -> Self:
        known = [*PLACEHOLDERS, *self.prompt_options]
        if unknown := [name for name in templates.placeholders(self.prompt) if meant(name) not in known]:
            raise ValueError(f"The judge's prompt has {{{unknown[0]}}}, but knows only {quoted(known)}")
        if not self._used & {"response", "transcript", "first"}:
            raise ValueError(
                "The judge's prompt needs {response}, the Agent Response, "
                "or {transcript} for the whole conversation"
            )
        if unused := [name for name in self.prompt_options if name not in self._used]:
            raise ValueError(f"The judge's prompt needs {{{unused[0]}}}")
        return self

    @property
    def _used(self) -> set[str]:
        return set(map(meant, templates.placeholders(self.prompt)))

    @property
    def judges(self) -> tuple[ModelSpec, ...]:
        return (self.judge,) if self.judge else ()

    @property
    def variables(self) -> Sequence[Output]:
        return built_in(self.key).outputs

    def judged_turns(self, case: Case) -> int:
        if "expected" in self._used and "expected" in self.skips_without:
            return sum(bool(step.expected.text) for step in case.steps)
        return case.mission.max_turns if case.mission else len(case.steps)

    async def ruling(self, answer: Answer, **replaced: object) -> JudgeReply:
        """`replaced` are values for placeholders in place of the usual ones."""
        own = {name: getattr(self, name) for name in self.prompt_options if name not in replaced} | replaced
        found = {name: own[name] if name in own else PLACEHOLDERS[name](answer) for name in self._used}
        for name in self.skips_without:
            if name in found and found[name] is None:
                raise NotApplicableError(
                    f"The case has no {'expected output' if name == 'expected' else name}."
                )
        values = {name: found[meant(name)] for name in templates.placeholders(self.prompt)}
        messages = messages_for(self.prompt, values, self.variables)
        return await ruling_of(answer.services, self.judges[0], messages, self.variables)

    async def score(self, answer: Answer) -> list[Result]:
        return self.as_main(await self.ruling(answer))

    def as_main(self, ruling: JudgeReply) -> list[Result]:
        return [Result(float(ruling.values[self.variables[0].name]), ruling.reason, cost=ruling.cost)]
