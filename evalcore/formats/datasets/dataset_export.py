"""Writing a dataset so that importing the file gives the same cases."""

from collections.abc import Iterable, Iterator
from typing import Any

from evalcore.domain.datasets.cases import PLAIN, Case, Step
from evalcore.domain.datasets.datasets import COLUMN_ROLES, Dataset, Layout
from evalcore.domain.datasets.fields import FieldValue
from evalcore.domain.errors import InputError
from evalcore.domain.text import quoted
from evalcore.formats.datasets.cells import list_cell, sources
from evalcore.formats.datasets.field_columns import type_text
from evalcore.formats.datasets.mapping import MISSION_FLAG
from evalcore.formats.datasets.names import variable_header
from evalcore.formats.tables.sheets import write_sheet
from evalcore.parsing.json_text import write_json

FORMATS = ("json", "csv", "xlsx")
_NAME_LISTS = ("tags", "sub_agents", "generated", "documents", "removed_documents")
_TEXT_LISTS = ("accepted_answers", "phrases", "choices")


def refuse_unknown(file_format: str) -> None:
    if file_format not in FORMATS:
        raise InputError(f"'{file_format}' is not an export format. There are {quoted(FORMATS)}.")


def export_dataset(dataset: Dataset, cases: Iterable[Case], file_format: str) -> bytes:
    refuse_unknown(file_format)
    layout = dataset.layout
    if file_format != "json":
        rows = [row for case in cases for row in _rows(case, layout)]
        return write_sheet(_columns(rows, layout), rows, file_format)
    about = {
        "description": dataset.description,
        "schema": layout.fields.plain(),
        "example_documents": dataset.example_documents,
    }
    document = {
        "name": dataset.name,
        **{key: value for key, value in about.items() if value},
        "cases": [case_record(case, layout) for case in cases],
    }
    return write_json(document, indented=True) + b"\n"


def case_record(case: Case, layout: Layout) -> dict[str, Any]:
    first, *later = (_step_record(step, layout) for step in case.steps)
    return {"id": case.id, **first, **_labels(case), **({"later_steps": later} if later else {})}


def expected_value(step: Step) -> object:
    """One answer as a text, several as a list, fields as an object, and nothing as None."""
    answers = step.expected.answers
    return step.expected.fields or (answers[0] if len(answers) == 1 else list(answers) or None)


def _labels(case: Case) -> dict[str, Any]:
    labels = {
        "title": case.title,
        "kind": case.kind != PLAIN and case.kind,
        "category": case.category,
        "tags": case.tags,
        "source": case.source,
        "block": case.block,
        MISSION_FLAG: case.mission is not None,
        "max_turns": case.mission and case.mission.max_turns,
    }
    return {name: value for name, value in labels.items() if value}


def _step_record(step: Step, layout: Layout) -> dict[str, Any]:
    expected = step.expected
    optional = {
        "choices": step.choices,
        "accepted_answers": expected.fields and expected.answers,
        "phrases": expected.phrases,
        "sub_agents": expected.sub_agents,
        "expected_sources": expected.sources,
        "generated": expected.generated,
        "context": step.context,
        "documents": step.documents,
        "removed_documents": step.removed_documents,
        "history": [message.plain() for message in step.history],
        "trials": step.trials,
        "variables": dict.fromkeys(layout.variables, "") | step.variables,
    }
    calls = (
        {} if expected.tool_calls is None else {"tool_calls": [call.plain() for call in expected.tool_calls]}
    )
    present = {name: value for name, value in optional.items() if value}
    return {"input": step.fields or step.input, "expected": expected_value(step), **calls, **present}


def _field_headers(layout: Layout) -> dict[tuple[str, str], str]:
    sides = (("input", layout.fields.inputs), ("expected", layout.fields.outputs))
    return {
        (side, field.name): f"{side}.{field.name} ({type_text(field)})"
        for side, fields in sides
        for field in fields
    }


def _rows(case: Case, layout: Layout) -> Iterator[dict[str, str]]:
    headers = _field_headers(layout)
    for index, step in enumerate(case.steps):
        record = _step_record(step, layout) | (_labels(case) if index == 0 else {})
        variables = record.pop("variables", {})
        answers = step.expected.answers
        record |= {
            "id": case.id,
            "input": step.input,
            "expected": "".join(answers[:1]),
            "accepted_answers": answers[1:],
        }
        if len(case.steps) > 1:
            record |= {"conversation": case.id, "step": index + 1}
        row = {name: _cell(name, value) for name, value in record.items() if value or name == "tool_calls"}
        for side, values in (("input", step.fields), ("expected", step.expected.fields)):
            row |= {headers[side, name]: _field_cell(value) for name, value in values.items()}
        yield row | {variable_header(name): value for name, value in variables.items()}


def _cell(name: str, value: Any) -> str:
    if name == "expected_sources":
        return list_cell(value, read=sources)
    if name in _NAME_LISTS + _TEXT_LISTS:
        return list_cell(value, names=name in _NAME_LISTS)
    return value if isinstance(value, str) else write_json(value).decode()


def _field_cell(value: FieldValue) -> str:
    if isinstance(value, str):
        return value
    texts = [item for item in value if isinstance(item, str)]
    return list_cell(texts) if texts else write_json(value).decode()


def _columns(rows: list[dict[str, str]], layout: Layout) -> list[str]:
    used = {name: None for row in rows for name in row}
    always = {
        "id",
        *([] if layout.fields.inputs else ["input"]),
        *([] if layout.fields.outputs else ["expected"]),
    }
    built_in = [role for role in COLUMN_ROLES if role in used or role in always]
    return list(
        dict.fromkeys(
            [*built_in, *_field_headers(layout).values(), *map(variable_header, layout.variables), *used]
        )
    )
