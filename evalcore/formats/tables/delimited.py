"""CSV, TSV and pasted text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from evalcore.domain import limits
from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.errors import InputError
from evalcore.formats.tables.grid import HEAD_ROWS, GridRow, filled, header_index, known_names, table_of
from evalcore.formats.tables.table import Table, lines_of

_SEPARATORS = ",\t;|"
# A one-column file has no separator, but its cells can still be quoted. No text holds this one.
_NO_SEPARATOR = "\udfff"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.I)
_MARKDOWN_TABLE = re.compile(r"\s*[^\n|]*\|[^\n]*\n[ |:]*--[ |:\-]*\r?\n")
_SAMPLE_CHARACTERS = 4 * limits.CELL_BYTES


class _QuotingError(InputError):
    pass


def read_delimited(text: str, options: ReadOptions) -> Table:
    # No higher than needed, as the reader holds a cell at four bytes a character.
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_CHARACTERS))
    if _MARKDOWN_TABLE.match(text):
        return table_of(_markdown_rows(text), options)
    declared = _SEPARATOR_LINE.match(text)
    text = text[declared.end() :] if declared else text
    sample = text[:_SAMPLE_CHARACTERS]
    separator = declared[1] if declared else _separator(sample, options)
    head = _head(sample, separator)
    names = head[header_index(head, options)][1][1:] if head else []
    # A space after each separator of the header is a way of typing, not part of the cells.
    is_spaced = any(names) and all(name.startswith(" ") for name in names if name)
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": is_spaced}
    try:
        return _table(text, options, strict=True, **dialect)
    except _QuotingError:
        if separator not in ("\t", _NO_SEPARATOR):
            raise
        # Tab-separated files and plain lists often have no quoting, and their quotes are text.
        return _table(text, options, quoting=csv.QUOTE_NONE, **dialect)


def _table(text: str, options: ReadOptions, **dialect: Any) -> Table:
    may_be_too_long = max(text.count("\n"), text.count("\r")) >= limits.CASES
    count = sum(bool("".join(cells).strip()) for _, cells in _rows(text, **dialect)) if may_be_too_long else 0
    return table_of(_rows(text, **dialect), options, count)


def _rows(text: str, **dialect: Any) -> Iterator[GridRow]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines_of(text), **dialect), 1):
            yield number, cells
    except csv.Error as error:
        if "field limit" in str(error):
            raise _QuotingError(
                f"Row {number + 1} has a cell over the limit of {limits.megabytes(limits.CELL_BYTES)}, "
                "or a quote that is not closed."
            ) from None
        raise _QuotingError(
            f"Row {number + 1} has a quote that is not closed, or text after a closing quote. "
            'Inside a quoted cell, write a quote twice: "She said ""hi""".'
        ) from None


def _markdown_rows(text: str) -> Iterator[GridRow]:
    for number, line in enumerate(text.strip().split("\n"), 1):
        if number != 2:
            cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|"))
            yield number, [cell.strip().replace("\\|", "|") for cell in cells]


def _head(sample: str, separator: str) -> list[GridRow]:
    head: list[GridRow] = []
    with suppress(_QuotingError):
        head += islice((row for row in _rows(sample, delimiter=separator) if filled(row[1])), HEAD_ROWS)
    return head


def _separator(sample: str, options: ReadOptions) -> str:
    """The one under which the header has the most known names and the rows have its width."""

    def fit(separator: str) -> tuple[int, float, int]:
        head = _head(sample, separator)
        if not head:
            return 0, 0, 0
        start = header_index(head, options)
        names = head[start][1]
        if len(names) == 1 and separator != _NO_SEPARATOR:
            return -1, 0, 0
        share = Counter(len(cells) for _, cells in head[start:])[len(names)] / len(head[start:])
        known = 0 if options.header_row == 0 else len(known_names(names, options))
        # Every file fits as one column, so that is weaker evidence than rows of one width.
        return known, 0.6 if separator == _NO_SEPARATOR else share, len(names)

    return max([*_SEPARATORS, _NO_SEPARATOR], key=fit)
