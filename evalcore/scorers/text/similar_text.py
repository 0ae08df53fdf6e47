import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pydantic import Field

from evalcore.domain.errors import CallError
from evalcore.domain.text import count_of
from evalcore.scorers.base import Result, pass_at
from evalcore.scorers.extraction import comparable
from evalcore.scorers.text.likeness import Likeness

# The work grows with the product of the two lengths.
_SLOW, _LONGEST = 5000, 100_000

_aside = ThreadPoolExecutor(1)


class SimilarText(Likeness):
    """1 − edits / the longer text's length, by Levenshtein distance to the closest accepted answer. Two
    texts of over 100,000 characters are an error.
    """

    key = "similar_text"
    title = "Similar text"
    summary = "How few characters must change to turn the answer into an accepted one, from 0 to 1."
    libraries = ("numpy", "rapidfuzz.distance", "rapidfuzz.process")
    example = {"expected": "12 Harbour Street", "answer": "12 Harbor Street"}

    threshold: float | None = pass_at(0.8, "The lowest similarity that passes.")
    case_sensitive: bool = Field(
        default=False, title="Mind letter case", description="'Paris' and 'paris' differ."
    )

    async def likeness(self, given: str, accepted: list[str]) -> Result:
        similarity, edits = max([await self._against(given, text) for text in accepted])
        return Result(similarity, f"{count_of(edits, 'edit')} from the expected answer.")

    async def _against(self, given: str, wanted: str) -> tuple[float, int]:
        texts = [comparable(text, self.case_sensitive) for text in (given, wanted)]
        if len(texts[0]) * len(texts[1]) > _LONGEST**2:
            raise CallError(f"Similar text compares texts of up to {_LONGEST:,} characters each.")
        edits, length = await _edits(*texts), max(map(len, texts))
        return (length - edits) / length, edits


async def _edits(given: str, wanted: str) -> int:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    if len(given) * len(wanted) < _SLOW**2:
        return Levenshtein.distance(given, wanted)
    # This form lets go of the interpreter, so that other answers are read and timed meanwhile.
    work = partial(cpdist, [given], [wanted], scorer=Levenshtein.distance)
    return int((await asyncio.wrap_future(_aside.submit(work)))[0])
