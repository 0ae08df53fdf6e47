"""The providers and chat models in litellm's price table, read without importing litellm."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import orjson

_FIRST = ("openai", "anthropic", "gemini", "azure", "mistral", "groq", "openrouter")


@cache
def chat_models() -> dict[str, list[str]]:
    """Model names by provider, the best-known providers first."""
    package = find_spec("litellm")
    path = Path(str(package and package.origin)).with_name("model_prices_and_context_window_backup.json")
    found: dict[str, set[str]] = {provider: set() for provider in _FIRST}
    for name, entry in orjson.loads(path.read_bytes()).items():
        if entry.get("mode") == "chat" and not name.startswith("ft:"):
            provider = entry["litellm_provider"].split("-")[0].removesuffix("_converse")
            found.setdefault(provider, set()).add(name.removeprefix(f"{provider}/"))
    order = [*_FIRST, *sorted(found.keys() - set(_FIRST))]
    return {provider: sorted(found[provider]) for provider in order}
