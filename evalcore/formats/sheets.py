"""Writing rows as CSV or XLSX in which every text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from evalcore.domain.errors import InputError
from evalcore.formats.grid import CONTINUED, ESCAPED_COLUMN, NEEDS_ESCAPE

SheetRow = Mapping[str, str | float | None]

_XLSX_CELL_UNITS = 32_767
_XLSX_ROWS = 1_048_576


def write_sheet(columns: Sequence[str], rows: Sequence[SheetRow], file_format: str) -> bytes:
    if file_format == "xlsx":
        return write_workbook({"Sheet1": (columns, rows)})
    return _delimited(columns, rows, "\t" if file_format == "tsv" else ",")


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and NEEDS_ESCAPE.match(cell) else cell


def _delimited(columns: Sequence[str], rows: Sequence[SheetRow], separator: str) -> bytes:
    plain: list[list[object]] = [[row.get(name) for name in columns] for row in rows]
    plain.insert(0, list(columns))
    lines = [list(map(_escaped, cells)) for cells in plain]
    if lines != plain:
        for line, cells in zip(lines, plain, strict=True):
            line.append("yes" if line != cells else "")
        lines[0][-1] = ESCAPED_COLUMN
    text = io.StringIO()
    # Quoting every text keeps a spreadsheet that splits at semicolons from starting a formula there.
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerows(lines)
    # Without the byte-order mark, Excel reads the file as Windows-1252.
    return text.getvalue().encode("utf-8-sig")


def _pieces(cell: str | float | None) -> Sequence[str | float | None]:
    # Excel counts an emoji as two characters, so half the limit is always safe.
    size = _XLSX_CELL_UNITS // 2
    if (
        not isinstance(cell, str)
        or len(cell) <= size
        or len(cell.encode("utf-16-le")) // 2 <= _XLSX_CELL_UNITS
    ):
        return [cell]
    return [cell[start : start + size] for start in range(0, len(cell), size)]


def write_workbook(sheets: Mapping[str, tuple[Sequence[str], Sequence[SheetRow]]]) -> bytes:
    import xlsxwriter

    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"constant_memory": True}) as workbook:
        for title, (columns, rows) in sheets.items():
            _add_sheet(workbook, title, columns, rows)
    return output.getvalue()


def _add_sheet(workbook: Any, title: str, columns: Sequence[str], rows: Sequence[SheetRow]) -> None:
    if len(rows) >= _XLSX_ROWS:
        raise InputError(f"A worksheet holds {_XLSX_ROWS - 1:,} rows at most. Export as CSV or JSON.")
    widths = [max((len(_pieces(row.get(name))) for row in rows), default=1) for name in columns]
    header = [
        name + (CONTINUED.format(part + 1) if part else "")
        for name, width in zip(columns, widths, strict=True)
        for part in range(width)
    ]
    sheet = workbook.add_worksheet(title)
    # The text format keeps 007 and =A1 as typed when someone edits the cell.
    as_text, bold = workbook.add_format({"num_format": "@"}), workbook.add_format({"bold": True})
    sheet.set_column(0, len(header) - 1, 28)
    sheet.freeze_panes(1, 0)
    for at, name in enumerate(header):
        sheet.write_string(0, at, name, bold)
    for number, row in enumerate(rows, 1):
        start = 0
        for name, width in zip(columns, widths, strict=True):
            for at, piece in enumerate(_pieces(row.get(name)), start):
                if isinstance(piece, str) and piece.startswith("<r>") and piece.endswith("</r>"):
                    # XlsxWriter would take this text for its own markup and write it unescaped.
                    sheet.write_rich_string(number, at, piece[:1], piece[1:2], piece[2:], as_text)
                elif isinstance(piece, str) and piece:
                    sheet.write_string(number, at, piece, as_text)
                elif isinstance(piece, int | float):
                    sheet.write_number(number, at, piece)
            start += width
