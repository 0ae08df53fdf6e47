"""Turning a conversation and a track's prompts into chat messages."""

import re
from base64 import b64encode
from collections.abc import Sequence
from html import escape

from evalcore.domain import prompts
from evalcore.domain.cases import Case, Step
from evalcore.domain.datasets import Layout
from evalcore.domain.documents import Document
from evalcore.domain.errors import InputError
from evalcore.domain.tracks import ModelTrack
from evalcore.models.transport import Json
from evalcore.tracks.base import Ask


class MessageBuilder:
    def __init__(self, spec: ModelTrack, layout: Layout) -> None:
        self._spec = spec
        self._placeholders = prompts.Placeholders(layout)
        self._used = prompts.placeholders(spec.system) + prompts.placeholders(spec.prompt)
        self._places_context = any(map(self._placeholders.means_context, self._used))

    def check(self) -> None:
        self._placeholders.check(self._spec.system)
        self._placeholders.check(self._spec.prompt)
        if not self._used:
            raise InputError("The prompt has no {input}, so every case would get the same message.")

    def build(self, ask: Ask) -> list[Json]:
        """Documents go with the newest step only: each is sent once, and a removed one is gone."""
        *earlier, current = ask.steps
        system = [self._fill(self._spec.system, ask.case, current, ask.documents)]
        messages: list[Json] = []
        for index, step in enumerate(ask.steps):
            system += [message.content for message in step.history if message.role == "system"]
            messages += [message.model_dump() for message in step.history if message.role != "system"]
            is_answered = index < len(earlier)
            messages.append(self._user_message(ask.case, step, () if is_answered else ask.documents))
            if is_answered:
                messages.append({"role": "assistant", "content": ask.turns[index].reply.output})
        instructions = "\n\n".join(filter(None, system))
        return [{"role": "system", "content": instructions}, *messages] if instructions else messages

    def _user_message(self, case: Case, step: Step, documents: Sequence[Document]) -> Json:
        text = self._fill(self._spec.prompt, case, step, documents)
        if not self._places_context and (step.context or documents):
            blocks = [_delimited("context", step.context)] if step.context else []
            text = "\n\n".join([*blocks, *map(_document_block, documents), text])
        images = [_image_part(document) for document in documents if document.image]
        return {"role": "user", "content": [*images, {"type": "text", "text": text}] if images else text}

    def _fill(self, template: str, case: Case, step: Step, documents: Sequence[Document]) -> str:
        def value_of(name: str) -> str:
            if documents and self._placeholders.means_context(name):
                return "\n\n".join(filter(None, [step.context, *map(_document_block, documents)]))
            return self._placeholders.value(name, case, step)

        return prompts.fill(template, value_of)


def _document_block(document: Document) -> str:
    attributes = f' id="{document.info.id}" name="{escape(document.info.name)}"'
    return _delimited("document", "(attached as an image)" if document.image else document.text, attributes)


def _delimited(tag: str, text: str, attributes: str = "") -> str:
    # The text is sent unchanged, so the tag is lengthened until the text cannot close it.
    lengths = [len(run) for run in re.findall(rf"</{tag}(_*)>", text)]
    tag += "_" * (max(lengths) + 1 if lengths else 0)
    return f"<{tag}{attributes}>\n{text}\n</{tag}>"


def _image_part(document: Document) -> Json:
    encoded = b64encode(document.image or b"").decode()
    return {"type": "image_url", "image_url": {"url": f"data:{document.info.media_type};base64,{encoded}"}}
