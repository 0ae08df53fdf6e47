"""An agent behind HTTP."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from typing import Any

from evalcore.chat.placeholders import Placeholders
from evalcore.domain.datasets.documents import Delivery, Document, DocumentInfo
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
from evalcore.tracks.base import Ask, Responder, text_or_file
from evalcore.tracks.messages import context_text, plain_history, with_context
from evalcore.tracks.servers import Servers

_OWN_NAMES = (KEY, "query", "history", "messages", "conversation_id")
_REPLIES = ("before", "reply")
_OF_FILES = ("file.content", "file.base64", "file.name", "file.type", "file.all")


def own_placeholder(name: str) -> bool:
    return name in _OWN_NAMES or name in _OF_FILES or name.partition(".")[0] in _REPLIES


def takes_files(spec: AgentTrack) -> bool:
    names = {name for template in spec.templates for name in templates.placeholders(template)}
    return bool(names & {*_OF_FILES} - {"file.name", "file.type"})


class AgentResponder(Responder):
    def __init__(self, spec: AgentTrack, plan: Plan, servers: Servers) -> None:
        self._spec = spec
        self._servers = servers
        self._placeholders = Placeholders(plan.layout, plan.settings.variables)
        self._used = _used_by(spec)
        self._takes_files = takes_files(spec)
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

    def delivery(self, document: DocumentInfo) -> Delivery:
        remedy = "Put {file.base64} into the request, or {file.content} into a multipart one."
        remedy += " To send the text alone, set its PDF option to 'text'." * bool(document.characters)
        return text_or_file(
            document, remedy, takes_files=self._takes_files, wants_text_only=self._spec.pdf == "text"
        )

    async def reply(self, ask: Ask, halt: Halt) -> Reply:
        return read_reply(self._spec, *await self.exchange(ask, halt))

    async def exchange(self, ask: Ask, halt: Halt) -> tuple[list[Any], float, dict[str, Any]]:
        """The main reply's events with secrets hidden, its seconds, and what went wrong on the way."""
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
        if name in _OF_FILES:
            return _of_files(name, ask.documents)
        if name == "conversation_id":
            return ask.conversation_id
        if name in ("query", "input", "messages"):
            is_placed = any(map(self._placeholders.means_context, self._used))
            query = (
                step.text
                if is_placed
                else with_context(step.text, step, () if self._takes_files else ask.documents)
            )
            return [*plain_history(ask), {"role": "user", "content": query}] if name == "messages" else query
        if name == "history":
            return plain_history(ask)
        if self._placeholders.means_context(name):
            return context_text(step, ask.documents)
        return step.fields.get(name) or self._placeholders.value(name, ask.case, step)


def _of_files(name: str, documents: Sequence[Document]) -> object:
    if name == "file.content":
        return tuple(document.file for document in documents)
    described = [
        {"name": own.info.name, "type": own.info.media_type}
        | (
            {"base64": b64encode(own.file.content).decode()}
            if own.file and name in ("file.base64", "file.all")
            else {}
        )
        for own in documents
    ]
    if name == "file.all":
        return described
    if len(documents) != 1:
        raise CallError(
            f"{{{name}}} is for one document, and the case has {len(documents)}. "
            "{file.all} lists any number."
        )
    return described[0][name.removeprefix("file.")]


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
    is_varied = any(name in ("query", "messages", *_OF_FILES) or not own_placeholder(name) for name in used)
    if not (is_varied or takes_files(spec)):
        raise InputError("The request has no {query}, so every case would send the same.")
    if not spec.before and any(name.startswith("before.") for name in used):
        raise InputError("The request uses {before…}, but there is no request before it.")
