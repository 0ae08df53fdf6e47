"""A litellm callback that reports to Evalcore. It runs in the user's application, and must not harm it."""

import atexit
import json
import logging
import os
import threading
import time
import uuid
from collections import OrderedDict, deque
from contextlib import suppress
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from litellm.integrations.custom_logger import CustomLogger

_log = logging.getLogger(__name__)

_USUAL_ADDRESS = "http://127.0.0.1:8501"
_WAITING_TURNS = 10_000
_BATCH = 1000
# Of one turn's text, and of a request's. Evalcore takes 16 MB, and JSON can need 12 bytes for a character.
_MOST_CHARACTERS = 500_000
_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
_REQUEST_SECONDS = 5
_EXIT_SECONDS = 2


def _characters(turn: dict[str, Any]) -> int:
    return sum(len(str(turn.get(name) or "")) for name in ("input", "output", "context"))


def _metadata(kwargs: dict[str, Any]) -> dict[str, Any]:
    return (kwargs.get("litellm_params") or {}).get("metadata") or {}


def _text_of(kwargs: dict[str, Any], response: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    """The last question and its answer. A reply that only calls tools has none."""
    asked = [
        message.get("content") for message in kwargs.get("messages") or () if message.get("role") == "user"
    ]
    question = asked[-1] if asked else ""
    if isinstance(question, list):
        question = " ".join(part.get("text", "") for part in question)
    message = response.choices[0].message
    extras = getattr(message, "provider_specific_fields", None) or {}
    output = message.content or getattr(message, "refusal", None) or extras.get("refusal") or ""
    text = {"input": question, "output": output, "context": metadata.get("context")}
    # A call of a tool is no empty answer.
    is_answer = output or not (message.tool_calls or message.function_call)
    return text if is_answer and _characters(text) <= _MOST_CHARACTERS else {}


class _Sender:
    """Keeps the newest turns while Evalcore is away, and sends them from a thread of its own."""

    def __init__(self, address: str, token: str | None) -> None:
        self._url = f"{address.rstrip('/')}/api/v1/turns"
        self._token = token
        is_local = urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1")
        self._opener = build_opener(ProxyHandler({} if is_local else None))
        self._process = 0
        self._waiting: deque[dict[str, Any]] = deque(maxlen=_WAITING_TURNS)
        self._sending: list[dict[str, Any]] = []
        self._wake = threading.Event()
        self._has_warned = False
        atexit.register(self.flush)

    def __deepcopy__(self, memo: object) -> _Sender:
        return self

    def add(self, turn: dict[str, Any]) -> None:
        # A forked server process has none of its parent's threads.
        if self._process != (process := os.getpid()):
            self._process, self._wake = process, threading.Event()
            threading.Thread(target=self._work, daemon=True).start()
        self._waiting.append(turn)

    def flush(self, seconds: float = _EXIT_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        self._wake.set()
        while (self._waiting or self._sending) and time.monotonic() < deadline:
            time.sleep(0.02)

    def _work(self) -> None:
        pause = _PAUSE_SECONDS
        while True:
            self._wake.wait(pause)
            self._wake.clear()
            try:
                while self._sending or self._waiting:
                    size = sum(map(_characters, self._sending))
                    while self._waiting and len(self._sending) < _BATCH and size < _MOST_CHARACTERS:
                        self._sending.append(self._waiting.popleft())
                        size += _characters(self._sending[-1])
                    self._post(self._sending)
                    self._sending = []
                pause = _PAUSE_SECONDS
            except Exception as error:
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                self._warn(f"cannot be sent to Evalcore for now ({error})")

    def _post(self, turns: list[dict[str, Any]]) -> None:
        request = Request(
            self._url, json.dumps(turns, default=str).encode(), {"Content-Type": "application/json"}
        )
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token.strip()}")
        try:
            self._opener.open(request, timeout=_REQUEST_SECONDS).close()
        except HTTPError as refusal:
            # Sending an invalid batch again would block all that follows it.
            if refusal.code not in (400, 413, 422):
                raise
            self._warn(f"were refused by Evalcore ({refusal.read(300)!r})")

    def _warn(self, problem: str) -> None:
        if not self._has_warned:
            _log.warning("Turns %s. The application is not affected.", problem)
        self._has_warned = True


def _remember(recent: OrderedDict[str, Any], key: str, value: object) -> None:
    recent[key] = value
    if len(recent) > _WAITING_TURNS:
        recent.popitem(last=False)


class LitellmCallback(CustomLogger):  # type: ignore[misc]
    def __init__(
        self,
        agent: str,
        version: str | None = None,
        *,
        stage: str = "live",
        url: str | None = None,
        token: str | None = None,
        with_text: bool = False,
    ) -> None:
        """`with_text` also sends what was said, for Evalcore to score and not to store."""
        super().__init__()
        # Plain attributes, as litellm takes two callbacks whose attributes are equal for one.
        self.agent, self.version, self.stage, self.with_text = agent, version, stage, with_text
        self.url = url or os.environ.get("EVALCORE_URL") or _USUAL_ADDRESS
        self._sender = _Sender(self.url, token or os.environ.get("EVALCORE_TOKEN"))
        # The id and start of failed attempts, and the turn ids that are taken.
        self._failed: OrderedDict[str, tuple[str, float]] = OrderedDict()
        self._taken: OrderedDict[str, None] = OrderedDict()

    def flush(self, seconds: float = _EXIT_SECONDS) -> None:
        """Wait until what is queued has been sent, as a short-lived function must before it is frozen."""
        self._sender.flush(seconds)

    def log_success_event(self, kwargs: dict[str, Any], response_obj: Any = None, *_: Any, **__: Any) -> None:
        try:
            turn = self._turn(kwargs)
            if self.with_text:
                # A failure or an embedding has no message.
                with suppress(AttributeError, LookupError, TypeError):
                    turn |= _text_of(kwargs, response_obj, _metadata(kwargs))
            self._sender.add(turn)
        except Exception:
            _log.warning("A call could not be reported to Evalcore.", exc_info=True)

    async def async_log_success_event(
        self, kwargs: dict[str, Any], response_obj: Any = None, *_: Any, **__: Any
    ) -> None:
        self.log_success_event(kwargs, response_obj)

    log_failure_event = log_success_event
    async_log_failure_event = async_log_success_event

    def _unused_id(self, wanted: object) -> str | None:
        """Calls that share a turn id, as in a tool loop, all count. Feedback goes to the first."""
        if not wanted or str(wanted) in self._taken:
            return None
        _remember(self._taken, str(wanted), None)
        return str(wanted)

    def _turn(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        """It holds no message, no error text and no key."""
        call = kwargs["standard_logging_object"]
        given = _metadata(kwargs)
        has_usage, is_failure = bool(call.get("total_tokens")), call.get("status") == "failure"
        # A retry shares the trace of the attempt that failed or, outside a Router, its call id.
        is_routed_again = given.get("attempted_retries") or given.get("attempted_fallbacks")
        attempt, trace = kwargs.get("litellm_call_id") or str(uuid.uuid4()), call.get("trace_id")
        first = self._failed.get(trace if is_routed_again else attempt)
        turn_id, start = first or (self._unused_id(given.get("turn_id")) or attempt, call["startTime"])
        for key in (attempt, trace) if is_failure else ():
            _remember(self._failed, key, (turn_id, start))
        return {
            "id": turn_id,
            "is_retry": bool(first),
            "time": start,
            "agent": self.agent,
            "version": self.version,
            "stage": self.stage,
            "user": kwargs.get("user") or call.get("end_user"),
            "model": call.get("model"),
            "input_tokens": call.get("prompt_tokens") if has_usage else None,
            "output_tokens": call.get("completion_tokens") if has_usage else None,
            # litellm says 0 for a model that it has no price for.
            "cost": 0 if call.get("cache_hit") else call.get("response_cost") or None,
            "latency_ms": max(0, (call["endTime"] - start) * 1000),
            "error_code": ((call.get("error_information") or {}).get("error_class") or "error")
            if is_failure
            else None,
        }
