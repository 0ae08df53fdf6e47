"""Turning a conversation and a track's prompts into chat messages."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from itertools import chain, repeat, zip_longest

from evalcore.chat.placeholders import Placeholders
from evalcore.domain.datasets.cases import Case, Step, ToolCall
from evalcore.domain.datasets.documents import Document, Picture
from evalcore.domain.datasets.fields import json_schema
from evalcore.domain.errors import InputError
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.results import REASONING_BY_ROUND, Turn
from evalcore.domain.tracks.requests import as_text
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.models.transport import Json
from evalcore.parsing import templates
from evalcore.tracks.base import Ask


class MessageBuilder:
    def __init__(self, spec: ModelTrack, plan: Plan) -> None:
        self._spec = spec
        self._placeholders = Placeholders(plan.layout, plan.settings.variables)
        outputs = plan.layout.fields.outputs
        self.output_schema = json_schema(outputs) if outputs and spec.structured_output else None
        self._used = templates.placeholders(spec.system) + templates.placeholders(spec.prompt)
        self._places_context = any(map(self._placeholders.means_context, self._used))
        self._places_choices = any(map(self._placeholders.means_choices, self._used))

    def check(self) -> None:
        self._placeholders.check(self._spec.system)
        self._placeholders.check(self._spec.prompt)
        if not self._used:
            raise InputError("The prompt has no {input}, so every case would get the same message.")

    def build(self, ask: Ask) -> list[Json]:
        """Documents go with the newest step only: each is sent once, and a removed one is gone."""
        *earlier, current = ask.steps
        # Context that the system prompt places stays there until a later step brings its own.
        context = next((step.context for step in reversed(ask.steps) if step.context), "")
        in_force = current if current.context == context else current.model_copy(update={"context": context})
        system = [self._fill(self._spec.system, ask.case, in_force, ask.documents)]
        messages: list[Json] = []
        for index, step in enumerate(ask.steps):
            system += [message.content for message in step.history if message.role == "system"]
            messages += [message.model_dump() for message in step.history if message.role != "system"]
            is_answered = index < len(earlier)
            messages.append(self._user_message(ask.case, step, () if is_answered else ask.documents))
            if is_answered:
                messages += self._assistant_messages(ask.turns[index])
        if self.output_schema:
            system.append(
                f"Reply with only a JSON object that fits this schema: {as_text(self.output_schema)}"
            )
        instructions = "\n\n".join(filter(None, system))
        return [{"role": "system", "content": instructions}, *messages] if instructions else messages

    def _assistant_messages(self, turn: Turn) -> list[Json]:
        """With the tool calls it made, so that the model still knows what they returned."""
        rounds: list[dict[str, ToolCall]] = []
        for at, call in enumerate(turn.reply.tool_calls if self._spec.tools else ()):
            if not (call.parallel and rounds):
                rounds.append({})
            # Nine letters and digits, which is the one form that every provider accepts.
            rounds[-1][f"t{turn.number:04}{at:04}"] = call
        thoughts = (turn.reply.extras or {}).get(REASONING_BY_ROUND, ())
        reasoning = chain(
            ({"reasoning_content": text} for text in thoughts),
            repeat({"reasoning_content": ""} if thoughts else {}),
        )
        messages: list[Json] = []
        for calls in rounds:
            made = [
                {
                    "id": call_id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": as_text(call.arguments)},
                }
                for call_id, call in calls.items()
            ]
            messages.append({"role": "assistant", "tool_calls": made, **next(reasoning)})
            messages += [
                {
                    "role": "tool",
                    "tool_call_id": call_id,
                    "name": call.name,
                    "content": call.result or "Not carried out.",
                }
                for call_id, call in calls.items()
            ]
        return [*messages, {"role": "assistant", "content": turn.reply.output, **next(reasoning)}]

    def _user_message(self, case: Case, step: Step, documents: Sequence[Document]) -> Json:
        text = self._fill(self._spec.prompt, case, step, documents)
        if not self._places_context:
            text = with_context(text, step, documents)
        images = [_image_part(picture) for document in documents for picture in document.pictures]
        return {"role": "user", "content": [*images, {"type": "text", "text": text}] if images else text}

    def _fill(self, template: str, case: Case, step: Step, documents: Sequence[Document]) -> str:
        def value_of(name: str) -> str:
            if self._placeholders.means_context(name):
                return context_text(step, documents)
            is_apart = self._places_choices and not (self._placeholders.means_choices(name) or len(name) == 1)
            return self._placeholders.value(name, case, step.but(choices=()) if is_apart else step)

        return templates.fill(template, value_of)


def with_context(text: str, step: Step, documents: Sequence[Document]) -> str:
    """For a template that does not place the context: it comes first, delimited."""
    blocks = [_delimited("context", step.context)] if step.context else []
    return "\n\n".join([*blocks, *map(_document_block, documents), text])


def context_text(step: Step, documents: Sequence[Document]) -> str:
    return "\n\n".join(filter(None, [step.context, *map(_document_block, documents)]))


def plain_history(ask: Ask) -> list[Json]:
    """What was said before the newest input, for an agent or function that does its own prompting."""
    messages: list[Json] = []
    for step, turn in zip_longest(ask.steps, ask.turns):
        messages += [message.model_dump() for message in step.history]
        if turn:
            messages += [
                {"role": "user", "content": turn.input},
                {"role": "assistant", "content": turn.reply.output},
            ]
    return messages


def _document_block(document: Document) -> str:
    attributes = f' id="{document.info.id}" name="{escape(document.info.name)}"'
    count = len(document.pictures)
    attached = f"(attached as {'an image' if count == 1 else f'{count} images'})" * bool(count)
    return _delimited("document", "\n\n".join(filter(None, [document.text, attached])), attributes)


def _delimited(tag: str, text: str, attributes: str = "") -> str:
    # The text is sent unchanged, so the tag is lengthened until the text cannot close it.
    lengths = [len(run) for run in re.findall(rf"</{tag}(_*)>", text)]
    tag += "_" * (max(lengths) + 1 if lengths else 0)
    return f"<{tag}{attributes}>\n{text}\n</{tag}>"


def _image_part(picture: Picture) -> Json:
    encoded = b64encode(picture.content).decode()
    return {"type": "image_url", "image_url": {"url": f"data:{picture.media_type};base64,{encoded}"}}
