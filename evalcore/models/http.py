"""Requests to an address through aiohttp: OpenAI-format chat calls, and those of agents and tools."""

import re
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import orjson

from evalcore.domain import limits
from evalcore.models.transport import (
    Endpoint,
    Json,
    TransportError,
    check_reachable,
    failure_for,
    proxy_for,
    too_long,
)


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None),
        # Cookies would carry state from one case, or one connection, to the next.
        cookie_jar=aiohttp.DummyCookieJar(),
        middlewares=[_only_once],
    )


async def _only_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After these errors aiohttp would silently send a PUT or DELETE again."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _broken(error) from None


def _broken(error: aiohttp.ClientError) -> TransportError:
    return TransportError("transient", f"The connection broke ({type(error).__name__})")


class HttpTransport:
    def __init__(self, endpoint: Endpoint, session: aiohttp.ClientSession) -> None:
        self._address = endpoint.address or ""
        self._session = session
        self._proxy = proxy_for(self._address)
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
        return await self._request("POST", self._chat_url, orjson.dumps(body))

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
        content, kind = await self._fetch(
            method, self._url(path), typed | headers, None if body is None else orjson.dumps(body)
        )
        return _events(content.decode(errors="replace"), kind)

    def _url(self, path: str) -> str:
        parts, (path, _, query) = urlsplit(self._address), path.partition("?")
        return parts._replace(
            path=parts.path + path, query="&".join(filter(None, [parts.query, query]))
        ).geturl()

    async def _request(self, method: str, url: str, body: bytes | None) -> Json:
        content, _ = await self._fetch(method, url, self._headers, body)
        reply = _object(content)
        if reply is None:
            raise TransportError("transient", f"The reply is not JSON: {_detail(content)}")
        return reply

    async def _fetch(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None
    ) -> tuple[bytearray, str]:
        try:
            # A redirect could take the key or the prompt to an address that nobody set up.
            async with self._session.request(
                method, url, data=body, headers=headers, proxy=self._proxy, allow_redirects=False
            ) as response:
                content = await _read(response)
        except aiohttp.ClientSSLError as error:
            raise TransportError("fatal", f"No secure connection to {self._address}: {error}") from None
        except aiohttp.ClientConnectorError:
            raise TransportError("unreachable", f"Nothing answers at {self._address}") from None
        except aiohttp.ClientError as error:
            raise _broken(error) from None
        if response.status >= 300:
            raise failure_for(response.status, _detail(content), response.headers)
        return content, response.content_type


def _events(text: str, content_type: str) -> list[Any]:
    """One JSON value or text, or the several of server-sent events or JSON Lines."""

    def parsed(part: str) -> Any:
        try:
            value = orjson.loads(part)
        except orjson.JSONDecodeError:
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


async def _read(response: aiohttp.ClientResponse) -> bytearray:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > limits.REPLY_BYTES:
            raise too_long()
    return content


def _object(content: bytearray) -> Json | None:
    try:
        parsed = orjson.loads(content)
    except orjson.JSONDecodeError:
        return None
    return parsed if isinstance(parsed, dict) else None


def _detail(content: bytearray) -> str:
    error = (_object(content) or {}).get("error")
    if isinstance(error, dict) and error.get("message"):
        code = error.get("code") or error.get("type")
        return f"{error['message']} [{code}]" if isinstance(code, str) else str(error["message"])
    return content.decode(errors="replace")
