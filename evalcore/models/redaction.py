"""Keeping keys out of whatever a server sends back."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote

_MASK = "[key hidden]"
_SECRET_VARIABLE = re.compile(r"(_KEY|_TOKEN|_SECRET|_PASSWORD)$")
# Local servers take stand-ins such as "ollama" or "EMPTY", and hiding those would alter answers.
_SHORTEST_KEY_IN_ANSWERS = 8
_LIKE_A_KEY = re.compile(r"(?=.*\d)\S{20,}")


class Redactor:
    def __init__(
        self, known: Iterable[str | None], from_environment: bool = False, in_query: Iterable[str] = ()
    ) -> None:
        """`from_environment` is for litellm and functions, which pick their own keys from it."""
        keys = {key for key in known if key}
        if from_environment:
            found = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
            keys |= {value for value in found if len(value) >= _SHORTEST_KEY_IN_ANSWERS}
        doubtful = {spelling for value in in_query for spelling in (value, unquote(value))}
        self._keys = _spellings(keys | doubtful)
        # A query's value may be a plain word, which an answer must keep unless it repeats the query.
        keys |= {value if _LIKE_A_KEY.fullmatch(value) else f"={value}" for value in doubtful}
        self._long_keys = [
            spelling for spelling in _spellings(keys) if len(spelling) >= _SHORTEST_KEY_IN_ANSWERS
        ]

    def error(self, text: str) -> str:
        return _without(self._keys, text)

    def everywhere(self, value: Any) -> Any:
        """In every text of a JSON value."""
        if isinstance(value, str):
            return _without(self._long_keys, value)
        if isinstance(value, dict) and self._long_keys:
            return {self.everywhere(name): self.everywhere(item) for name, item in value.items()}
        return [self.everywhere(item) for item in value] if isinstance(value, list) else value


def _spellings(keys: set[str]) -> list[str]:
    spelled = {
        spelling
        for secret in keys
        for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], secret.replace("/", "\\/"))
    }
    return sorted(spelled, key=len, reverse=True)


def _without(keys: list[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, _MASK)
    return text
