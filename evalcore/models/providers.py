"""The providers and chat models in litellm's price table, read without importing litellm."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson

from evalcore.domain.runs.results import token_count
from evalcore.domain.tracks.connections import Price
from evalcore.models.transport import Endpoint

_FIRST = ("openai", "anthropic", "gemini", "azure", "mistral", "groq", "openrouter")
# litellm cannot call these as plain chat models, or only after a sign-in at the terminal.
_NOT_OFFERED = ("anyscale", "fal_ai", "github_copilot", "scaledown")
_KIND_OF_MODEL = re.compile(r"(?<=^vertex_ai)-.*|_converse$")
_TEXT_ONLY = re.compile(r"(^|/)(gpt-3\.5|gpt-4(-0613)?$|o3-mini|deepseek-)")
_RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached_input": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
_DEARER_ABOVE = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


class _TieredPrice(Price):
    # By the prompt's length beyond which each holds, for the whole call.
    tiers: dict[int, Price]

    def for_prompt(self, input_tokens: float) -> Price:
        return self.tiers[max((start for start in self.tiers if input_tokens > start), default=0)]


@cache
def _table() -> dict[str, Any]:
    package = find_spec("litellm")
    path = Path(str(package and package.origin)).with_name("model_prices_and_context_window_backup.json")
    table: dict[str, Any] = orjson.loads(path.read_bytes())
    return table


def _entry(model: str) -> dict[str, Any]:
    return _table().get(model) or _table().get(model.partition("/")[2]) or {}


def longest_answer(endpoint: Endpoint) -> int | None:
    return (
        token_count(_entry(endpoint.model).get("max_output_tokens")) if endpoint.route == "litellm" else None
    )


def may_take_images(endpoint: Endpoint) -> bool:
    """False only where that is known. The table often leaves it unsaid, also for models that do."""
    if endpoint.route != "litellm":
        return endpoint.route != "local"
    entry = _entry(endpoint.model)
    return bool(entry.get("supports_vision", not (entry and _TEXT_ONLY.search(endpoint.model))))


def listed_price(endpoint: Endpoint) -> Price | None:
    """For estimates and budgets. A name at someone's own address says nothing about its price."""
    if endpoint.price or endpoint.route == "http":
        return endpoint.price
    if endpoint.route == "local":
        return Price(input=0, output=0)
    return price_by_name(endpoint.model)


@cache
def price_by_name(model: str) -> Price | None:
    entry = _entry(model)
    listed = {int(tier["range"][0]): tier for tier in entry.get("tiered_pricing") or () if "range" in tier}
    for found in filter(None, map(_DEARER_ABOVE.fullmatch, entry)):
        listed[int(found[2]) * 1000] = {
            key: entry.get(key + found[1], entry.get(key)) for key in _RATES.values()
        }
    rates = {
        start: {name: tier[key] * 1e6 for name, key in _RATES.items() if tier.get(key) is not None}
        for start, tier in ({0: entry} | listed).items()
    }
    if not all(tier.keys() >= {"input", "output"} for tier in rates.values()):
        return None
    return _TieredPrice(**rates[0], tiers={start: Price(**tier) for start, tier in rates.items()})


@cache
def chat_models() -> dict[str, list[str]]:
    """Model names by provider, the best-known providers first."""
    found: dict[str, set[str]] = {provider: set() for provider in _FIRST}
    for name, entry in _table().items():
        if entry.get("mode") == "chat" and not name.startswith("ft:"):
            provider = _KIND_OF_MODEL.sub("", entry["litellm_provider"])
            found.setdefault(provider, set()).add(name.removeprefix(f"{provider}/"))
    order = [*_FIRST, *sorted(found.keys() - {*_FIRST, *_NOT_OFFERED})]
    return {provider: sorted(found[provider]) for provider in order}
