"""What the three transports share: their interface, and how a failure is classified."""

import asyncio
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Literal, Protocol
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from evalcore.domain import limits
from evalcore.domain.connections import Price
from evalcore.domain.errors import InputError

Json = dict[str, Any]
FailureKind = Literal["refused", "unreachable", "timeout", "transient", "rejected", "fatal"]

_OUT_OF_CREDIT = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|billing[_ ]hard[_ ]limit", re.I
)
_BAD_KEY = re.compile(r"api[_ ]key[_ ](not valid|invalid)|(invalid|incorrect)[_ ]api[_ ]key", re.I)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Endpoint:
    """A model with its address and key looked up."""

    route: Literal["http", "litellm", "local"]
    model: str
    address: str | None = None
    key: str | None = field(default=None, repr=False)
    # As the user entered it.
    price: Price | None = None


class TransportError(Exception):
    def __init__(self, kind: FailureKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.status: int | None = None
        self.detail = ""


class Transport(Protocol):
    async def check(self, parameters: Json) -> None:
        """Raise InputError for what is known to fail, without calling the model."""

    async def prepare(self) -> None:
        """Do the slow work that comes before the first call."""

    async def send(self, request: Json) -> Json:
        """Send an OpenAI-format request and return the reply in that format."""


def too_long() -> TransportError:
    return TransportError("rejected", f"The reply is over {limits.megabytes(limits.REPLY_BYTES)}")


def failure_for(status: int, detail: str, headers: Mapping[str, str]) -> TransportError:
    failure = _classified(status, detail, headers)
    failure.status, failure.detail = status, detail
    return failure


def _classified(status: int, detail: str, headers: Mapping[str, str]) -> TransportError:
    said = f"HTTP {status}: {detail}" if detail else f"HTTP {status}"
    if status == 402 or (status < 500 and _OUT_OF_CREDIT.search(detail)):
        return TransportError("fatal", f"The quota or credit is used up ({said})")
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(detail)):
        return TransportError("fatal", f"The key is missing or was not accepted ({said})")
    if status in (404, 405):
        return TransportError("fatal", f"The server knows no such model or address ({said})")
    if 300 <= status < 400:
        return TransportError("fatal", f"The address redirects; use the final one (HTTP {status})")
    if status in (429, 529):
        return TransportError("refused", f"The rate limit was reached ({said})", _retry_after(headers))
    if status >= 500 or status in (408, 409):
        return TransportError("transient", f"The server failed ({said})", _retry_after(headers))
    return TransportError("rejected", f"The request was rejected ({said})")


def proxy_for(address: str) -> str | None:
    parts = urlsplit(address)
    if parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc):
        return None
    return getproxies().get(parts.scheme)


async def check_reachable(address: str) -> None:
    """Open and close a connection, which costs nothing and needs no permission."""
    parts = urlsplit(proxy_for(address) or address)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            _, writer = await asyncio.open_connection(parts.hostname, port)
    except OSError, UnicodeError:
        raise InputError(
            f"Nothing answers at {address}. Check the address and that the server is running."
        ) from None
    writer.close()


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
