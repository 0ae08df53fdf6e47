"""The passages that a track retrieved, and whether they are the sources that a case expects."""

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from evalcore.domain.runs.results import Reply
from evalcore.domain.text import name_key, wording
from evalcore.domain.tracks.requests import as_text

# Among a reply's extras, in the order of a passage's parts.
EXTRAS = ("context", "context_ids", "context_documents")
# What retrieval libraries call each part, the likeliest first.
_KEYS = (
    ("text", "pagecontent", "content", "passage", "chunk", "snippet", "chunktext", "body"),
    ("id", "chunkid", "passageid", "docid", "documentid", "sourceid", "nodeid"),
    ("document", "documentname", "docname", "filename", "file", "source", "title", "name", "url"),
)
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{4}")
_WORD = re.compile(r"[^\W\d_]{2,}")
# A quote may be split between two passages. The one with most of it counts.
_MOST_OF_A_QUOTE, _SHORTEST_PART = 0.6, 30


class Passage(NamedTuple):
    text: str
    id: str = ""
    document: str = ""

    def is_named(self, source: str) -> bool:
        """By its id, or by its document's name with or without folder and ending."""
        path = PureWindowsPath(self.document or self.id.partition("#")[0])
        names = (self.document, path.name, path.stem if path.suffix[1:].isalpha() else "")
        is_document = self.document or "#" in self.id or path.suffix[1:].isalpha()
        return source.strip() == self.id or bool(
            is_document and name_key(source) in map(name_key, filter(None, names))
        )

    def quotes(self, source: str) -> bool:
        quote, text = wording(source), wording(self.text)
        if not (len(_WORD.findall(source)) > 1 and " " in source.strip()) and not _UNSPACED.search(source):
            return bool(quote) and quote == text
        part = max(_SHORTEST_PART, int(len(quote) * _MOST_OF_A_QUOTE))
        start, end = text.rfind(quote[:part]), text.find(quote[-part:])
        return (
            quote in text
            or (start >= 0 and quote.startswith(text[start:]))
            or (end >= 0 and quote.endswith(text[: end + part]))
        )


def retrieval_extras(given: Any) -> dict[str, list[str]]:
    """From a list, best first, of texts or of objects. An empty one says that nothing was found."""
    if given is None:
        return {}
    passages = [_passage(item) for item in ([given] if isinstance(given, str | Mapping) else given)]
    parts = {name: [passage[at] for passage in passages] for at, name in enumerate(EXTRAS)}
    return {name: values for name, values in parts.items() if name == "context" or any(values)}


def _passage(item: Any) -> Passage:
    # LangChain's documents.
    item = vars(item) if hasattr(item, "page_content") else item
    if not isinstance(item, Mapping):
        return Passage("", str(item)) if isinstance(item, int) else Passage(as_text(item))
    inner = [item.get(name) for name in ("metadata", "meta", "payload")]
    layers = [*(layer for layer in inner if isinstance(layer, Mapping)), item]
    held = {
        name_key(str(name)): value for layer in layers for name, value in layer.items() if value is not None
    }
    found = Passage(
        *(next((as_text(held[key]).strip() for key in keys if key in held), "") for keys in _KEYS)
    )
    is_known = found.text or held.keys() <= {*_KEYS[0], *_KEYS[1], *_KEYS[2], "score", "rank"}
    return found if is_known else found._replace(text=as_text(dict(item)))


def retrieved_by(replies: Sequence[Reply]) -> list[Passage] | None:
    """Best first, in the last of these replies that says what it retrieved."""
    for extras in (reply.extras or {} for reply in reversed(replies)):
        if "context" in extras:
            return [
                Passage(*parts)
                for parts in zip_longest(*(extras.get(name, ()) for name in EXTRAS), fillvalue="")
            ]
    return None


def sources_in(passages: Sequence[Passage], sources: Sequence[str]) -> list[set[str]]:
    """For each passage, the expected sources that it is or holds."""
    named = {source for source in sources if any(passage.is_named(source) for passage in passages)}
    return [
        {source for source in sources if (passage.is_named if source in named else passage.quotes)(source)}
        for passage in passages
    ]
