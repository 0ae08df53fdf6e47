"""YAML read as it was typed: `007`, `no` and `1.50` do not change, and nothing is constructed."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from evalcore.domain import limits
from evalcore.domain.errors import InputError
from evalcore.formats.tables.structured import too_deep, unique_keys
from evalcore.formats.tables.table import JsonLiteral, too_many_cases

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_JSON_LITERAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?|true|false")
_HASH_IN_TEXT = re.compile(r" +#[^\s#]")
_ITEM = re.compile(r"^ *- ", re.M)
_LAYOUT = re.compile(r"^[- \xa0]*(?:\w+:\xa0)?", re.M)
_NOTHING = ("", "~", "null")
# What each value counts as besides its text, since aliases can also multiply empty ones.
_VALUE_SIZE = 16


def load_yaml(text: str) -> Any:
    """Several documents in one file read as a list. Text that YAML would cut short is refused."""
    if "\xa0" in text:
        # What is copied from a web page has no-break spaces where YAML needs plain ones.
        text = _LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), text)
    if (first := _ITEM.search(text)) and 1 + text.count(f"\n{first[0]}", first.end()) > limits.CASES:
        raise too_many_cases()
    reader = _Reader(yaml.parse(text, _Loader), text)
    try:
        documents = [
            reader.value(next(reader.events), 1)
            for event in reader.events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        if "nesting" in str(error.problem):
            raise too_deep() from None
        mark = error.problem_mark
        place = f"Line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        is_at_tab = mark and "\t" in "".join(text.splitlines()[mark.line :][:1])[: mark.column + 1]
        remedy = (
            "Indent with spaces, not tabs."
            if is_at_tab
            else "Put quotes around text that holds : or starts with {."
        )
        raise InputError(f"{place}This is not valid YAML ({error.problem}). {remedy}") from None
    except yaml.YAMLError, UnicodeError:
        raise InputError("The file holds a control character, which YAML does not allow.") from None
    documents = [document for document in documents if document is not None]
    if not documents:
        raise InputError("The file is empty.")
    return documents[0] if len(documents) == 1 else documents


class _Reader:
    """Builds values from the parser's events, so that depth and size are checked on the way."""

    def __init__(self, events: Iterator[Any], text: str) -> None:
        self._text = text
        self.events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        size_before = self._size
        self._size += _VALUE_SIZE
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            end: Any = event.end_mark
            is_text = not (event.style or _JSON_LITERAL.fullmatch(event.value))
            if is_text and _HASH_IN_TEXT.match(self._text, end.index):
                raise InputError(
                    f"Line {end.line + 1}: YAML drops everything from the #. "
                    "Put quotes around the text or, if it is a comment, a space after the #."
                )
            value = event.value if event.style else plain_scalar(event.value)
        elif depth > limits.NESTING:
            raise too_deep()
        else:
            items = []
            while not isinstance(inner := next(self.events), yaml.CollectionEndEvent):
                # To YAML, `{input}` and the `polite` of `{system: Be brief, polite}` are keys with no value.
                if (
                    event.flow_style
                    and isinstance(inner, yaml.ScalarEvent)
                    and not (inner.value or inner.style)
                ):
                    raise InputError(
                        f"Line {event.start_mark.line + 1}: "
                        f"Put quotes around text that starts with {{ or holds a comma."
                    )
                items.append(self.value(inner, depth + 1))
            value = items if isinstance(event, yaml.SequenceStartEvent) else _mapping(items, event)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before)
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise InputError(
                f"Line {event.start_mark.line + 1}: *{event.anchor} refers to nothing. "
                "If it is text, put quotes around it."
            )
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > limits.FILE_BYTES:
            raise InputError(
                "With its aliases filled in, the file is over the "
                f"limit of {limits.megabytes(limits.FILE_BYTES)}."
            )
        return value


def plain_scalar(text: str) -> str | None:
    if text in _NOTHING:
        return None
    return JsonLiteral(text) if _JSON_LITERAL.fullmatch(text) else text


def _mapping(items: list[Any], event: Any) -> dict[str, Any]:
    keys, values = items[::2], items[1::2]
    line = event.start_mark.line + 1
    if not all(isinstance(key, str) for key in keys):
        raise InputError(f"Line {line}: Put quotes around text that starts with {{.")
    try:
        record = unique_keys([(str(key), value) for key, value in zip(keys, values, strict=True)])
    except InputError as error:
        raise InputError(f"Line {line}: {error}") from None
    merged = record.pop("<<", [])
    for base in merged if isinstance(merged, list) else [merged]:
        record = (base if isinstance(base, dict) else {"<<": base}) | record
    return record
