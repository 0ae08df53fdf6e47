"""What was said in a trace, by OpenInference's attributes or OpenTelemetry's, for scoring."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from evalcore.parsing.json_text import read_json

_MESSAGE = re.compile(
    r"(?:llm\.(?P<side>input|output)_messages|gen_ai\.(?P<older>prompt|completion))\.(?P<place>\d{1,6})\.(?:message\.)?"
    r"(?P<part>role|content|contents\.\d+\.message_content\.text)"
)
_PASSAGE = re.compile(r"retrieval\.documents\.\d+\.document\.content")
_TEXT_ROLES = {"input": ("user", "human"), "output": ("assistant", "model", "ai", "")}


class SpanText(NamedTuple):
    # It has no parent, or one in another service.
    is_root: bool
    end: float
    input: str
    output: str
    context: tuple[str, ...]

    @property
    def characters(self) -> int:
        return len(self.input) + len(self.output) + sum(map(len, self.context))


def span_text(attributes: Mapping[str, Any], *, is_root: bool, end: float) -> SpanText:
    kind = attributes.get("openinference.span.kind")
    context = [text for name, text in attributes.items() if _PASSAGE.fullmatch(name)]
    documents = _json_list(attributes.get("gen_ai.retrieval.documents"))
    context += [document.get("content") or document.get("text") for document in documents]
    # What a tool gave back is context for the answer.
    context += [attributes.get("output.value" if kind == "TOOL" else "gen_ai.tool.call.result")]
    sides = (
        _last_message(attributes, side) or (_plain_value(attributes, side) if is_root else "")
        for side in _TEXT_ROLES
    )
    asked, answered = sides
    return SpanText(is_root, end, asked, answered, tuple(str(text) for text in context if text))


def said_in(spans: Sequence[SpanText]) -> dict[str, object]:
    """As a turn gives it. The root's goes first, and otherwise the first question and the last answer."""
    in_order = sorted(spans, key=lambda span: span.end)
    roots = [span for span in in_order if span.is_root]
    return {
        "input": next((span.input for span in (*roots, *in_order) if span.input), ""),
        "output": next((span.output for span in (*roots, *in_order[::-1]) if span.output), ""),
        "context": [text for span in in_order for text in span.context],
    }


def _plain_value(attributes: Mapping[str, Any], side: str) -> str:
    """JSON there is a framework's own state, and no message."""
    return (
        "" if "json" in str(attributes.get(f"{side}.mime_type")) else str(attributes.get(f"{side}.value", ""))
    )


def _last_message(attributes: Mapping[str, Any], side: str) -> str:
    messages: defaultdict[int, dict[str, str]] = defaultdict(lambda: {"role": "", "text": ""})
    for name, value in attributes.items():
        if (found := _MESSAGE.fullmatch(name)) and (side == "input") == (
            (found["side"] or found["older"]) in ("input", "prompt")
        ):
            messages[int(found["place"])]["role" if found["part"] == "role" else "text"] += str(value)
    for place, message in enumerate(_json_list(attributes.get(f"gen_ai.{side}.messages"))):
        parts = [part for part in _json_list(message.get("parts")) if part.get("type") == "text"]
        messages[place] = {
            "role": str(message.get("role")),
            "text": "".join(str(part.get("content", "")) for part in parts),
        }
    own = (messages[place] for place in sorted(messages, reverse=True))
    return next(
        (message["text"] for message in own if message["role"] in _TEXT_ROLES[side] and message["text"]), ""
    )


def _json_list(given: object) -> list[dict[str, Any]]:
    with suppress(ValueError):
        listed = read_json(given) if isinstance(given, str) else given
        return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    return []
