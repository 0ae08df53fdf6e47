"""Writing rows as CSV or XLSX in which every text stays text."""

import csv
import io
from collections.abc import Sequence

from evalcore.formats.tables.grid import ESCAPED_COLUMN, NEEDS_ESCAPE
from evalcore.formats.tables.table import SheetRow


def write_sheet(columns: Sequence[str], rows: Sequence[SheetRow], file_format: str) -> bytes:
    if file_format == "xlsx":
        from evalcore.formats.tables.xlsx_writing import write_workbook

        return write_workbook({"Sheet1": (columns, rows)})
    return _csv(columns, rows)


def _line(cells: Sequence[object]) -> list[object]:
    """The cells with formula signs escaped, and a further one that says whether there were any."""
    line = [f"'{cell}" if isinstance(cell, str) and NEEDS_ESCAPE.match(cell) else cell for cell in cells]
    line.append("" if line == list(cells) else "yes")
    return line


def _csv(columns: Sequence[str], rows: Sequence[SheetRow]) -> bytes:
    lines = [_line(columns), *(_line(list(map(row.get, columns))) for row in rows)]
    if any(line[-1] for line in lines):
        lines[0][-1] = ESCAPED_COLUMN
    else:
        for line in lines:
            line.pop()
    text = io.StringIO()
    # Quoting every text keeps a spreadsheet that splits at semicolons from starting a formula there.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(lines)
    # Without the byte-order mark, Excel reads the file as Windows-1252.
    return text.getvalue().encode("utf-8-sig")
