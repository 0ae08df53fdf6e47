"""Writing XLSX in which every text stays text."""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import xlsxwriter

from evalcore.domain.errors import InputError
from evalcore.formats.tables.grid import CONTINUED


class Formatted(NamedTuple):
    """A number, and how Excel is to show it."""

    value: float
    number_format: str


Sheet = tuple[Sequence[str], Sequence[Mapping[str, str | float | Formatted | None]]]

_NARROWEST, _WIDEST, _ROWS_MEASURED = 10, 60, 50
_CELL_UNITS = 32_767
# Excel counts an emoji as two characters, so half the limit is always safe.
_PIECE = _CELL_UNITS // 2
_MOST_ROWS = 1_048_576


def write_workbook(sheets: Mapping[str, Sheet]) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"constant_memory": True}) as workbook:
        style = cache(lambda **properties: workbook.add_format({"valign": "top", **properties}))
        for title, content in sheets.items():
            columns, rows = _with_long_cells_continued(content)
            if len(rows) >= _MOST_ROWS:
                raise InputError(f"A worksheet holds {_MOST_ROWS - 1:,} rows at most. Export as CSV or JSON.")
            sheet = workbook.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(columns):
                widest = max(map(_width, [name, *(row.get(name) for row in rows[:_ROWS_MEASURED])]))
                sheet.set_column(column, column, min(widest + 2, _WIDEST))
                _write_text(sheet, 0, column, name, style(bold=True))
            # The text format keeps 007 and =A1 as typed when someone edits the cell.
            as_text, as_number = style(num_format="@", text_wrap=len(rows) <= _ROWS_MEASURED), style()
            for number, row in enumerate(rows, 1):
                for column, cell in enumerate(map(row.get, columns)):
                    if isinstance(cell, str):
                        _write_text(sheet, number, column, cell, as_text)
                    elif isinstance(cell, Formatted):
                        sheet.write_number(number, column, cell.value, style(num_format=cell.number_format))
                    elif cell is not None:
                        sheet.write_number(number, column, cell, as_number)
    return output.getvalue()


def _width(cell: object) -> int:
    return max(_NARROWEST, len(cell) if isinstance(cell, str) else 0)


def _write_text(sheet: Any, row: int, column: int, cell: str, style: Any) -> None:
    if cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would take it for its own markup.
        sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:], style)
    elif cell:
        sheet.write_string(row, column, cell, style)


def _with_long_cells_continued(sheet: Sheet) -> Sheet:
    widths, rows = dict.fromkeys(sheet[0], 1), list(sheet[1])
    long = (
        (at, name, cell)
        for at, row in enumerate(rows)
        for name, cell in row.items()
        if isinstance(cell, str) and len(cell) > _PIECE
    )
    for at, name, cell in list(long):
        if name in widths and len(cell.encode("utf-16-le")) // 2 > _CELL_UNITS:
            pieces = [cell[start : start + _PIECE] for start in range(0, len(cell), _PIECE)]
            rows[at] = {**rows[at], **{_part(name, part): piece for part, piece in enumerate(pieces)}}
            widths[name] = max(widths[name], len(pieces))
    return [_part(name, part) for name, width in widths.items() for part in range(width)], rows


def _part(name: str, part: int) -> str:
    return name + CONTINUED.format(part + 1) if part else name
