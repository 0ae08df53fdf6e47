"""Reading an uploaded document: its type and the text that a model will be given."""

import io
import logging
from pathlib import PureWindowsPath

from evalcore.domain import limits
from evalcore.domain.datasets.documents import DocumentInfo, document_id
from evalcore.domain.errors import InputError
from evalcore.domain.text import composed, count_of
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
_IMAGES = ("png", "jpg", "jpeg", "gif", "webp")
_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

EXTENSIONS = (*_TEXT_TYPES, "pdf", "docx", *_IMAGES)


def read_document(source: Source, folder: str) -> tuple[DocumentInfo, str]:
    name = composed(PureWindowsPath(source.name).name)
    refuse_over(len(source.data), limits.DOCUMENT_BYTES, name)
    try:
        media_type, text, note = _extract(source)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"{name}: The file is damaged, or is not what its name says ({error}).") from None
    # A PDF's own character maps can yield halves of surrogate pairs, which cannot be stored.
    text = whole_characters(text).replace("\0", "") if text.strip() else ""
    if not (text or note or media_type.startswith("image/")):
        note = "This document has no text."
    return DocumentInfo(
        document_id(source.data), name, folder.strip(), media_type, len(source.data), len(text), note
    ), text


def _extract(source: Source) -> tuple[str, str, str]:
    """The media type, the text, and a note on what gave no text."""
    if not source.data:
        raise InputError("The file is empty.")
    if source.extension in _TEXT_TYPES:
        return _TEXT_TYPES[source.extension], decode(source.data), ""
    if source.extension == "pdf":
        return "application/pdf", *_pdf(source.data)
    if source.extension == "docx":
        from evalcore.formats.documents.word import word_text

        return _DOCX, word_text(source.data), ""
    if source.extension in _IMAGES:
        return _image_type(source.data), "", ""
    raise InputError("A document is text, Markdown, CSV, PDF, DOCX, or a PNG, JPEG, GIF or WebP image.")


def _pdf(data: bytes) -> tuple[str, str]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError("The PDF has a password. Save a copy without one.")
    pages = [page.extract_text().strip() for page in reader.pages]
    blank = [str(number) for number, text in enumerate(pages, 1) if not text]
    if len(blank) == len(pages):
        return (
            "",
            "This PDF has no text; it is probably a scan. Run it through OCR, or upload its pages as images.",
        )
    note = (
        f"No text on {count_of(len(blank), 'page')} ({', '.join(blank)}), which may be scanned."
        if blank
        else ""
    )
    return "\n\n".join(filter(None, pages)), note


def _image_type(data: bytes) -> str:
    from PIL import Image

    with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
        image.verify()
        # Phones write JPEG files that Pillow names after their extra frames.
        return "image/jpeg" if image.format == "MPO" else f"image/{image.format}".lower()
