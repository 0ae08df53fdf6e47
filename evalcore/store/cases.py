"""Cases. A stored version never changes, so rounds can point at it instead of copying it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, exists, func, or_, select, true
from sqlalchemy import case as case_when

from evalcore.domain.datasets.cases import Case, document_ids
from evalcore.domain.datasets.datasets import CaseFilter, SavedCase
from evalcore.domain.datasets.documents import DocumentInfo
from evalcore.domain.datasets.fields import Schema
from evalcore.domain.datasets.packed import PackedCase, SavedPack
from evalcore.domain.runs.benchmarks import Settings
from evalcore.domain.text import composed
from evalcore.domain.value import Page
from evalcore.store import documents, drawing, tables
from evalcore.store.inserting import chunks, insert_row, insert_rows
from evalcore.store.tables import cases, round_cases

_SAMPLE_SIZE = 200
_MOST_LOOKED_UP = 10_000
_SAVED = (cases.c.id, cases.c.position, cases.c.body)
_SAMPLES_KEPT = 32

_samples: dict[object, tuple[int, ...]] = {}


@dataclass(frozen=True)
class Labels:
    categories: list[str]
    kinds: list[str]
    tags: list[str]
    has_missions: bool


@dataclass(frozen=True)
class Selection:
    """The cases of a dataset that a round takes. Blocked ones never are."""

    dataset_id: int
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    case_ids: tuple[str, ...] = ()
    # The versions of a sample.
    drawn: tuple[int, ...] = ()

    @classmethod
    def of(cls, db: Connection, dataset_id: int, settings: Settings) -> Self:
        whole = cls(dataset_id, settings.tags, settings.categories)
        if not settings.sample:
            return whole
        # Drawing reads every case, and each list of runs asks for the sample again.
        key = (db.engine, whole, stamp(db, whole), settings.sample, settings.seed)
        if (drawn := _samples.get(key)) is None:
            if len(_samples) >= _SAMPLES_KEPT:
                _samples.clear()
            drawn = _samples[key] = tuple(
                drawing.sample(db, whole.conditions(), settings.sample, settings.seed)
            )
        return replace(whole, drawn=drawn)

    def conditions(self) -> list[ColumnElement[bool]]:
        conditions = [cases.c.dataset_id == self.dataset_id, ~cases.c.block]
        among = {cases.c.category: self.categories, cases.c.case_id: self.case_ids}
        conditions += [column.in_(values) for column, values in among.items() if values]
        if self.drawn:
            # Written into the statement, as they may be more than a database takes parameters.
            conditions.append(
                cases.c.id.in_(bindparam("drawn", self.drawn, unique=True, literal_execute=True))
            )
        return [*conditions, or_(*map(_has_tag, self.tags))] if self.tags else conditions


@dataclass(frozen=True)
class Workload:
    cases: int
    trials: int
    missions: int
    # Spread over the dataset; all of its cases when there are few.
    sample: list[Case]
    # The attached ones, by id.
    documents: dict[str, DocumentInfo]


def page(db: Connection, dataset_id: int, wanted: CaseFilter, offset: int, size: int) -> Page[SavedCase]:
    conditions = _conditions(dataset_id, wanted)
    total = db.execute(select(func.count()).where(*conditions)).scalar_one()
    first = {"input": cases.c.search, "category": cases.c.category, "kind": cases.c.kind}.get(wanted.sort)
    order = [cases.c.position] if first is None else [first, cases.c.position]
    # Ids first, so that sorting does not carry every case's body along.
    ids = select(cases.c.id).where(*conditions).order_by(*order).offset(offset).limit(size)
    return Page(list(_read(db, select(*_SAVED).where(cases.c.id.in_(ids)).order_by(*order))), total)


def every(db: Connection, dataset_id: int, from_position: int = 0) -> Iterator[SavedCase]:
    query = select(*_SAVED).where(cases.c.dataset_id == dataset_id, cases.c.position >= from_position)
    return _read(db, query.order_by(cases.c.position))


def every_packed(db: Connection, dataset_id: int) -> Iterator[SavedPack]:
    query = (
        select(cases.c.case_id, *_SAVED).where(cases.c.dataset_id == dataset_id).order_by(cases.c.position)
    )
    for case_id, version, position, body in db.execute(query):
        yield SavedPack(PackedCase.of_body(case_id, body), position, version)


def by_ids(db: Connection, dataset_id: int, case_ids: Iterable[str]) -> dict[str, SavedCase]:
    query = select(*_SAVED).where(cases.c.dataset_id == dataset_id)
    return {
        saved.case.id: saved
        for chunk in chunks(case_ids)
        for saved in _read(db, query.where(cases.c.case_id.in_(chunk)))
    }


def generated(db: Connection, dataset_id: int, part: str) -> Iterator[SavedCase]:
    """Those in which that part may be marked as generated."""
    query = select(*_SAVED).where(
        cases.c.dataset_id == dataset_id, cases.c.body.like(f'%"generated":[%"{part}"%')
    )
    return _read(db, query.order_by(cases.c.position))


def by_versions(db: Connection, versions: Iterable[int]) -> dict[int, Case]:
    return {
        saved.version: saved.case
        for chunk in chunks(versions)
        for saved in _read(db, select(*_SAVED).where(cases.c.id.in_(chunk)))
    }


def has_id(db: Connection, dataset_id: int, case_id: str) -> bool:
    return bool(
        db.scalar(select(exists().where(cases.c.dataset_id == dataset_id, cases.c.case_id == case_id)))
    )


def labels(db: Connection, dataset_id: int) -> Labels:
    query = select(cases.c.category, cases.c.kind, cases.c.tags, cases.c.is_mission).where(
        cases.c.dataset_id == dataset_id
    )
    rows = db.execute(query.distinct()).all()
    return Labels(
        has_missions=any(row.is_mission for row in rows),
        categories=sorted({row.category for row in rows} - {""}),
        kinds=sorted({row.kind for row in rows}),
        tags=sorted({tag for row in rows for tag in row.tags.split("\n")} - {""}),
    )


def stamp(db: Connection, selection: Selection) -> str:
    """Changes with the selected cases, as every edit gives a case a new and higher version."""
    return stamp_of(db, cases.c.id, *selection.conditions())


def stamp_of(db: Connection, version: ColumnElement[int], *conditions: ColumnElement[bool]) -> str:
    totals = select(func.count(), func.sum(version), func.max(version))
    return " ".join(map(str, db.execute(totals.where(*conditions)).one()))


def next_position(db: Connection, dataset_id: int) -> int:
    last = db.scalar(select(func.max(cases.c.position)).where(cases.c.dataset_id == dataset_id))
    return 0 if last is None else int(last) + 1


def make_room(db: Connection, dataset_id: int, position: int) -> None:
    later = cases.update().where(cases.c.dataset_id == dataset_id, cases.c.position >= position)
    db.execute(later.values(position=cases.c.position + 1))


def add(db: Connection, dataset_id: int, placed: Iterable[tuple[int, PackedCase]], schema: Schema) -> None:
    insert_rows(db, cases, (_row(dataset_id, position, packed, schema) for position, packed in placed))


def move(db: Connection, positions: Sequence[tuple[int, int]]) -> None:
    """Give each version its new position."""
    if positions:
        statement = cases.update().where(cases.c.id == bindparam("version")).values(position=bindparam("to"))
        db.execute(statement, [{"version": version, "to": position} for version, position in positions])


def retire(db: Connection, versions: Iterable[int]) -> None:
    """Take versions out of their dataset. Those that a round ran with stay for it."""
    for chunk in chunks(versions):
        db.execute(cases.delete().where(cases.c.id.in_(chunk), _is_in_no_round()))
        db.execute(cases.update().where(cases.c.id.in_(chunk)).values(dataset_id=None))


def drop_unused(db: Connection) -> None:
    db.execute(cases.delete().where(cases.c.dataset_id.is_(None), _is_in_no_round()))


def add_loose(db: Connection, case: Case, schema: Schema) -> int:
    """A case that is in no dataset. Returns its version."""
    return insert_row(db, cases, **_row(None, 0, PackedCase.of(case), schema))


def workload(db: Connection, selection: Selection) -> Workload:
    chosen = selection.conditions()
    totals = select(func.count(), func.sum(cases.c.trials), func.count(case_when((cases.c.is_mission, 1))))
    count, trials, missions = db.execute(totals.where(*chosen)).one()
    stride = (
        max(count // _SAMPLE_SIZE, (end := next_position(db, selection.dataset_id)) // _MOST_LOOKED_UP) + 1
    )
    # In a query of its own, or the planner reads every selected case to see where it stands.
    placed = cases.alias()
    at_strides = select(placed.c.id).where(
        placed.c.dataset_id == selection.dataset_id, placed.c.position.in_(range(0, end, stride))
    )
    spread = cases.c.id.in_(at_strides) if count >= _SAMPLE_SIZE else true()
    sample = [
        saved.case for saved in _read(db, select(*_SAVED).where(*chosen, spread).limit(2 * _SAMPLE_SIZE))
    ]
    sample = sample or [saved.case for saved in _read(db, select(*_SAVED).where(*chosen).limit(_SAMPLE_SIZE))]
    with_documents = select(cases.c.documents).where(*chosen, cases.c.documents != "").distinct()
    held = db.scalars(with_documents) if db.scalar(select(exists(tables.documents.select()))) else ()
    attached = documents.by_ids(db, {document_id for ids in held for document_id in ids.split()})
    return Workload(
        count,
        trials or 0,
        missions,
        sample,
        attached,
    )


def calling(db: Connection, selection: Selection, tool: str) -> Case | None:
    """A scripted case that expects a call of this tool."""
    query = select(*_SAVED).where(*selection.conditions(), ~cases.c.is_mission, holds_text(tool))
    for saved in _read(db, query.order_by(cases.c.position).limit(_SAMPLE_SIZE)):
        if any(call.name == tool for step in saved.case.steps for call in step.expected.tool_calls or ()):
            return saved.case
    return None


def _has_tag(tag: str) -> ColumnElement[bool]:
    # replace() minds letter case in every database; LIKE does not.
    return func.replace(cases.c.tags, f"\n{tag}\n", "") != cases.c.tags


def holds_text(search: str) -> ColumnElement[bool]:
    return cases.c.search.contains(_searchable(search.strip()), autoescape=True)


def _is_in_no_round() -> ColumnElement[bool]:
    return ~exists().where(round_cases.c.case_version == cases.c.id)


def _conditions(dataset_id: int, wanted: CaseFilter) -> list[ColumnElement[bool]]:
    conditions = [cases.c.dataset_id == dataset_id]
    equal = {cases.c.category: wanted.category, cases.c.kind: wanted.kind, cases.c.block: wanted.blocked}
    conditions += [column == value for column, value in equal.items() if value is not None]
    if wanted.tag:
        conditions.append(_has_tag(wanted.tag))
    if wanted.search.strip():
        conditions.append(holds_text(wanted.search))
    return conditions


def _searchable(text: str) -> str:
    # Folded here, because SQLite folds only ASCII.
    return composed(text).casefold().replace("\0", " ")


def _row(dataset_id: int | None, position: int, packed: PackedCase, schema: Schema) -> dict[str, Any]:
    case = packed.case
    texts = [text for step in case.steps for text in (step.text, step.expected.text)]
    labels = [case.id, case.title, case.category, case.source, *case.tags]
    return {
        "dataset_id": dataset_id,
        "case_id": case.id,
        "position": position,
        "fingerprint": case.fingerprint(),
        "block": case.block,
        "is_mission": case.mission is not None,
        "trials": case.trial_count,
        "category": case.category,
        "kind": case.kind,
        "tags": "\n".join(["", *case.tags, ""]) if case.tags else "",
        "documents": " ".join(document_ids(case, schema)),
        "search": _searchable("\n".join(texts + labels)),
        "body": packed.body,
    }


def _read(db: Connection, query: Select[Any]) -> Iterator[SavedCase]:
    return map(_saved, db.execute(query))


def _saved(row: Row[Any]) -> SavedCase:
    return SavedCase(Case.model_validate_json(row.body), row.position, row.id)
