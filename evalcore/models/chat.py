"""The one path of every chat call: request building, pacing, retries, reply parsing and cost."""

import re
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace

from evalcore.domain.errors import BudgetError, CallError, FatalCallError, RejectedError
from evalcore.domain.runs.results import Reply, token_count
from evalcore.domain.tracks.requests import texts_in
from evalcore.domain.tracks.tracks import ModelSpec
from evalcore.models import journal
from evalcore.models.budget import Charge, Meter, Quote
from evalcore.models.calls import Caller
from evalcore.models.halt import Halt
from evalcore.models.providers import listed_price, longest_answer, may_take_images
from evalcore.models.redaction import Redactor
from evalcore.models.replies import Usage, answer_of, is_cut_off, usage_of
from evalcore.models.transport import Endpoint, Json, Transport, TransportError
from evalcore.parsing.json_text import write_json

# What a budget allows an answer where neither the track nor the model has a known limit, and an image.
_ANSWER_TOKENS, _FEWEST_ANSWER_TOKENS = 32_768, 1024
_IMAGE_TOKENS = 4000
_FRAMING_TOKENS = 16
_ABOUT_THE_LIMIT = re.compile(r"max(imum)?[ _]?\w*[ _]?tokens", re.I)
# These depend on the prompt too, so what they allow holds for one call only.
_ABOUT_THE_SUM = re.compile(r"context (length|window|size)|request too large|more credits", re.I)


class _CutShortError(Exception):
    """The limit that the budget set cut the answer off."""

    def __init__(self, charge: Charge) -> None:
        self.charge = charge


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
        self, spec: ModelSpec, endpoint: Endpoint, transport: Transport, caller: Caller, meter: Meter
    ) -> None:
        self._name = spec.model
        self._endpoint = endpoint
        self._transport = transport
        self._caller = caller
        self._meter = meter
        self._parameters = spec.params.plain()
        self._own_limit = spec.params.longest_answer
        self._answers_a_call = token_count((spec.params.extra_body or {}).get("n")) or 1
        # Claude refuses a limit that is below what it may think.
        self._may_think_long = bool(spec.params.reasoning_effort or spec.params.extra_body)
        self._redactor = Redactor([endpoint.key], endpoint.route == "litellm", endpoint.hidden.values())
        # These two are learned from the server's rejections.
        self._takes_max_tokens = True
        self._longest = (longest_answer(endpoint) if meter.has_budget else None) or _ANSWER_TOKENS

    @property
    def may_take_images(self) -> bool:
        return may_take_images(self._endpoint)

    async def check(self, **options: object) -> None:
        await self._transport.check(self._parameters | options)

    async def prepare(self) -> None:
        await self._transport.prepare()

    async def complete(self, messages: list[Json], halt: Halt, **options: object) -> tuple[Reply, Json]:
        """The reply, and the assistant's message as it must be sent back with tool results."""
        request = {"model": self._endpoint.model, "messages": messages, **options, **self._parameters}
        is_usual_enough, longest, holds_for_all = not self._may_think_long, self._longest, True
        while True:
            quote, took_max_tokens = self._quote(request, longest, is_usual_enough), self._takes_max_tokens
            try:
                outcome = await self._call(request, quote, halt)
            except _CutShortError as cut:
                if cut.charge.is_the_rest:
                    raise BudgetError(
                        "The rest of the budget did not pay for a whole answer. Raise the budget to go on."
                    ) from None
                if cut.charge.tokens >= longest:
                    raise CallError(
                        f"{self._name}: The answer was cut off at {longest:,} tokens, which is the limit "
                        "under a budget. Set the longest answer to allow more."
                    ) from None
                is_usual_enough = False
            except BudgetError:
                raise
            except (RejectedError, FatalCallError) as error:
                said = str(error)
                can_lower = quote and quote.may_shorten and longest > _FEWEST_ANSWER_TOKENS
                if took_max_tokens and "max_tokens" in said and "max_completion_tokens" in said:
                    self._takes_max_tokens = False
                elif can_lower and _ABOUT_THE_SUM.search(said):
                    longest, holds_for_all = longest // 2, False
                elif can_lower and _ABOUT_THE_LIMIT.search(said):
                    longest //= 2
                else:
                    raise
            else:
                if holds_for_all:
                    self._longest = min(self._longest, longest)
                return outcome

    async def _call(self, request: Json, quote: Quote | None, halt: Halt) -> tuple[Reply, Json]:
        charge = Charge()

        def paying() -> AbstractAsyncContextManager[None]:
            nonlocal charge
            charge = Charge()
            return self._meter.charging(charge, quote, halt, journal.current()) if quote else nullcontext()

        async def attempt() -> tuple[Reply, Json, Json]:
            is_shortened = bool(quote and quote.may_shorten)
            sent = request | {"max_tokens": charge.tokens} if is_shortened else dict(request)
            if not self._takes_max_tokens and "max_tokens" in sent:
                sent["max_completion_tokens"] = sent.pop("max_tokens")
            charge.send()
            try:
                response = await self._transport.send(sent)
            except TransportError as failure:
                charge.cost = None if failure.may_be_billed else 0
                if charge.is_the_rest and "budget_tokens" in str(failure):
                    raise _CutShortError(charge) from None
                raise
            return self._read(response, charge, is_shortened, request["messages"][-1]["role"] == "tool")

        (reply, message, figures), seconds = await self._caller.call(
            attempt, self._redactor, halt, paying=paying
        )
        figures.setdefault("latency_ms", seconds * 1000)
        return replace(reply, **figures), message

    def _read(
        self, response: Json, charge: Charge, is_shortened: bool, may_be_silent: bool
    ) -> tuple[Reply, Json, Json]:
        """The reply, its message, and those of its figures that the response gives."""
        # Only our own transports may state a cost or a time here; a server's like-named keys are not ours.
        measured = {} if self._endpoint.route == "http" else response
        usage = usage_of(response)
        charge.cost, charge.output_tokens = self._cost(usage, measured.get("known_cost")), usage.output_tokens
        charge.reasons_apart = usage.reasons_apart
        if self._meter.has_budget and charge.cost and (listed := listed_price(self._endpoint)):
            priced = listed.of(usage.input_tokens or 0, usage.output_tokens or 0)
            charge.markup = charge.cost / priced if priced else 1
        try:
            if is_shortened and is_cut_off(response):
                raise _CutShortError(charge)
            reply, message = answer_of(response, self._redactor, may_be_silent=may_be_silent)
        except TransportError as failure:
            if not usage.is_billed:
                charge.cost = 0
            elif failure.kind == "transient":
                # It is not retried, as only a person should decide to pay for it again.
                failure.kind = "unanswered"
            raise
        finally:
            self._meter.count(charge.cost)
        figures = {
            "cost": charge.cost,
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
        }
        if "seconds" in measured:
            figures["latency_ms"] = measured["seconds"] * 1000
        return reply, message, figures

    def _cost(self, usage: Usage, known: float | None) -> float | None:
        if usage.cost is not None:
            return usage.cost
        price = self._endpoint.price or (listed_price(self._endpoint) if known is None else None)
        if price and usage.input_tokens is not None and usage.output_tokens is not None:
            return price.of(usage.input_tokens, usage.output_tokens, usage.cached, usage.written)
        return known

    def _quote(self, request: Json, longest: int, is_usual_enough: bool) -> Quote | None:
        """None where nothing needs reserving."""
        if not (self._meter.has_budget and (listed := listed_price(self._endpoint))):
            return None
        # No token is shorter than a byte, and the bytes of an image's address are not its tokens.
        images = [len(text) for name, text in texts_in(request["messages"]) if name == "url"]
        tokens_in = len(write_json(request)) - sum(images) + _IMAGE_TOKENS * len(images)
        tokens_in += _FRAMING_TOKENS * len(request["messages"])
        price = listed.for_prompt(tokens_in)
        prompt = max(price.of(tokens_in, 0), price.of(tokens_in, 0, written=tokens_in))
        if not (prompt or price.output):
            return None
        may_shorten = bool(price.output) and not self._own_limit
        return Quote(
            prompt,
            price.of(0, self._answers_a_call),
            self._own_limit or longest,
            may_shorten,
            is_usual_enough,
            longest,
        )
