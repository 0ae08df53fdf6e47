"""Fetching a linked source: any http(s) address, or a Google Sheet shared by link."""

import re
import time
from http.client import HTTPException
from pathlib import PurePosixPath
from urllib import request
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit

from evalcore.domain import limits
from evalcore.domain.errors import InputError
from evalcore.formats.tables.reader import Source, refuse_over

_SHEET = re.compile(r"https://docs\.google\.com/spreadsheets/(?:u/\d+/)?d/(?!e/)([\w-]+)")
_SILENCE_SECONDS = 20
_TOTAL_SECONDS = 300
_SHARING = "If it is a Google Sheet, share it with anyone who has the link."


def download_address(url: str) -> str:
    if sheet := _SHEET.match(url):
        tab = re.search(r"[?#&]gid=(\d+)", url)
        return f"https://docs.google.com/spreadsheets/d/{sheet[1]}/export?format=csv" + (
            f"&gid={tab[1]}" if tab else ""
        )
    return quote(url, safe="%/:?#[]@!$&'()*+,;=")


def fetch(url: str) -> Source:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or parts.username:
            raise InputError("A link starts with http:// or https://, and holds no password.")
        with _opener().open(download_address(url), timeout=_SILENCE_SECONDS) as response:
            if response.headers.get_content_type() == "text/html":
                raise InputError(f"The link leads to a web page, not to a file. {_SHARING}")
            refuse_over(response.length or 0, limits.FILE_BYTES, "The linked file")
            data, deadline = bytearray(), time.monotonic() + _TOTAL_SECONDS
            while chunk := response.read1(limits.MEGABYTE):
                data += chunk
                refuse_over(len(data), limits.FILE_BYTES, "The linked file")
                if time.monotonic() > deadline:
                    raise TimeoutError("it took too long")
            if response.length:
                raise HTTPException("the download broke off")
            name = response.headers.get_filename() or PurePosixPath(unquote(parts.path)).name
    except HTTPError as error:
        raise InputError(f"The link answers with HTTP {error.code}. {_SHARING}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"The link cannot be read: {getattr(error, 'reason', error)}.") from None
    return Source(name or "linked", bytes(data))


def _opener() -> request.OpenerDirector:
    """Speaks HTTP alone, so that a redirect cannot lead to a file or an FTP server."""
    opener = request.OpenerDirector()
    for handler in (
        request.ProxyHandler,
        request.HTTPHandler,
        request.HTTPSHandler,
        request.HTTPRedirectHandler,
        request.HTTPDefaultErrorHandler,
        request.HTTPErrorProcessor,
        request.UnknownHandler,
    ):
        opener.add_handler(handler())
    return opener
