"""The documents that come with a file of cases: each for the rows that name it, or all for every case."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import NamedTuple

from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.datasets.documents import DocumentInfo
from evalcore.domain.errors import InputError
from evalcore.domain.text import name_key, quoted
from evalcore.formats.datasets.mapping import ColumnMapping
from evalcore.formats.documents.reading import EXTENSIONS
from evalcore.formats.tables.table import Table, text_of

_ENDINGS = tuple(f".{extension}" for extension in EXTENSIONS)


class Attached(NamedTuple):
    mapping: ColumnMapping
    # What the rows' names are looked up in.
    library: Sequence[DocumentInfo]
    for_every_case: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def attached(
    table: Table,
    mapping: ColumnMapping,
    library: Sequence[DocumentInfo],
    options: ReadOptions,
    has_files: bool,
) -> Attached:
    """`has_files` says that an input field is a file."""
    ids, by_id = options.attachments, {document.id: document for document in library}
    if not by_id.keys() >= set(ids):
        raise InputError("A document that came with the file is no longer in the library.")
    is_named, asked = has_files or "documents" in mapping.columns, mapping.columns.get("input")
    if not ids:
        hint = (
            "The inputs look like file names. Add those files as documents, and each case is given its own."
        )
        return Attached(mapping, library, notes=(hint,) * (not is_named and _names_files(table, asked)))
    twins = [replace(by_id[key], name=name) for name, key in options.renamed.items() if key in by_id]
    own = [by_id[key] for key in dict.fromkeys(ids) if key not in options.renamed.values()] + twins
    names = {name_key(document.name) for document in own}
    # An older document of the same name is not the one meant.
    library = [*own, *(document for document in library if name_key(document.name) not in names)]
    if is_named:
        return Attached(mapping, library)
    stems = {name_key(PureWindowsPath(document.name).stem) for document in library if document.id in ids}
    for column in filter(None, (asked, *mapping.variables)):
        named = [text_of(row.cells[column]).strip() for row in table.rows if column in row.cells]
        found = sum(name_key(PureWindowsPath(cell).name) in names for cell in named)
        # A row that names none is then refused by its number, and not every case given every document.
        has_names = found and (_names_files(table, column) or (own[1:] and 2 * found > len(named)))
        if has_names or (named and own[1:] and stems.issuperset(map(name_key, filter(None, named)))):
            note = f"Each case is given the document that its '{column}' names."
            return Attached(
                replace(mapping, columns=mapping.columns | {"documents": column}), library, notes=(note,)
            )
    note = f"Every case is given {quoted(document.name for document in own)}."
    return Attached(mapping, library, tuple(dict.fromkeys(ids)), (note,))


def _names_files(table: Table, column: str | None) -> bool:
    cells = (
        text_of(row.cells[column]).strip().lower() for row in table.rows if column and column in row.cells
    )
    return next(cells, "").endswith(_ENDINGS) and all(cell.endswith(_ENDINGS) for cell in cells if cell)
