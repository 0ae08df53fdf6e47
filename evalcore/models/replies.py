"""Reading a chat reply in the OpenAI format: what it was billed for, and its answer or why it has none."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evalcore.domain.chat import calls_of, content_of, is_thinking, reasoning_of
from evalcore.domain.errors import InputError
from evalcore.domain.reasoning import separated, why_unanswered
from evalcore.domain.requests import as_text, at_path
from evalcore.domain.results import Reply, token_count
from evalcore.models.failures import detail_of, failure_for
from evalcore.models.transport import Json, TransportError

# OpenAI's name for them, then DeepSeek's.
_CACHED = ("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens")
_WRITTEN = ("cache_creation_input_tokens", "prompt_tokens_details.cache_write_tokens")
# OpenRouter's, Perplexity's and xAI's, each with what a dollar is in it.
_COSTS = {"cost": 1, "cost.total_cost": 1, "cost_in_usd_ticks": 10**10}
_UNFINISHED = {
    "content_filter": "The provider's content filter withheld the answer",
    "error": "The provider failed during the answer",
    "insufficient_system_resource": "The provider ran out of resources during the answer",
}


class Usage(NamedTuple):
    input_tokens: int | None
    output_tokens: int | None
    # Of the input: read from the provider's cache, and written to it.
    cached: int
    written: int
    # As the server itself states it.
    cost: float | None

    @property
    def is_billed(self) -> bool:
        return bool(self.input_tokens or self.output_tokens or self.cost)


def usage_of(response: Json) -> Usage:
    usage = response.get("usage")

    def count(*paths: str) -> int | None:
        found = (token_count(at_path(usage, path)) for path in paths)
        return next((number for number in found if number is not None), None)

    sent, received = count("prompt_tokens"), count("completion_tokens")
    if sent is not None and received is not None:
        # xAI and Gemini count reasoning in the total, and not in the completion.
        thought = count("completion_tokens_details.reasoning_tokens") or 0
        received = max(
            received + thought if thought > received else received, (count("total_tokens") or 0) - sent
        )
    return Usage(sent, received, count(*_CACHED) or 0, count(*_WRITTEN) or 0, _stated_cost(usage))


def _stated_cost(usage: object) -> float | None:
    for path, dollar in _COSTS.items():
        if _is_amount(cost := at_path(usage, path)):
            # With the user's own key, OpenRouter's cost is only its fee.
            upstream = at_path(usage, "is_byok") and at_path(usage, "cost_details.upstream_inference_cost")
            return float(cost / dollar + (upstream if _is_amount(upstream) else 0))
    return None


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 1e15


def is_cut_off(response: Json) -> bool:
    return bool(at_path(response, "choices.0.finish_reason") == "length")


def reports_failure(response: Json) -> bool:
    return bool(_error_in(response)) or str(at_path(response, "choices.0.finish_reason")) in _UNFINISHED


def answer_of(response: Json, *, may_be_silent: bool) -> tuple[Reply, Json]:
    """The reply without its figures, and its message. After its tools, a model may say nothing."""
    if error := _error_in(response):
        raise _failure_in_a_reply(error)
    reason, message = (at_path(response, f"choices.0.{part}") for part in ("finish_reason", "message"))
    if cause := _UNFINISHED.get(str(reason)):
        raise TransportError("rejected" if reason == "content_filter" else "transient", cause)
    if not isinstance(message, dict):
        raise TransportError("transient", f"The reply holds no chat answer: {as_text(response)}")
    try:
        calls = tuple(calls_of(message))
    except InputError, TypeError:
        raise TransportError("rejected", f"A tool call cannot be read: {as_text(message)}") from None
    said = _text_of(message.get("content")) or as_text(message.get("refusal"))
    reply = separated(Reply(said, calls, cut_off=reason == "length"), reasoning_of(message))
    has_content = said or calls or isinstance(message.get("content"), str)
    if not (has_content or may_be_silent or why_unanswered(reply)):
        raise TransportError("rejected", f"The reply's message has no content (finish reason: {reason})")
    return reply, message


def _text_of(content: Any) -> str:
    if not isinstance(content, list):
        return content_of({"content": content})
    # Other parts are pictures or references.
    parts = (part for part in content if isinstance(part, dict) and not is_thinking(part))
    return "".join(as_text(part.get("text") or part.get("refusal")) for part in parts)


def _error_in(response: Json) -> object:
    return response.get("error") or at_path(response, "choices.0.error")


def _failure_in_a_reply(error: object) -> TransportError:
    """A gateway that has already sent status 200 gives the real one as the error's code."""
    parts = error if isinstance(error, Mapping) else {}
    codes = (str(parts.get(name)) for name in ("code", "status", "status_code"))
    status = next((int(code) for code in codes if len(code) == 3 and code.isdecimal() and code >= "4"), 200)
    return failure_for(status, detail_of({"error": error}), {})
