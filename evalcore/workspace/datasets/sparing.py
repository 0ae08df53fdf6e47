"""Keeping a case's edits when a file is imported that does not have them."""

from typing import Any, NamedTuple

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.fields import Schema, check_values
from evalcore.domain.errors import InputError


class Forms(NamedTuple):
    """Of a case, or of the same part in each. None stands for a part that is missing."""

    # As the file had it last time, and as it has it now.
    before: Any
    in_file: Any
    in_app: Any
    # What the import makes of it if no edit is spared.
    replaced: Any


class Spared(NamedTuple):
    case: Case
    loses_an_edit: bool


def spared(forms: Forms, schema: Schema) -> Spared:
    """An edit stays in each part that the file has not changed."""
    lost: list[bool] = []
    case = Case.parse(_merged(Forms(*(own.model_dump() for own in forms)), lost))
    if _are_of_one_question(*forms[:3]) and _fits(case, schema):
        return Spared(case, any(lost))
    return Spared(forms.replaced, any(lost) or case != forms.replaced)


def _are_of_one_question(before: Case, in_file: Case, in_app: Case) -> bool:
    """What one side expects says nothing about a question that only the other has."""

    def asked(case: Case) -> list[object]:
        return [(step.question, step.context, step.choices, step.history) for step in case.steps]

    was, now = ([step.expected for step in case.steps] for case in (before, in_file))
    return asked(in_file) == asked(in_app) or (asked(in_file) == asked(before) and now == was)


def _merged(part: Forms, lost: list[bool], name: str = "") -> Any:
    if part.in_file == part.before:
        return part.in_app
    if all(isinstance(own, dict) for own in part):
        names = part.replaced | part.in_app
        inner = {key: _merged(Forms(*(own.get(key) for own in part)), lost, key) for key in names}
        return {key: value for key, value in inner.items() if value is not None}
    # Steps are merged one by one only where it is certain which is which.
    if name == "steps" and all(isinstance(own, tuple) for own in part) and len(set(map(len, part))) == 1:
        return [_merged(Forms(*own), lost) for own in zip(*part, strict=True)]
    lost.append(part.replaced == part.in_file and part.in_app not in (part.before, part.in_file))
    return part.replaced


def _fits(case: Case, schema: Schema) -> bool:
    """The file may have given a field another type."""
    try:
        for step in case.steps:
            for fields, values in ((schema.inputs, step.fields), (schema.outputs, step.expected.fields)):
                check_values(fields, {own.name: values[own.name] for own in fields if own.name in values})
    except InputError:
        return False
    return True
