"""A key can stand in an address's query under any name, so every value that could be one gets a stand-in."""

import re
from collections.abc import Callable, Mapping
from typing import Any

STAND_IN = re.compile(r"(?<==)hidden-[0-9a-f]{12}(?![^&#])")

_ADDRESSES = ("address", "api_base", "base_url", "path", "url")
# Shorter values are settings such as `true`. A placeholder is filled later.
_LONG_VALUE = re.compile(r"(?<=[?&])(?P<name>[^=&#?]+)=(?P<value>[^&#{}]{8,})(?![^&#])")
_NO_KEY = re.compile(r"(api-version|gid|usp)=.*|.*=(\d{4}-\d\d-\d\d\D*|hidden-[0-9a-f]{12})")


def with_stand_ins(value: Any, stand_in: Callable[[str], str], name: str = "") -> Any:
    """A JSON value whose addresses have `stand_in` of each such value in its place."""
    if isinstance(value, dict):
        # What a request's body holds is no address of ours.
        return {
            key: item
            if key.endswith(("body", "variables", "parameters"))
            else with_stand_ins(item, stand_in, key)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [with_stand_ins(item, stand_in) for item in value]
    if not (name in _ADDRESSES and isinstance(value, str) and "?" in value):
        return value
    return _LONG_VALUE.sub(
        lambda found: (
            found[0] if _NO_KEY.fullmatch(found[0]) else f"{found['name']}={stand_in(found['value'])}"
        ),
        value,
    )


def revealed(address: str, values: Mapping[str, str]) -> str:
    """Only these `values`, so that a case's text cannot ask for another address's key."""
    return STAND_IN.sub(lambda found: values.get(found[0], found[0]), address) if values else address
