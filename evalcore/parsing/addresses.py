"""E-mail and web addresses, in which every letter counts but not how they are dressed."""

import re
from urllib.parse import unquote

# In ASCII, as Chinese text and dashes adjoin them with no space.
_ADDRESS = re.compile(
    r"(?<![a-z\d.+-])[a-z\d][\w.+-]{0,63}@[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63})+"
    r"|(?:https?://|\bwww\.)[\w.~:/?#@!$&+,;=%-]+",
    re.I | re.ASCII,
)
# An anchor that starts with a slash names a page of its own.
_DRESSING = re.compile(r"^(?:https?://)?(?:www\.)?|(?:\.git|/)?(?:#(?![/!]).*|[.,;:!?_]*)$", re.I)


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
    around = r"(?<![a-z\d+-]){}(?![a-z\d-]|\.(?!git\b)[a-z\d])"
    return next((own for own in wanted if not re.search(around.format(re.escape(own)), known)), None)


def rival_of(address: str, text: str) -> str | None:
    """One of the same kind in the text, other than a part of this one."""
    alike = (own for own in addresses_in(text) if ("@" in own) == ("@" in address))
    return next((own for own in alike if not address.startswith(own)), None)
