"""An expected amount such as 12.000, in a file whose other amounts show that it has decimal commas."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.fields import Field, Schema
from evalcore.formats.datasets.mapping import ColumnMapping
from evalcore.formats.tables.table import Cell, JsonLiteral, Row, Table
from evalcore.parsing.numbers import decimal_mark, with_plain_mark


def with_plain_decimal_marks(
    table: Table, mapping: ColumnMapping, schema: Schema, earlier: Sequence[Case]
) -> Table:
    """Each case is scored alone, so its own amount must show which mark it has.

    Where no amount in the file does, those of the dataset's `earlier` cases may.
    """
    outputs = {field.name: field for field in schema.outputs}
    fields = {
        column: outputs[name]
        for column, (side, name, _) in mapping.fields.items()
        if side == "expected" and "number" in (own.type for own in (outputs[name], *outputs[name].columns))
    }
    amounts: set[str] = set()

    def noted(amount: str) -> str:
        amounts.add(amount)
        return amount

    def rows(change: Callable[[str], str]) -> Iterator[Row]:
        for row in table.rows if fields else ():
            own = fields.keys() & row.cells.keys()
            changed = {name: _each(fields[name], row.cells[name], change) for name in own}
            yield replace(row, cells=row.cells | changed)

    def marks_so_far() -> set[str | None]:
        return {*map(decimal_mark, amounts)} - {None}

    list(rows(noted))
    if not (unclear := min((own for own in amounts if with_plain_mark(own, ",") != own), default="")):
        return table
    for step in () if marks_so_far() else (step for case in earlier for step in case.steps):
        for name in outputs.keys() & step.expected.fields.keys():
            _each(outputs[name], step.expected.fields[name], noted)
    # A workbook's plain numbers have a point, whatever its formats show.
    is_workbook, marks = table.sheet is not None and table.unit == "Row", marks_so_far()
    if len(marks) != 1 and not is_workbook and "." in unclear:
        note = f"'{unclear}' has a decimal point. For thousands, write '{with_plain_mark(unclear, ',')}'."
        return replace(table, notes=[*table.notes, note])
    if marks != {","}:
        return table
    plain = partial(with_plain_mark, mark="." if is_workbook else ",")
    note = f"Other amounts have decimal commas, so '{unclear}' is stored as '{plain(unclear)}'."
    return replace(table, rows=list(rows(plain)), notes=[*table.notes, note])


def _each(field: Field, cell: Cell, change: Callable[[str], str]) -> Cell:
    """Of the amounts that were typed as text. A number in JSON is never in doubt."""
    if isinstance(cell, list):
        return [_each(field, item, change) for item in cell]
    if isinstance(cell, dict):
        columns = {column.name: column for column in field.columns}
        return {
            name: _each(columns[name], own, change) if name in columns else own for name, own in cell.items()
        }
    is_typed = isinstance(cell, str) and not isinstance(cell, JsonLiteral)
    return change(cell) if is_typed and field.type == "number" else cell
