"""Carrying out a model's tool calls. This is the only place from which a tool's request is sent."""

import asyncio
from collections.abc import Mapping
from typing import Any, Protocol

from evalcore.domain.datasets.cases import ToolCall
from evalcore.domain.errors import CallError, InputError
from evalcore.domain.tracks.requests import Request, Server, as_text, at_path
from evalcore.domain.tracks.tools import Effect, EffectState, Tool
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.models.halt import Halt
from evalcore.models.redaction import Redactor
from evalcore.models.transport import TransportError
from evalcore.parsing.json_text import read_json
from evalcore.parsing.templates import placeholders
from evalcore.scorers.automatic import SCENARIOS
from evalcore.tracks.agent_reply import merged
from evalcore.tracks.base import Ask
from evalcore.tracks.servers import Servers


class Ledger(Protocol):
    """The record of a Live run's writes. A write is recorded before it is sent."""

    async def begin(self, ask: Ask, call: ToolCall) -> Effect | int:
        """The new record's id or, if an earlier attempt at this turn made the call, that one's record."""

    async def end(self, effect_id: int, state: EffectState, result: str) -> None: ...


class Toolbox:
    def __init__(self, spec: ModelTrack, servers: Servers, ledger: Ledger | None) -> None:
        self._spec = spec
        self._tools = {tool.name: tool for tool in spec.tools}
        self._servers = servers
        self._ledger = ledger
        self._written_to = {tool.request.home for tool in spec.tools if tool.writes and tool.request}

    async def check(self) -> None:
        if self._servers.live and self._written_to and not self._spec.test_environment:
            raise InputError(
                "A Live run needs a test environment for the tools that write. Add one to the track."
            )
        if self._servers.live and len(self._written_to) > 1:
            raise InputError(
                "The tools write to several servers, and the test environment stands in for only one."
            )
        environment = self._spec.test_environment
        for tool in self._spec.tools:
            if self._servers.live and tool.writes and tool.request and environment:
                own, test = (
                    self._servers.locate(tool.request),
                    self._servers.locate(tool.request, environment),
                )
                # A sandbox may share its address with production, but then it has a key of its own.
                if (own.address, own.key) == (test.address, test.key):
                    raise InputError(
                        f"The test environment is the same server as the tool '{tool.name}' uses."
                    )
            if tool.request and (self._servers.live or not tool.writes):
                await self._servers.check(tool.request, self._server(tool.request))

    async def run(self, call: ToolCall, ask: Ask, halt: Halt) -> ToolCall:
        """The call with its result. A failure is a result too, which the model is told."""
        tool, trouble = self._tools.get(call.name), ask.case.trouble
        if tool is None:
            return call.but(result="Error: there is no such tool.", error_code="unknown_tool")
        missing = [name for name in tool.parameters.get("required", ()) if name not in call.arguments]
        if call.error_code or missing:
            fault = (
                "the arguments are not a JSON object"
                if call.error_code
                else f"{', '.join(missing)} is required"
            )
            return call.but(result=f"Error: {fault}.", error_code="invalid_arguments")
        if trouble and trouble.tool == tool.name:
            return call.but(
                result=SCENARIOS[trouble.error_code].result, error_code=trouble.error_code, proposed=True
            )
        if tool.writes and (trouble or not self._servers.live):
            return call.but(result=tool.result, proposed=True)
        if tool.request is None:
            return call.but(result=tool.result)
        if tool.writes:
            if halt.requested:
                # Whoever stops a Live run wants no more writes, even at the price of this turn.
                raise asyncio.CancelledError
            return await self._write(tool.request, call, ask)
        result, error_code = await self._send(tool.request, self._server(tool.request), call.arguments)
        return call.but(result=result, error_code=error_code)

    async def undo(self, effect: Effect) -> tuple[EffectState, str]:
        """Its new state, and why the record stays or was gone already."""
        tool: Tool = self._tools[effect.tool]
        if effect.state == "sent":
            return effect.state, "It is not known whether this call arrived. Check the test environment."
        if tool.undo is None or self._spec.test_environment is None:
            return effect.state, "The tool has no undo request."
        try:
            result = read_json(effect.result)
        except ValueError:
            result = effect.result
        said, error_code = await self._send(
            tool.undo, self._spec.test_environment, effect.arguments, result=result
        )
        if error_code in ("http_404", "http_410"):
            return "undone", f"The server has no such record. {said}"
        return (effect.state, said) if error_code else ("undone", "")

    def _server(self, request: Request) -> Server:
        # Reads follow the writes, or the model could not find what it has just created.
        is_diverted = self._servers.live and request.home in self._written_to
        return self._spec.test_environment if is_diverted and self._spec.test_environment else request

    async def _write(self, request: Request, call: ToolCall, ask: Ask) -> ToolCall:
        if self._ledger is None or self._spec.test_environment is None:
            raise CallError("A tool writes only in a Live run with a test environment.")
        begun = await self._ledger.begin(ask, call)
        if isinstance(begun, Effect):
            if begun.state not in ("created", "refused") or begun.arguments != call.arguments:
                raise CallError(
                    f"An earlier attempt already called {call.name}, and a writing call is never repeated. "
                    "Undo what the run created and resume, or restart it."
                )
            return call.but(result=begun.result, error_code="refused" if begun.state == "refused" else None)
        result, error_code = await self._send(request, self._spec.test_environment, call.arguments)
        # After a time-out or a server error, the record may or may not be there.
        is_refused = error_code in ("unreachable", "invalid_arguments") or str(error_code).startswith(
            "http_4"
        )
        await self._ledger.end(
            begun, "refused" if is_refused else "sent" if error_code else "created", result
        )
        return call.but(result=result, error_code=error_code)

    async def _send(
        self, request: Request, server: Server, arguments: Mapping[str, Any], **more: object
    ) -> tuple[str, str | None]:
        """The result and any error code, from a single attempt."""
        endpoint = self._servers.locate(request, server)
        redactor = Redactor([endpoint.key], in_query=endpoint.hidden.values())
        values = {**arguments, "arguments": arguments, **more}
        in_path = placeholders(request.path.partition("?")[0])

        def value_of(name: str) -> object:
            value = at_path(values, name)
            # An empty part would turn /records/{id} into a request on all records.
            if name in in_path and value in (None, ""):
                raise CallError(f"There is no value for {{{name}}}.")
            return value

        if request.body is None and request.method in ("POST", "PUT", "PATCH"):
            request = request.model_copy(update={"body": "{arguments}"})
        try:
            async with asyncio.timeout(self._spec.timeout):
                events = await self._servers.send(request, endpoint, value_of)
        except TimeoutError:
            return "Error: the tool did not answer in time.", "timeout"
        except CallError as error:
            return f"Error: {error}", "invalid_arguments"
        except TransportError as failure:
            said = f"HTTP {failure.status}: {failure.detail}" if failure.status else str(failure)
            return (
                f"Error: {redactor.error(said)}",
                f"http_{failure.status}" if failure.status else failure.kind,
            )
        return as_text(redactor.everywhere(merged(events))), None
