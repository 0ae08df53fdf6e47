"""The one way out to a server, for every route: proxies, certificates and the limit on a reply's size."""

import asyncio
import os
import ssl
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from evalcore.domain import limits
from evalcore.domain.errors import InputError
from evalcore.models.failures import detail_of, failure_for
from evalcore.models.transport import TransportError
from evalcore.parsing.json_text import read_json

if TYPE_CHECKING:
    import aiohttp
    from yarl import URL

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CONNECT_SECONDS = 5
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content_type: str
    content: bytearray

    def parsed(self) -> Any:
        """Its JSON, or else its text."""
        try:
            return read_json(self.content)
        except ValueError:
            return self.content.decode(errors="replace")

    def check(self, *, is_model: bool = True) -> None:
        if self.status >= 300:
            raise failure_for(self.status, detail_of(self.parsed()), self.headers, is_model=is_model)


class Network:
    """Lives in one event loop. aiohttp is imported only by runs that need it."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._options: dict[str, dict[str, Any]] = {}

    def open(self) -> aiohttp.ClientSession:
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None),
            # Cookies would carry state from one case, or one connection, to the next.
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self._session

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def fetch(
        self, method: str, url: str | URL, headers: Mapping[str, str], body: bytes | None
    ) -> Response:
        import aiohttp

        origin = origin_of(str(url))
        if origin not in self._options:
            trust = {"ssl": _trust(*map(os.environ.get, _BUNDLE_VARIABLES))} if origin[4] == "s" else {}
            # A redirect could take the key or the prompt to an address that nobody set up.
            self._options[origin] = {"proxy": proxy_for(origin), "allow_redirects": False, **trust}
        # aiohttp never repeats a POST by itself.
        guards = () if method == "POST" else (_only_once,)
        try:
            async with self.open().request(
                method, url, data=body, headers=headers, middlewares=guards, **self._options[origin]
            ) as response:
                return Response(
                    response.status, response.headers, response.content_type, await _read(response)
                )
        except aiohttp.ClientConnectorCertificateError as error:
            cause = getattr(error.certificate_error, "verify_message", None) or error.certificate_error
            raise TransportError(
                "fatal",
                f"The certificate of {origin} is not trusted ({cause}). "
                "Add its issuer to the system's certificates, or name its file in SSL_CERT_FILE.",
            ) from None
        except aiohttp.ClientSSLError as error:
            raise TransportError("fatal", f"No secure connection to {origin}: {error.os_error}") from None
        except aiohttp.ClientHttpProxyError as error:
            raise TransportError("unreachable", f"The proxy refused {origin} (HTTP {error.status})") from None
        except aiohttp.ClientConnectorError:
            raise TransportError("unreachable", _nothing_answers(origin)) from None
        except aiohttp.ClientError as error:
            raise _broken(error) from None


@lru_cache
def origin_of(address: str) -> str:
    """What a message may say of an address, whose query may hold a key."""
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc}"


def proxy_for(address: str) -> str | None:
    parts, proxies = urlsplit(address), getproxies()
    if parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc):
        return None
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


async def check_reachable(address: str) -> None:
    """Open and close a connection, which costs nothing and needs no permission."""
    parts = urlsplit(proxy_for(address) or address)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(parts.hostname, port)
    except OSError, UnicodeError:
        said = _nothing_answers(address.partition("?")[0])
        raise InputError(f"{said}. Check the address and that the server is running.") from None
    writer.close()


def _nothing_answers(address: str) -> str:
    proxy = proxy_for(address)
    return f"Nothing answers at {f'the proxy {urlsplit(proxy).hostname}, for ' if proxy else ''}{address}"


@cache
def _trust(*bundles: str | None) -> ssl.SSLContext:
    import certifi
    import truststore

    # On Linux the system's certificates are OpenSSL's, which truststore would load again for each connection.
    context = ssl.create_default_context() if sys.platform == "linux" else truststore.SSLContext()
    for bundle in filter(None, (certifi.where(), *bundles)):
        try:
            context.load_verify_locations(bundle)
        except OSError as error:
            raise TransportError("fatal", f"The certificates in {bundle} cannot be read: {error}") from None
    return context


async def _only_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After these errors aiohttp would silently send a PUT or DELETE again."""
    import aiohttp

    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _broken(error) from None


def _broken(error: aiohttp.ClientError) -> TransportError:
    return TransportError("transient", f"The connection broke ({type(error).__name__})", may_be_billed=True)


async def _read(response: aiohttp.ClientResponse) -> bytearray:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > limits.REPLY_BYTES:
            said = f"The reply is over {limits.megabytes(limits.REPLY_BYTES)}"
            raise TransportError("rejected", said, may_be_billed=True)
    return content
