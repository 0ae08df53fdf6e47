"""A model with a prompt, looping through its tools."""

from dataclasses import replace

from evalcore.domain.benchmarks import Plan
from evalcore.domain.cases import ToolCall
from evalcore.domain.chat import json_in
from evalcore.domain.requests import as_text
from evalcore.domain.results import REASONING, Reply, total_of
from evalcore.domain.tracks import ModelTrack
from evalcore.models.chat import ChatModel, structured
from evalcore.models.halt import Halt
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

    async def prepare(self) -> None:
        await self._model.prepare()

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        messages = self._messages.build(ask)
        reply, message = await self._model.complete(messages, halt, **self._options)
        if self._spec.tools and reply.tool_calls:
            reply = await self._use_tools(ask, messages, reply, message, halt)
        if self._messages.output_schema and isinstance(fields := json_in(reply.output), dict):
            outputs = {name: as_text(value) for name, value in fields.items()}
            reply = replace(reply, extras=(reply.extras or {}) | {"outputs": outputs})
        return reply

    async def _use_tools(
        self, ask: Ask, messages: list[Json], reply: Reply, message: Json, halt: Halt
    ) -> Reply:
        replies = [reply]
        calls: list[ToolCall] = []
        while reply.tool_calls and len(replies) <= self._spec.max_tool_rounds:
            done = [await self._toolbox.run(call, ask, halt) for call in reply.tool_calls]
            calls += done
            # The message goes back whole, as some providers sign their reasoning in it.
            messages.append({key: value for key, value in message.items() if value is not None})
            messages += [
                {"role": "tool", "tool_call_id": sent.get("id"), "name": call.name, "content": call.result}
                for sent, call in zip(message["tool_calls"], done, strict=True)
            ]
            # A turn that has begun is finished, so that a stop loses none of its calls.
            reply, message = await self._model.complete(messages, Halt(), **self._options)
            replies.append(reply)
        calls += [call.but(error_code="tool_limit") for call in reply.tool_calls]
        note = (
            "The model was still calling tools after "
            f"{self._spec.max_tool_rounds} rounds, which is the limit."
        )
        totals = {
            name: total_of(replies, name) for name in ("input_tokens", "output_tokens", "cost", "latency_ms")
        }
        thoughts = (text for one in replies if (text := (one.extras or {}).get(REASONING)))
        extras = {"note": reply.tool_calls and note, REASONING: "\n\n".join(thoughts)}
        held = {name: value for name, value in extras.items() if value}
        return replace(reply, tool_calls=tuple(calls), extras=held or None, **totals)
