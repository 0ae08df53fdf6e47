"""Logs of real traffic: JSON Lines, a JSON list, or a table."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from evalcore.domain.datasets import ReadOptions
from evalcore.domain.errors import InputError
from evalcore.domain.text import name_key
from evalcore.domain.traffic import LiveTurn
from evalcore.formats.reader import Source, read_table
from evalcore.formats.table import decode, text_of
from evalcore.scorers.language.numbers import lone_number

# Where a record stands, and the record or why it cannot be read.
Entry = tuple[str, object]

EXTENSIONS = ("jsonl", "ndjson", "json", "csv", "tsv", "txt", "log", "xlsx")

_FIELDS = {name_key(name): name for name in LiveTurn.model_fields} | {"timestamp": "time", "userid": "user"}
_NUMBERS = ("input_tokens", "output_tokens", "cost", "latency_ms")
# How spreadsheets and data frames write a missing value.
_NOTHING = frozenset({"", "null", "none", "nan", "n/a", "na", "#n/a", "-"})
_JSON_START = re.compile(r"\s*[\[{]")


def entries_in(document: object) -> list[Entry]:
    """Of a request's body or a JSON file: a list of turns, one under "turns", or a single turn."""
    turns = document.get("turns", document) if isinstance(document, dict) else document
    return [(f"Turn {at}", turn) for at, turn in enumerate(turns if isinstance(turns, list) else [turns], 1)]


def read_log(source: Source) -> Iterator[Entry]:
    if not source.data.strip():
        raise InputError("The file is empty.")
    text = "" if source.data.startswith(b"PK\x03\x04") else decode(source.data)
    if _JSON_START.match(text) or source.extension in ("jsonl", "ndjson", "json"):
        return json_entries(text)
    return _table_entries(source)


def json_entries(text: str) -> Iterator[Entry]:
    with suppress(orjson.JSONDecodeError):
        yield from entries_in(orjson.loads(text))
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield f"Line {number}", orjson.loads(line)
            except orjson.JSONDecodeError:
                yield f"Line {number}", InputError("It is not JSON.")


def _table_entries(source: Source) -> Iterator[Entry]:
    # Naming the two columns that a log must have is what lets its header be found below a title.
    table = read_table(source, ReadOptions(columns={"input": "agent", "expected": "time"}))
    names = {column: _FIELDS[name_key(column)] for column in table.columns if name_key(column) in _FIELDS}
    if not ({"time", "agent"} <= {*names.values()} or {"id", "feedback"} <= {*names.values()}):
        raise InputError("A log needs the columns 'time' and 'agent' or, for feedback, 'id' and 'feedback'.")
    for row in table.rows:
        cells = {name: text_of(row.cells.get(column)).strip() for column, name in names.items()}
        yield (
            f"Row {row.number}",
            {name: _value(name, cell) for name, cell in cells.items() if _is_filled(name, cell)},
        )


def _is_filled(name: str, cell: str) -> bool:
    return bool(cell) if name in ("agent", "id") else cell.lower() not in _NOTHING


def _value(name: str, cell: str) -> Any:
    if name in _NUMBERS and not cell.isdigit() and (number := lone_number(cell)) is not None:
        return float(number)
    if name == "tool_calls":
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(cell)
    return cell
