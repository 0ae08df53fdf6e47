"""The cases of a dataset: reading, adding and editing them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import orjson

from evalcore.domain.datasets.cases import Case, Step, document_ids, documents_at, fields_text
from evalcore.domain.datasets.datasets import CaseFilter, Dataset, ReadOptions, SavedCase
from evalcore.domain.datasets.fields import Schema, check_values
from evalcore.domain.datasets.ids import IdGiver
from evalcore.domain.datasets.packed import PackedCase
from evalcore.domain.errors import ConflictError, InputError, LossError, NotFoundError
from evalcore.domain.runs.results import Conversation
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of, excerpt, listed
from evalcore.domain.value import Page, valid_name
from evalcore.formats.datasets.importing import cases_of
from evalcore.formats.datasets.mapping import map_columns
from evalcore.formats.tables.structured import read_json
from evalcore.formats.tables.table import checked, decode
from evalcore.store import cases, datasets, documents, results, runs, unedited
from evalcore.store.database import Transaction
from evalcore.store.inserting import chunks
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.datasets.datasets import DatasetKey, editable, key_of, refuse_overflow
from evalcore.workspace.datasets.documents import Documents
from evalcore.workspace.datasets.editing import (
    CellAddress,
    case_of_result,
    cell_value,
    filled_from,
    with_cell,
)
from evalcore.workspace.datasets.schema_changes import SchemaChange
from evalcore.workspace.home import Home
from evalcore.workspace.runs.runs import run_id_of
from evalcore.workspace.team.access import needs

_GONE = "The case is no longer in the dataset. It may have been deleted in another tab."


@needs("editor")
class Cases:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._database = home.database

    def all(self, dataset: DatasetKey) -> list[Case]:
        with self._database.read() as db, in_bulk():
            return [saved.case for saved in cases.every(db, datasets.get(db, key_of(dataset)).id)]

    def page(self, dataset: Dataset, wanted: CaseFilter, offset: int, size: int) -> Page[SavedCase]:
        with self._database.read() as db:
            return cases.page(db, dataset.id, wanted, offset, size)

    def labels(self, dataset: Dataset) -> cases.Labels:
        with self._database.read() as db:
            return cases.labels(db, dataset.id)

    def sample(self, dataset: Dataset) -> list[Case]:
        """A few hundred at most, spread over those that are not blocked."""
        with self._database.read() as db:
            return cases.workload(db, cases.Selection(dataset.id)).sample

    def get(self, dataset: DatasetKey, case_id: str) -> SavedCase:
        with self._database.read() as db:
            return _one(db, datasets.get(db, key_of(dataset)), case_id)

    def append(self, dataset: DatasetKey, records: Iterable[Mapping[str, Any]]) -> list[Case]:
        """Add cases given as in a JSON file. A dataset name that is new makes a new dataset."""
        try:
            text = orjson.dumps(
                {"cases": [dict(record) for record in records]}, option=orjson.OPT_SERIALIZE_NUMPY
            )
        except (TypeError, ValueError) as error:
            raise InputError(f"A case is a dict of texts, numbers and lists ({error}).") from None
        return self.append_json(dataset, text)

    def append_json(self, dataset: DatasetKey, content: bytes) -> list[Case]:
        with self._database.write() as db, in_bulk():
            if isinstance(dataset, str) and not datasets.find(db, dataset := dataset.strip()):
                dataset = datasets.create(db, valid_name(dataset))
            found, table = editable(db, dataset), read_json(decode(content), ReadOptions())
            if not table.rows:
                return []
            options = ReadOptions()
            imported = cases_of(
                table, map_columns(table, options), documents.listed(db), found.layout.fields, options
            )
            return _add(db, found, [packed.case for packed in imported.cases], imported.layout.fields)

    def add(self, dataset: DatasetKey, case: Case) -> Case:
        with self._database.write() as db:
            return _add(db, editable(db, dataset), [case], Schema())[0]

    def add_many(self, dataset: DatasetKey, new: Sequence[Case]) -> None:
        with self._database.write() as db:
            _add(db, editable(db, dataset), new, Schema())

    def add_result(
        self, dataset: DatasetKey, run: Run, conversation: Conversation, *, expect_answer: bool
    ) -> Case:
        """Make a case of a result. With `expect_answer`, what the track said becomes what is expected."""
        with self._database.write() as db:
            return _add(
                db,
                editable(db, dataset),
                [case_of_result(conversation, expect_answer)],
                run.plan.layout.fields,
            )[0]

    def save(self, dataset: DatasetKey, case: Case, version: int) -> None:
        """Replace a case, unless it has changed since `version` was read."""
        with self._database.write() as db:
            found = editable(db, dataset)
            saved = _one(db, found, case.id)
            if saved.version != version:
                raise ConflictError("This case was changed elsewhere while you were editing it.")
            _replace(db, found, [(saved, case)])

    def set_cell(
        self, dataset: DatasetKey, case_id: str, cell: CellAddress, seen: str | bool, value: str | bool
    ) -> str | bool:
        """Change one cell, unless someone else has changed it from `seen`. Returns it as stored."""
        with self._database.write() as db:
            found = editable(db, dataset)
            saved = _one(db, found, case_id)
            current = cell_value(saved.case, cell) if cell.step < len(saved.case.steps) else None
            if current not in (seen, value):
                raise ConflictError(
                    f"This cell was changed elsewhere to '{excerpt(str(current or ''))}', "
                    f"so your text was not saved: {value}"
                )
            edited = with_cell(saved.case, cell, value)
            _replace(db, found, [(saved, edited)])
            return cell_value(edited, cell)

    def duplicate(self, dataset: DatasetKey, case_ids: Sequence[str]) -> None:
        """Each copy goes directly below its original."""
        with self._database.write() as db:
            found = editable(db, dataset)
            refuse_overflow(found, len(case_ids))
            giver = _id_giver(db, found)
            for case_id in dict.fromkeys(case_ids):
                saved = _one(db, found, case_id)
                cases.make_room(db, found.id, saved.position + 1)
                cases.add(
                    db,
                    found.id,
                    [(saved.position + 1, PackedCase.of(giver.identified(saved.case.but(id=""))))],
                    found.layout.fields,
                )
            datasets.mark_changed(db, found.id, found.layout)

    def delete(self, dataset: DatasetKey, case_ids: Sequence[str]) -> None:
        """Past runs keep the cases they ran with."""
        with self._database.write() as db:
            found = editable(db, dataset)
            cases.retire(db, [saved.version for saved in cases.by_ids(db, found.id, case_ids).values()])
            unedited.forget(db, found.id, case_ids)
            datasets.mark_changed(db, found.id, found.layout)

    def attach(
        self,
        dataset: DatasetKey,
        case_id: str,
        document_ids: Sequence[str],
        *,
        step: int = 0,
        following: bool = False,
    ) -> int:
        """Attach documents to a row, and with `following` to every later case. Returns the cases changed."""
        return self._change_documents(dataset, case_id, step, following, lambda held: [*held, *document_ids])

    def detach(
        self,
        dataset: DatasetKey,
        case_id: str,
        document_ids: Sequence[str],
        *,
        step: int = 0,
        following: bool = False,
    ) -> int:
        return self._change_documents(
            dataset,
            case_id,
            step,
            following,
            lambda held: [attached for attached in held if attached not in document_ids],
        )

    def set_schema(
        self,
        dataset: DatasetKey,
        schema: Schema,
        renamed_inputs: Mapping[str, str] | None = None,
        renamed_outputs: Mapping[str, str] | None = None,
        *,
        deleting: bool = False,
    ) -> None:
        """Values follow a renamed field or column. Deleting one that holds values needs `deleting`."""
        with self._database.write() as db, in_bulk():
            found = editable(db, dataset)
            change = SchemaChange(found.layout.fields, schema, renamed_inputs or {}, renamed_outputs or {})
            edits = []
            for saved in list(cases.every(db, found.id)):
                try:
                    edits.append((saved, case := change.applied(saved.case)))
                    _check_retyped(saved.case, case, found.layout.fields, schema)
                except InputError as error:
                    asked = Documents(self._home).named(saved.case.steps[0].text)
                    raise InputError(
                        f"The case '{saved.case.title or excerpt(asked, 40)}' would not fit. {error}"
                    ) from None
            if change.losses and not deleting:
                lost = [
                    f"{name} in {count_of(count, 'case')}" for name, count in sorted(change.losses.items())
                ]
                raise LossError(f"This deletes the values of {listed(lost)}.")
            _rename_unedited(db, found.id, change)
            found = replace(found, layout=found.layout.but(fields=schema))
            if not _new_versions(db, found, edits):
                datasets.mark_changed(db, found.id, found.layout)

    def fill_expected(self, dataset: DatasetKey, run: Run | int) -> int:
        """Copy a run's answers and tool calls into empty cells. Returns how many cases changed."""
        with self._database.write() as db, in_bulk():
            found = editable(db, dataset)
            edits: dict[str, tuple[SavedCase, Case]] = {}
            for chunk in chunks(results.every(db, runs.get(db, run_id_of(run)))):
                current = cases.by_ids(db, found.id, {conversation.case.id for conversation in chunk})
                for conversation in chunk:
                    if (saved := current.get(conversation.case.id)) and (
                        case := filled_from(saved.case, conversation)
                    ) != saved.case:
                        edits.setdefault(case.id, (saved, case))
            _replace(db, found, list(edits.values()))
            return len(edits)

    def _change_documents(
        self,
        dataset: DatasetKey,
        case_id: str,
        step: int,
        following: bool,
        change: Callable[[Sequence[str]], list[str]],
    ) -> int:
        with self._database.write() as db, in_bulk():
            found = editable(db, dataset)
            first = _one(db, found, case_id)
            if not 0 <= step < len(first.case.steps):
                raise InputError("The case has no such step.")
            edits = []
            for saved in list(cases.every(db, found.id, first.position)) if following else [first]:
                at = step if saved.version == first.version else 0
                edits.append(
                    (saved, saved.case.with_documents(at, change(documents_at(saved.case.steps, at))))
                )
            return _replace(db, found, edits)


def _one(db: Transaction, dataset: Dataset, case_id: str) -> SavedCase:
    if saved := cases.by_ids(db, dataset.id, [case_id]).get(case_id):
        return saved
    raise NotFoundError(_GONE)


def _id_giver(db: Transaction, dataset: Dataset, also_taken: frozenset[str] = frozenset()) -> IdGiver:
    return IdGiver(
        lambda case_id: case_id in also_taken or (dataset.size > 0 and cases.has_id(db, dataset.id, case_id))
    )


def _add(db: Transaction, dataset: Dataset, new: Sequence[Case], more_fields: Schema) -> list[Case]:
    refuse_overflow(dataset, len(new))
    given = frozenset(case.id for case in new if case.id)
    if taken := cases.by_ids(db, dataset.id, given):
        raise InputError(f"The dataset already has a case with the id '{next(iter(taken))}'.")
    identified = list(map(_id_giver(db, dataset, given).identified, new))
    _store(
        db,
        dataset,
        list(enumerate(identified, cases.next_position(db, dataset.id))),
        dataset.layout.fields.joined(more_fields),
    )
    return identified


def _replace(db: Transaction, dataset: Dataset, edits: Sequence[tuple[SavedCase, Case]]) -> int:
    unedited.note(db, dataset.id, [PackedCase.of(saved.case) for saved, case in edits if case != saved.case])
    return _new_versions(db, dataset, edits)


def _rename_unedited(db: Transaction, dataset_id: int, change: SchemaChange) -> None:
    """Or a renamed field would look like an edit of every value in it."""
    renamed = []
    for packed in unedited.of_dataset(db, dataset_id).values():
        with suppress(InputError):
            renamed.append(PackedCase.of(change.applied(packed.case)))
    unedited.forget(db, dataset_id)
    unedited.note(db, dataset_id, renamed)


def _new_versions(db: Transaction, dataset: Dataset, edits: Sequence[tuple[SavedCase, Case]]) -> int:
    if edits := [(saved, case) for saved, case in edits if case != saved.case]:
        cases.retire(db, [saved.version for saved, _ in edits])
        _store(db, dataset, [(saved.position, case) for saved, case in edits], dataset.layout.fields)
    return len(edits)


def _store(db: Transaction, dataset: Dataset, placed: Sequence[tuple[int, Case]], schema: Schema) -> None:
    steps = [step for _, case in placed for step in case.steps]
    for step in steps:
        _check(step, schema)
    wanted = {document_id for _, case in placed for document_id in document_ids(case, schema)}
    if wanted - documents.by_ids(db, wanted).keys():
        raise InputError("One of its documents is no longer in the library. Upload it again, or remove it.")
    documents.relist(db, wanted)
    cases.add(db, dataset.id, ((position, PackedCase.of(case)) for position, case in placed), schema)
    names = (name for step in steps for variables in (step.variables, *step.trials) for name in variables)
    layout = dataset.layout.but(
        fields=schema, variables=tuple(dict.fromkeys([*dataset.layout.variables, *names]))
    )
    datasets.mark_changed(db, dataset.id, layout)


def _check_retyped(old: Case, new: Case, before: Schema, after: Schema) -> None:
    for was, step in zip(old.steps, new.steps, strict=True):
        _check(step, after)
        files, held = set(before.files(was.fields)), fields_text(step.fields)
        if set(after.files(step.fields)) != {file for file in files if file in held}:
            raise InputError("A field that holds values cannot change to or from a file.")


def _check(step: Step, schema: Schema) -> None:
    check_values(schema.inputs, step.fields)
    check_values(schema.outputs, step.expected.fields)
    for text in (
        step.text,
        step.context,
        *step.expected.answers,
        *step.expected.phrases,
        *step.variables.values(),
    ):
        checked(text)
