"""Documents: uploaded files that cases use as context."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass

_ID = re.compile(r"doc-[0-9a-f]{20}")


@dataclass(frozen=True)
class DocumentInfo:
    id: str
    name: str
    folder: str
    media_type: str
    size: int
    characters: int
    # Why some or all of the file gave no text, such as scanned pages.
    note: str

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def is_blank(self) -> bool:
        return not self.is_image and not self.characters


@dataclass(frozen=True)
class Document:
    """A document as a track receives it."""

    info: DocumentInfo
    text: str
    image: bytes | None


def document_id(content: bytes) -> str:
    # The prefix keeps a spreadsheet from reading an id such as 12e45 as a number.
    return "doc-" + hashlib.sha256(content).hexdigest()[:20]


def with_names(text: str, names_of: Callable[[list[str]], dict[str, str]]) -> str:
    """An input's text as people read it, with its files' names in place of their ids."""
    names = names_of(ids) if (ids := _ID.findall(text)) else {}
    return _ID.sub(lambda found: names.get(found[0], found[0]), text) if names else text
