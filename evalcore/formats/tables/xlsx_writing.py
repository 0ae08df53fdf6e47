"""Writing XLSX in which every text stays text."""

import io
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import xlsxwriter

from evalcore.domain.errors import InputError
from evalcore.formats.tables.grid import CONTINUED
from evalcore.formats.tables.table import SheetRow

Sheet = tuple[Sequence[str], Sequence[SheetRow]]

_CELL_UNITS = 32_767
# Excel counts an emoji as two characters, so half the limit is always safe.
_PIECE = _CELL_UNITS // 2
_MOST_ROWS = 1_048_576


def write_workbook(sheets: Mapping[str, Sheet]) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"constant_memory": True}) as workbook:
        # The text format keeps 007 and =A1 as typed when someone edits the cell.
        bold, as_text = (workbook.add_format(style) for style in ({"bold": True}, {"num_format": "@"}))
        for title, content in sheets.items():
            columns, rows = _with_long_cells_continued(*content)
            if len(rows) >= _MOST_ROWS:
                raise InputError(f"A worksheet holds {_MOST_ROWS - 1:,} rows at most. Export as CSV or JSON.")
            sheet = workbook.add_worksheet(title)
            sheet.set_column(0, len(columns) - 1, 28)
            sheet.freeze_panes(1, 0)
            for number, row in enumerate(chain([{name: name for name in columns}], rows)):
                for column, name in enumerate(columns):
                    _write_cell(sheet, number, column, row.get(name), as_text if number else bold)
    return output.getvalue()


def _write_cell(sheet: Any, row: int, column: int, cell: object, style: Any) -> None:
    if not isinstance(cell, str | None):
        sheet.write_number(row, column, cell)
    elif cell and cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would take it for its own markup.
        sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:], style)
    elif cell:
        sheet.write_string(row, column, cell, style)


def _with_long_cells_continued(columns: Sequence[str], rows: Sequence[SheetRow]) -> Sheet:
    rows, widths = list(rows), dict.fromkeys(columns, 1)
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
