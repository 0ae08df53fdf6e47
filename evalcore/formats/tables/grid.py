"""From the rows of a spreadsheet or delimited file to a table: finding the header, dropping blanks."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.errors import InputError
from evalcore.domain.text import composed, count_of, excerpt, name_key
from evalcore.formats.datasets.names import field_of, role_of
from evalcore.formats.tables.table import Cell, Row, Table, checked, too_many_cases
from evalcore.parsing.numbers import lone_number

# A row's number in the file, and its cells.
GridRow = tuple[int, list[str]]

HEAD_ROWS = 60
_TITLE_ROWS = 10
# An export marks the rows in which it put an apostrophe before a formula sign, and continues a
# text that is too long for a spreadsheet's cell in further columns. Reading undoes both.
ESCAPED_COLUMN = "evalcore_escaped"
NEEDS_ESCAPE = re.compile(r"'*[=+\-@\t\r]")
CONTINUED = " (continued {})"
_CONTINUED = re.compile(r"(.*) \(continued \d+\)")
_TOTAL = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt(?:summe)?|totale|totaal|somme|suma|soma):?", re.I
)


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def known_names(cells: Sequence[str], options: ReadOptions) -> set[str]:
    """The roles that these cells would have as column names."""
    chosen = {name_key(column): role for role, column in options.columns.items() if column}
    names = [cell.strip() for cell in cells if len(cell) <= limits.NAME_LENGTH]
    found = (chosen.get(name_key(name)) or role_of(name) or (field_of(name) or [None])[0] for name in names)
    return {role for role in found if role}


def header_index(head: Sequence[GridRow], options: ReadOptions) -> int:
    """Which of a file's first non-empty rows names the columns, below any title or export details."""
    if options.header_row is not None:
        return next((at for at, (number, _) in enumerate(head) if number >= options.header_row), 0)
    roles = [known_names(cells, options) for _, cells in head]
    widths = [filled(cells) for _, cells in head]
    usual_width = max(Counter(widths).items(), key=lambda entry: (entry[1], entry[0]))[0]
    # A row of data can hold a word like "question" too, so a header must also stand out.
    standing_out = [
        at
        for at, found in enumerate(roles)
        if "input" in found
        and (
            all(width < widths[at] for width in widths[:at])
            or 1 < widths[at] == len(found)
            or (head[at][0] > head[at - 1][0] + 1 and at <= _TITLE_ROWS)
            or (len(found) > 2 and at <= _TITLE_ROWS)
        )
    ]
    if standing_out:
        return max(standing_out, key=lambda at: len(roles[at]))
    return next(at for at, width in enumerate(widths) if width * 2 > usual_width)


def table_of(grid: Iterator[GridRow], options: ReadOptions, filled_rows: int = 0) -> Table:
    """With the number of `filled_rows`, too many are refused before they are read."""
    rows = (row for row in grid if any(map(str.strip, row[1])))
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        raise InputError("The file is empty.")
    table = Table([], [])
    if options.header_row == 0:
        start, names = 0, [f"column {at + 1}" for at in range(max(len(cells) for _, cells in head))]
    else:
        start = header_index(head, options) + 1
        names = _column_names(*head[start - 1])
        if start > 1:
            above = excerpt(" ".join(head[0][1]), 40)
            table.notes.append(
                f"The header is on row {head[start - 1][0]}. "
                f"Left out above it: {count_of(start - 1, 'row')} ('{above}')."
            )
    is_grouped = bool({"conversation", "trial"} & known_names(names, options))
    if filled_rows - start > limits.CASES and not is_grouped:
        raise too_many_cases()
    header = head[start - 1][1] if start and len(names) > 1 else None
    for number, cells in chain(head[start:], rows):
        if cells == header:
            table.notes.append(f"Row {number} repeats the header, so it is left out.")
            continue
        if len(cells) > len(names) and filled(cells[len(names) :]):
            raise InputError(
                f"Row {number} has {len(cells)} cells, but the header has {len(names)}. "
                "Put quotes around a cell that holds the separator, or name the extra column."
            )
        table.rows.append(Row(number, _cells(number, names, cells)))
        if len(table.rows) > limits.CASES and not is_grouped:
            raise too_many_cases()
    used = {name for row in table.rows for name in row.cells}
    unnamed = {f"column {at + 1}" for at in range(len(names))}
    table.columns = [name for name in names if name in used or name not in unnamed]
    _undo_export_marks(table)
    _drop_totals(table)
    return table


def _column_names(number: int, cells: list[str]) -> list[str]:
    names = [composed(" ".join(cell.split())) or f"column {at + 1}" for at, cell in enumerate(cells)]
    for name, count in Counter(names).items():
        if name.count("(items:") > name.count(")"):
            raise InputError(
                f"Row {number}: Put quotes around the column name that starts '{excerpt(name)}'."
            )
        if count > 1:
            raise InputError(
                f"Row {number} names the column '{excerpt(name)}' {count} times. Rename all but one."
            )
    return names


def _cells(number: int, names: list[str], cells: list[str]) -> dict[str, Cell]:
    found: dict[str, Cell] = {}
    for name, cell in zip(names, cells, strict=False):
        if cell:
            try:
                found[name] = checked(cell)
            except InputError as error:
                raise InputError(f"Row {number}, column '{name}': {error}") from None
    return found


def _undo_export_marks(table: Table) -> None:
    def unescaped(text: str) -> str:
        return text[1:] if text.startswith("'") and NEEDS_ESCAPE.match(text) else text

    if ESCAPED_COLUMN in table.columns:
        table.columns = [unescaped(name) for name in table.columns if name != ESCAPED_COLUMN]
        for row in table.rows:
            is_marked = row.cells.pop(ESCAPED_COLUMN, None)
            row.cells = {
                unescaped(name): unescaped(str(cell)) if is_marked else cell
                for name, cell in row.cells.items()
            }
    for name in list(table.columns):
        if (match := _CONTINUED.fullmatch(name)) and match[1] in table.columns:
            table.columns.remove(name)
            for row in table.rows:
                if name in row.cells:
                    row.cells[match[1]] = checked(f"{row.cells.get(match[1], '')}{row.cells.pop(name)}")


def _drop_totals(table: Table) -> None:
    """Only a last row that is labelled as a total and really is the sum of a column."""
    if len(table.rows) < 3:
        return
    last = table.rows[-1]
    (_, label), *rest = last.cells.items() or [("", "")]
    if not rest or not _TOTAL.fullmatch(str(label).strip()):
        return
    columns = [[lone_number(str(row.cells.get(name, 0))) for row in table.rows] for name, _ in rest]
    if any(number is None for column in columns for number in column):
        return
    if all(
        abs(float(stated or 0) - sum(float(part or 0) for part in parts)) < 0.01 for *parts, stated in columns
    ):
        table.rows.pop()
        table.notes.append(f"Row {last.number} holds the columns' totals, so it is left out.")
