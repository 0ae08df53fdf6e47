"""XLSX workbooks."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.errors import InputError
from evalcore.domain.text import name_key, quoted
from evalcore.formats.tables.archives import open_archive
from evalcore.formats.tables.grid import HEAD_ROWS, GridRow, known_names, table_of
from evalcore.formats.tables.number_formats import shown
from evalcore.formats.tables.sheet_locales import locale_among
from evalcore.formats.tables.table import ChoiceNeededError, ShownDate, Table

# openpyxl's streaming mode reports neither of these, so they are looked up in the sheet's XML.
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
_END_OF_FILLED_ROW = re.compile(rb"(?<!<v>)</(?:v|is)></c>(?:<c [^<>]*/>)*</row>")
_FAR_CELL = re.compile(rb' r="[A-Z]{3}\d')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})\d+"[^<>]*(?<!/)><(?!/)')
_STYLES = "xl/styles.xml"
_MOST_CELLS = 20_000_000
# How the format spells control characters, and an underscore that would read as such a code.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


def read_workbook(data: bytes, options: ReadOptions) -> Table:
    try:
        with open_archive(data) as archive, warnings.catch_warnings(action="ignore"):
            workbook: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {sheet.title: sheet for sheet in workbook.worksheets}
            # No public name gives a sheet's file, which holds openpyxl to one minor version.
            xml_of = cache(lambda sheet: archive.read(sheet._worksheet_path))
            name = _choose(sheets, options, xml_of)
            xml = xml_of(sheets[name])
            if b"</f>" in xml and (cell := _UNCALCULATED.search(xml)):
                raise InputError(
                    f"Row {cell[2].decode()}, column {cell[1].decode()}: The formula has no stored result. "
                    "Open the workbook in a spreadsheet program and save it again."
                )
            styles = archive.read(_STYLES).decode(errors="replace") if _STYLES in archive.namelist() else ""
            rows = _rows(sheets[name], xml, options.locale or locale_among(styles))
            table = table_of(_with_merges(rows, xml), options, _filled_rows(xml))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The file is not a readable XLSX workbook ({error}).") from None
    table.sheets, table.sheet = list(sheets), name
    if len(sheets) > 1:
        table.notes.append(f"Read from the sheet '{name}', one of {len(sheets)}.")
    return table


def _filled_rows(xml: bytes) -> int:
    return sum(1 for _ in _END_OF_FILLED_ROW.finditer(xml)) if xml.count(b"</row>") > limits.CASES else 0


def _choose(sheets: dict[str, Any], options: ReadOptions, xml_of: Callable[[Any], bytes]) -> str:
    if options.sheet:
        named = [name for name in sheets if name_key(name) == name_key(options.sheet)]
        if not named:
            raise ChoiceNeededError(
                f"There is no sheet '{options.sheet}'. There are {quoted(sheets)}.", list(sheets)
            )
        return named[0]
    heads = {
        name: list(islice(_rows(sheet, xml_of(sheet), "en"), HEAD_ROWS))
        for name, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    filled = [name for name, head in heads.items() if any(any(cells) for _, cells in head)]
    with_cases = [
        name for name in filled if any("input" in known_names(cells, options) for _, cells in heads[name])
    ]
    candidates = with_cases or filled or list(sheets)[:1]
    if len(candidates) > 1:
        raise ChoiceNeededError(f"Several sheets could hold the cases: {quoted(candidates)}.", list(sheets))
    return candidates[0]


def _rows(sheet: Any, xml: bytes, locale: str | None) -> Iterator[GridRow]:
    # Some programs write a wrong size, and rows beyond it would be dropped.
    sheet.reset_dimensions()
    width, blank = 0, None
    for number, cells in enumerate(sheet.iter_rows(max_col=_last_filled_column(xml)), 1):
        # For each row that the file leaves out, openpyxl gives the same blank one.
        if cells is blank or not any(texts := [_text(cell, locale) for cell in cells]):
            blank = cells
            continue
        width = max(width, len(texts))
        yield number, texts + [""] * (width - len(texts))


def _last_filled_column(xml: bytes) -> int | None:
    """Of a sheet with cells far to the right, most often empty and formatted, up to which rows are padded."""
    if not _FAR_CELL.search(xml):
        return None
    last = max(map(column_index_from_string, map(bytes.decode, set(_FILLED_CELL.findall(xml)))), default=1)
    if last * xml.count(b"row ") > _MOST_CELLS:
        raise InputError(
            f"The sheet reaches to column {get_column_letter(last)}, which makes over {_MOST_CELLS:,} cells. "
            "Delete what stands far to the right."
        )
    return last


def _text(cell: Any, locale: str | None) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        text = ShownDate(shown(value, cell.number_format, locale))
        text.day = value.date()
        return text
    if not isinstance(value, str):
        return shown(value, cell.number_format, locale)
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value) if "_x" in value else value


def _with_merges(rows: Iterator[GridRow], xml: bytes) -> Iterator[GridRow]:
    """A cell that is merged down several rows belongs to each of them."""
    starts: dict[int, list[tuple[int, int]]] = {}
    for reference in _MERGED.findall(xml) if b"mergeCell" in xml else ():
        column, top, _, bottom = (bound or 0 for bound in range_boundaries(reference.decode()))
        starts.setdefault(top, []).append((column - 1, bottom))
    carried: dict[int, tuple[str, int]] = {}
    for number, cells in rows:
        for column, (text, bottom) in carried.items():
            if number <= bottom and any(cells):
                cells[column] = text
        for column, bottom in starts.get(number, ()):
            if column < len(cells):
                carried[column] = (cells[column], bottom)
        yield number, cells
