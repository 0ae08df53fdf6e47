"""Reading an agent's reply, whole or streamed, by the paths of its track."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

from evalcore.chat.messages import content_of, is_thinking, reasoning_of, tool_call_of
from evalcore.chat.reasoning import separated
from evalcore.domain.datasets.cases import ToolCall
from evalcore.domain.errors import CallError, InputError
from evalcore.domain.runs.results import Reply, token_count
from evalcore.domain.runs.retrieved import retrieval_extras
from evalcore.domain.text import excerpt, name_key
from evalcore.domain.tracks.requests import as_text, at_path
from evalcore.domain.tracks.tracks import AgentTrack

_USUAL_CALL_KEYS = ("toolcalls", "functioncalls", "calls")


def merged(events: list[Any]) -> Any:
    """A stream's events laid over each other, with the texts at each place joined."""

    def join(old: Any, new: Any) -> Any:
        if isinstance(old, dict) and isinstance(new, dict):
            return old | {key: join(old.get(key), value) for key, value in new.items()}
        if isinstance(old, list) and isinstance(new, list):
            return [*map(join, old, new, strict=False), *old[len(new) :], *new[len(old) :]]
        return old + new if isinstance(old, str) and isinstance(new, str) else old if new is None else new

    return reduce(join, events, None)


def _joined(values: list[Any]) -> str:
    """Most streams send pieces. Some repeat all that came before, in each event or in the last."""
    *earlier, last = list(map(as_text, values)) or [""]
    is_growing = all(
        len(new) > len(old) and new.startswith(old) for old, new in pairwise([*filter(None, earlier), last])
    )
    return (
        last
        if len(set(earlier)) > 1 and (last == "".join(earlier) or (is_growing and len(earlier) > 2))
        else "".join([*earlier, last])
    )


def _whole_calls(items: list[Any]) -> list[Any]:
    """An OpenAI-style stream sends each call in fragments that share an index."""
    fragments: dict[object, list[Any]] = {}
    for at, item in enumerate(items):
        index = item.get("index") if isinstance(item, dict) else None
        fragments.setdefault(index if isinstance(index, int) else str(at), []).append(item)
    return [merged(parts) for parts in fragments.values()]


def _call(spec: AgentTrack, item: Any) -> ToolCall:
    if not isinstance(item, dict):
        return tool_call_of(item)
    paths = {"name": spec.call_name, "arguments": spec.call_arguments}
    picked = {part: at_path(item, path) for part, path in paths.items() if path}
    if item.get("result") is not None:
        picked["result"] = as_text(item["result"])
    return tool_call_of(item | picked)


def _places_of_calls(values: Iterable[Any], within: str = "") -> Iterator[str]:
    """Not inside lists, which may hold the calls of earlier turns."""
    for key, held in (entry for value in values if isinstance(value, dict) for entry in value.items()):
        if name_key(key) in _USUAL_CALL_KEYS and isinstance(held, list) and held:
            yield within + key
        yield from _places_of_calls([held], f"{within}{key}.")


def read_reply(
    spec: AgentTrack, events: list[Any], seconds: float = 0, remarks: Mapping[str, Any] | None = None
) -> Reply:
    def found(path: str | None) -> list[Any]:
        return (
            [] if path is None else [value for event in events if (value := at_path(event, path)) is not None]
        )

    def items(path: str | None) -> list[Any]:
        return [item for value in found(path) for item in (value if isinstance(value, list) else [value])]

    def last(path: str | None) -> Any:
        return next(reversed(found(path)), None)

    try:
        calls = tuple(_call(spec, item) for item in _whole_calls(items(spec.tool_calls)))
    except InputError as error:
        raise CallError(
            f"What stands at '{spec.tool_calls}' cannot be read as a tool call. {error} "
            "In the track, pick the fields that hold a call's name and its arguments."
        ) from None
    if spec.tool_calls and not found(spec.tool_calls) and (path := next(_places_of_calls(events), None)):
        raise CallError(
            f"The reply has nothing at '{spec.tool_calls}', but tool calls at '{path}'. Pick that field."
        )
    if not (found(spec.answer) or calls):
        raise CallError(f"The reply has nothing at '{spec.answer}': {excerpt(as_text(merged(events)), 200)}")
    outputs = {name: _joined(found(path)) for name, path in spec.outputs.items() if found(path)}
    extras = {
        "outputs": outputs,
        **(remarks or {}),
    }
    extras["sub_agents"] = [
        as_text(item.get("name", item) if isinstance(item, dict) else item) for item in items(spec.sub_agents)
    ]
    cost = last(spec.cost)
    # Reasoning stands beside the answer, or is a part of it.
    beside = found(spec.answer.rpartition(".")[0]) if "." in spec.answer else events
    thought = "".join(reasoning_of(message) for message in beside if isinstance(message, dict))
    said = [
        content_of({"content": value}) if isinstance(value, list) and any(map(is_thinking, value)) else value
        for value in found(spec.answer)
    ]
    reply = Reply(
        output=_joined(said),
        tool_calls=calls,
        extras={name: value for name, value in extras.items() if value}
        | retrieval_extras(None if spec.context is None else items(spec.context)),
        input_tokens=token_count(last(spec.input_tokens)),
        output_tokens=token_count(last(spec.output_tokens)),
        cost=float(cost) if isinstance(cost, int | float) and cost >= 0 else None,
        latency_ms=seconds * 1000,
    )
    return separated(reply, thought)
