"""Reading a file's columns as they were read when the dataset was last imported."""

from evalcore.domain.datasets.datasets import ColumnRole, Layout, ReadOptions
from evalcore.domain.datasets.fields import Schema
from evalcore.domain.text import name_key
from evalcore.formats.datasets.field_sheets import field_key, known_fields
from evalcore.formats.datasets.mapping import ColumnMapping, find_column, map_columns
from evalcore.formats.datasets.names import is_own_name
from evalcore.formats.tables.table import Table


def recalled(table: Table, options: ReadOptions, layout: Layout) -> ReadOptions:
    """What the `options` say goes first."""
    guess = map_columns(table, options)
    # Where a file marks its expected fields, or nests them, no plain column is one.
    has_plain_fields = table.unit == "Row" and not any(
        side == "expected" for side, _, _ in guess.fields.values()
    )
    layout = layout if has_plain_fields else layout.but(fields=Schema())
    options = options.but(columns=_columns(table, options, guess, layout) | options.columns)
    if options.fields or options.line_items:
        return options
    taken = {*map_columns(table, options).columns.values(), *layout.variables}
    named = {name: field_key(name) for name in table.columns if name not in taken}
    outputs, of_items = known_fields(layout.fields)
    return options.but(
        fields=[name for name, field in named.items() if field in outputs and field not in of_items],
        line_items=[name for name, field in named.items() if field in of_items],
    )


def _columns(
    table: Table, options: ReadOptions, guess: ColumnMapping, layout: Layout
) -> dict[ColumnRole, str]:
    """Only where the file alone would be read in another way."""
    found: dict[ColumnRole, str] = {}
    taken = set(map(name_key, (*options.columns.values(), *options.fields, *options.line_items)))
    further = set(map(name_key, (*layout.variables, *(field.name for field in layout.fields.outputs))))
    for role, guessed in (guess.undecided | {role: [name] for role, name in guess.columns.items()}).items():
        if guessed and further.issuperset(map(name_key, guessed)):
            found[role] = ""
    for role, name in layout.columns.items():
        earlier, now = find_column(table, name), guess.columns.get(role, "")
        # A new column that has the role's own name is meant to take over.
        is_replaced = is_own_name(now) and name_key(now) not in {
            *further,
            *map(name_key, layout.columns.values()),
        }
        if earlier and earlier != now and name_key(earlier) not in taken and not is_replaced:
            found[role] = earlier
    return found
