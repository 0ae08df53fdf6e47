"""Requests' bodies: their limit, their compression and their type."""

import re
import zlib

import numpy as np
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evalcore.domain import limits
from evalcore.domain.errors import InputError

_UPLOADS = {"/datasets/import": limits.FILE_BYTES, "/documents": limits.DOCUMENT_BYTES}
# Their reader has a limit of its own, and one bad entry does not cost the others.
_READ_BY_ENTRY = ("/turns", "/feedback", "/traces")
_TEXT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.S)


def _too_large(most: int) -> HTTPException:
    return HTTPException(413, f"The body is over the limit of {most:,} bytes. Send it in parts.")


class BodyLimit:
    """Refuses by the stated length before anything is read, and by the real one while it is."""

    def __init__(self, app: ASGIApp, most: int = limits.REQUEST_BYTES) -> None:
        self._app = app
        self._most = most

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        uploads = (size + limits.MEGABYTE for path, size in _UPLOADS.items() if scope["path"].endswith(path))
        most, received = next(uploads, self._most), 0
        stated = Headers(scope=scope).get("content-length", "")

        async def receive_within_limit() -> Message:
            nonlocal received
            if stated.isdigit() and int(stated) > most:
                raise _too_large(most)
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise _too_large(most)
            return message

        await self._app(scope, receive_within_limit, send)


class JsonByDefault:
    """curl's -d calls everything a form, and the API takes no forms but uploads."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, body = MutableHeaders(scope=scope), bytearray()
        if headers.get("content-type", "").partition(";")[0] in ("", "application/x-www-form-urlencoded"):
            headers["content-type"] = "application/json"

        async def receive_shallow() -> Message:
            body.extend((message := await receive()).get("body", b""))
            if not message.get("more_body") and _depth(body) > limits.NESTING:
                raise HTTPException(422, f"The body is nested more than {limits.NESTING} levels deep.")
            return message

        is_parsed = "json" in headers["content-type"] and not scope["path"].endswith(_READ_BY_ENTRY)
        await self._app(scope, receive_shallow if is_parsed else receive, send)


def _depth(body: bytearray) -> int:
    brackets = np.frombuffer(_TEXT.sub(b"", body), np.uint8)
    steps = np.isin(brackets, list(b"[{")).astype(np.int8) - np.isin(brackets, list(b"]}"))
    return int(steps.cumsum(dtype=np.int32).max(initial=0))


async def plain_body(request: Request) -> bytes:
    body, encoding = await request.body(), request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return body
    if encoding not in ("gzip", "deflate"):
        raise HTTPException(415, "A body can be compressed with gzip or deflate.")
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        plain = unpacker.decompress(body, limits.REQUEST_BYTES + 1)
    except zlib.error:
        raise InputError(f"The body is not valid {encoding}.") from None
    if len(plain) > limits.REQUEST_BYTES:
        raise _too_large(limits.REQUEST_BYTES)
    if not unpacker.eof or unpacker.unused_data:
        raise InputError(f"The body is not one whole {encoding} stream.")
    return plain
