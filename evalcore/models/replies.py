"""Reading a chat reply in the OpenAI format: what it was billed for, and its answer or why it has none."""

from typing import Any, NamedTuple

from evalcore.chat.messages import calls_of, content_of, is_thinking, reasoning_of
from evalcore.chat.reasoning import separated, why_unanswered
from evalcore.domain.errors import InputError
from evalcore.domain.runs.results import Reply, token_count
from evalcore.domain.tracks.requests import as_text
from evalcore.models.failures import detail_of, failure_for
from evalcore.models.redaction import Redactor
from evalcore.models.transport import Json, TransportError

_TICKS_A_DOLLAR = 10**10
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
    # Reasoning that is counted apart from the completion may be outside its limit too.
    reasons_apart: bool

    @property
    def is_billed(self) -> bool:
        return bool(self.input_tokens or self.output_tokens or self.cost)


def usage_of(response: Json) -> Usage:
    usage = _object(response.get("usage"))
    sent, received = token_count(usage.get("prompt_tokens")), token_count(usage.get("completion_tokens"))
    completion = received
    if sent is not None and received is not None:
        # xAI and Gemini count reasoning in the total, and not in the completion.
        thought = token_count(_object(usage.get("completion_tokens_details")).get("reasoning_tokens")) or 0
        total = token_count(usage.get("total_tokens")) or 0
        received = max(received + thought if thought > received else received, total - sent)
    of_prompt = _object(usage.get("prompt_tokens_details"))
    cached = token_count(of_prompt.get("cached_tokens") or usage.get("prompt_cache_hit_tokens"))
    written = token_count(of_prompt.get("cache_write_tokens") or usage.get("cache_creation_input_tokens"))
    return Usage(sent, received, cached or 0, written or 0, _stated_cost(usage), received != completion)


def _stated_cost(usage: Json) -> float | None:
    """xAI's, Perplexity's or OpenRouter's."""
    if (ticks := _amount(usage.get("cost_in_usd_ticks"))) is not None:
        return ticks / _TICKS_A_DOLLAR
    if isinstance(stated := usage.get("cost"), dict):
        return _amount(stated.get("total_cost"))
    if (cost := _amount(stated)) is not None and usage.get("is_byok"):
        # With the user's own key, that is only OpenRouter's fee.
        return cost + (_amount(_object(usage.get("cost_details")).get("upstream_inference_cost")) or 0)
    return cost


def _amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e15 else None


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _choice(response: Json) -> Json:
    choices = response.get("choices")
    return _object(choices[0]) if isinstance(choices, list) and choices else {}


def is_cut_off(response: Json) -> bool:
    return _choice(response).get("finish_reason") == "length"


def reports_failure(response: Json) -> bool:
    return bool(_error_in(response)) or str(_choice(response).get("finish_reason")) in _UNFINISHED


def answer_of(response: Json, redactor: Redactor, *, may_be_silent: bool) -> tuple[Reply, Json]:
    """The reply without its figures, and its message. After its tools, a model may say nothing."""
    if error := _error_in(response):
        raise _failure_in_a_reply(error)
    reason, message = map(_choice(response).get, ("finish_reason", "message"))
    if cause := _UNFINISHED.get(str(reason)):
        raise TransportError("unanswered" if reason == "content_filter" else "transient", cause)
    if not isinstance(message, dict):
        raise TransportError("transient", f"The reply holds no chat answer: {as_text(response)}")
    message = redactor.everywhere(message)
    try:
        calls = tuple(calls_of(message))
    except InputError, TypeError:
        raise TransportError("unanswered", f"A tool call cannot be read: {as_text(message)}") from None
    said = _text_of(message.get("content")) or as_text(message.get("refusal"))
    reply = separated(Reply(said, calls, cut_off=reason == "length"), reasoning_of(message))
    has_content = said or calls or isinstance(message.get("content"), str)
    if not (has_content or may_be_silent or why_unanswered(reply)):
        raise TransportError("unanswered", f"The reply's message has no content (finish reason: {reason})")
    return reply, message


def _text_of(content: Any) -> str:
    if not isinstance(content, list):
        return content_of({"content": content})
    # Other parts are pictures or references.
    parts = (part for part in content if isinstance(part, dict) and not is_thinking(part))
    return "".join(as_text(part.get("text") or part.get("refusal")) for part in parts)


def _error_in(response: Json) -> object:
    return response.get("error") or _choice(response).get("error")


def _failure_in_a_reply(error: object) -> TransportError:
    """A gateway that has already sent status 200 gives the real one as the error's code."""
    codes = (str(_object(error).get(name)) for name in ("code", "status", "status_code"))
    status = next((int(code) for code in codes if len(code) == 3 and code.isdecimal() and code >= "4"), 200)
    return failure_for(status, detail_of({"error": error}), {})
