"""What a refusal means: wait, try again, give up on this call, or give up on the run."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from evalcore.domain.tracks.requests import as_text, at_path, texts_in
from evalcore.models.transport import TransportError

# "You exceeded your current quota" is not here, as Gemini says that of a minute's quota too.
_OUT_OF_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|billing[_ ]hard[_ ]limit"
    r"|(specified|workspace) API usage limits|spending limit|\[\w*PerDay",
    re.I,
)
_BAD_KEY = re.compile(r"api[_ ]key[_ ](not valid|invalid)|(invalid|incorrect)[_ ]api[_ ]key", re.I)
_RATE_LIMIT = re.compile(r"rate.?limit|overloaded|too many requests", re.I)
# It is over a whole minute's tokens, so no wait would help.
_TOO_LARGE = re.compile(r"request too large", re.I)
# A validation error quotes the request, in which anything may stand.
_QUOTING = 422
_NUMBER = re.compile(r"\d+(\.\d+)?")


def failure_for(
    status: int, detail: str, headers: Mapping[str, str], *, is_model: bool = True
) -> TransportError:
    """An agent's or a tool's refusal is about the case's own business, whatever words it uses."""
    said = f"HTTP {status}: {detail}" if detail else f"HTTP {status}"
    failure = (is_model and _of_a_provider(status, said)) or _by_status(status, said)
    failure.status, failure.detail = status, detail
    if failure.kind in ("refused", "transient"):
        failure.retry_after = _retry_after(headers)
    return failure


def detail_of(body: object) -> str:
    """A provider's error object as its message with its code."""
    error = at_path(body, "error") or at_path(body, "0.error")
    if not (isinstance(error, dict) and error.get("message")):
        return as_text(body)
    quotas = (text for name, text in texts_in(error.get("details")) if name == "quotaId")
    codes = (*quotas, *(code for name in ("code", "type") if isinstance(code := error.get(name), str)))
    return " ".join([str(error["message"]), *(f"[{code}]" for code in dict.fromkeys(codes))])


def _of_a_provider(status: int, said: str) -> TransportError | None:
    if status == 402 or (status < 500 and status != _QUOTING and _OUT_OF_CREDIT.search(said)):
        return TransportError("fatal", f"The quota or credit is used up ({said})")
    if status in (200, 400, 403) and _BAD_KEY.search(said):
        return _by_status(401, said)
    if status in (404, 405):
        return TransportError("fatal", f"The server knows no such model or address ({said})")
    if status == 429 and _TOO_LARGE.search(said):
        return _by_status(413, said)
    return _by_status(429, said) if status == 200 and _RATE_LIMIT.search(said) else None


def _by_status(status: int, said: str) -> TransportError:
    if status == 401:
        return TransportError("fatal", f"The key is missing or was not accepted ({said})")
    if 300 <= status < 400:
        return TransportError("fatal", f"The address redirects; use the final one (HTTP {status})")
    if status in (429, 529):
        return TransportError("refused", f"The rate limit was reached ({said})")
    if status >= 500 or status in (200, 408, 409):
        return TransportError("transient", f"The server failed ({said})")
    return TransportError("rejected", f"The request was rejected ({said})")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, a_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if _NUMBER.fullmatch(value := headers.get(name, "").strip()):
            return float(value) / a_second
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None
