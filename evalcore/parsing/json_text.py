"""JSON as models and other people's servers write it. Whatever is read here can be stored."""

import json
from typing import Any

import orjson
from pydantic_core import from_json, to_json


def read_json(text: str | bytes | bytearray) -> Any:
    """Long integers stay exact. Half an emoji or a bad byte becomes �, and NaN or Infinity null.

    Raises ValueError for what is no JSON.
    """
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError, TypeError:
        decoded = text if isinstance(text, str) else text.decode("utf-8-sig", "replace")
    try:
        lenient = json.loads(decoded, parse_constant=lambda name: None)
        return from_json(whole_characters(json.dumps(lenient, ensure_ascii=False)))
    except RecursionError:
        raise ValueError("It is nested too deeply") from None


def write_json(value: object, *, indented: bool = False) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_INDENT_2 if indented else 0)
    except TypeError:
        # Slower, but it takes integers of any length, and our own values.
        return to_json(value, indent=2 if indented else None, inf_nan_mode="null")


def whole_characters(text: str) -> str:
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
