"""Making a step's documents ready for a track: their text, their pages as pictures, or the files."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache

from evalcore.domain import limits
from evalcore.domain.datasets.documents import Delivery, Document, File
from evalcore.domain.errors import CallError, InputError
from evalcore.engine.services import Services
from evalcore.tracks.base import Responder

_USUAL_PICTURE_BYTES = limits.MEGABYTE // 2
# Drawing a page takes far more memory than the picture that comes of it.
_DRAWN_AT_ONCE = 2


class Deliveries:
    def __init__(self, services: Services, track: Responder) -> None:
        self._services, self._track = services, track
        self._drawing = asyncio.Semaphore(_DRAWN_AT_ONCE)
        # Every case may have the same document.
        self._prepared = lru_cache(maxsize=4)(self._prepare)

    def size_of(self, document_id: str) -> int:
        """Roughly, in a request."""
        info = self._services.document(document_id).info
        try:
            given = self._track.delivery(info)
        except InputError:
            return 0
        return info.characters + len(given.pages) * _USUAL_PICTURE_BYTES + info.size * given.has_file

    async def of(self, document_ids: Sequence[str]) -> list[Document]:
        ready = []
        try:
            for document in map(self._services.document, document_ids):
                if (given := self._track.delivery(document.info)) == Delivery():
                    ready.append(document)
                    continue
                async with self._drawing:
                    ready.append(await asyncio.to_thread(self._prepared, document, given))
        except InputError as error:
            raise CallError(str(error)) from None
        if (count := sum(len(document.pictures) for document in ready)) > limits.PICTURES_PER_STEP:
            raise CallError(f"Its documents are {count} images, and the limit is {limits.PICTURES_PER_STEP}.")
        return ready

    def _prepare(self, document: Document, given: Delivery) -> Document:
        from evalcore.formats.documents.pages import pictures_of

        info, content = document.info, self._services.content_of(document.info.id)
        return Document(
            info,
            document.text if given.has_text else "",
            pictures_of(content, info.media_type, given.pages),
            File(info.name, content, info.media_type) if given.has_file else None,
        )
