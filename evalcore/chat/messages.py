"""Messages in the OpenAI chat format, as files and providers hold them."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from evalcore.chat.reasoning import split
from evalcore.domain.datasets.cases import Message, ToolCall
from evalcore.domain.errors import InputError
from evalcore.domain.text import name_key, quoted
from evalcore.domain.tracks.requests import texts_in
from evalcore.parsing.json_text import read_json

_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "developer": "system"}
# As `name_key` gives them.
_NAME_KEYS = ("name", "tool", "toolname", "function", "functionname", "fn")
_ARGUMENT_KEYS = ("arguments", "args", "kwargs", "parameters", "params", "input", "inputs", "toolinput")
_OTHER_KEYS = ("result", "output", "response", "error", "metadata")
_THINKING_PARTS = ("thinking", "reasoning", "redacted_thinking")
_OBJECT_START = re.compile(r'\{\s*"')


@dataclass
class Exchange:
    """A user's message with what came before it and the reply, tool calls included."""

    history: list[Message]
    input: str
    said: list[str] = field(default_factory=list)
    thought: list[str] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)

    @property
    def is_answered(self) -> bool:
        return bool(self.said or self.tool_calls)

    @property
    def output(self) -> str:
        return "\n\n".join(self.said)


def is_transcript(value: object) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, dict) and ("role" in item or "from" in item) for item in value)
    )


def role_of(message: Mapping[str, Any]) -> str:
    role = str(message.get("role") or message.get("from")).strip().lower()
    # OpenAI evals give their example shots as system messages with these names.
    if role == "system" and message.get("name") in ("example_user", "example_assistant"):
        return str(message["name"]).removeprefix("example_")
    return _ROLES.get(role, role)


def content_of(message: Mapping[str, Any]) -> str:
    content = message.get("content", message.get("value"))
    if not isinstance(content, list):
        return "" if content is None else str(content)
    content = [part for part in content if not is_thinking(part)]
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
        raise InputError("A message has a part that is not text. Attach images as documents.")
    return "".join(part["text"] for part in content)


def reasoning_of(message: Mapping[str, Any]) -> str:
    """What a provider gives beside the content, or as parts of it."""
    for key in ("reasoning_content", "reasoning", "thinking"):
        if isinstance(text := message.get(key), str) and text:
            return text
    content = message.get("content")
    parts = filter(is_thinking, content) if isinstance(content, list) else ()
    held = (part.get("thinking") or part.get("reasoning") or part.get("text") for part in parts)
    # Mistral's thinking is itself a list of parts.
    return "\n\n".join(
        "".join(text for name, text in texts_in(part, "text") if name == "text") for part in held if part
    )


def is_thinking(part: object) -> bool:
    return isinstance(part, dict) and (part.get("type") in _THINKING_PARTS or part.get("thought") is True)


def tool_call_of(call: object) -> ToolCall:
    """Read a tool call in the OpenAI wire format, as `{name, arguments}`, or as a bare name."""
    if isinstance(call, str):
        return ToolCall(name=call)
    if isinstance(call, dict) and isinstance(call.get("function"), dict):
        call = call["function"]
    parts = {name_key(str(key)): value for key, value in call.items()} if isinstance(call, dict) else {}
    name = next((parts[key] for key in _NAME_KEYS if isinstance(parts.get(key), str)), None)
    if name is None:
        raise InputError('A tool call looks like {"name": "get_order", "arguments": {"id": 7}}.')
    given = _arguments_in(parts)
    try:
        arguments = read_json(given) if isinstance(given, str) else given
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        # Models do write broken arguments, and that is a result worth keeping.
        return ToolCall(name=name, arguments={"raw": given}, error_code="invalid_arguments")
    outcome: dict[str, Any] = {
        key: held for key in ("result", "error_code") if isinstance(held := parts.get(name_key(key)), str)
    }
    return ToolCall(name=name, arguments=arguments, **outcome)


def _arguments_in(parts: Mapping[str, Any]) -> Any:
    if known := [parts[key] for key in _ARGUMENT_KEYS if key in parts]:
        return next(filter(None, known), {})
    # Taken for a call without arguments, it would be blamed for lacking them.
    if unknown := [
        key for key, value in parts.items() if isinstance(value, dict) and value and key not in _OTHER_KEYS
    ]:
        raise InputError(f"It has no 'arguments', and {quoted(unknown)} may or may not hold them.")
    return {}


def calls_of(message: Mapping[str, Any]) -> list[ToolCall]:
    """The calls that one message makes together."""
    calls = map(tool_call_of, message.get("tool_calls") or ())
    return [call.model_copy(update={"parallel": True}) if at else call for at, call in enumerate(calls)]


def exchanges_of(messages: Sequence[Mapping[str, Any]]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    waiting: list[Message] = []
    open_calls: dict[str, int] = {}
    for message in messages:
        role, content = role_of(message), content_of(message)
        if role == "user":
            if exchanges and not exchanges[-1].is_answered:
                unanswered = exchanges.pop()
                waiting[:0] = [*unanswered.history, Message(role="user", content=unanswered.input)]
            exchanges.append(Exchange(waiting, content))
            waiting, open_calls = [], {}
        elif role == "system" or (role == "assistant" and not exchanges):
            waiting.append(Message.parse({"role": role, "content": content}))
        elif role == "assistant":
            answer, thought = split(content)
            exchanges[-1].said.extend(filter(None, [answer]))
            exchanges[-1].thought.extend(filter(None, [reasoning_of(message), thought]))
            for call, read in zip(message.get("tool_calls") or (), calls_of(message), strict=True):
                exchanges[-1].tool_calls.append(read)
                call_id = call.get("id") if isinstance(call, dict) else None
                open_calls[str(call_id)] = len(exchanges[-1].tool_calls) - 1
        elif role == "tool" and str(message.get("tool_call_id")) in open_calls:
            calls, index = exchanges[-1].tool_calls, open_calls[str(message.get("tool_call_id"))]
            calls[index] = calls[index].but(result=content)
        else:
            raise InputError(f"A message with the role '{role}' has no place in the conversation.")
    if waiting and exchanges:
        exchanges[-1].history.extend(waiting)
    return exchanges


def json_in(text: str) -> Any:
    """The JSON object in a model's answer, past any code fence. Else None."""
    with suppress(ValueError):
        return read_json(text[text.find("{") : text.rfind("}") + 1])
    # Other braces may stand around it, but a second object or a broken one leaves the meaning open.
    found = objects_in(text)
    return found[0][1] if len(found) == 1 else None


def objects_in(text: str) -> list[tuple[str, dict[str, Any]]]:
    """Each JSON object with the text between it and the one before. None at all if one is broken."""
    found, end = [], 0
    try:
        while opening := _OBJECT_START.search(text, end):
            before, end = text[end : opening.start()], json.JSONDecoder().raw_decode(text, opening.start())[1]
            found.append((before, read_json(text[opening.start() : end])))
    except ValueError, RecursionError:
        return []
    return found
