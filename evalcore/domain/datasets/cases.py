"""Cases: what is asked, with what context, and what is expected back."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any, Literal, Self

import orjson
from pydantic import Field, field_validator, model_validator

from evalcore.domain import limits
from evalcore.domain.datasets.choices import LETTERS, listed, options_in
from evalcore.domain.datasets.fields import FieldValue, Schema
from evalcore.domain.text import name_key
from evalcore.domain.value import Value

PLAIN = "plain"
SHOULD_DECLINE = "should decline"
BUILT_IN_KINDS = (PLAIN, "details missing", SHOULD_DECLINE)
_MADE_ID = re.compile(r"[0-9a-f]{12}-\d+|automatic-\w+")
_KINDS_BY_KEY = {name_key(kind): kind for kind in BUILT_IN_KINDS}
# The labels that decide nothing.
FREE_LABELS = ("title", "category", "tags", "source")


class ToolCall(Value):
    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    result: str | None = None
    error_code: str | None = None
    # A writing call that was recorded and not sent.
    proposed: bool = False
    # Made in one message with the call before it, so that the two have no order.
    parallel: bool = False

    @property
    def as_expected(self) -> ToolCall:
        return ToolCall(name=self.name, arguments=self.arguments)


class Message(Value):
    """A message that is given to the track as it stands, before a step's input."""

    role: Literal["system", "user", "assistant"]
    content: str


class Expected(Value):
    answers: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    fields: dict[str, FieldValue] = Field(default_factory=dict)
    # None leaves tool use open; an empty tuple says that no call is right.
    tool_calls: tuple[ToolCall, ...] | None = None
    sub_agents: tuple[str, ...] = ()
    # What retrieval should find: ids of passages, names of documents, or quotes.
    sources: tuple[str, ...] = ()
    generated: tuple[Literal["answers", "tool_calls", "sources"], ...] = ()

    @property
    def text(self) -> str:
        """The expectation in words, a part on each line, as judges are given it."""
        return self._described(fields_text(self.fields))

    @property
    def readable(self) -> str:
        """The same for people, with no JSON."""
        return self._described(readable_fields(self.fields))

    @property
    def line(self) -> str:
        return self.readable.replace(":\n  ", ": ").replace("\n", " · ")

    def _described(self, fields: str) -> str:
        calls = ", ".join(call.name for call in self.tool_calls or ()) or "none"
        parts = [
            " | ".join(self.answers),
            fields,
            f"Must contain: {', '.join(self.phrases)}" if self.phrases else "",
            f"Tool calls: {calls}" if self.tool_calls is not None else "",
            f"Sub-agents: {', '.join(self.sub_agents)}" if self.sub_agents else "",
        ]
        return "\n".join(filter(None, parts))


class Step(Value):
    input: str = ""
    fields: dict[str, FieldValue] = Field(default_factory=dict)
    choices: tuple[str, ...] = Field(default=(), max_length=len(LETTERS))
    history: tuple[Message, ...] = ()
    context: str = ""
    # Documents are kept as changes, so that they carry down to later steps by themselves.
    documents: tuple[str, ...] = ()
    removed_documents: tuple[str, ...] = ()
    expected: Expected = Field(default_factory=Expected)
    variables: dict[str, str] = Field(default_factory=dict)
    # For each recorded trial, the variables that differ between trials.
    trials: tuple[dict[str, str], ...] = ()

    @property
    def question(self) -> str:
        return self.input or fields_text(self.fields)

    @property
    def text(self) -> str:
        """What a track is given: with the choices, unless the question lists them itself."""
        if not self.choices or options_in(self.input) == list(self.choices):
            return self.question
        return f"{self.question}\n\n{listed(self.choices)}"

    @property
    def options(self) -> Sequence[str]:
        return self.choices or options_in(self.input)

    def variables_in(self, iteration: int) -> dict[str, str]:
        if iteration <= len(self.trials):
            return self.variables | self.trials[iteration - 1]
        return self.variables


class Mission(Value):
    max_turns: int = Field(default=10, ge=1, le=200)


class Trouble(Value):
    """What marks an automatic case: the tool that fails in it, and how."""

    tool: str
    error_code: str


class Case(Value):
    """Scripted steps or, with `mission`, one step that holds the goal and the expected result."""

    id: str = ""
    steps: tuple[Step, ...] = Field(min_length=1)
    mission: Mission | None = None
    title: str = ""
    kind: str = PLAIN
    category: str = ""
    tags: tuple[str, ...] = ()
    source: str = ""
    block: bool = False
    trouble: Trouble | None = None

    @field_validator("kind")
    @classmethod
    def _built_in_spelling(cls, kind: str) -> str:
        return _KINDS_BY_KEY.get(name_key(kind), kind)

    @model_validator(mode="after")
    def _is_runnable(self) -> Self:
        if self.mission and len(self.steps) > 1:
            raise ValueError("A mission has a goal, not several steps")
        for number, step in enumerate(self.steps, 1):
            if step.input and step.fields:
                raise ValueError("An input is either text or fields, not both")
            if not (step.fields or step.input.strip()):
                raise ValueError(f"The input{f' of step {number}' if number > 1 else ''} is empty")
            if step.documents and len(documents_at(self.steps, number - 1)) > limits.DOCUMENTS_PER_STEP:
                raise ValueError(f"A row can have {limits.DOCUMENTS_PER_STEP} documents at most")
        return self

    @property
    def is_to_decline(self) -> bool:
        return self.kind == SHOULD_DECLINE

    @property
    def trial_count(self) -> int:
        return max(1, *(len(step.trials) for step in self.steps))

    def input_key(self) -> str:
        """A hash of the input and context, from which a case with no id of its own gets one."""
        return _digest([_given(step) for step in self.steps])[:12]

    @property
    def columns(self) -> dict[str, str]:
        """Its short values by name, besides its input and what it expects."""
        first = self.steps[0]
        fields = {name: value for name, value in first.fields.items() if isinstance(value, str)}
        given = {"kind": self.kind, "source": self.source} | fields | first.variables
        return {name: value.strip() for name, value in given.items() if value.strip()}

    def fingerprint(self) -> str:
        """Differs exactly when the case counts as edited: its input, context or expectation."""
        steps = [[_given(step), _wanted(step.expected)] for step in self.steps]
        return _digest([steps, self.mission and self.mission.max_turns])

    def corrects(self, earlier: Case) -> bool:
        """Whether it asks the same as that one, but expects something else."""
        asked, then = (
            (case.mission, [step.but(expected=Expected()) for step in case.steps]) for case in (self, earlier)
        )
        return asked == then and (self.kind, self.fingerprint()) != (earlier.kind, earlier.fingerprint())

    def relabels(self, earlier: Case) -> bool:
        """Whether it differs from that one only in free labels."""
        return earlier == self.model_copy(update={label: getattr(earlier, label) for label in FREE_LABELS})

    def with_step(self, index: int, step: Step) -> Self:
        return self.but(steps=(*self.steps[:index], step, *self.steps[index + 1 :]))

    def with_documents(self, index: int, wanted: Sequence[str]) -> Self:
        """Give one step exactly these documents. Later steps follow, but for their own changes."""
        return self.but(steps=set_documents(self.steps, index, wanted))


def document_ids(case: Case, schema: Schema) -> list[str]:
    held: list[str] = []
    for step in case.steps:
        held += [*step.documents, *schema.files(step.fields)] if step.fields else step.documents
    return list(dict.fromkeys(held))


def document_ids_for(steps: Sequence[Step], schema: Schema) -> list[str]:
    """Of the last step: those in force at it, and its file inputs."""
    return list(dict.fromkeys([*documents_at(steps, len(steps) - 1), *schema.files(steps[-1].fields)]))


def documents_at(steps: Sequence[Step], index: int) -> tuple[str, ...]:
    """The documents in force at a step: its own and those carried down to it."""
    held: dict[str, None] = {}
    for step in steps[: index + 1]:
        for removed in step.removed_documents:
            held.pop(removed, None)
        held.update(dict.fromkeys(step.documents))
    return tuple(held)


def set_documents(steps: Sequence[Step], index: int, wanted: Sequence[str]) -> tuple[Step, ...]:
    changed = list(steps)
    for position in range(index, len(steps)):
        carried = documents_at(changed, position - 1)
        step = steps[position]
        if position == index:
            added, removed = wanted, [document_id for document_id in carried if document_id not in wanted]
        else:
            added, removed = (
                step.documents,
                [
                    removed_document
                    for removed_document in step.removed_documents
                    if removed_document in carried
                ],
            )
        added = [document_id for document_id in dict.fromkeys(added) if document_id not in carried]
        changed[position] = step.but(documents=added, removed_documents=removed)
    return tuple(changed)


def field_text(value: FieldValue) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def fields_text(fields: dict[str, FieldValue]) -> str:
    return "\n".join(f"{name}: {field_text(value)}" for name, value in fields.items())


def readable_fields(fields: dict[str, FieldValue]) -> str:
    def readable(value: FieldValue) -> str:
        if isinstance(value, str):
            return f" {value}"
        lines = (item if isinstance(item, str) else ", ".join(map(" ".join, item.items())) for item in value)
        return "".join(f"\n  {line}" for line in lines)

    return "\n".join(f"{name}:{readable(value)}" for name, value in fields.items())


def own_id(case_id: str) -> str:
    """Empty for an id that Evalcore made up, which tells a reader nothing."""
    return "" if _MADE_ID.fullmatch(case_id) else case_id


def _given(step: Step) -> list[object]:
    history = [(message.role, message.content) for message in step.history]
    given: list[object] = [
        step.input,
        step.fields,
        history,
        step.context,
        step.documents,
        step.removed_documents,
    ]
    # Only where there are any, as ids and fingerprints that are stored must stay as they are.
    return [*given, step.choices] if step.choices else given


def _wanted(expected: Expected) -> list[object]:
    calls = expected.tool_calls and [call.stored() for call in expected.tool_calls]
    wanted: list[object] = [expected.answers, expected.phrases, expected.fields, calls, expected.sub_agents]
    return [*wanted, expected.sources] if expected.sources else wanted


def _digest(content: object) -> str:
    encoded = orjson.dumps(content, option=orjson.OPT_SORT_KEYS)
    # No reader sees the kind of line end or space, and saving a file elsewhere changes them.
    encoded = encoded.replace(rb"\r\n", rb"\n").replace("\xa0".encode(), b" ")
    return hashlib.blake2b(encoded, digest_size=10).hexdigest()
