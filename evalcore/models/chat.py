"""The one path of every chat call: request building, pacing, retries, reply parsing and cost."""

import asyncio
import random
import time
from collections import Counter

from evalcore.domain.cases import ToolCall
from evalcore.domain.chat import content_of, tool_call_of
from evalcore.domain.errors import CallError, FatalCallError, InputError
from evalcore.domain.results import Reply
from evalcore.domain.text import excerpt
from evalcore.domain.tracks import ModelSpec
from evalcore.models.halt import Halt
from evalcore.models.pacing import Pacer
from evalcore.models.redaction import Redactor
from evalcore.models.transport import Endpoint, FailureKind, Json, Transport, TransportError

_ATTEMPTS: dict[FailureKind, int] = {
    "refused": 40,
    "transient": 8,
    "unreachable": 8,
    "timeout": 3,
    "rejected": 1,
    "fatal": 1,
}
_LONGEST_WAIT_SECONDS = 300
# A provider that accepts nothing for this long is not going to.
_PATIENCE_SECONDS = 150
_MESSAGE_LENGTH = 500


class ChatModel:
    def __init__(self, spec: ModelSpec, endpoint: Endpoint, transport: Transport, pacer: Pacer) -> None:
        self._spec = spec
        self._endpoint = endpoint
        self._transport = transport
        self._pacer = pacer
        self._parameters = spec.params.plain()
        self._redactor = Redactor(endpoint.key, from_environment=endpoint.route == "litellm")
        # An embedded model's wait is for its batch, which always ends.
        self._timeout = None if endpoint.route == "local" else spec.timeout
        self._last_success = time.monotonic()

    async def check(self) -> None:
        await self._transport.check(self._parameters)

    async def prepare(self) -> None:
        await self._transport.prepare()

    async def complete(self, messages: list[Json], halt: Halt) -> Reply:
        request = {"model": self._endpoint.model, "messages": messages, **self._parameters}
        failures: Counter[FailureKind] = Counter()
        successes_before = self._pacer.successes
        while True:
            with halt.interruptible():
                await self._pacer.acquire()
            try:
                return await self._attempt(request)
            except TransportError as failure:
                failures[failure.kind] += 1
                wait = _wait_after(failure, failures[failure.kind])
                if failure.kind == "refused":
                    self._pacer.refused(min(wait, _LONGEST_WAIT_SECONDS))
                is_last = failures[failure.kind] >= _ATTEMPTS[failure.kind]
                is_dead = is_last and self._pacer.successes == successes_before
                if self._is_hopeless(failure, wait) or (is_dead and failure.kind == "unreachable"):
                    raise FatalCallError(self._describe(failure)) from None
                if is_last:
                    raise CallError(self._describe(failure)) from None
            finally:
                self._pacer.release()
            with halt.interruptible():
                await asyncio.sleep(wait)

    async def _attempt(self, request: Json) -> Reply:
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self._timeout):
                response = await self._transport.send(request)
        except TimeoutError:
            self._pacer.timed_out()
            raise TransportError("timeout", f"No answer within {self._timeout:g} seconds") from None
        seconds = time.perf_counter() - started
        try:
            reply = self._parse(response, seconds)
        except (LookupError, TypeError, AttributeError, InputError):
            said = response.get("error") or response
            raise TransportError("transient", f"The reply holds no chat answer: {said}") from None
        self._pacer.succeeded(seconds)
        self._last_success = time.monotonic()
        return reply

    def _parse(self, response: Json, seconds: float) -> Reply:
        choice = response["choices"][0]
        message = choice["message"]
        if choice.get("finish_reason") == "error":
            raise LookupError
        usage = response.get("usage") or {}
        tokens_in, tokens_out = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        # Only our own transports may state a cost or a time; a server's like-named keys are not ours.
        measured = {} if self._endpoint.route == "http" else response
        cost = measured.get("known_cost")
        if (price := self._spec.price) and tokens_in is not None and tokens_out is not None:
            cost = (tokens_in * price.input + tokens_out * price.output) / 1_000_000
        calls = [tool_call_of(call).stored() for call in message.get("tool_calls") or ()]
        return Reply(
            output=self._redactor.answer(content_of(message) or message.get("refusal") or ""),
            tool_calls=tuple(ToolCall.model_validate_json(self._redactor.answer(call)) for call in calls),
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            cost=cost,
            latency_ms=measured.get("seconds", seconds) * 1000,
            cut_off=choice.get("finish_reason") == "length",
        )

    def _is_hopeless(self, failure: TransportError, wait: float) -> bool:
        if failure.kind == "refused" and time.monotonic() - self._last_success > _PATIENCE_SECONDS + wait:
            return True
        return failure.kind == "fatal" or wait > _LONGEST_WAIT_SECONDS

    def _describe(self, failure: TransportError) -> str:
        # Hidden before it is shortened, or half a key could be left.
        return f"{self._spec.model}: {excerpt(self._redactor.error(str(failure)), _MESSAGE_LENGTH)}"


def _wait_after(failure: TransportError, attempts: int) -> float:
    if failure.retry_after is not None:
        return failure.retry_after
    first, longest = (0.5, 30.0) if failure.kind == "refused" else (0.1, 4.0)
    return min(longest, first * 2.0 ** (attempts - 1)) * random.uniform(0.5, 1.0)


def _count(tokens: object) -> int | None:
    return tokens if isinstance(tokens, int) and 0 <= tokens < 2**31 else None
