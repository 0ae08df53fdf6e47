"""A multiple-choice question's options, and its expected value where that is an option's number."""

import re
from dataclasses import replace

from evalcore.domain.datasets.choices import LETTERS, plain_option
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.errors import InputError
from evalcore.domain.text import name_key
from evalcore.formats.datasets import cells
from evalcore.formats.datasets.mapping import ColumnMapping
from evalcore.formats.datasets.names import is_own_name, role_of
from evalcore.formats.tables.table import Cell, Row, Table, text_of

_LETTER_COLUMN = re.compile(r"(?:(?:choices?|options?)[ ._]?)?([A-Z])", re.I)
# These files count from 0: MMLU on Hugging Face, and any that calls its column an index.
_MMLU_COLUMNS = {"question", "subject", "choices", "answer"}


def with_choices(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Columns A, B, C… become one of choices, and a column that only has such a name does not."""
    if "choices" in options.columns:
        return table, options
    if named := [name for name in table.columns if role_of(name) == "choices"]:
        held = (row.cells[name] for name in named for row in table.rows if name in row.cells)
        if all(_is_list(cell, is_own_name(named[0]) and table.unit == "Row") for cell in held):
            return table, options
        return table, options.but(columns=options.columns | {"choices": ""})
    taken = {name_key(name) for name in (*options.columns.values(), *options.recorded)}
    by_letter = {
        match[1].upper(): name
        for name in table.columns
        if (match := _LETTER_COLUMN.fullmatch(name)) and name_key(name) not in taken
    }
    names = [
        by_letter[letter] for at, letter in enumerate(LETTERS) if set(LETTERS[: at + 1]) <= by_letter.keys()
    ]
    # Two columns A and B are more often two models' answers.
    if len(names) < (3 if len("".join(names)) == len(names) else 2):
        return table, options
    rows = []
    for row in table.rows:
        texts = [text_of(row.cells.get(name)).strip() for name in names]
        while texts and not texts[-1]:
            texts.pop()
        kept = {name: cell for name, cell in row.cells.items() if name not in names}
        rows.append(
            replace(row, cells=kept | ({"choices": [text or "–" for text in texts]} if texts else {}))
        )
    return replace(
        table, columns=[*(name for name in table.columns if name not in names), "choices"], rows=rows
    ), options


def with_letters(table: Table, mapping: ColumnMapping, options: ReadOptions) -> Table:
    """Expected values that number the choices become their letters."""
    offered, expected = mapping.columns.get("choices"), mapping.columns.get("expected")
    if not (offered and expected):
        return table
    pairs = [
        (text_of(row.cells[expected]).strip(), cells.texts(row.cells[offered]))
        for row in table.rows
        if offered in row.cells and expected in row.cells
    ]
    is_from_zero = set(table.columns) >= _MMLU_COLUMNS or name_key(expected).endswith(("index", "idx"))
    are_texts = all(value in map(plain_option, choices) for value, choices in pairs)
    if not all(value.isdecimal() and len(value) < 3 for value, _ in pairs) or (
        are_texts and options.first_choice is None and not is_from_zero
    ):
        return table
    fitting = [
        first for first in (0, 1) if all(0 <= int(value) - first < len(choices) for value, choices in pairs)
    ]
    given = options.first_choice
    if given is None and fitting[1:] and not is_from_zero:
        raise InputError(
            f"'{expected}' numbers the choices, and nothing shows whether the first is 0 or 1. Say which.",
            option="first_choice",
        )
    if given is None and not fitting:
        return table
    if (first := fitting[0] if given is None else given) not in fitting:
        raise InputError(
            f"'{expected}' has a number that is no choice's, counting from {first}.", option="first_choice"
        )

    def lettered(row: Row) -> Row:
        if offered in row.cells and expected in row.cells:
            return replace(
                row, cells=row.cells | {expected: LETTERS[int(text_of(row.cells[expected])) - first]}
            )
        return row

    note = f"'{expected}' is read as the number of the right choice, counting from {first}."
    return replace(table, rows=list(map(lettered, table.rows)), notes=[*table.notes, note])


def _is_list(cell: Cell, may_be_typed: bool) -> bool:
    if isinstance(listed := cells.structure(cell), list):
        return all(isinstance(item, str) for item in listed)
    return may_be_typed and len(cells.texts(cell)) > 1
