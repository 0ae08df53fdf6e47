"""promptfoo's `__expected` columns. Assertions are read as data and never run."""

import re
from dataclasses import dataclass, field
from typing import Any

from evalcore.domain.errors import InputError
from evalcore.domain.text import excerpt
from evalcore.formats.tables.table import text_of

_COLUMN = re.compile(r"__expected\d*", re.I)
_SETTING = re.compile(r"__(prefix|suffix|threshold|metric|config:.*)", re.I)
# promptfoo's types are lower-case words joined by hyphens. Anything else is a text to equal.
_ASSERTION = re.compile(r"(?P<type>[a-z][a-z0-9]*(?:-[a-z0-9]+)*)(?:\([\d.]+\))?(?::(?P<value>.*))?", re.S)
_BARE_TYPES = (
    "is-",
    "contains-",
    "not-is-",
    "not-contains-",
    "answer-relevance",
    "context-",
    "moderation",
    "perplexity",
)
_PHRASE_TYPES = ("contains", "icontains")
_PHRASE_LIST_TYPES = ("contains-all", "icontains-all")
_SHOWN = 20


@dataclass
class Assertions:
    answers: list[str] = field(default_factory=list)
    phrases: list[str] = field(default_factory=list)
    # By column: what has no counterpart in a case. It is kept there as a variable.
    not_carried: dict[str, str] = field(default_factory=dict)

    def add(self, column: str, text: str) -> None:
        match = _ASSERTION.fullmatch(text.strip())
        is_typed = (
            match
            and (match["value"] is not None or match["type"].startswith(_BARE_TYPES))
            and not match["type"].startswith("http")
        )
        kind, value = (
            (match["type"], (match["value"] or "").strip()) if match and is_typed else ("equals", text)
        )
        is_literal = (
            value and "{{" not in value and not value.startswith("file://") and _COLUMN.fullmatch(column)
        )
        if is_literal and kind == "equals":
            self.answers.append(value)
        elif is_literal and kind in _PHRASE_TYPES:
            self.phrases.append(value)
        elif is_literal and kind in _PHRASE_LIST_TYPES:
            self.phrases += [phrase.strip() for phrase in value.split(",") if phrase.strip()]
        else:
            self.not_carried[column] = text


def tests_of(configuration: dict[str, Any]) -> list[dict[str, Any]]:
    """A configuration's tests, as the rows of promptfoo's own CSV."""
    tests, shared = configuration["tests"], configuration.get("defaultTest")
    if not (isinstance(tests, list) and all(isinstance(test, dict) for test in tests)):
        raise InputError("This promptfoo configuration keeps its tests in another file. Import that one.")
    rows = []
    for test in tests:
        parts = [shared, test] if isinstance(shared, dict) else [test]
        if not all(
            isinstance(part.get("vars", {}), dict) and isinstance(part.get("assert", []), list)
            for part in parts
        ):
            raise InputError("A test's 'vars' or 'assert' are in another file. Write them into the test.")
        row = {name: value for part in parts for name, value in part.get("vars", {}).items()}
        assertions = [
            text for part in parts for assertion in part.get("assert", ()) for text in _spelled(assertion)
        ]
        row |= {f"__expected{number}": text for number, text in enumerate(assertions, 1)}
        rows.append(row | ({"__description": test["description"]} if "description" in test else {}))
    return rows


def _spelled(assertion: Any) -> list[str]:
    if not isinstance(assertion, dict):
        return [text_of(assertion)]
    # With a transform it checks something other than the answer, and so is not carried over.
    kind, value = (
        f"{'transformed-' * ('transform' in assertion)}{assertion.get('type')}",
        assertion.get("value"),
    )
    if kind in _PHRASE_LIST_TYPES and isinstance(value, list):
        return [f"contains: {text_of(phrase)}" for phrase in value]
    return [f"{kind}: {text_of(value)}"]


def is_assertion(column: str) -> bool:
    return bool(_COLUMN.fullmatch(column) or _SETTING.fullmatch(column))


def notes_on(not_carried: dict[tuple[str, str], list[int]]) -> list[str]:
    """`not_carried` gives the rows on which each column holds each text."""
    notes = [
        f"Not carried over, so not checked: '{excerpt(text, 120)}' in '{column}' "
        f"(row {rows[0]}{f' and {len(rows) - 1:,} more' if rows[1:] else ''})."
        for (column, text), rows in list(not_carried.items())[:_SHOWN]
    ]
    if len(not_carried) > _SHOWN:
        notes.append(
            f"{len(not_carried) - _SHOWN:,} further assertions are not carried over. "
            "Each is kept with its case."
        )
    return notes
