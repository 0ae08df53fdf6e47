"""Requests to an address: OpenAI-format chat calls, and those of agents and tools."""

import re
from typing import Any
from urllib.parse import urlsplit

from evalcore.domain.tracks.query_keys import revealed
from evalcore.models.network import Network, check_reachable
from evalcore.models.transport import Endpoint, Json, TransportError
from evalcore.parsing.json_text import read_json, write_json


class HttpTransport:
    def __init__(self, endpoint: Endpoint, network: Network) -> None:
        self._address = endpoint.address or ""
        self._hidden = endpoint.hidden
        self._network = network
        network.open()
        self._chat_url = self._url("/chat/completions")
        self._headers = {"Content-Type": "application/json"}
        if endpoint.key:
            self._headers["Authorization"] = f"Bearer {endpoint.key}"

    async def check(self, parameters: Json) -> None:
        await check_reachable(self._address)

    async def prepare(self) -> None:
        return None

    async def send(self, request: Json) -> Json:
        body = request.get("extra_body", {}) | request
        body.pop("extra_body", None)
        return await self._request("POST", self._chat_url, write_json(body))

    async def list_models(self) -> list[str]:
        listed = (await self._request("GET", self._url("/models"), None)).get("data")
        entries = listed if isinstance(listed, list) else []
        return sorted(str(entry["id"]) for entry in entries if isinstance(entry, dict) and "id" in entry)

    async def exchange(self, method: str, path: str, headers: dict[str, str], body: object) -> list[Any]:
        """A request that carries no key but what its own template places. Returns the reply's events."""
        typed = (
            {"Content-Type": "application/json"}
            if body is not None and "content-type" not in map(str.lower, headers)
            else {}
        )
        response = await self._network.fetch(
            method,
            self._url(path),
            typed | headers,
            body if body is None or isinstance(body, bytes) else write_json(body),
        )
        response.check(is_model=False)
        return _events(response.content.decode(errors="replace"), response.content_type)

    def _url(self, path: str) -> str:
        parts, (path, _, query) = urlsplit(self._address), path.partition("?")
        query = "&".join(filter(None, [parts.query, query]))
        return revealed(parts._replace(path=parts.path + path, query=query).geturl(), self._hidden)

    async def _request(self, method: str, url: str, body: bytes | None) -> Json:
        response = await self._network.fetch(method, url, self._headers, body)
        response.check()
        if not isinstance(reply := response.parsed(), dict):
            raise TransportError("transient", f"The reply is not JSON: {reply}", may_be_billed=True)
        return reply


def _events(text: str, content_type: str) -> list[Any]:
    """One JSON value or text, or the several of server-sent events or JSON Lines."""

    def parsed(part: str) -> Any:
        try:
            value = read_json(part)
        except ValueError:
            return part
        # In a stream of plain text, a piece such as " 42" is text too.
        return value if isinstance(value, dict | list) or content_type == "application/json" else part

    if content_type == "text/event-stream":
        blocks = (
            re.findall(r"^data: ?(.*)", block, re.M) for block in re.sub(r"\r\n?", "\n", text).split("\n\n")
        )
        return [parsed("\n".join(lines)) for lines in blocks if lines and lines != ["[DONE]"]]
    whole = parsed(text)
    lines = [parsed(line) for line in text.split("\n") if line.strip()] if isinstance(whole, str) else []
    return lines if lines and all(isinstance(line, dict) for line in lines) else [whole]
