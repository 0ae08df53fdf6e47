"""A model with a prompt, looping through its tools."""

from dataclasses import replace
from functools import partial

from evalcore.chat.messages import json_in
from evalcore.domain import limits
from evalcore.domain.datasets.cases import ToolCall
from evalcore.domain.datasets.documents import PDF, Delivery, DocumentInfo
from evalcore.domain.errors import InputError
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.results import REASONING, REASONING_BY_ROUND, Reply, total_of
from evalcore.domain.tracks.requests import as_text, at_path
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.models.chat import ChatModel, structured
from evalcore.models.halt import Halt
from evalcore.models.journal import once
from evalcore.models.transport import Json
from evalcore.tracks.base import Ask, Responder
from evalcore.tracks.messages import MessageBuilder
from evalcore.tracks.toolbox import Toolbox


class ModelResponder(Responder):
    def __init__(self, spec: ModelTrack, plan: Plan, model: ChatModel, toolbox: Toolbox) -> None:
        self._spec = spec
        self._model = model
        self._toolbox = toolbox
        self._messages = MessageBuilder(spec, plan)
        self._options: Json = {"tools": [tool.declaration for tool in spec.tools]} if spec.tools else {}
        if (schema := self._messages.output_schema) and not spec.is_local:
            self._options |= structured("fields", schema)

    async def check(self) -> None:
        self._messages.check()
        await self._model.check(**self._options)
        await self._toolbox.check()

    def delivery(self, document: DocumentInfo) -> Delivery:
        given, name = self._spec.delivery(document), f"'{document.name}'"
        or_text = ", or set its PDF option to 'text'" * bool(
            document.media_type == PDF and document.characters
        )
        if not (given.pages or (given.has_text and document.characters)):
            remedy = " Let it take the pages as images." * bool(document.pages)
            raise InputError(f"It would get nothing from the document {name}, which has no text.{remedy}")
        if given.pages and not self._model.may_take_images:
            raise InputError(f"It takes no images, which {name} needs. Choose a model that does{or_text}.")
        if len(given.pages) > limits.PICTURES_PER_STEP:
            raise InputError(
                f"{name} would be {len(given.pages):,} images, and the limit is {limits.PICTURES_PER_STEP}. "
                f"Split the file{or_text}."
            )
        return given

    async def prepare(self) -> None:
        await self._model.prepare()

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        messages = self._messages.build(ask)
        if self._spec.tools:
            reply = await self._use_tools(ask, messages, halt)
        else:
            reply, _ = await self._model.complete(messages, halt, **self._options)
        if self._messages.output_schema and isinstance(fields := json_in(reply.output), dict):
            outputs = {name: as_text(value) for name, value in fields.items()}
            reply = replace(reply, extras=(reply.extras or {}) | {"outputs": outputs})
        return reply

    async def _use_tools(self, ask: Ask, messages: list[Json], halt: Halt) -> Reply:
        replies: list[Reply] = []
        calls: list[ToolCall] = []
        to_send_back: list[object] = []
        while True:
            # A turn that has begun is finished, as far as the budget goes.
            asking = partial(self._model.complete, messages, Halt() if replies else halt, **self._options)
            reply, message = await once(f"round {len(replies)}", tuple[Reply, Json], asking)
            replies.append(reply)
            to_send_back.append(message.get("reasoning_content"))
            if not reply.tool_calls or len(replies) > self._spec.max_tool_rounds:
                break
            done = [
                await self._carried_out(at, call, ask, halt)
                for at, call in enumerate(reply.tool_calls, len(calls))
            ]
            calls += done
            # The message goes back whole, as some providers sign their reasoning in it.
            messages.append({key: value for key, value in message.items() if value is not None})
            messages += [
                {
                    "role": "tool",
                    "tool_call_id": at_path(sent, "id"),
                    "name": call.name,
                    "content": call.result,
                }
                for sent, call in zip(message["tool_calls"], done, strict=True)
            ]
        calls += [call.but(error_code="tool_limit") for call in reply.tool_calls]
        note = (
            "The model was still calling tools after "
            f"{self._spec.max_tool_rounds} rounds, which is the limit."
        )
        totals = {
            name: total_of(replies, name) for name in ("input_tokens", "output_tokens", "cost", "latency_ms")
        }
        thoughts = (text for reply in replies if (text := (reply.extras or {}).get(REASONING)))
        extras: Json = {"note": reply.tool_calls and note, REASONING: "\n\n".join(thoughts)}
        if any(isinstance(text, str) for text in to_send_back):
            extras[REASONING_BY_ROUND] = list(map(as_text, to_send_back))
        held = {name: value for name, value in extras.items() if value}
        return replace(reply, tool_calls=tuple(calls), extras=held or None, **totals)

    async def _carried_out(self, number: int, call: ToolCall, ask: Ask, halt: Halt) -> ToolCall:
        running = partial(self._toolbox.run, call, ask, halt)
        # A writing call is recorded in the ledger before it is sent, so it needs no entry here.
        writes = any(tool.writes for tool in self._spec.tools if tool.name == call.name)
        return await (running() if writes else once(f"tool {number}", ToolCall, running))
