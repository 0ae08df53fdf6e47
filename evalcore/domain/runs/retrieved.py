"""The passages that a track retrieved, and whether they are the sources that a case expects."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from evalcore.domain.runs.results import Reply
from evalcore.domain.text import UNSPACED, name_key, wording
from evalcore.domain.tracks.requests import as_text
from evalcore.parsing.addresses import bare_address
from evalcore.parsing.json_text import whole_characters

# Among a reply's extras, in the order of a passage's parts.
EXTRAS = ("context", "context_ids", "context_documents")
# What retrieval libraries call each part, the likeliest first.
_TEXT_KEYS = ("text", "pagecontent", "content", "passage", "chunk", "snippet", "chunktext", "body")
_ID_KEYS = ("id", "chunkid", "passageid", "nodeid", "docid", "documentid", "sourceid")
_NAME_KEYS = (
    *("document", "documentname", "docname", "filename", "filepath", "file", "path"),
    *("source", "title", "name", "url", "uri"),
)
_PAGE_KEYS = ("pagelabel", "pagenumber", "pageno", "page")
_DEEPEST, _LONGEST_NAME = 4, 300
_MOST_PARTS = 4
_BETWEEN_NAMES = " · "
_ENDING = r"\.[a-z]{2,8}"
_FILE = re.compile(f".*{_ENDING}", re.I)
# As in "returns.pdf, p. 2", "returns.pdf (pages 2-3)" and "returns.pdf#page=2".
_PAGES = (
    r"[\s,:#(]{1,4}(?:pp?|pg|pages?|s|seiten?|pág|página)[\s.=]{0,3}"
    r"(\d+\b(?!\.\w)(?: ?[-–,] ?\d+\b(?!\.\w))*)\)?"
)
ENDING_AND_PAGES = re.compile(_ENDING + _PAGES, re.I)
_WITH_PAGES = re.compile(f"(.+?{_ENDING}){_PAGES}", re.I)
_PAGE_RANGE = re.compile(r"(\d+)(?: ?[-–] ?(\d+))?")
_PAGE = re.compile(r"p\. (\d+(?: ?[-–] ?\d+)?)")
_UNSPACED = re.compile(f"[{UNSPACED}]{{4}}")
_TWO_WORDS = re.compile(r"[^\W\d_]{2}.*\s.*[^\W\d_]{2}", re.S)
_TITLE = re.compile(r"[A-ZÄÖÜÉ][^\W\d]*(?: [^\W\d]+){1,2}")
# A quote may be split between two passages. The one with most of it counts.
_MOST_OF_A_QUOTE, _SHORTEST_PART = 0.6, 30


class Passage(NamedTuple):
    text: str
    id: str = ""
    # All that it says of where it is from, such as a file's name and a title.
    document: str = ""

    @property
    def tells_its_origin(self) -> bool:
        return bool(self.document or file_in((self.id or self.text).partition("#")[0]))

    def _is_on(self, pages: str) -> bool:
        """One that does not give its page may be on any."""
        names = (*self.document.split(_BETWEEN_NAMES), self.id)
        given = (_PAGE.fullmatch(name) or _WITH_PAGES.fullmatch(name) for name in names)
        own = next((found.groups()[-1] for found in given if found), None)
        return own is None or any(
            first <= own_last and own_first <= last
            for first, last in _ranges(pages)
            for own_first, own_last in _ranges(own)
        )

    def is_named(self, source: str) -> bool:
        """By its id, or by its document's name with or without folder and ending."""
        own, names = self.id or self.text[:_LONGEST_NAME].strip(), self.document.split(_BETWEEN_NAMES)
        if source.strip() in (own, *names):
            return True
        if len(source) <= _LONGEST_NAME and (cited := _WITH_PAGES.fullmatch(source.strip())):
            return self.is_named(cited[1]) and self._is_on(cited[2])
        head, is_chunk, _ = own.partition("#")
        names += [bare_address(name) for name in (own, *names) if "://" in name]
        source = bare_address(source.strip()) if "://" in source else source
        files = [name for name in map(file_in, (*names, head)) if name]
        names += [
            head * bool(is_chunk),
            *(part for path in map(PureWindowsPath, files) for part in (path.name, path.stem)),
        ]
        return any(map(str.isalpha, source)) and name_key(source) in map(name_key, names)

    def quotes(self, source: str) -> bool:
        is_title = self.document and _TITLE.fullmatch(source.strip())
        if is_title or not (_TWO_WORDS.search(source) or _UNSPACED.search(source)):
            return False
        quote, text = wording(source), wording(self.text)
        part = max(_SHORTEST_PART, int(len(quote) * _MOST_OF_A_QUOTE))
        start, end = text.rfind(quote[:part]), text.find(quote[-part:])
        return (
            quote in text
            or (start >= 0 and quote.startswith(text[start:]))
            or (end >= 0 and quote.endswith(text[: end + part]))
        )


class Holdings(NamedTuple):
    sources: list[str]
    # For each passage, those that it is or holds.
    held: list[set[str]]

    @property
    def missing(self) -> set[str]:
        return set(self.sources).difference(*self.held)


def file_in(source: str) -> str:
    """The file that it names, without any pages. Empty if it names none."""
    if len(source) > _LONGEST_NAME:
        return ""
    cited = _WITH_PAGES.fullmatch(source)
    return cited[1] if cited else source * bool(_FILE.fullmatch(source))


def _ranges(pages: str) -> list[tuple[int, int]]:
    return [(int(first), int(last or first)) for first, last in _PAGE_RANGE.findall(pages)]


def retrieval_extras(given: Any) -> dict[str, list[str]]:
    """From a list, best first, of texts or of objects. An empty one says that nothing was found."""
    if given is None:
        return {}
    passages = [_passage(item) for item in ([given] if isinstance(given, str | Mapping) else given)]
    parts = {name: [whole_characters(own[at]) for own in passages] for at, name in enumerate(EXTRAS)}
    return {name: values for name, values in parts.items() if name == "context" or any(values)}


def _passage(item: Any) -> Passage:
    if isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], float):
        item = item[0]
    if isinstance(item, str | int | float | list | None):
        return Passage("", str(item)) if isinstance(item, int) else Passage(as_text(item))
    held = sorted(_leaves(item, 0), key=lambda leaf: leaf[0])

    def under(keys: Sequence[str]) -> list[str]:
        return [value for key in keys for _, name, value in held if name == key]

    ids, names = under(_ID_KEYS), under(_NAME_KEYS)
    # Chroma calls the text a document.
    texts = under(_TEXT_KEYS) or [
        name for name in under(["document"]) if " " in name and not _FILE.fullmatch(name)
    ]
    if not (
        texts or all(name in (*_ID_KEYS, *_NAME_KEYS, *_PAGE_KEYS, "rank", "score") for _, name, _ in held)
    ):
        texts = [as_text({name: value for _, name, value in held})]
    others = (
        name
        for name in (*names, *ids[1:])
        if name not in (*texts[:1], *ids[:1]) and len(name) <= _LONGEST_NAME
    )
    origin = [*dict.fromkeys(others)]
    if origin and (pages := [page for page in under(_PAGE_KEYS) if _PAGE_RANGE.fullmatch(page)]):
        # LangChain's `page` counts from 0.
        is_from_zero = under(["pagecontent"]) and pages == under(["page"]) and pages[0].isdecimal()
        origin.append(f"p. {int(pages[0]) + 1 if is_from_zero else pages[0]}")
    return Passage("".join(texts[:1]), "".join(ids[:1]), _BETWEEN_NAMES.join(origin))


def _leaves(item: Any, depth: int) -> Iterator[tuple[int, str, str]]:
    """The texts and whole numbers in a mapping or an object, with their depths and keys."""
    for key, value in (item if isinstance(item, Mapping) else getattr(item, "__dict__", {})).items():
        if isinstance(value, float) and value.is_integer() and name_key(str(key)) in _PAGE_KEYS:
            value = int(value)
        if isinstance(value, str | int) and str(value).strip():
            yield depth, name_key(str(key)), str(value).strip()
        elif depth < _DEEPEST:
            yield from _leaves(value, depth + 1)


def retrieved_by(replies: Sequence[Reply]) -> list[Passage] | None:
    """Best first, in the last of these replies that says what it retrieved."""
    for extras in (reply.extras or {} for reply in reversed(replies)):
        if "context" in extras:
            return [
                Passage(*parts)
                for parts in zip_longest(*(extras.get(name, ()) for name in EXTRAS), fillvalue="")
            ]
    return None


def sources_in(passages: Sequence[Passage], expected: Sequence[str], first: int | None = None) -> Holdings:
    """Of the `first` so many passages. Later ones still tell what is a name."""
    sources = _as_meant(passages, expected)
    named = {source for source in sources if any(passage.is_named(source) for passage in passages)}
    held = [
        {source for source in sources if (passage.is_named if source in named else passage.quotes)(source)}
        for passage in passages[:first]
    ]
    return Holdings(sources, held)


def _as_meant(passages: Sequence[Passage], sources: Sequence[str]) -> list[str]:
    """An import splits a name such as "Fresno, California" at its comma. A passage of that name joins it."""
    meant, start = [], 0
    while start < len(sources):
        wholes = (
            (end, whole)
            for end in range(min(len(sources), start + _MOST_PARTS), start + 1, -1)
            for whole in (comma.join(sources[start:end]) for comma in (", ", ","))
            if any(passage.is_named(whole) for passage in passages if "," in passage.id + passage.document)
        )
        start, source = next(wholes, (start + 1, sources[start]))
        meant.append(source)
    return list(dict.fromkeys(meant))
