"""What in a track, metric or simulator decides where a call or a key goes."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from evalcore.domain.tracks.connections import Connection
from evalcore.domain.tracks.query_keys import STAND_IN
from evalcore.domain.tracks.requests import KEY, Request, Server, texts_in
from evalcore.domain.tracks.tracks import AgentTrack, FunctionTrack, ModelSpec
from evalcore.parsing.templates import placeholders

# What it does, in words, and what tells it from others of its kind.
Choice = tuple[str, object]

_OWN_ADDRESS = "give an address or a key that is not a saved connection's"


def parts_of(value: object) -> Iterator[BaseModel]:
    """A value, and every value within it."""
    if isinstance(value, BaseModel):
        yield value
        value = list(vars(value).values())
    for item in value if isinstance(value, list | tuple) else ():
        yield from parts_of(item)


def is_code(part: BaseModel) -> bool:
    """A function as a track or as a metric."""
    return FunctionTrack.model_fields.keys() <= type(part).model_fields.keys()


def has_own_address(part: BaseModel) -> bool:
    is_local = isinstance(part, ModelSpec) and part.is_local and not part.api_key_env
    return isinstance(part, ModelSpec | Server) and not (part.connection or is_local)


def admin_choices(value: object, connections: Mapping[str, Connection]) -> dict[str, str]:
    """Each choice in it that only an admin may make, as a text that identifies it, with what it does."""
    return {
        repr((deed, choice)): deed for part in parts_of(value) for deed, choice in _choices(part, connections)
    }


def _choices(part: BaseModel, connections: Mapping[str, Connection]) -> Iterator[Choice]:
    if is_code(part):
        yield "name a Python function", part.model_dump_json()
    elif isinstance(part, ModelSpec):
        yield from _of_model(part, connections.get(part.connection or ""))
    elif isinstance(part, Server):
        yield from _of_server(part, connections.get(part.connection or ""))
    elif isinstance(part, AgentTrack) and part.before and _outside_headers(part.before, KEY):
        # What a login gives back is as good as the key.
        for request in filter(None, (part.http, part.after)):
            for place in _outside_headers(request, "before"):
                yield "put a login's reply anywhere but in a header", place


def _of_model(spec: ModelSpec, connection: Connection | None) -> Iterator[Choice]:
    if has_own_address(spec):
        # Without `base_url`, the model's name picks the provider, and so the address and the key.
        yield _OWN_ADDRESS, (spec.base_url or spec.model, spec.api_base, spec.api_key_env)
    if connection and not connection.serves_models:
        yield f"use '{connection.name}' for a model", None
    is_litellm = not (spec.base_url or spec.is_local or (connection and not connection.provider))
    if is_litellm and spec.params.extra_body:
        yield "give a provider an 'extra_body'", (spec.connection, spec.model, spec.params.extra_body)


def _of_server(server: Server, connection: Connection | None) -> Iterator[Choice]:
    if not server.connection:
        yield _OWN_ADDRESS, (server.base_url, server.api_key_env, "for requests")
    elif connection is None or connection.serves_models:
        deed = f"send requests to '{server.connection}', which is no connection for agents or tools"
        yield deed, server.model_dump(include={"method", "path"})
    if isinstance(server, Request):
        if STAND_IN.search(server.path):
            yield "use a hidden value in another request", (server.home, server.path)
        for header in (item for item in server.headers.items() if item[0].lower().endswith("host")):
            yield "name another host in a header", (server.home, header)
        for place in _outside_headers(server, KEY):
            yield "put a connection's key anywhere but in a header", place


def _outside_headers(request: Request, secret: str) -> list[object]:
    """An agent could be asked to repeat what is there, in a form that no redaction knows."""
    return [
        (request.home, request.api_key_env, request.method, request.path, name, text)
        for name, text in texts_in([request.path, request.body])
        if any(placeholder.partition(".")[0] == secret for placeholder in placeholders(text))
    ]
