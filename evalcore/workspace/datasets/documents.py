"""The document library."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.datasets.documents import Document, DocumentInfo, Picture, labels_of, with_names
from evalcore.domain.errors import InputError
from evalcore.domain.text import quoted
from evalcore.formats.documents.reading import read_document
from evalcore.formats.tables.reader import Source
from evalcore.formats.tables.sheets import write_sheet
from evalcore.store import documents
from evalcore.workspace.home import Home
from evalcore.workspace.team.access import needs

_COMPARED_LENGTH = 20_000


def file_namer(home: Home) -> Callable[[str], str]:
    """For each row of a report, where `Documents.named` would read the member's role every time."""
    return partial(with_names, names_of=Documents(home).names)


def with_attachments(
    home: Home, options: ReadOptions, files: Sequence[str | os.PathLike[str]]
) -> ReadOptions:
    """The files are added to the library."""
    added = [(Path(file).name, Documents(home).add(file)) for file in files]
    renamed = {name: document.id for name, document in added if name != document.name}
    return options.but(attachments=[document.id for _, document in added], renamed=renamed)


@needs("editor", viewer=("names", "named", "about", "pictures"))
class Documents:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._database = home.database

    def all(self) -> list[DocumentInfo]:
        with self._database.read() as db:
            return documents.listed(db)

    def labels(self) -> dict[str, str]:
        """By id, and no two alike."""
        with self._database.read() as db:
            return labels_of(documents.listed(db), lambda ids: documents.openings(db, ids, _COMPARED_LENGTH))

    def get(self, document_id: str) -> Document:
        with self._database.read() as db:
            return documents.get(db, document_id)

    def about(self, ids: Sequence[str]) -> list[DocumentInfo]:
        with self._database.read() as db:
            found = documents.by_ids(db, ids)
        return [found[document_id] for document_id in ids if document_id in found]

    def pictures(self, document_id: str, page: int = 1) -> list[Picture]:
        """A page as a model is given it: in one picture, or in strips if it is very tall."""
        from evalcore.formats.documents.pages import pictures_of

        with self._database.read() as db:
            info, content = documents.get(db, document_id).info, documents.content(db, document_id)
        if not 1 <= page <= info.pages:
            raise InputError(f"'{info.name}' has no page {page}.")
        return pictures_of(content, info.media_type, [page])

    def names(self, ids: list[str]) -> dict[str, str]:
        """Also of documents that only past runs still hold."""
        with self._database.read() as db:
            return {document.id: document.name for document in documents.by_ids(db, ids).values()}

    def named(self, text: str) -> str:
        """An input as people read it, with its files' names in place of their ids."""
        return file_namer(self._home)(text)

    def add(self, file: str | os.PathLike[str] | Source, folder: str = "") -> DocumentInfo:
        """Content that is already in the library is not stored again; its entry is returned."""
        source = file if isinstance(file, Source) else Source.of_file(Path(file), limits.DOCUMENT_BYTES)
        info, text = read_document(source, folder)
        with self._database.write() as db:
            return documents.add(db, info, text, source.data)

    def move(self, document_id: str, folder: str) -> None:
        with self._database.write() as db:
            documents.move(db, document_id, folder.strip())

    def delete(self, document_id: str) -> None:
        with self._database.write() as db:
            if names := documents.datasets_using(db, document_id):
                raise InputError(f"The dataset {quoted(names)} uses this document. Remove it there first.")
            documents.delete(db, document_id)

    def file_list(self, folder: str | None = None) -> bytes:
        """A CSV of ids and names, for an import file to refer to."""
        rows = [
            {"doc id": document.id, "doc name": document.name}
            for document in self.all()
            if folder in (None, document.folder)
        ]
        return write_sheet(["doc id", "doc name"], rows, "csv")
