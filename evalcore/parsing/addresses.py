"""E-mail and web addresses, in which every letter counts but not how they are dressed."""

import re
from urllib.parse import unquote

_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+|(?:https?://|\bwww\.)[^\s<>\"'()\[\]*`]+", re.I
)
_DRESSING = re.compile(r"^(?:https?://)?(?:www\.)?|/?(?:#.*|[.,;:!?]*)$", re.I)


def bare_address(address: str) -> str:
    """Without its scheme, its anchor and any mark at its end."""
    return unquote(_DRESSING.sub("", address)).casefold()


def addresses_in(text: str) -> list[str]:
    if not ("@" in text or "://" in text or "www." in text):
        return []
    return [bare_address(found[0]) for found in _ADDRESS.finditer(text)]


def lacking_address(text: str, *others: str) -> str | None:
    """The first of its addresses that none of the others has, as it stands or with a path after it."""
    if not (wanted := addresses_in(text)):
        return None
    known = unquote("\n".join(others)).casefold()
    return next(
        (own for own in wanted if not re.search(rf"(?<![\w+-]){re.escape(own)}(?![\w-]|\.\w)", known)), None
    )
