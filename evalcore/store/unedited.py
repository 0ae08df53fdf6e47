"""Edited cases as their file last had them, by which an import tells the file's changes from the app's."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from evalcore.domain.datasets.packed import PackedCase
from evalcore.store.inserting import chunks, insert_rows
from evalcore.store.tables import unedited_cases

_ROW = unedited_cases.c


def of_dataset(db: Connection, dataset_id: int) -> dict[str, PackedCase]:
    rows = db.execute(select(_ROW.case_id, _ROW.content).where(_ROW.dataset_id == dataset_id))
    return {case_id: PackedCase(case_id, content) for case_id, content in rows}


def note(db: Connection, dataset_id: int, before: Collection[PackedCase]) -> None:
    """A case that was edited earlier keeps what was noted then."""
    for chunk in chunks(before):
        is_asked = (_ROW.dataset_id == dataset_id) & _ROW.case_id.in_([packed.id for packed in chunk])
        noted = set(db.scalars(select(_ROW.case_id).where(is_asked)))
        rows = (
            {"dataset_id": dataset_id, "case_id": packed.id, "content": packed.content}
            for packed in chunk
            if packed.id not in noted
        )
        insert_rows(db, unedited_cases, rows)


def forget(db: Connection, dataset_id: int, case_ids: Collection[str] | None = None) -> None:
    own = unedited_cases.delete().where(_ROW.dataset_id == dataset_id)
    for statement in (
        [own] if case_ids is None else (own.where(_ROW.case_id.in_(ids)) for ids in chunks(case_ids))
    ):
        db.execute(statement)
