"""Reading a file's columns as they were read when the dataset was last imported."""

from evalcore.domain.datasets import ColumnRole, Layout, ReadOptions
from evalcore.domain.text import name_key
from evalcore.formats.field_sheets import LINE_ITEMS, field_name
from evalcore.formats.mapping import find_column, map_columns
from evalcore.formats.names import is_own_name
from evalcore.formats.table import Table


def recalled(table: Table, options: ReadOptions, layout: Layout) -> ReadOptions:
    """What the `options` say goes first."""
    options = options.but(columns=_columns(table, options, layout) | options.columns)
    if table.unit != "Row" or options.fields or options.line_items:
        return options
    taken = {*map_columns(table, options).columns.values(), *layout.variables}
    named = {name: field_name(name) for name in table.columns if name not in taken}
    outputs = {field.name: field for field in layout.fields.outputs}
    of_items = [column.name for column in outputs.pop(LINE_ITEMS).columns] if LINE_ITEMS in outputs else []
    return options.but(
        fields=[name for name, field in named.items() if field in outputs and field not in of_items],
        line_items=[name for name, field in named.items() if field in of_items],
    )


def _columns(table: Table, options: ReadOptions, layout: Layout) -> dict[ColumnRole, str]:
    """Only where the file alone would be read in another way."""
    guess, found = map_columns(table, options), dict[ColumnRole, str]()
    taken = set(map(name_key, (*options.columns.values(), *options.fields, *options.line_items)))
    further = {*layout.variables, *(field.name for field in layout.fields.outputs)}
    for role, guessed in (guess.undecided | {role: [name] for role, name in guess.columns.items()}).items():
        if guessed and set(guessed) <= further:
            found[role] = ""
    for role, name in layout.columns.items():
        earlier, now = find_column(table, name), guess.columns.get(role, "")
        # A new column that has the role's own name is meant to take over.
        is_replaced = is_own_name(now) and now not in (*further, *layout.columns.values())
        if earlier and earlier != now and name_key(earlier) not in taken and not is_replaced:
            found[role] = earlier
    return found
