"""The document library."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

from sqlalchemy import Connection, Row, exists, func, or_, select

from evalcore.domain.datasets.documents import Document, DocumentInfo
from evalcore.domain.errors import NotFoundError
from evalcore.store.inserting import chunks
from evalcore.store.tables import cases, datasets, documents

_INFO = [documents.c[field.name] for field in fields(DocumentInfo)]


def listed(db: Connection) -> list[DocumentInfo]:
    query = select(*_INFO).where(documents.c.listed).order_by(documents.c.folder, documents.c.name)
    return list(map(_info, db.execute(query)))


def by_ids(db: Connection, ids: Iterable[str]) -> dict[str, DocumentInfo]:
    rows = (
        row for chunk in chunks(ids) for row in db.execute(select(*_INFO).where(documents.c.id.in_(chunk)))
    )
    return {row.id: _info(row) for row in rows}


def get(db: Connection, document_id: str) -> Document:
    info = by_ids(db, [document_id]).get(document_id)
    if info is None:
        raise NotFoundError("The document is not in the library. It may have been deleted.")
    return Document(
        info, db.execute(select(documents.c.text).where(documents.c.id == document_id)).scalar_one()
    )


def content(db: Connection, document_id: str) -> bytes:
    return bytes(db.execute(select(documents.c.content).where(documents.c.id == document_id)).scalar_one())


def texts_named(db: Connection, name: str) -> list[str]:
    return list(db.scalars(select(documents.c.text).where(func.lower(documents.c.name) == func.lower(name))))


def openings(db: Connection, ids: Iterable[str], length: int) -> dict[str, str]:
    query = select(documents.c.id, func.substr(documents.c.text, 1, length))
    return {
        row[0]: row[1] for chunk in chunks(ids) for row in db.execute(query.where(documents.c.id.in_(chunk)))
    }


def add(db: Connection, info: DocumentInfo, text: str, content: bytes) -> DocumentInfo:
    """Content that is already stored keeps its name, because past runs sent it under that name."""
    row = asdict(info) | {"scans": " ".join(map(str, info.scans))}
    if info.id not in by_ids(db, [info.id]):
        db.execute(documents.insert().values(**row, listed=True, text=text, content=content))
    else:
        # An earlier version may have read less of it.
        read = {"text": text} | {name: row[name] for name in ("characters", "note", "pages", "scans")}
        own = documents.update().where(documents.c.id == info.id, documents.c.media_type == info.media_type)
        db.execute(
            own.where(
                (documents.c.characters != info.characters) | (documents.c.scans != row["scans"])
            ).values(read)
        )
    unlisted = documents.update().where(documents.c.id == info.id, ~documents.c.listed)
    db.execute(unlisted.values(listed=True, folder=info.folder))
    return by_ids(db, [info.id])[info.id]


def relist(db: Connection, ids: Iterable[str]) -> None:
    """A document that a case holds is in the library, even if it was deleted before."""
    for chunk in chunks(ids):
        db.execute(
            documents.update().where(documents.c.id.in_(chunk), ~documents.c.listed).values(listed=True)
        )


def move(db: Connection, document_id: str, folder: str) -> None:
    db.execute(documents.update().where(documents.c.id == document_id).values(folder=folder))


def datasets_using(db: Connection, document_id: str) -> list[str]:
    in_cases = exists().where(cases.c.dataset_id == datasets.c.id, cases.c.documents.contains(document_id))
    as_example = datasets.c.example_documents.contains(document_id)
    return list(db.scalars(select(datasets.c.name).where(or_(in_cases, as_example))))


def delete(db: Connection, document_id: str) -> None:
    db.execute(documents.update().where(documents.c.id == document_id).values(listed=False))
    drop_unused(db)


def drop_unused(db: Connection) -> None:
    db.execute(
        documents.delete().where(
            ~documents.c.listed, ~exists().where(cases.c.documents.contains(documents.c.id))
        )
    )


def _info(row: Row[Any]) -> DocumentInfo:
    values: dict[str, Any] = row._asdict() | {"scans": tuple(map(int, row.scans.split()))}
    return DocumentInfo(**values)
