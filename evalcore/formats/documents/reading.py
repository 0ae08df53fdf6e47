"""Reading an uploaded document: its type and the text that a model will be given."""

import io
import logging
from collections.abc import Sequence
from pathlib import PureWindowsPath

from evalcore.domain import limits
from evalcore.domain.datasets.documents import PDF, DocumentInfo, document_id
from evalcore.domain.errors import InputError
from evalcore.domain.text import composed
from evalcore.formats.tables.reader import Source, refuse_over
from evalcore.formats.tables.table import decode
from evalcore.parsing.json_text import whole_characters

_TEXT_TYPES = {
    "txt": "text/plain",
    "md": "text/markdown",
    "markdown": "text/markdown",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
}
_IMAGES = ("png", "jpg", "jpeg", "gif", "webp", "tif", "tiff")
_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

EXTENSIONS = (*_TEXT_TYPES, "pdf", "docx", *_IMAGES)


def read_document(source: Source, folder: str) -> tuple[DocumentInfo, str]:
    name = composed(PureWindowsPath(source.name).name)
    refuse_over(len(source.data), limits.DOCUMENT_BYTES, name)
    try:
        media_type, text, pages, scans = _extract(source)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"{name}: The file is damaged, or is not what its name says ({error}).") from None
    # A PDF's own character maps can yield halves of surrogate pairs, which cannot be stored.
    text = whole_characters(text).replace("\0", "") if text.strip() else ""
    note = "" if text or scans else "This document has no text."
    facts = (media_type, len(source.data), len(text), note, pages, tuple(scans))
    return DocumentInfo(document_id(source.data), name, folder.strip(), *facts), text


def _extract(source: Source) -> tuple[str, str, int, Sequence[int]]:
    """The media type, the text, the number of pages, and those that are pictures."""
    if not source.data:
        raise InputError("The file is empty.")
    if source.extension in _TEXT_TYPES:
        return _TEXT_TYPES[source.extension], decode(source.data), 0, ()
    if source.extension == "pdf":
        return PDF, *_pdf(source.data)
    if source.extension == "docx":
        from evalcore.formats.documents.word import word_text

        return _DOCX, word_text(source.data), 0, ()
    if source.extension in _IMAGES:
        from evalcore.formats.documents.pages import image_facts

        media_type, pages = image_facts(source.data)
        return media_type, "", pages, range(1, pages + 1)
    raise InputError("A document is text, Markdown, CSV, PDF, DOCX, or a PNG, JPEG, TIFF, GIF or WebP image.")


def _pdf(data: bytes) -> tuple[str, int, list[int]]:
    from pypdf import PdfReader

    from evalcore.formats.documents.pages import scanned_pages

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError("The PDF has a password. Save a copy without one.")
    pages = [page.extract_text().strip() for page in reader.pages]
    return "\n\n".join(filter(None, pages)), len(pages), scanned_pages(data, pages)
