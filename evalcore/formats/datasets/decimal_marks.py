"""An expected amount such as 12.000, in a file whose other amounts show that it has decimal commas."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from evalcore.domain.datasets.fields import Field, Schema
from evalcore.formats.datasets.mapping import ColumnMapping
from evalcore.formats.tables.table import Cell, JsonLiteral, Row, Table
from evalcore.parsing.numbers import decimal_mark, with_plain_decimal_comma


def with_plain_decimal_marks(table: Table, mapping: ColumnMapping, schema: Schema) -> Table:
    """Each case is scored alone, so its own amount must show which mark it has."""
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
            yield Row(
                row.number, row.cells | {name: _each(fields[name], row.cells[name], change) for name in own}
            )

    list(rows(noted))
    if {*map(decimal_mark, amounts)} - {None} != {","}:
        return table
    if not (unclear := min((own for own in amounts if with_plain_decimal_comma(own) != own), default="")):
        return table
    note = (
        f"The amounts have decimal commas, so '{unclear}' is stored as '{with_plain_decimal_comma(unclear)}'."
    )
    return replace(table, rows=list(rows(with_plain_decimal_comma)), notes=[*table.notes, note])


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
