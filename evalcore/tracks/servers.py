"""Sending a templated request to the server of an agent or tool."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalcore.domain.errors import InputError
from evalcore.domain.tracks.requests import KEY, Lookup, Request, Server, as_text
from evalcore.models.network import check_reachable
from evalcore.models.pool import ModelPool
from evalcore.models.transport import Endpoint
from evalcore.parsing.templates import placeholders


@dataclass(frozen=True)
class Servers:
    pool: ModelPool
    _endpoint: Callable[[Server, str], Endpoint]
    live: bool

    def locate(self, request: Request, server: Server | None = None) -> Endpoint:
        """`server` takes the request in place of its own."""
        return self._endpoint(server or request, request.path)

    async def check(self, request: Request, server: Server | None = None) -> None:
        endpoint = self.locate(request, server)
        if not endpoint.key and any(KEY in placeholders(template) for template in request.templates):
            raise InputError(f"A request uses {{key}}, but '{(server or request).home}' has no key.")
        await check_reachable(endpoint.address or "")

    async def send(self, request: Request, endpoint: Endpoint, value_of: Lookup) -> list[Any]:
        """The reply's events: one, unless it is streamed. {key} is the key of this endpoint alone."""
        path, headers, body = request.filled(lambda name: endpoint.key if name == KEY else value_of(name))
        marks = {"X-Evalcore-Evaluation": "true", "X-Evalcore-Mode": "live" if self.live else "proposal"}
        if request.multipart and isinstance(body, dict):
            body, headers = _as_form(body, headers)
        return await self.pool.http(endpoint).exchange(request.method, path, headers | marks, body)


def _as_form(fields: dict[str, Any], headers: dict[str, str]) -> tuple[bytes, dict[str, str]]:
    import httpx

    parts: list[tuple[str, Any]] = []
    for name, value in fields.items():
        # A tuple is a case's files.
        parts += (
            [(name, tuple(file)) for file in value]
            if isinstance(value, tuple)
            else [(name, (None, as_text(value)))]
        )
    form = httpx.Request("POST", "/", files=parts)
    others = {name: value for name, value in headers.items() if name.lower() != "content-type"}
    return form.read(), others | {"Content-Type": form.headers.get("Content-Type", "multipart/form-data")}
