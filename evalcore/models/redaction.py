"""Keeping keys out of whatever a server sends back."""

import json
import os
import re
from urllib.parse import quote

_MASK = "[key hidden]"
_SECRET_VARIABLE = re.compile(r"(_KEY|_TOKEN|_SECRET|_PASSWORD)$")
# Local servers take stand-ins such as "ollama" or "EMPTY", and hiding those would alter answers.
_SHORTEST_KEY_IN_ANSWERS = 8


class Redactor:
    def __init__(self, key: str | None, from_environment: bool) -> None:
        """`from_environment` is for litellm, which picks its own key from the environment."""
        keys = {key} if key else set()
        if from_environment:
            found = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
            keys |= {value for value in found if len(value) >= _SHORTEST_KEY_IN_ANSWERS}
        spellings = {
            spelling
            for one in keys
            for spelling in (one, quote(one, safe=""), json.dumps(one)[1:-1], one.replace("/", "\\/"))
        }
        self._keys = sorted(spellings, key=len, reverse=True)
        self._long_keys = [one for one in self._keys if len(one) >= _SHORTEST_KEY_IN_ANSWERS]

    def error(self, text: str) -> str:
        return _without(self._keys, text)

    def answer(self, text: str) -> str:
        return _without(self._long_keys, text)


def _without(keys: list[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, _MASK)
    return text
