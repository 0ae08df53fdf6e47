"""Edits to a case: one cell of the grid, and taking over what a run answered."""

from dataclasses import dataclass
from typing import Literal

from evalcore.domain.datasets.cases import PLAIN, Case, Expected, Step
from evalcore.domain.errors import InputError
from evalcore.domain.runs.results import Conversation, Reply

CellPart = Literal[
    "input",
    "expected",
    "phrases",
    "context",
    "variable",
    "title",
    "kind",
    "category",
    "tags",
    "source",
    "block",
]


@dataclass(frozen=True)
class CellAddress:
    step: int
    part: CellPart
    variable: str = ""


def cell_value(case: Case, cell: CellAddress) -> str | bool:
    """`expected` is the first accepted answer; the form has the rest."""
    step = case.steps[cell.step]
    match cell.part:
        case "input":
            return step.text
        case "expected":
            return step.expected.line if step.expected.fields else "".join(step.expected.answers[:1])
        case "phrases":
            return "; ".join(step.expected.phrases)
        case "context":
            return step.context
        case "variable":
            return step.variables_in(1).get(cell.variable, "")
        case "tags":
            return ", ".join(case.tags)
        case "block":
            return case.block
    return str(getattr(case, cell.part))


def with_cell(case: Case, cell: CellAddress, value: str | bool) -> Case:
    step, text = case.steps[cell.step], str(value)
    if (cell.part == "input" and step.fields) or (cell.part == "expected" and step.expected.fields):
        raise InputError("This cell holds several fields. Open the case to edit them.")
    match cell.part:
        case "input" | "context":
            return case.with_step(cell.step, step.but(**{cell.part: text}))
        case "expected":
            if step.expected.answers[1:] and not text.strip():
                raise InputError("This case accepts several answers. Open it to remove them.")
            answers = [text, *step.expected.answers[1:]]
            return case.with_step(cell.step, step.but(expected=revised(step.expected, answers=answers)))
        case "phrases":
            if any(";" in phrase for phrase in step.expected.phrases):
                raise InputError("One of these phrases holds a semicolon. Open the case to edit them.")
            phrases = [phrase.strip() for phrase in text.split(";") if phrase.strip()]
            return case.with_step(cell.step, step.but(expected=step.expected.but(phrases=phrases)))
        case "variable":
            if any(cell.variable in trial for trial in step.trials):
                raise InputError(
                    "This column differs between recorded trials. Change it in the file and import again."
                )
            variables = {
                name: held for name, held in (step.variables | {cell.variable: text}).items() if held
            }
            return case.with_step(cell.step, step.but(variables=variables))
        case "tags":
            return case.but(
                tags=list(dict.fromkeys(filter(None, (" ".join(tag.split()) for tag in text.split(",")))))
            )
        case "block":
            return case.but(block=value)
    return case.but(**{cell.part: text.strip() or (PLAIN if cell.part == "kind" else "")})


def revised(expected: Expected, **parts: object) -> Expected:
    """With a person's changes. What they changed no longer counts as generated."""
    new = expected.but(**parts)
    new = new.but(answers=[answer for answer in dict.fromkeys(new.answers) if answer.strip()])
    return new.but(
        generated=[part for part in expected.generated if getattr(new, part) == getattr(expected, part)]
    )


def filled_from(case: Case, conversation: Conversation) -> Case:
    """The case with its empty expectations taken from a run in which it had the same input."""
    is_same = case.input_key() == conversation.case.input_key() and len(conversation.turns) == len(case.steps)
    if case.mission or not is_same:
        return case
    return case.but(
        steps=[
            with_answer(step, turn.reply) for step, turn in zip(case.steps, conversation.turns, strict=True)
        ]
    )


def case_of_result(conversation: Conversation, expect_answer: bool) -> Case:
    """A new case with the same input. A mission or recorded conversation becomes a script of its turns."""
    case, turns = conversation.case.but(id="", block=False, trouble=None), conversation.turns
    if turns and not conversation.error and (case.mission or len(turns) != len(case.steps)):
        steps = [Step(input=turn.input) for turn in turns]
        steps[0] = case.steps[0].but(input=turns[0].input, fields={}, expected=Expected())
        steps[-1] = steps[-1].but(expected=case.steps[-1].expected)
        case = case.but(steps=steps, mission=None)
    steps = [step.but(variables=step.variables_in(conversation.iteration), trials=()) for step in case.steps]
    for at, turn in enumerate(turns if expect_answer else ()):
        steps[at] = with_answer(steps[at].but(expected=Expected()), turn.reply)
    return case.but(steps=steps)


def with_answer(step: Step, reply: Reply) -> Step:
    expected = step.expected
    parts: dict[str, object] = {}
    # An incomplete answer must not become what later runs are expected to give.
    if reply.output.strip() and not (expected.answers or expected.fields or reply.cut_off):
        parts["answers"] = [reply.output]
    if reply.tool_calls and expected.tool_calls is None:
        parts["tool_calls"] = [call.as_expected for call in reply.tool_calls]
    return (
        step.but(expected=expected.but(**parts, generated=[*expected.generated, *parts])) if parts else step
    )
