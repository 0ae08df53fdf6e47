"""An agent behind HTTP."""

from functools import partial
from typing import Any

from evalcore.chat.placeholders import Placeholders
from evalcore.domain.errors import CallError, InputError
from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.runs.results import RETRIED, Reply
from evalcore.domain.text import excerpt
from evalcore.domain.tracks.requests import KEY, Request, as_text, at_path
from evalcore.domain.tracks.tracks import AgentTrack
from evalcore.models.halt import Halt
from evalcore.models.redaction import Redactor
from evalcore.models.transport import TransportError
from evalcore.parsing import templates
from evalcore.tracks.agent_reply import merged, read_reply
from evalcore.tracks.base import Ask, Responder
from evalcore.tracks.messages import context_text, plain_history, with_context
from evalcore.tracks.servers import Servers

_OWN_NAMES = (KEY, "query", "history", "messages", "conversation_id")
_REPLIES = ("before", "reply")


def own_placeholder(name: str) -> bool:
    return name in _OWN_NAMES or name.partition(".")[0] in _REPLIES


class AgentResponder(Responder):
    def __init__(self, spec: AgentTrack, plan: Plan, servers: Servers) -> None:
        self._spec = spec
        self._servers = servers
        self._placeholders = Placeholders(plan.layout, plan.settings.variables)
        self._used = _used_by(spec)
        endpoints = {request.home: servers.locate(request) for request in spec.requests}
        self._callers = {
            # In a Live run the agent may write, so a request that it may have taken is not repeated.
            home: servers.pool.caller(
                home, endpoint, plan.settings.concurrency, spec.timeout, may_repeat=not servers.live
            )
            for home, endpoint in endpoints.items()
        }

    async def check(self) -> None:
        check_templates(self._spec, self._placeholders)
        for request in self._spec.requests:
            await self._servers.check(request)

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        return read_reply(self._spec, *await self.exchange(ask, halt))

    async def exchange(self, ask: Ask, halt: Halt) -> tuple[list[Any], float, dict[str, Any]]:
        """The main reply's events with secrets hidden, its seconds, and what went wrong on the way."""
        if any(document.image for document in ask.documents):
            raise CallError("An HTTP agent cannot be given an image.")
        replies: dict[str, Any] = {}
        # The agent is what is being tested, so a failure that a retry hid is still a finding.
        retried: list[str] = []
        endpoints = list(map(self._servers.locate, self._spec.requests))
        secrets = [endpoint.key for endpoint in endpoints]
        in_query = [value for endpoint in endpoints for value in endpoint.hidden.values()]
        value_of = partial(self._value, ask, replies)

        async def send(request: Request, halt: Halt) -> tuple[list[Any], float]:
            secrets.extend(
                as_text(value_of(name)) for name in request.secret_placeholders if name.startswith("before")
            )

            async def attempt() -> list[Any]:
                events = await self._servers.send(request, self._servers.locate(request), value_of)
                # A stream that has begun can no longer fail by its status.
                for event in events[1:]:
                    if isinstance(event, dict) and (event.get("error") or event.get("type") == "error"):
                        raise TransportError("transient", f"The stream ended in an error: {as_text(event)}")
                return events

            return await self._callers[request.home].call(
                attempt, Redactor(secrets, in_query=in_query), halt, retried
            )

        if self._spec.before:
            replies["before"] = merged((await send(self._spec.before, halt))[0])
        events, seconds = await send(self._spec.http, halt)
        replies["reply"], note = merged(events), ""
        if self._spec.after:
            try:
                # The answer is there, so neither a stop nor a failed clean-up may cost it.
                await send(self._spec.after, Halt())
            except CallError as error:
                note = f"The request after this turn failed. {error}"
        return (
            Redactor(secrets, in_query=in_query).everywhere(events),
            seconds,
            {"note": note, RETRIED: retried},
        )

    def _value(self, ask: Ask, replies: dict[str, Any], name: str) -> object:
        step = ask.steps[-1]
        if name.partition(".")[0] in _REPLIES:
            if (value := at_path(replies, name)) is None:
                raise CallError(
                    f"There is nothing at {{{name}}}. "
                    f"The earlier reply has {excerpt(', '.join(_paths(replies)), 300)}."
                )
            return value
        if name == "conversation_id":
            return ask.conversation_id
        if name in ("query", "input", "messages"):
            is_placed = any(map(self._placeholders.means_context, self._used))
            query = step.text if is_placed else with_context(step.text, step, ask.documents)
            return [*plain_history(ask), {"role": "user", "content": query}] if name == "messages" else query
        if name == "history":
            return plain_history(ask)
        if self._placeholders.means_context(name):
            return context_text(step, ask.documents)
        return step.fields.get(name) or self._placeholders.value(name, ask.case, step)


def _paths(value: Any, path: str = "") -> list[str]:
    if not isinstance(value, dict):
        return [f"{{{path[1:]}}}"]
    return [found for key, item in value.items() for found in _paths(item, f"{path}.{key}")]


def _used_by(spec: AgentTrack) -> list[str]:
    return [name for template in spec.http.templates for name in templates.placeholders(template)]


def check_templates(spec: AgentTrack, known: Placeholders) -> None:
    used = _used_by(spec)
    for template in spec.templates:
        known.check(template, also=own_placeholder)
    if not any(name in ("query", "messages") or not own_placeholder(name) for name in used):
        raise InputError("The request has no {query}, so every case would send the same.")
    if not spec.before and any(name.startswith("before.") for name in used):
        raise InputError("The request uses {before…}, but there is no request before it.")
