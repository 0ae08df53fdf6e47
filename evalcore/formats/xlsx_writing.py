"""Writing XLSX in which every text stays text.

XlsxWriter makes the workbook. The rows are written here, as it takes several times as long over them.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from evalcore.domain.errors import InputError
from evalcore.formats.grid import CONTINUED
from evalcore.formats.table import SheetRow

Sheet = tuple[Sequence[str], Sequence[SheetRow]]

_CELL_UNITS = 32_767
# Excel counts an emoji as two characters, so half the limit is always safe.
_PIECE = _CELL_UNITS // 2
_MOST_ROWS = 1_048_576
_SHEET_DATA = re.compile("<sheetData>(.*)</sheetData>")
# The format spells control characters as _x000D_, so an underscore that opens such a code is spelled too.
_SPECIAL = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4})")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def write_workbook(sheets: Mapping[str, Sheet]) -> bytes:
    fitted = [_with_long_cells_continued(*sheet) for sheet in sheets.values()]
    empty, output = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(empty, {"in_memory": True}) as workbook:
        # The text format keeps 007 and =A1 as typed when someone edits the cell.
        styles = [workbook.add_format(style) for style in ({"bold": True}, {"num_format": "@"})]
        for title, (columns, rows) in zip(sheets, fitted, strict=True):
            _add_sheet(workbook, title, len(columns), len(rows), *styles)
    filling = {f"xl/worksheets/sheet{number}.xml": sheet for number, sheet in enumerate(fitted, 1)}
    with (
        zipfile.ZipFile(empty) as source,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as archive,
    ):
        for name in source.namelist():
            if name not in filling:
                archive.writestr(name, source.read(name))
                continue
            head, corners, tail = _SHEET_DATA.split(source.read(name).decode())
            numbers = re.findall(r' s="(\d+)"', corners)
            body = _rows(*filling[name], bold=numbers[0], as_text=numbers[-1])
            with io.TextIOWrapper(archive.open(name, "w"), "utf-8", newline="") as part:
                part.writelines(chain([head, "<sheetData>"], body, ["</sheetData>", tail]))
    return output.getvalue()


def _add_sheet(workbook: Any, title: str, width: int, count: int, bold: Any, as_text: Any) -> None:
    if count >= _MOST_ROWS:
        raise InputError(f"A worksheet holds {_MOST_ROWS - 1:,} rows at most. Export as CSV or JSON.")
    sheet = workbook.add_worksheet(title)
    sheet.set_column(0, width - 1, 28)
    sheet.freeze_panes(1, 0)
    # The corners give the sheet its size, and each style its number.
    sheet.write_blank(count, width - 1, None, as_text)
    sheet.write_blank(0, 0, None, bold)


def _rows(columns: Sequence[str], rows: Sequence[SheetRow], bold: str, as_text: str) -> Iterator[str]:
    lettered = [(xl_col_to_name(at), name) for at, name in enumerate(columns)]
    for number, row in enumerate(chain([{name: name for name in columns}], rows), 1):
        opening = f' s="{as_text if number > 1 else bold}" t="inlineStr"><is><t xml:space="preserve">'
        cells = [
            f'<c r="{letter}{number}"{opening}{_SPECIAL.sub(_spelled, cell)}</t></is></c>'
            if isinstance(cell, str)
            else f'<c r="{letter}{number}"><v>{cell:.16G}</v></c>'
            for letter, name in lettered
            if (cell := row.get(name)) is not None and cell != ""
        ]
        yield f'<row r="{number}">{"".join(cells)}</row>'


def _spelled(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0]) or f"_x{ord(found[0]):04X}_"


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
