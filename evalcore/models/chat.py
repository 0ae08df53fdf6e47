"""The one path of every chat call: request building, pacing, retries, reply parsing and cost."""

from dataclasses import replace

from evalcore.domain.chat import calls_of, content_of, reasoning_of
from evalcore.domain.errors import InputError
from evalcore.domain.reasoning import separated
from evalcore.domain.requests import texts_in
from evalcore.domain.results import Reply, token_count
from evalcore.domain.tracks import ModelSpec
from evalcore.models.budget import Meter
from evalcore.models.calls import Caller
from evalcore.models.halt import Halt
from evalcore.models.pacing import Pacer
from evalcore.models.providers import listed_price
from evalcore.models.redaction import Redactor
from evalcore.models.transport import Endpoint, Json, Transport, TransportError

# What a budget reserves for an answer that has no token limit, and for an image.
_UNLIMITED_ANSWER_TOKENS = 4096
_IMAGE_TOKENS = 4000
_FRAMING_TOKENS = 16


def structured(name: str, schema: Json) -> Json:
    """The options that ask for a reply that fits a schema."""
    return {
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": name, "strict": True, "schema": schema},
        }
    }


class ChatModel:
    def __init__(
        self, spec: ModelSpec, endpoint: Endpoint, transport: Transport, pacer: Pacer, meter: Meter
    ) -> None:
        self._spec = spec
        self._endpoint = endpoint
        self._transport = transport
        self._meter = meter
        self._parameters = spec.params.plain()
        self._redactor = Redactor([endpoint.key], from_environment=endpoint.route == "litellm")
        # An embedded model's wait is for its batch, which always ends.
        self._caller = Caller(spec.model, pacer, None if endpoint.route == "local" else spec.timeout)

    async def check(self, **options: object) -> None:
        await self._transport.check(self._parameters | options)

    async def prepare(self) -> None:
        await self._transport.prepare()

    async def complete(self, messages: list[Json], halt: Halt, **options: object) -> tuple[Reply, Json]:
        """The reply, and the assistant's message as it must be sent back with tool results."""
        request = {"model": self._endpoint.model, "messages": messages, **options, **self._parameters}

        async def attempt() -> tuple[Reply, Json]:
            response = await self._transport.send(request)
            try:
                return self._parse(response)
            except LookupError, TypeError, AttributeError, InputError:
                said = response.get("error") or response
                raise TransportError("transient", f"The reply holds no chat answer: {said}") from None

        async with self._meter.charging(
            self._dearest(request) if self._meter.has_budget else 0, halt
        ) as charge:
            (reply, message), seconds = await self._caller.call(attempt, self._redactor, halt)
            charge.cost = reply.cost
        return reply if reply.latency_ms is not None else replace(reply, latency_ms=seconds * 1000), message

    def _parse(self, response: Json) -> tuple[Reply, Json]:
        choice = response["choices"][0]
        message = self._redactor.everywhere(choice["message"])
        if choice.get("finish_reason") == "error":
            raise LookupError
        usage = response.get("usage") or {}
        tokens_in, tokens_out = (
            token_count(usage.get("prompt_tokens")),
            token_count(usage.get("completion_tokens")),
        )
        # Only our own transports may state a cost or a time; a server's like-named keys are not ours.
        measured = {} if self._endpoint.route == "http" else response
        cost = measured.get("known_cost")
        if (price := self._endpoint.price) and tokens_in is not None and tokens_out is not None:
            cost = price.of(tokens_in, tokens_out)
        reply = Reply(
            output=content_of(message) or message.get("refusal") or "",
            tool_calls=tuple(calls_of(message)),
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            cost=cost,
            latency_ms=measured["seconds"] * 1000 if "seconds" in measured else None,
            cut_off=choice.get("finish_reason") == "length",
        )
        return separated(reply, reasoning_of(message)), message

    def _dearest(self, request: Json) -> float:
        """The most that a request can cost: no token is shorter than a byte."""
        price = listed_price(self._endpoint)
        sizes = (_IMAGE_TOKENS if name == "url" else len(text.encode()) for name, text in texts_in(request))
        tokens_in = sum(sizes) + _FRAMING_TOKENS * len(request["messages"])
        return (
            price.of(tokens_in, self._spec.params.longest_answer or _UNLIMITED_ANSWER_TOKENS) if price else 0
        )
