"""A spreadsheet of an extractor's expected results: a column for each field, and a row for each line item."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.datasets.fields import ABSENT_WORDS, Field, FieldType, Schema, fits
from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of, excerpt, name_key
from evalcore.formats.datasets.field_columns import type_text
from evalcore.formats.datasets.mapping import column_named, map_columns
from evalcore.formats.datasets.names import LINE_ITEM_PREFIX, is_line_item
from evalcore.formats.tables.table import Cell, Row, ShownDate, Table, text_of
from evalcore.parsing.dates import days_meant

LINE_ITEMS = "line items"
_ORDERED_DATES: tuple[FieldType, ...] = ("date-dmy", "date-mdy")
_DOTTED = re.compile(r"\d\d?\.\d\d?\.\d{4}")
_YES_OR_NO = {"yes", "no", "y", "n", "true", "false"}
# A code, not an amount: it starts with a zero, or has more digits than a number keeps.
_CODE = re.compile(r"(?:[A-Z]{3} ?)?0\d.*|.*\d{16}.*")


def with_fields(table: Table, options: ReadOptions, known: Schema) -> Table:
    """The same cases, with the columns that the user chose as `expected.NAME` and a row for each case.

    A field that is `known` keeps its type, unless it was text for want of a date that shows the order.
    """
    own = [column_named(table, name) for name in dict.fromkeys(options.fields)]
    of_items = [column_named(table, name) for name in dict.fromkeys(options.line_items)]
    of_items = of_items or [name for name in table.columns if table.unit == "Row" and is_line_item(name)]
    if not (own or of_items):
        return table
    for name in {*own} & {*of_items}:
        raise InputError(f"'{name}' is chosen both as a field and as a column of the line items.")
    rest = [name for name in table.columns if name not in (*own, *of_items)]
    doubts: list[str] = []
    typed, typed_columns = known_fields(known)
    fields = {name: _known_or_new(typed.get(field_key(name)), table, name, doubts) for name in own}
    headers = {name: _header(field) for name, field in fields.items()}
    rows, listed = table.rows, list(fields.values())
    if of_items:
        columns = {
            name: typed_columns.get(field_key(name)) or _field(table, name, doubts) for name in of_items
        }
        listed.append(Field.parse({"name": LINE_ITEMS, "type": "items", "columns": [*columns.values()]}))
        headers[""] = _header(listed[-1])
        rows = _folded(replace(table, columns=rest), options, columns, own)
    notes = [f"Expected fields: {', '.join(f'{field.name} ({type_text(field)})' for field in listed)}."]
    if of_items:
        notes.append(
            f"The {count_of(len(table.rows), 'row')} are the lines of {count_of(len(rows), 'case')}."
        )
    renamed = [
        Row(row.number, {headers.get(name, name): cell for name, cell in row.cells.items()}) for row in rows
    ]
    return replace(
        table, columns=[*rest, *headers.values()], rows=renamed, notes=table.notes + notes + doubts
    )


def known_fields(schema: Schema) -> tuple[dict[str, Field], dict[str, Field]]:
    """Its output fields and the columns of its line items, each by `field_key`."""
    fields = {name_key(field.name): field for field in schema.outputs}
    items = fields.pop(name_key(LINE_ITEMS), None)
    return fields, {name_key(column.name): column for column in (items.columns if items else ())}


def field_key(column: str) -> str:
    return name_key(_field_name(column))


def _header(field: Field) -> str:
    return f"expected.{field.name} ({type_text(field)})"


def _known_or_new(known: Field | None, table: Table, column: str, notes: list[str]) -> Field:
    if not known:
        return _field(table, column, notes)
    if known.type == "text" and (kind := _field(table, column, []).type) in _ORDERED_DATES:
        return known.but(type=kind)
    return known


def _field(table: Table, column: str, notes: list[str]) -> Field:
    """Typed by its values, so that 86.50 is 86.5 and 007 is not 7."""
    cells = [row.cells.get(column) for row in table.rows]
    values = {text for cell in cells if (text := text_of(cell).strip()).casefold() not in ("", *ABSENT_WORDS)}
    kind: FieldType = "text"
    if len(dates := _date_types(values, cells)) == 1:
        kind = dates[0]
    elif dates:
        notes.append(
            f"In '{column}' the day or the month may come first, so it is compared as text. "
            "To compare dates, give it the type date-dmy or date-mdy in the dataset's Fields tab."
        )
    elif values and all(fits("number", value) and not _CODE.fullmatch(value) for value in values):
        kind = "number"
    elif values and {value.casefold() for value in values} <= _YES_OR_NO:
        kind = "boolean"
    elif odd := _odd_one_out(values):
        notes.append(f"'{column}' is compared as text, as '{excerpt(odd, 40)}' is not like its other values.")
    return Field.parse({"name": _field_name(column), "type": kind})


def _odd_one_out(values: set[str]) -> str | None:
    """One that keeps a column of mostly numbers, or mostly dates, from being compared by value."""
    for kind in ("number", *_ORDERED_DATES):
        if 0 < 2 * len(odd := [value for value in values if not fits(kind, value)]) < len(values):
            return min(odd)
    return None


def _field_name(column: str) -> str:
    return " ".join(re.sub(r"[(){},:]", " ", LINE_ITEM_PREFIX.sub("", column)).split())


def _date_types(values: set[str], cells: Sequence[Cell | None]) -> list[FieldType]:
    """One value, or a workbook's own date, settles the order for its whole column. Two types if none does."""
    if not values or any(value.isdigit() for value in values):
        return []
    known = {(cell, cell.day) for cell in cells if isinstance(cell, ShownDate)}
    orders = [
        kind
        for kind in _ORDERED_DATES
        if all(fits(kind, value) for value in values)
        and all(days_meant(text.strip(), kind) == (day,) for text, day in known)
    ]
    # Whoever writes dots reads 06/03/2018 with the day first too.
    if "date-dmy" in orders and all(map(_DOTTED.fullmatch, values)):
        return ["date-dmy"]
    return ["date"] if len(orders) != 1 and all(fits("date", value) for value in values) else orders


def _folded(
    table: Table, options: ReadOptions, columns: dict[str, Field], fields: Sequence[str]
) -> list[Row]:
    """A case's input may be repeated on each of its rows, or stand only on the first."""
    mapping = map_columns(table, options)
    mapping.refuse_if_undecided(table)
    inputs = [name for name, (side, _, _) in mapping.fields.items() if side == "input"]
    inputs += [mapping.columns[role] for role in ("input", "context", "documents") if role in mapping.columns]
    naming = [mapping.columns["id"]] if "id" in mapping.columns else inputs
    # Any other column may differ from line to line, and then keeps every line's text.
    single = {*fields, *mapping.fields, *mapping.columns.values()}
    cases: dict[tuple[str, ...], list[Row]] = {}
    current: list[Row] = []
    for row in table.rows:
        name = tuple(text_of(row.cells.get(column)).strip() for column in naming)
        if any(name) or not cases:
            current = cases.setdefault(name, [])
        current.append(row)
    return [_case_row(rows, columns, single, table.unit) for rows in cases.values()]


def _case_row(rows: Sequence[Row], columns: dict[str, Field], single: set[str], unit: str) -> Row:
    held: dict[str, dict[str, Row]] = {}
    items = []
    for row in rows:
        filled = {name: text for name, cell in row.cells.items() if (text := text_of(cell).strip())}
        if item := {field.name: filled.pop(name) for name, field in columns.items() if name in filled}:
            items.append(item)
        for name, text in filled.items():
            held.setdefault(name, {}).setdefault(text, row)
    cells: dict[str, Cell] = {"": items} if items else {}
    for name, texts in held.items():
        (first, first_row), *others = texts.items()
        if others and name in single:
            other, other_row = others[0]
            raise InputError(
                f"{unit}s {first_row.number} and {other_row.number} belong to one case, but '{name}' is "
                f"'{excerpt(first, 40)}' in one and '{excerpt(other, 40)}' in the other. "
                "If it differs from line to line, make it a column of the line items."
            )
        cells[name] = "\n".join(texts) if others else first_row.cells[name]
    return Row(rows[0].number, cells)
