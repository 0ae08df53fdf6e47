"""OpenTelemetry traces, as protobuf or JSON, with its own attributes or OpenInference's."""

import base64
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from evalcore.domain.errors import InputError
from evalcore.domain.runs.results import token_count
from evalcore.domain.text import excerpt
from evalcore.domain.traffic.traces import Span
from evalcore.formats.traffic.span_texts import SpanText, span_text
from evalcore.parsing.json_text import write_json

# The current name first, then older ones and those of common instrumentations.
_TEXTS = {
    "service": ("service.name", "openinference.project.name"),
    "service_version": ("service.version",),
    "agent": ("gen_ai.agent.name", "agent.name"),
    "agent_version": ("gen_ai.agent.version",),
    "stage": ("evalcore.stage",),
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "embedding.model_name"),
    "asked_model": ("gen_ai.request.model", "llm.request.model_name"),
    "tool": ("gen_ai.tool.name",),
}
_USER = ("user.id", "enduser.id", "gen_ai.user", "llm.user", "traceloop.association.properties.user_id")
_TOKENS = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "cached_tokens": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.input_tokens.cached",
        "llm.token_count.prompt_details.cache_read",
    ),
    "cache_write_tokens": (
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
}
_COST = ("gen_ai.usage.cost", "gen_ai.cost.total_cost", "llm.cost.total")
# Some frameworks put a conversation's id on every span, so that alone says nothing.
_GEN_AI = (
    "gen_ai.operation.",
    "gen_ai.system",
    "gen_ai.provider.",
    "gen_ai.request.",
    "gen_ai.response.",
    "gen_ai.usage.",
    "gen_ai.tool.",
    "gen_ai.agent.",
    "openinference.span.kind",
)
# In a span's flags: its parent is in another process.
_HAS_REMOTE_PARENT = 0x200
_HEX_ID = re.compile(r"[0-9a-fA-F]{16}|[0-9a-fA-F]{32}")
_NANOSECONDS_A_MILLISECOND = 1_000_000


def is_otlp(document: object) -> bool:
    keys = document.keys() if isinstance(document, dict) else set()
    return "agent" not in keys and bool(keys & {"resourceSpans", "batches"})


def from_protobuf(body: bytes) -> dict[str, Any]:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        document: dict[str, Any] = MessageToDict(ExportTraceServiceRequest.FromString(body))
    except DecodeError:
        raise InputError("The body is not an OTLP request for traces in protobuf.") from None
    return document


def protobuf_reply(warning: str) -> bytes:
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    reply = ExportTraceServiceResponse()
    if warning:
        reply.partial_success.error_message = warning
    return bytes(reply.SerializeToString())


def status_reply(message: str, *, as_json: bool) -> bytes:
    """What OTLP asks for as the body of a refusal."""
    from google.rpc.status_pb2 import Status

    return (
        write_json({"message": message, "error": message})
        if as_json
        else Status(message=message).SerializeToString()
    )


class Trace(NamedTuple):
    # None of them holds a message.
    spans: list[Span]
    texts: list[SpanText]


def traces_in(document: Any, *, with_texts: bool) -> dict[str, Trace]:
    """By trace id. Tempo's exports, which have older names for the lists, are read too."""
    traces: defaultdict[str, Trace] = defaultdict(lambda: Trace([], []))
    try:
        for batch in document.get("resourceSpans") or document.get("batches") or ():
            shared = _attributes(batch.get("resource") or {})
            # An SDK that was given no name makes one up, and Phoenix's users name their project instead.
            if (
                str(shared.get("service.name")).startswith("unknown_service")
                and "openinference.project.name" in shared
            ):
                del shared["service.name"]
            for scope in batch.get("scopeSpans") or batch.get("instrumentationLibrarySpans") or ():
                for given in scope.get("spans") or ():
                    trace, own = traces[_id(given["traceId"])], _attributes(given)
                    trace.spans.append(span := _span(given, own, shared))
                    if with_texts:
                        is_root = not span.parent or bool(int(given.get("flags") or 0) & _HAS_REMOTE_PARENT)
                        trace.texts.append(span_text(own, is_root=is_root, end=span.end))
    except KeyError as error:
        raise InputError(f"This is not OTLP: a span or attribute has no {error}.") from None
    except AttributeError, TypeError, ValueError, OverflowError:
        raise InputError("This is not OTLP: a list, an id or a time has the wrong form.") from None
    return traces


def _span(span: Mapping[str, Any], own: Mapping[str, Any], shared: Mapping[str, Any]) -> Span:
    found = {**shared, **own}
    texts: dict[str, Any] = {part: _text(_first(found, names)) for part, names in _TEXTS.items()}
    counts = {part: _number(_first(own, names)) for part, names in _TOKENS.items()}
    texts |= {part: token_count(int(count)) for part, count in counts.items() if count is not None}
    if own.get("openinference.span.kind") == "TOOL":
        texts["tool"] = _text(own.get("tool.name") or span.get("name"))
    start = int(span["startTimeUnixNano"])
    user = _first(found, _USER)
    return Span(
        id=_id(span["spanId"]),
        parent=_id(span["parentSpanId"]) if span.get("parentSpanId") else "",
        start=start / _NANOSECONDS_A_MILLISECOND,
        end=int(span.get("endTimeUnixNano") or start) / _NANOSECONDS_A_MILLISECOND,
        is_gen_ai=any(name.startswith(_GEN_AI) for name in own),
        user=None if user is None else str(user),
        cost=_number(_first(own, _COST)),
        error_code=_error_code(span, own),
        **texts,
    )


def _error_code(span: Mapping[str, Any], attributes: Mapping[str, Any]) -> str | None:
    """Never the status message or the exception's, which may quote the conversation."""
    status = (span.get("status") or {}).get("code")
    if status in (1, "STATUS_CODE_OK") or not (
        status in (2, "STATUS_CODE_ERROR") or attributes.get("error.type")
    ):
        return None
    raised = (_attributes(event).get("exception.type") for event in span.get("events") or ())
    code = _text(attributes.get("error.type") or next(filter(None, raised), None))
    return code if code and " " not in code else "error"


def _attributes(holder: Mapping[str, Any]) -> dict[str, Any]:
    values = (
        (attribute["key"], next(iter((attribute.get("value") or {}).values()), None))
        for attribute in holder.get("attributes") or ()
    )
    return {name: value for name, value in values if isinstance(value, str | int | float) and value != ""}


def _first(attributes: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((attributes[name] for name in names if name in attributes), None)


def _text(value: object) -> str | None:
    return None if value is None else excerpt(str(value), 200) or None


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return number if math.isfinite(number := float(value)) and number >= 0 else None
    return None


def _id(given: str) -> str:
    """OTLP's JSON has ids in hex, and protobuf's own JSON has them in base64."""
    found = given.lower() if _HEX_ID.fullmatch(given) else base64.b64decode(given, validate=True).hex()
    if not _HEX_ID.fullmatch(found):
        raise ValueError
    return found if int(found, 16) else ""
