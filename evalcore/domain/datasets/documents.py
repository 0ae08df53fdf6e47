"""Documents: uploaded files that cases use as context."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import NamedTuple

from evalcore.domain.text import distinct, excerpt

PDF = "application/pdf"

_ID = re.compile(r"doc-[0-9a-f]{20}")
_WORDS_BEFORE, _TELLING_LENGTH = 3, 40


@dataclass(frozen=True)
class DocumentInfo:
    id: str
    name: str
    folder: str
    media_type: str
    size: int
    characters: int
    # Why the file gives a track nothing.
    note: str
    # Of a PDF or an image: how many it has, and the numbers of those that are pictures with no text.
    pages: int = 0
    scans: tuple[int, ...] = ()

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def size_text(self) -> str:
        return f"{math.ceil(self.size / 1024):,} KB"

    @property
    def is_blank(self) -> bool:
        return not (self.characters or self.scans)


class Picture(NamedTuple):
    media_type: str
    content: bytes


class File(NamedTuple):
    """A document as it was uploaded."""

    name: str
    content: bytes
    media_type: str


class Delivery(NamedTuple):
    """What a track is given of a document."""

    has_text: bool = True
    pages: tuple[int, ...] = ()
    has_file: bool = False


@dataclass(frozen=True)
class Document:
    """A document as a track receives it."""

    info: DocumentInfo
    text: str
    pictures: Sequence[Picture] = ()
    file: File | None = None


def document_id(content: bytes) -> str:
    # The prefix keeps a spreadsheet from reading an id such as 12e45 as a number.
    return "doc-" + hashlib.sha256(content).hexdigest()[:20]


def with_names(text: str, names_of: Callable[[list[str]], dict[str, str]]) -> str:
    """An input's text as people read it, with its files' names in place of their ids."""
    names = names_of(ids) if (ids := _ID.findall(text)) else {}
    return _ID.sub(lambda found: names.get(found[0], found[0]), text) if names else text


def labels_of(
    library: Sequence[DocumentInfo], texts_of: Callable[[list[str]], dict[str, str]]
) -> dict[str, str]:
    """Namesakes also show their size, and the words at which their texts part."""
    labels = {
        document.id: f"{document.folder} / {document.name}" if document.folder else document.name
        for document in library
    }
    namesakes: defaultdict[str, list[DocumentInfo]] = defaultdict(list)
    for document_info in library:
        namesakes[labels[document_info.id]].append(document_info)
    for alike in (alike for alike in namesakes.values() if alike[1:]):
        texts = texts_of([document.id for document in alike])
        shared = commonprefix(list(texts.values()))  # noqa: RUF071
        start = len(shared) - len(" ".join(shared.split(" ")[-_WORDS_BEFORE:]))
        for namesake in alike:
            words = excerpt(texts[namesake.id][start:], _TELLING_LENGTH)
            labels[namesake.id] += f" · {namesake.size_text}" + (words and f" · “{'…' * bool(start)}{words}”")
    return distinct(labels)
