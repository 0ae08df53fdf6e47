"""Datasets, apart from their cases."""

from typing import Any

from sqlalchemy import Connection, Row, func, select

from evalcore.domain.datasets.datasets import Dataset, Layout, Link
from evalcore.domain.errors import ConflictError, NotFoundError
from evalcore.store.inserting import insert_row
from evalcore.store.tables import benchmarks, cases, datasets, now, rounds


def listed(db: Connection) -> list[Dataset]:
    return [_dataset(row) for row in db.execute(select(datasets).order_by(datasets.c.updated_at.desc()))]


def find(db: Connection, key: int | str) -> Dataset | None:
    column = datasets.c.id if isinstance(key, int) else datasets.c.name
    row = db.execute(select(datasets).where(column == key)).first()
    return _dataset(row) if row else None


def get(db: Connection, key: int | str) -> Dataset:
    if dataset := find(db, key):
        return dataset
    raise NotFoundError(f"There is no dataset '{key}'.")


def mirroring(db: Connection, origin: str) -> Dataset | None:
    row = db.execute(select(datasets).where(datasets.c.origin == origin)).first()
    return _dataset(row) if row else None


def create(db: Connection, name: str, description: str = "") -> int:
    _refuse_taken(db, name, None)
    blank = {"layout": "{}", "example_documents": "", "size": 0, "blocked": 0, "revision": 0}
    return insert_row(db, datasets, name=name, description=description, updated_at=now(), **blank)


def describe(db: Connection, dataset_id: int, name: str, description: str) -> None:
    _refuse_taken(db, name, dataset_id)
    _update(db, dataset_id, name=name, description=description)


def set_link(db: Connection, dataset_id: int, link: Link | None) -> None:
    _update(db, dataset_id, link=link.stored() if link else None)


def set_examples(db: Connection, dataset_id: int, document_ids: tuple[str, ...]) -> None:
    _update(db, dataset_id, example_documents=" ".join(document_ids))


def mark_changed(db: Connection, dataset_id: int, layout: Layout, origin: str | None = None) -> None:
    """Call after any change to the cases."""
    count = select(func.count()).where(cases.c.dataset_id == dataset_id)
    _update(
        db,
        dataset_id,
        layout=layout.stored(),
        origin=origin,
        size=count.scalar_subquery(),
        blocked=count.where(cases.c.block).scalar_subquery(),
        revision=datasets.c.revision + 1,
    )


def delete(db: Connection, dataset_id: int) -> None:
    db.execute(datasets.delete().where(datasets.c.id == dataset_id))


def _update(db: Connection, dataset_id: int, **values: Any) -> None:
    db.execute(datasets.update().where(datasets.c.id == dataset_id).values(updated_at=now(), **values))


def _refuse_taken(db: Connection, name: str, own_id: int | None) -> None:
    if (other := find(db, name)) and other.id != own_id:
        raise ConflictError(f"A dataset named '{name}' already exists. Choose another name.")


def _dataset(row: Row[Any]) -> Dataset:
    return Dataset(
        id=row.id,
        name=row.name,
        description=row.description,
        layout=Layout.model_validate_json(row.layout),
        link=Link.model_validate_json(row.link) if row.link else None,
        example_documents=tuple(row.example_documents.split()),
        size=row.size,
        blocked=row.blocked,
        revision=row.revision,
        updated_at=row.updated_at,
    )


def behind_round(db: Connection, round_id: int) -> tuple[int, int]:
    """The id and revision of the dataset that the round's benchmark has now, or zeros."""
    query = select(datasets.c.id, datasets.c.revision).select_from(rounds.join(benchmarks).join(datasets))
    dataset_id, revision = db.execute(query.where(rounds.c.id == round_id)).first() or (0, 0)
    return dataset_id, revision
