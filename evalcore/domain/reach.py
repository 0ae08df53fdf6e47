"""What in a track, metric or simulator decides where a call or a key goes."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from evalcore.domain.connections import Connection
from evalcore.domain.prompts import placeholders
from evalcore.domain.requests import KEY, Request, Server, texts_in
from evalcore.domain.tracks import FunctionTrack, ModelSpec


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
    found = {}
    for part in parts_of(value):
        if deed := _deed(part, connections):
            names = {"model", "connection", "base_url", "api_base", "api_key_env"}
            reaching = dict.fromkeys(names, True) | {"params": {"extra_body"}}
            found[part.model_dump_json(include=reaching if isinstance(part, ModelSpec) else None)] = deed
    return found


def _deed(part: BaseModel, connections: Mapping[str, Connection]) -> str | None:
    if is_code(part):
        return "name a Python function"
    if has_own_address(part):
        return "give an address or a key that is not a saved connection's"
    if not (isinstance(part, ModelSpec | Server) and part.connection):
        return None
    connection = connections.get(part.connection)
    if isinstance(part, ModelSpec):
        if connection and not connection.serves_models:
            return f"use '{part.connection}' for a model"
        # For some providers, litellm reads an address from there.
        is_litellm = connection is None or connection.provider
        return "give a provider an 'extra_body'" if is_litellm and part.params.extra_body else None
    if connection is None or connection.serves_models:
        return f"send requests to '{part.connection}', which is no connection for agents or tools"
    if isinstance(part, Request):
        if any(name.lower().endswith("host") for name in part.headers):
            return "name another host in a header"
        # An agent could be asked to repeat it, in a form that no redaction knows.
        if any(KEY in placeholders(text) for _, text in texts_in([part.path, part.body])):
            return "put a connection's key anywhere but in a header"
    return None
