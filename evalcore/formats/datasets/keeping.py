"""What a case keeps when it is imported again: every part that the file has no column for."""

from collections.abc import Collection, Container, Mapping
from typing import NamedTuple

from evalcore.domain.datasets.cases import Case, Expected, Step
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.datasets.fields import Field, FieldValue
from evalcore.domain.text import name_key

LABELS = ("title", "kind", "category", "tags", "source", "block")
# With the column that holds each.
_EXPECTATIONS = {part: part for part in ("phrases", "tool_calls", "sub_agents")} | {
    "sources": "expected_sources"
}


class Covers(NamedTuple):
    """What a file has columns for."""

    parts: Collection[str]
    # Each expected field, with the columns of its line items.
    fields: Mapping[str, Container[str]]
    # By their name keys, whatever each is read as.
    columns: Container[str]

    def has_column(self, name: str) -> bool:
        return name_key(name) in self.columns


def kept_case(old: Case, new: Case, covers: Covers) -> Case:
    kept = {label: getattr(old, label) for label in LABELS if label not in covers.parts}
    if len(old.steps) == len(new.steps):
        kept["steps"] = tuple(_kept_step(*pair, covers) for pair in zip(old.steps, new.steps, strict=True))
        is_mission = new.mission or ("mission" not in covers.parts and _is_same(old.steps[0], new.steps[0]))
        if old.mission and is_mission and "max_turns" not in covers.parts:
            kept["mission"] = old.mission
    return new.model_copy(update=kept)


def kept_layout(old: Layout, new: Layout, covers: Covers) -> Layout:
    variables = [*new.variables, *(name for name in old.variables if not covers.has_column(name))]
    # Prompts may use a column's first name, which an export replaces with that of its role.
    columns = new.columns | {
        role: name
        for role, name in old.columns.items()
        if not covers.has_column(name) and new.columns.get(role, role) == role
    }
    earlier = {field.name: field for field in old.fields.outputs}
    outputs = [_with_columns_of(field, earlier.get(field.name)) for field in new.fields.outputs]
    lacking = [field for name, field in earlier.items() if name not in covers.fields]
    fields = new.fields.but(outputs=[*outputs, *lacking])
    return Layout(fields=fields, variables=tuple(dict.fromkeys(variables)), columns=columns)


def _with_columns_of(field: Field, earlier: Field | None) -> Field:
    names = {column.name for column in field.columns}
    lacking = [column for column in earlier.columns if column.name not in names] if earlier and names else []
    return field.but(columns=[*field.columns, *lacking])


def _is_same(old: Step, new: Step) -> bool:
    """A case with the same id and the same expected answer was only reworded."""
    first = new.expected.answers[:1]
    return old.question.split() == new.question.split() or (bool(first) and first == old.expected.answers[:1])


def _kept_step(old: Step, new: Step, covers: Covers) -> Step:
    if "documents" not in covers.parts:
        new = new.model_copy(update={"documents": old.documents, "removed_documents": old.removed_documents})
    if not _is_same(old, new):
        # What was expected of another question says nothing about this one.
        return new
    kept = {part: getattr(old, part) for part in ("context", "choices") if part not in covers.parts}
    kept["expected"] = _kept_expected(old.expected, new.expected, covers)
    others = {name: value for name, value in old.variables.items() if not covers.has_column(name)}
    kept["variables"] = others | new.variables
    if not (new.trials or any(covers.has_column(name) for trial in old.trials for name in trial)):
        kept["trials"] = old.trials
    return new.model_copy(update=kept)


def _kept_expected(old: Expected, new: Expected, covers: Covers) -> Expected:
    kept = {
        part: getattr(old, part)
        for part, column in _EXPECTATIONS.items()
        if column not in covers.parts and not getattr(new, part)
    }
    has_first, has_further = (part in covers.parts for part in ("expected", "accepted_answers"))
    if not has_first and (has_further or not new.answers):
        kept["answers"] = tuple(dict.fromkeys([*old.answers[: 1 if has_further else None], *new.answers]))
    generated = new.generated or tuple(part for part in old.generated if part in kept)
    if has_first and not has_further and len(new.answers) == 1:
        kept["answers"] = tuple(dict.fromkeys([*new.answers, *old.answers[1:]]))
    fields = {name: value for name, value in old.fields.items() if name not in covers.fields}
    fields |= {
        name: _kept_lines(old.fields.get(name, ""), value, covers.fields[name])
        for name, value in new.fields.items()
    }
    return new.model_copy(update=kept | {"generated": generated, "fields": fields})


def _kept_lines(old: FieldValue, new: FieldValue, columns: Container[str]) -> FieldValue:
    """A line item that is as it was keeps its other columns."""
    earlier, lines = ([line for line in value if isinstance(line, dict)] for value in (old, new))
    for at, line in enumerate(lines):
        alike = (
            old_line
            for old_line in earlier
            if {name: old_line[name] for name in old_line if name in columns} == line
        )
        if found := next(alike, None):
            lines[at] = found
            earlier.remove(found)
    return lines or new
