"""What becomes of a case's values when its dataset's fields are renamed or deleted."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.fields import Field, FieldValue, Schema


class _Side(NamedTuple):
    """Each old field's new name, and those of its columns. What is deleted has none."""

    fields: dict[str, str]
    columns: dict[str, dict[str, str]]


class SchemaChange:
    def __init__(
        self, old: Schema, new: Schema, inputs: Mapping[str, str], outputs: Mapping[str, str]
    ) -> None:
        """`inputs` and `outputs` give renamed fields' new names."""
        self._inputs = _side(old.inputs, new.inputs, inputs)
        self._outputs = _side(old.outputs, new.outputs, outputs)
        # For each deleted field or column, how many cases had a value in it.
        self.losses: Counter[str] = Counter()

    def applied(self, case: Case) -> Case:
        lost: set[str] = set()
        steps = [
            step.but(
                fields=_moved(step.fields, self._inputs, lost),
                expected=step.expected.but(fields=_moved(step.expected.fields, self._outputs, lost)),
            )
            for step in case.steps
        ]
        self.losses.update(lost)
        return case.but(steps=steps)


def _side(old: tuple[Field, ...], new: tuple[Field, ...], renamed: Mapping[str, str]) -> _Side:
    by_name = {field.name: field for field in new}
    # A field whose name another one takes over is deleted.
    kept = {field.name: field.name for field in old if field.name not in renamed.values()} | dict(renamed)
    fields = {was: name for was, name in kept.items() if name in by_name}
    columns = {
        field.name: _column_names(field, by_name[fields[field.name]])
        for field in old
        if field.name in fields and by_name[fields[field.name]].columns
    }
    return _Side(fields, columns)


def _column_names(old: Field, new: Field) -> dict[str, str]:
    """Among as many columns as before, a new name in the place of an old one renames it."""
    before, after = ([column.name for column in field.columns] for field in (old, new))
    pairs = zip(before, after, strict=True) if len(before) == len(after) else ()
    in_place = {was: name for was, name in pairs if was not in after and name not in before}
    return {name: name for name in before if name in after} | in_place


def _moved(values: dict[str, FieldValue], side: _Side, lost: set[str]) -> dict[str, FieldValue]:
    moved: dict[str, FieldValue] = {}
    for name, value in values.items():
        if name not in side.fields:
            lost.add(f"'{name}'")
            continue
        lines = [line for line in value if isinstance(line, dict)]
        if lines and (names := side.columns.get(name)) is not None:
            lost.update(f"'{column}' of '{name}'" for line in lines for column in line if column not in names)
            kept = (
                {names[column]: cell for column, cell in line.items() if column in names} for line in lines
            )
            value = [line for line in kept if line]
        if value:
            moved[side.fields[name]] = value
    return moved
