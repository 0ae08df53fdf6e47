"""From a table to cases: grouping rows into conversations and trials. Preview and import share it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from evalcore.domain import limits
from evalcore.domain.datasets.cases import Case, document_ids
from evalcore.domain.datasets.datasets import Layout, ReadOptions
from evalcore.domain.datasets.documents import DocumentInfo
from evalcore.domain.datasets.fields import Schema
from evalcore.domain.datasets.packed import PackedCase
from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of, name_key
from evalcore.formats.datasets import cells, promptfoo
from evalcore.formats.datasets.attachments import attached
from evalcore.formats.datasets.decimal_marks import with_plain_decimal_marks
from evalcore.formats.datasets.field_columns import schema_of
from evalcore.formats.datasets.keeping import LABELS, Covers
from evalcore.formats.datasets.mapping import MISSION_FLAG, ColumnMapping
from evalcore.formats.datasets.steps import Draft, RowReader
from evalcore.formats.tables.table import Row, Table, text_of, too_many_cases

# A row, its value for each role, and its steps.
Read = tuple[Row, Draft, list[Draft]]
# A case's first row, its trial, and the case.
Built = tuple[Row, str, Case]


@dataclass(frozen=True)
class Imported:
    """A case's id is empty where the file gives none."""

    cases: list[PackedCase]
    layout: Layout
    notes: list[str]
    covers: Covers
    description: str
    example_documents: list[str]


def cases_of(
    table: Table,
    mapping: ColumnMapping,
    library: Sequence[DocumentInfo],
    schema: Schema,
    options: ReadOptions,
    earlier: Sequence[Case] = (),
) -> Imported:
    """`schema` and some `earlier` cases are those of the dataset being imported into."""
    if not table.rows:
        raise InputError("The file has no cases: there is nothing below its header.")
    mapping.refuse_if_undecided(table)
    schema = schema_of(table, mapping, schema)
    table = with_plain_decimal_marks(table, mapping, schema, earlier)
    has_files = any(field.type == "file" for field in schema.inputs)
    mapping, library, for_every_case, on_documents = attached(table, mapping, library, options, has_files)
    reader = RowReader(table, mapping, schema, library)
    builder = _Builder(reader, mapping, table, for_every_case)
    groups = _groups(table, mapping)
    if len(groups) > limits.CASES and "trial" not in mapping.columns:
        raise too_many_cases()
    built = (builder.case([(row, *reader.read(row)) for row in rows]) for rows in groups)
    whole = (
        _merge_trials(built, reader) if "trial" in mapping.columns else _with_own_ids(built, reader, mapping)
    )
    cases, spaced = [], 0
    in_trials: dict[str, str] = {}
    for case in whole:
        cases.append(PackedCase.of(case))
        spaced += any("\xa0" in step.input for step in case.steps)
        for step in case.steps if "trials" in mapping.columns else ():
            for trial in step.trials:
                in_trials |= trial
    if len(cases) > limits.CASES:
        raise too_many_cases()
    variables = [
        *mapping.variables.values(),
        *(column for column, _ in reader.not_carried),
        *in_trials,
    ]
    notes = [*table.notes, *on_documents, *promptfoo.notes_on(reader.not_carried)]
    if spaced:
        notes.append(f"No-break spaces are sent to the model as they are, in {count_of(spaced, 'input')}.")
    if mapping.missions:
        notes.append("The rows are read as missions: each input is a goal, with its expected result.")
    examples = table.about.get("example_documents")
    return Imported(
        cases=cases,
        layout=Layout(fields=schema, variables=tuple(dict.fromkeys(variables)), columns=mapping.columns),
        notes=notes,
        covers=_covers(table, mapping, schema, bool(for_every_case)),
        description=text_of(table.about.get("description")),
        example_documents=[text_of(example) for example in examples] if isinstance(examples, list) else [],
    )


def _covers(table: Table, mapping: ColumnMapping, schema: Schema, has_attachments: bool) -> Covers:
    expected = mapping.columns.get("expected", "")
    implied = {
        "documents": has_attachments,
        "mission": MISSION_FLAG in table.columns,
        "max_turns": "mission_duration" in table.about,
        "accepted_answers": any(isinstance(row.cells.get(expected), list) for row in table.rows),
    }
    # A column that was a field may now be the expected answer.
    fields = {expected: set[str]()} | {
        field.name: {column.name for column in field.columns} for field in schema.outputs
    }
    parts = {*mapping.columns, *(part for part, is_there in implied.items() if is_there)}
    return Covers(
        parts,
        fields,
        set(map(name_key, (*table.columns, *mapping.variables.values()))),
    )


def _groups(table: Table, mapping: ColumnMapping) -> list[list[Row]]:
    """The rows of each conversation, wherever in the file they stand."""
    columns = mapping.columns
    shared = columns.get("conversation") or ("step" in columns and columns.get("id")) or None
    groups: list[list[Row]] = []
    named: dict[tuple[str, str], list[Row]] = {}
    current: list[Row] = []
    for row in table.rows:
        name = text_of(row.cells.get(shared)).strip() if shared else ""
        # People often name a conversation on its first row only.
        step = text_of(row.cells.get(columns.get("step", ""))).strip()
        is_later_step = not name and step.isdecimal() and step not in ("0", "1")
        if not ((row.continues or is_later_step) and groups):
            current = (
                named.setdefault((name, text_of(row.cells.get(columns.get("trial", "")))), []) if name else []
            )
            if not current:
                groups.append(current)
        current.append(row)
    if "step" not in columns and 0 < len(named) < len(groups) and all(len(rows) == 1 for rows in groups):
        raise InputError(
            f"Column '{shared}' is empty on some rows, and no two rows share a value. "
            "Name the conversation on each of its rows, or number the rows in a 'step' column."
        )
    return groups


class _Builder:
    def __init__(
        self, reader: RowReader, mapping: ColumnMapping, table: Table, documents: Sequence[str]
    ) -> None:
        self._reader = reader
        self._documents = documents
        self._missions = mapping.missions
        self._max_turns = table.about.get("mission_duration")

    def case(self, rows: list[Read]) -> Built:
        first_row, first, _ = rows[0]
        if len(rows) > 1 and all("step" in found for _, found, _ in rows):
            rows = sorted(rows, key=lambda read: read[1]["step"])
        draft: Draft = {"steps": [step for _, _, steps in rows for step in steps]}
        if self._documents:
            draft["steps"][0]["documents"] = self._documents
        for _, found, _ in reversed(rows):
            draft.update({label: found[label] for label in LABELS if found.get(label)})
        ids = {found["id"] for _, found, _ in rows if found.get("id")}
        draft["id"] = ids.pop() if len(ids) == 1 else first.get("conversation", "")
        try:
            is_mission = (
                cells.flag(first_row.cells[MISSION_FLAG])
                if MISSION_FLAG in first_row.cells
                else self._missions
            )
            if is_mission:
                max_turns = first.get("max_turns", self._max_turns)
                draft["mission"] = {} if max_turns is None else {"max_turns": max_turns}
            return first_row, first.get("trial", ""), Case.parse(draft)
        except InputError as error:
            raise InputError(f"{self._reader.place(first_row)}: {error}") from None


def _with_own_ids(built: Iterable[Built], reader: RowReader, mapping: ColumnMapping) -> Iterator[Case]:
    seen: dict[str, Row] = {}
    for row, _, case in built:
        if case.id and (other := seen.setdefault(case.id, row)) is not row:
            raise InputError(
                f"{reader.place(row, mapping.columns.get('id'))}: "
                f"The id '{case.id}' is also on {reader.place(other).lower()}. "
                "Make it unique or, if the rows belong together, add a 'conversation' or 'trial' column."
            )
        yield case


def _merge_trials(built: Iterable[Built], reader: RowReader) -> Iterator[Case]:
    groups: dict[str, dict[str, PackedCase]] = {}
    for row, trial, case in built:
        trials = groups.setdefault(case.id or case.input_key(), {})
        if trial in trials:
            raise InputError(f"{reader.place(row)}: The case already has a trial '{trial}'.")
        if trials and next(iter(trials.values())).case.fingerprint() != case.fingerprint():
            raise InputError(
                f"{reader.place(row)}: "
                "The trials of a case must have the same input, context and expectation."
            )
        trials[trial] = PackedCase.of(case)
    # Sorting by length first puts trial 2 before trial 10.
    for trials in groups.values():
        yield _with_trials([trials[name].case for name in sorted(trials, key=lambda name: (len(name), name))])


def _with_trials(trials: list[Case]) -> Case:
    if len(trials) == 1:
        return trials[0]
    steps = []
    for versions in zip(*(trial.steps for trial in trials), strict=True):
        same = {
            name: value
            for name, value in versions[0].variables.items()
            if all(version.variables.get(name) == value for version in versions)
        }
        own = [
            {name: value for name, value in version.variables.items() if name not in same}
            for version in versions
        ]
        steps.append(versions[0].but(variables=same, trials=own))
    return trials[0].but(steps=steps)


def noting_shared_documents(imported: Imported, earlier: Sequence[Case]) -> Imported:
    """A second batch of scans may have the first one's file names."""
    schema = imported.layout.fields
    used = {document for case in earlier for document in document_ids(case, schema)}
    if not (used and any(used.intersection(document_ids(own.case, schema)) for own in imported.cases)):
        return imported
    note = (
        "Its rows name documents that earlier cases have. If they mean new files of those names, add these."
    )
    return replace(imported, notes=[*imported.notes, note])
