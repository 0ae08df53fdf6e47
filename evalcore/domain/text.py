"""Small text helpers that several layers share."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from difflib import get_close_matches

# Chinese and Japanese characters, for a pattern's character class. No spaces part their words.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
FIGURE = re.compile(r"\d+(?:[.,]\d+)*")

_SEPARATORS = re.compile(r"[\s_\-]+")
_NO_LETTER = re.compile(r"[\W_]+")


def composed(text: str) -> str:
    """The text with each accent joined to its letter, as a keyboard types it."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def name_key(name: str) -> str:
    """A column name with its letter case and spacing taken out."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name)).casefold()


def count_of(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(names: Iterable[object]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    alike = get_close_matches(typed, sorted(known), 2)
    return f" Did you mean {' or '.join(map(repr, alike))}?" if alike else ""


def excerpt(text: str, length: int = 80) -> str:
    """The start of a text on one line, ending in an ellipsis where there is more."""
    line = " ".join(text[: length * 4].split())
    is_whole = len(line) <= length and len(text) <= length * 4
    return line if is_whole else line[: length - 1].rstrip() + "…"


def unused_name(name: str, taken: Container[str], pattern: str = "{} ({})") -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = pattern.format(name, number)
    return candidate


def distinct[K](labels: Mapping[K, str]) -> dict[K, str]:
    """A later one of equal labels gets a number."""
    keys: dict[str, K] = {}
    for key, label in labels.items():
        keys[unused_name(label, keys)] = key
    return {key: label for label, key in keys.items()}


def shortened(text: str, longest: int) -> str:
    """The end stays, as that is where a long answer has its result."""
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def wording(text: str) -> str:
    """Its letters and digits alone, for finding a quote whatever its case, spacing and punctuation."""
    return _NO_LETTER.sub("", composed(text).casefold())
