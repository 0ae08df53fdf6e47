"""JSON, JSON Lines and YAML, with nested fields as dotted columns."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.errors import InputError
from evalcore.domain.text import composed, name_key, quoted
from evalcore.formats.datasets import promptfoo
from evalcore.formats.datasets.names import role_of
from evalcore.formats.tables.table import (
    Cell,
    ChoiceNeededError,
    JsonLiteral,
    Row,
    Table,
    checked,
    text_of,
    too_many_cases,
)

_SPACE = re.compile(r"\s*")
_WHOLE_LINE = re.compile(r"^[{\[].*[}\]] *\r?$", re.M)
_CASE_LISTS = ("cases", "template_data")
_STEP_LISTS = ("steps", "later_steps", "turns")
_KEPT_WHOLE = ("tool_calls", "expected_sources", "context", "documents", "history")
_LARGEST_EXPANDED_EXPONENT = 30


def too_deep() -> InputError:
    return InputError(f"The file is nested more than {limits.NESTING} levels deep, which is the limit.")


def read_json(text: str, options: ReadOptions) -> Table:
    """One document or one on each line: the content says which, whatever the file is called."""
    _refuse_too_many(text)
    values = _json_values(text)
    first, second = next(values, None), next(values, None)
    if first is None:
        raise InputError("The file is empty.")
    if second is None:
        return table_of_document(first[1], options)
    return _table(Table([], [], "Line"), (entry for part in ([first, second], values) for entry in part))


def _refuse_too_many(text: str) -> None:
    """Counted without keeping anything, as reading a million cases takes long and gigabytes."""

    def longest(pairs: list[tuple[str, object]]) -> int:
        return max([len(pairs), *(len(value) for _, value in pairs if isinstance(value, list))])

    if text.count("\n") >= limits.CASES and sum(1 for _ in _WHOLE_LINE.finditer(text)) > limits.CASES:
        raise too_many_cases()
    if text.count(",") >= limits.CASES:
        # Whatever else is wrong with it, reading will say.
        with suppress(ValueError, RecursionError):
            counted = json.loads(text, object_pairs_hook=longest, parse_int=len, strict=False)
            if (counted if isinstance(counted, int) else len(counted)) > limits.CASES:
                raise too_many_cases()


def table_of_document(document: object, options: ReadOptions) -> Table:
    table = Table([], [], "Entry")
    if isinstance(document, dict) and "tests" in document and document.keys() & {"prompts", "providers"}:
        document = promptfoo.tests_of(document)
        table.notes.append(
            "This is a promptfoo configuration. Its tests are read, and not its prompts or providers."
        )
    elif (
        isinstance(document, list)
        and document
        and all(isinstance(test, dict) and {"vars", "assert"} <= test.keys() for test in document)
    ):
        document = promptfoo.tests_of({"tests": document})
    if isinstance(document, dict):
        document = _transposed(document) or document
    records = document if isinstance(document, list) else [document]
    if isinstance(document, dict):
        lists = [
            key
            for key, value in document.items()
            if _is_record_list(value) or (key in _CASE_LISTS and value == [])
        ]
        is_one_case = any(role_of(key) == "input" or key in _STEP_LISTS for key in document)
        chosen = [key for key in lists if key == options.sheet] or [
            key for key in lists if key in _CASE_LISTS
        ]
        if chosen or (
            lists and (not is_one_case or (len(document) == 1 and lists[0] in ("questions", "prompts")))
        ):
            if len(chosen or lists) > 1:
                raise ChoiceNeededError(f"Several lists could hold the cases: {quoted(lists)}.", lists)
            table.sheets, table.sheet = lists, (chosen or lists)[0]
            records = document[table.sheet]
            table.about = {key: clean(value, 2) for key, value in document.items() if key not in lists}
    if len(records) > limits.CASES:
        raise too_many_cases()
    return _table(table, enumerate(records, 1))


def _transposed(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The records of a table that is stored by column, as pandas writes it."""
    if isinstance(names := document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        is_split = all(isinstance(row, list) and len(row) == len(names) for row in rows)
        return [dict(zip(map(text_of, names), row, strict=True)) for row in rows] if is_split else None
    columns = list(document.values())
    if all(isinstance(column, dict) and column and all(map(str.isdecimal, column)) for column in columns):
        indexes = dict.fromkeys(index for column in columns for index in column)
        return [{name: column.get(index) for name, column in document.items()} for index in indexes]
    is_listed = all(isinstance(column, list) and not _is_record_list(column) for column in columns)
    if is_listed and "turns" not in document and len({len(column) for column in columns}) == 1:
        return [dict(zip(document, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return None


def number_literal(written: str) -> JsonLiteral:
    """As written, but 1e-05 is how a program spells 0.00001, not how anyone typed it."""
    if (
        "e" in written.lower()
        and len(written) < 40
        and abs(int(written.lower().partition("e")[2])) <= _LARGEST_EXPANDED_EXPONENT
    ):
        return JsonLiteral(format(Decimal(written), "f"))
    return JsonLiteral(written)


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise InputError(
            f"The key '{next(key for key in record if keys.count(key) > 1)}' occurs twice in one entry."
        )
    return record


def _json_values(text: str) -> Iterator[tuple[int, object]]:
    decoder = json.JSONDecoder(
        parse_float=number_literal,
        parse_int=JsonLiteral,
        parse_constant=str,
        object_pairs_hook=unique_keys,
        strict=False,
    )
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end()) or text.count("\r", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise too_deep() from None
        except json.JSONDecodeError as error:
            hint = (
                " JSON allows no comments, and no comma after the last item."
                if text[error.pos : error.pos + 1] in "]}/#"
                else ""
            )
            raise InputError(
                f"Line {error.lineno}, column {error.colno}: This is not valid JSON ({error.msg}).{hint}"
            ) from None
        yield line, value


def _is_record_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _table(table: Table, records: Iterator[tuple[int, object]]) -> Table:
    columns: dict[str, object] = {}
    for count, (number, record) in enumerate(records, 1):
        if count > limits.CASES:
            raise too_many_cases()
        if isinstance(record, str | list):
            record = {"input": record}
        if not isinstance(record, dict):
            raise InputError(f"{table.unit} {number}: A case is an object or a text.")
        for index, step in enumerate(_steps(record)):
            cells: dict[str, Cell] = {}
            _flatten(step, "", 2, cells, columns, f"{table.unit} {number}")
            if cells:
                table.rows.append(Row(number, cells, continues=index > 0))
    if "input" in columns and "turns" in columns:
        # Single questions and conversations in one file.
        for row in table.rows:
            if "input" not in row.cells and "turns" in row.cells:
                row.cells["input"] = row.cells.pop("turns")
        if not any("turns" in row.cells for row in table.rows):
            del columns["turns"]
    # An object that is null in some entries is no column of its own.
    parents = {name.rsplit(".", depth)[0] for name in columns for depth in range(1, name.count(".") + 1)}
    table.columns = [name for name, is_used in columns.items() if is_used or name not in parents]
    return table


def _steps(record: dict[str, Any]) -> list[dict[str, Any]]:
    for key in _STEP_LISTS:
        steps = record.get(key)
        if steps and _is_record_list(steps) and any(role_of(name) == "input" for name in steps[0]):
            own = {name: value for name, value in record.items() if name != key}
            if key == "later_steps":
                return [own, *steps]
            if not any(role_of(name) == "input" for name in own):
                return [own | steps[0], *steps[1:]]
    return [record]


def _flatten(
    record: dict[str, Any],
    prefix: str,
    depth: int,
    cells: dict[str, Cell],
    columns: dict[str, object],
    place: str,
) -> None:
    if depth > limits.NESTING:
        raise too_deep()
    for key, value in record.items():
        name = prefix + composed(key.strip())
        if isinstance(value, dict) and value and (prefix or role_of(name) not in _KEPT_WHOLE):
            _flatten(value, f"{name}.", depth + 1, cells, columns, place)
            continue
        columns.setdefault(name, False)
        if value is None or value in ("", {}):
            continue
        try:
            if name in cells:
                raise InputError("Two keys lead to this one column.")
            cell = cells[checked(name)] = clean(value, depth + 1)
            if not isinstance(cell, str):
                checked(text_of(cell))
        except InputError as error:
            raise InputError(f"{place}, column '{name.encode(errors='replace').decode()}': {error}") from None
        columns[name] = True


def clean(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return checked(value)
    if isinstance(value, bool):
        return JsonLiteral("true" if value else "false")
    if value is not None and depth > limits.NESTING:
        raise too_deep()
    if isinstance(value, list):
        return [clean(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {checked(key): clean(item, depth + 1) for key, item in value.items()}
    return value


def list_paths(table: Table) -> list[str]:
    """Fields inside lists of objects, such as `choices.0.text`, which can be picked as columns."""
    paths: dict[str, object] = {}
    for row in table.rows[:20]:
        for name, cell in row.cells.items():
            if isinstance(cell, list) and _is_record_list(cell):
                _flatten({str(at): item for at, item in enumerate(cell[:3])}, f"{name}.", 1, {}, paths, "")
    return list(paths)


def add_path(table: Table, path: str) -> None:
    """Make a column of a field inside a list, if there is such a field."""
    parent = next((name for name in table.columns if name_key(path).startswith(f"{name_key(name)}.")), None)
    if parent is None or path in table.columns:
        return
    for row in table.rows:
        value: Any = row.cells.get(parent)
        for key in path.split(".")[parent.count(".") + 1 :]:
            if isinstance(value, list):
                value = value[int(key)] if key.isdecimal() and int(key) < len(value) else None
            else:
                value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            row.cells[path] = value
    if any(path in row.cells for row in table.rows):
        table.columns.append(path)
