"""Logs of real traffic: JSON Lines, a JSON list, or a table."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.datasets.fields import FALSE_WORDS, TRUE_WORDS
from evalcore.domain.errors import InputError
from evalcore.domain.text import name_key
from evalcore.domain.traffic.signals import TEXT_KEYS
from evalcore.domain.traffic.turns import NOTHING, TrafficTurn
from evalcore.formats.datasets.cells import plain, structure
from evalcore.formats.tables.reader import Source, read_table
from evalcore.formats.tables.table import decode, lines_of, text_of
from evalcore.parsing.json_text import read_json
from evalcore.parsing.numbers import lone_number

# Where a record stands, and the record or why it cannot be read.
Entry = tuple[str, object]

EXTENSIONS = ("jsonl", "ndjson", "json", "csv", "tsv", "txt", "log", "xlsx")

_ALIASES = {"timestamp": "time", "userid": "user", "costusd": "cost", "error": "error"}
_FIELDS = {name_key(name): name for name in (*TrafficTurn.model_fields, *TEXT_KEYS)} | _ALIASES
_COUNTS, _AMOUNTS = ("input_tokens", "output_tokens"), ("cost", "latency_ms")
_GROUP_MARK = re.compile(r"(?<=\d)[.,\s](?=\d{3}(?!\d))")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])0,\d|\d,(\d\d?|\d{4,})(?![\d,.])")
_SCORE_COLUMN = re.compile(r"scores?\s*[.:_]\s*(.+)", re.I)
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
    with suppress(ValueError):
        yield from entries_in(read_json(text))
        return
    for number, line in enumerate(lines_of(text), 1):
        if line.strip():
            try:
                yield f"Line {number}", read_json(line)
            except ValueError:
                yield f"Line {number}", InputError("It is not JSON.")


def _table_entries(source: Source) -> Iterator[Entry]:
    # Naming the two columns that a log must have is what lets its header be found below a title.
    table = read_table(source, ReadOptions(columns={"input": "agent", "expected": "time"}))
    keys = {column: re.sub(r"[()\[\]$]", "", name_key(column)) for column in table.columns}
    names = {column: _FIELDS[key] for column, key in keys.items() if key in _FIELDS}
    scores = {column: found[1] for column in table.columns if (found := _SCORE_COLUMN.fullmatch(column))}
    has = {*names.values(), *["scores"] * bool(scores)}
    if not ({"time", "agent"} <= has or ("id" in has and has & {"feedback", "scores"})):
        raise InputError(
            "A log needs the columns 'time' and 'agent' or, for feedback, 'id' and 'feedback' or 'scores'."
        )
    if not table.rows:
        raise InputError("The log has column names, and no rows.")
    amounts = [column for column, name in names.items() if name in _AMOUNTS] + [*scores]
    has_decimal_comma = any(
        _DECIMAL_COMMA.search(text_of(row.cells.get(column))) for row in table.rows for column in amounts
    )
    for row in table.rows:
        cells = {column: text_of(row.cells.get(column)).strip() for column in table.columns}
        # Other columns keep their names, so that they are reported as dropped.
        named = ((names.get(column, column), cell) for column, cell in cells.items() if column not in scores)
        record = {
            name: _value(name, cell, has_decimal_comma) for name, cell in named if _is_filled(name, cell)
        }
        if own := {
            name: _score(cells[column], has_decimal_comma) for column, name in scores.items() if cells[column]
        }:
            record["scores"] = own
        yield f"Row {row.number}", record


def _score(cell: str, has_decimal_comma: bool) -> Any:
    if cell.endswith("%"):
        with suppress(ValueError):
            return float(_value("cost", cell[:-1].strip(), has_decimal_comma)) / 100
    if cell.lower() in TRUE_WORDS | FALSE_WORDS - NOTHING:
        return cell.lower() in TRUE_WORDS
    return _value("cost", cell, has_decimal_comma)


def _is_filled(name: str, cell: str) -> bool:
    return bool(cell) if name in ("agent", "id", "output") else cell.lower() not in NOTHING


def _value(name: str, cell: str, has_decimal_comma: bool) -> Any:
    if name in ("tool_calls", "scores", "context"):
        return plain(calls) if (calls := structure(cell)) is not None else cell
    if name not in (*_COUNTS, *_AMOUNTS) or cell.isdigit():
        return cell
    if name in _COUNTS:
        cell = _GROUP_MARK.sub("", cell)
    elif has_decimal_comma and not cell.startswith("0."):
        whole, comma, decimals = cell.partition(",")
        cell = _GROUP_MARK.sub("", whole) + "." * bool(comma) + decimals
    return cell if (number := lone_number(cell)) is None else float(number)
