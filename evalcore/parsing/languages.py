"""The language of a text, which decides how its numbers and units are read."""

import re
from functools import cache
from typing import Any

ENGLISH = "en"

# With more to choose from, a short text would be taken for a rare language.
_KNOWN = "ar cs da de el en es fi fr he hi hu id it ja ko nb nl pl pt ro ru sv th tr uk vi zh"
# Words of no other known language. They settle most English texts without loading the detector.
_ENGLISH_WORD = re.compile(r"\b(the|what|how|which|who|and|with|that|this|are|you|does|answer)\b", re.I)
_WORD = re.compile(r"[^\W\d_]{2,}")
_COMMON_ENGLISH = re.compile(rf"{_ENGLISH_WORD.pattern}|\b(is|of|to|for|it|we|can|be|has|have|not)\b", re.I)
_SAMPLE = 400
_LEAST_CONFIDENCE = 0.3
_LEAD_OVER_ENGLISH = 5


def language_of(*texts: str) -> str:
    """An ISO 639-1 code. English, unless the texts together are clearly in another language."""
    words = " ".join(word for text in texts for word in _WORD.findall(text[:_SAMPLE]))
    if words.isascii() and (
        words.count(" ") < 2 or 12 * len(_ENGLISH_WORD.findall(words)) > words.count(" ")
    ):
        return ENGLISH
    found = _detector().compute_language_confidence_values(words)
    chances = {confidence.language.iso_code_639_1.name.lower(): confidence.value for confidence in found}
    best = max(chances, key=chances.__getitem__)
    return best if chances[best] > max(_LEAST_CONFIDENCE, _LEAD_OVER_ENGLISH * chances[ENGLISH]) else ENGLISH


def are_in_different_languages(first: str, second: str) -> bool:
    """English is also what a text is taken for whose language is unclear, as with many foreign names."""
    found = {language_of(text): text for text in (first, second)}
    return len(found) > 1 and (ENGLISH not in found or bool(_COMMON_ENGLISH.search(found[ENGLISH])))


@cache
def _detector() -> Any:
    from lingua import IsoCode639_1, LanguageDetectorBuilder

    return LanguageDetectorBuilder.from_iso_codes_639_1(*map(IsoCode639_1.from_str, _KNOWN.split())).build()
