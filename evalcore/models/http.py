"""The transport for OpenAI-compatible addresses: one aiohttp POST a call."""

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
)


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None),
        # Cookies would carry state from one case, or one connection, to the next.
        cookie_jar=aiohttp.DummyCookieJar(),
    )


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

    def _url(self, path: str) -> str:
        parts = urlsplit(self._address)
        return parts._replace(path=parts.path + path).geturl()

    async def _request(self, method: str, url: str, body: bytes | None) -> Json:
        try:
            # A redirect could take the key or the prompt to an address that nobody set up.
            async with self._session.request(
                method, url, data=body, headers=self._headers, proxy=self._proxy, allow_redirects=False
            ) as response:
                content = await _read(response)
        except aiohttp.ClientSSLError as error:
            raise TransportError("fatal", f"No secure connection to {self._address}: {error}") from None
        except aiohttp.ClientConnectorError:
            raise TransportError("unreachable", f"Nothing answers at {self._address}") from None
        except aiohttp.ClientError as error:
            raise TransportError("transient", f"The connection broke ({type(error).__name__})") from None
        if response.status >= 300:
            raise failure_for(response.status, _detail(content), response.headers)
        reply = _object(content)
        if reply is None:
            raise TransportError("transient", f"The reply is not JSON: {_detail(content)}")
        return reply


async def _read(response: aiohttp.ClientResponse) -> bytearray:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > limits.REPLY_BYTES:
            raise TransportError("rejected", f"The reply is over {limits.megabytes(limits.REPLY_BYTES)}")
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
