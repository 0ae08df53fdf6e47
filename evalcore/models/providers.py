"""The providers and chat models in litellm's price table, read without importing litellm."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson

from evalcore.domain.connections import Price
from evalcore.models.transport import Endpoint

_FIRST = ("openai", "anthropic", "gemini", "azure", "mistral", "groq", "openrouter")


@cache
def _table() -> dict[str, Any]:
    package = find_spec("litellm")
    path = Path(str(package and package.origin)).with_name("model_prices_and_context_window_backup.json")
    kept = ("mode", "litellm_provider", "input_cost_per_token", "output_cost_per_token")
    return {
        name: {key: entry.get(key) for key in kept} for name, entry in orjson.loads(path.read_bytes()).items()
    }


def listed_price(endpoint: Endpoint) -> Price | None:
    """For estimates and budgets. A name at someone's own address says nothing about its price."""
    if endpoint.price or endpoint.route == "http":
        return endpoint.price
    if endpoint.route == "local":
        return Price(input=0, output=0)
    return price_by_name(endpoint.model)


def price_by_name(model: str) -> Price | None:
    entry = _table().get(model) or _table().get(model.partition("/")[2]) or {}
    if entry.get("input_cost_per_token") is None or entry.get("output_cost_per_token") is None:
        return None
    return Price(input=entry["input_cost_per_token"] * 1e6, output=entry["output_cost_per_token"] * 1e6)


@cache
def chat_models() -> dict[str, list[str]]:
    """Model names by provider, the best-known providers first."""
    found: dict[str, set[str]] = {provider: set() for provider in _FIRST}
    for name, entry in _table().items():
        if entry.get("mode") == "chat" and not name.startswith("ft:"):
            provider = entry["litellm_provider"].split("-")[0].removesuffix("_converse")
            found.setdefault(provider, set()).add(name.removeprefix(f"{provider}/"))
    order = [*_FIRST, *sorted(found.keys() - set(_FIRST))]
    return {provider: sorted(found[provider]) for provider in order}
