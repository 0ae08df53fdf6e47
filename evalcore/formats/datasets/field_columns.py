"""Automation fields as columns: `input.invoice (file)`, `expected.lines (items: sku text, qty number)`."""

from collections.abc import Sequence

from evalcore.domain.datasets.fields import FIELD_TYPES, Field, FieldValue, Schema
from evalcore.domain.errors import InputError
from evalcore.domain.text import quoted
from evalcore.formats.datasets import cells
from evalcore.formats.datasets.mapping import ColumnMapping
from evalcore.formats.tables.table import Cell, JsonLiteral, Table, text_of


def type_text(field: Field) -> str:
    if field.columns:
        return f"items: {columns_text(field)}"
    return f"list of {field.type}" if field.repeated else field.type


def columns_text(field: Field) -> str:
    return ", ".join(f"{column.name} {column.type}" for column in field.columns)


def parse_columns(text: str) -> tuple[Field, ...]:
    """Read `sku text, qty number`. A column with no type holds text."""
    parts = [part.strip() for part in text.split(",") if part.strip()]
    split = [part.rpartition(" ") for part in parts]
    return tuple(
        Field.parse({"name": name, "type": kind} if name and kind in FIELD_TYPES else {"name": part})
        for part, (name, _, kind) in zip(parts, split, strict=True)
    )


def schema_of(table: Table, mapping: ColumnMapping, known: Schema) -> Schema:
    """Types come from the file's schema, else the header, else the dataset, else the values."""
    stated = Schema.parse(table.about["schema"], "The file's schema") if "schema" in table.about else None
    sides = {"input": {}, "expected": {}} if stated is None else _by_side(stated)
    earlier = _by_side(known)
    for column, (side, name, kind) in mapping.fields.items():
        try:
            if kind:
                sides[side][name] = _stated(name, kind)
            elif name not in sides[side]:
                values = [row.cells[column] for row in table.rows if column in row.cells]
                sides[side][name] = earlier[side].get(name) or _inferred(name, values)
        except InputError as error:
            raise InputError(f"Column '{column}': {error}") from None
    return Schema.parse(
        {"inputs": list(sides["input"].values()), "outputs": list(sides["expected"].values())}
    )


def value_of(field: Field, cell: Cell) -> FieldValue:
    if field.columns:
        return cells.records(cell)
    return cells.texts(cell) if field.repeated else text_of(cell)


def _by_side(schema: Schema) -> dict[str, dict[str, Field]]:
    sides = (("input", schema.inputs), ("expected", schema.outputs))
    return {side: {field.name: field for field in fields} for side, fields in sides}


def _stated(name: str, kind: str) -> Field:
    head, _, columns = kind.partition(":")
    single = head.strip().lower().removeprefix("list of ")
    if single not in FIELD_TYPES:
        raise InputError(f"'{kind}' is not a type. The types are {quoted(FIELD_TYPES)}, or 'list of' one.")
    is_list = head.strip().lower().startswith("list of ")
    return Field.parse({"name": name, "type": single, "repeated": is_list, "columns": parse_columns(columns)})


def _inferred(name: str, values: Sequence[object]) -> Field:
    is_list = any(isinstance(value, list) for value in values)
    items = [
        item
        for value in values
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    if is_list and (lines := [item for item in items if isinstance(item, dict)]):
        names = dict.fromkeys(key for line in lines for key in line)
        columns = [
            _inferred(key, [line[key] for line in lines if isinstance(line.get(key), str)]) for key in names
        ]
        return Field.parse({"name": name, "type": "items", "columns": columns})
    kinds = {
        "text" if not isinstance(item, JsonLiteral) else "boolean" if item in ("true", "false") else "number"
        for item in items
    }
    return Field.parse(
        {"name": name, "type": kinds.pop() if len(kinds) == 1 else "text", "repeated": is_list}
    )
