"""Reading one row of a table as the steps of a case, and as its labels."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath
from typing import Any

from evalcore.chat.messages import content_of, exchanges_of, is_transcript, role_of
from evalcore.domain.datasets.datasets import ColumnRole
from evalcore.domain.datasets.documents import DocumentInfo
from evalcore.domain.datasets.fields import Schema
from evalcore.domain.errors import InputError
from evalcore.domain.text import name_key
from evalcore.formats.datasets import cells, names, promptfoo
from evalcore.formats.datasets.field_columns import value_of
from evalcore.formats.datasets.mapping import ColumnMapping
from evalcore.formats.tables.table import Cell, Row, Table, text_of

# A step or a case before validation.
Draft = dict[str, Any]


def _label(cell: Cell) -> str:
    return text_of(cell).replace("\xa0", " ").strip()


def _names(cell: Cell) -> list[str]:
    return list(dict.fromkeys(cells.texts(cell, names=True)))


def _answers(cell: Cell) -> list[str]:
    """In a JSON file a list is several answers. In a spreadsheet a cell is one, whatever it holds."""
    is_several = isinstance(cell, list) and not any(isinstance(item, list | dict) for item in cell)
    return [text_of(item) for item in cell] if is_several else [text_of(cell)]


def _context(cell: Cell) -> str:
    return "\n\n".join(map(text_of, cell)) if isinstance(cell, list) else text_of(cell)


def _passages(cell: Cell) -> str:
    """Ragas's CSV spells a list of them."""
    return _context(listed if isinstance(listed := cells.structure(cell), list) else cell)


def _unwrapped(cell: Cell, role: ColumnRole) -> Cell:
    """Langfuse's CSV holds JSON, such as {"question": "Why?"}."""
    if isinstance(held := cells.structure(cell), dict) and len(held) == 1:
        ((name, value),) = held.items()
        return value if names.role_of(name) == role or name == "text" else cell
    return held if is_transcript(held) else cell


def _history(cell: Cell) -> list[Draft]:
    messages = cells.structure(cell)
    if messages != [] and not is_transcript(messages):
        raise InputError('This takes messages, such as [{"role": "system", "content": "Be brief."}].')
    return [{"role": role_of(message), "content": content_of(message)} for message in messages]


def _whole_number(cell: Cell) -> int:
    if not (text := _label(cell).removesuffix(".0")).isdecimal() or len(text) > 9:
        raise InputError(f"'{text}' is not a whole number.")
    return int(text)


class RowReader:
    def __init__(
        self, table: Table, mapping: ColumnMapping, schema: Schema, library: Sequence[DocumentInfo]
    ) -> None:
        self._unit = table.unit
        self._mapping = mapping
        self._assertion_columns = [name for name in table.columns if promptfoo.is_assertion(name)]
        fields = {("input", field.name): field for field in schema.inputs} | {
            ("expected", field.name): field for field in schema.outputs
        }
        self._fields = [
            (column, side, fields[side, name]) for column, (side, name, _) in mapping.fields.items()
        ]
        self._library: defaultdict[str, list[str]] = defaultdict(list)
        self._stems: defaultdict[str, list[str]] = defaultdict(list)
        for document in library:
            self._stems[name_key(PureWindowsPath(document.name).stem)].append(document.id)
            for key in (document.id, document.name):
                self._library[name_key(key)].append(document.id)
        is_langfuse = mapping.columns.get("expected") == "expectedOutput"
        readers: dict[ColumnRole, Callable[[Cell], Any]] = {
            **dict.fromkeys(("id", "conversation", "trial", "title", "kind", "category", "source"), _label),
            **dict.fromkeys(("tags", "sub_agents", "generated"), _names),
            **dict.fromkeys(("accepted_answers", "choices"), cells.texts),
            "phrases": cells.phrases,
            "expected_sources": cells.sources,
            **dict.fromkeys(("documents", "removed_documents"), self._documents),
            **dict.fromkeys(("step", "max_turns"), _whole_number),
            "input": lambda cell: _unwrapped(cell, "input") if is_langfuse else cell,
            "expected": lambda cell: _answers(_unwrapped(cell, "expected") if is_langfuse else cell),
            "tool_calls": cells.tool_calls,
            "context": _passages if name_key(mapping.columns.get("context", "")) == "contexts" else _context,
            "history": _history,
            "block": cells.flag,
            "trials": cells.records,
        }
        self._readers = [(role, column, readers[role]) for role, column in mapping.columns.items()]
        # AI Hub leaves this cell empty where no call is right.
        self._expects_calls = name_key(mapping.columns.get("tool_calls", "")) == "expectedtoolcalloutput"
        self.not_carried: defaultdict[tuple[str, str], list[int]] = defaultdict(list)

    def place(self, row: Row, column: str | None = None) -> str:
        return f"{self._unit} {row.number}" + (f", column '{column}'" if column else "")

    def read(self, row: Row) -> tuple[Draft, list[Draft]]:
        """The row's value for each role, and its steps."""
        found: Draft = {}
        fields: dict[str, Draft] = {"input": {}, "expected": {}}
        column = None
        try:
            for role, column, reader in self._readers:
                if column in row.cells:
                    found[role] = reader(row.cells[column])
            if self._expects_calls and found.get("tool_calls") is None:
                found["tool_calls"] = ()
            for column, side, field in self._fields:
                if column in row.cells and (value := value_of(field, row.cells[column])):
                    field.check(value)
                    if field.type == "file":
                        value = self._documents(value) if field.repeated else self._document(text_of(value))
                    fields[side][field.name] = value
            column = self._mapping.columns.get("input")
            steps = (
                [{"fields": fields["input"]}]
                if fields["input"] and "input" not in found
                else self._said(found)
            )
        except InputError as error:
            raise InputError(f"{self.place(row, column)}: {error}") from None
        if found.get("choices"):
            steps[-1]["choices"] = found["choices"]
        if fields["input"]:
            steps[0]["fields"] = fields["input"]
        self._complete(row, found, steps, fields["expected"])
        return found, steps

    def _said(self, found: Draft) -> list[Draft]:
        """Steps from the input cell: a text, a list of texts, or chat messages."""
        cell = found.get("input", "")
        if isinstance(cell, list) and cell and all(map(is_transcript, cell)):
            cell = [message for turn in cell for message in turn]
        if is_transcript(cell):
            return _steps_of_messages(cell)
        said = [text_of(item) for item in cell] if isinstance(cell, list) else [text_of(cell)]
        if not said or not all(text.strip() for text in said):
            raise InputError(
                "The input is empty, though the row is not. Fill it in or remove the row. "
                "If it is a further line of an invoice or the like, choose the line items' columns."
            )
        steps: list[Draft] = [{"input": text} for text in said]
        if len(steps) > 1 and len(found.get("expected", ())) == len(steps):
            for step, answer in zip(steps, found.pop("expected"), strict=True):
                step["expected"] = {"answers": [answer] if answer.strip() else []}
        return steps

    def _complete(self, row: Row, found: Draft, steps: list[Draft], expected_fields: Draft) -> None:
        """What the row gives goes to its first step, and what it expects to its last."""
        variables = {
            name: text_of(row.cells[column])
            for column, name in self._mapping.variables.items()
            if column in row.cells
        }
        answers = found.get("expected", []) + found.get("accepted_answers", [])
        expected: Draft = {
            role: found[role]
            for role in ("phrases", "tool_calls", "sub_agents", "generated")
            if role in found
        }
        if sources := found.get("expected_sources"):
            expected["sources"] = sources
        if self._assertion_columns:
            assertions = self._assertions(row)
            answers += assertions.answers
            expected["phrases"] = expected.get("phrases", []) + assertions.phrases
            variables |= assertions.not_carried
        if answers:
            expected["answers"] = [answer for answer in dict.fromkeys(answers) if answer.strip()]
        if expected_fields:
            expected["fields"] = expected_fields
        if expected:
            steps[-1]["expected"] = steps[-1].get("expected", {}) | expected
        steps[0].update(
            {
                role: found[role]
                for role in ("context", "history", "documents", "removed_documents", "trials")
                if role in found
            }
        )
        for step in steps:
            step["variables"] = variables

    def _assertions(self, row: Row) -> promptfoo.Assertions:
        assertions = promptfoo.Assertions()
        for column in self._assertion_columns:
            if text_of(row.cells.get(column)).strip():
                assertions.add(column, text_of(row.cells[column]))
        for entry in assertions.not_carried.items():
            self.not_carried[entry].append(row.number)
        return assertions

    def _documents(self, cell: Cell) -> list[str]:
        if isinstance(cell, str) and name_key(cell) in self._library:
            return [self._document(cell)]
        held = cells.structure(cell)
        entries = (
            cells.texts(cell, names=True) if held is None else held if isinstance(held, list) else [held]
        )
        return list(dict.fromkeys(self._document(_reference(entry)) for entry in entries))

    def _document(self, reference: str) -> str:
        # The library has no paths, and people leave endings out.
        key, name = name_key(reference), name_key(PureWindowsPath(reference).name)
        matches = list(
            dict.fromkeys(self._library.get(key) or self._library.get(name) or self._stems.get(name, []))
        )
        if not matches:
            raise InputError(f"The document '{reference}' is not in the library. Upload it first.")
        if len(matches) > 1:
            raise InputError(f"Several documents are named '{reference}'. Give its doc id instead.")
        return matches[0]


def _reference(entry: Any) -> str:
    if isinstance(entry, dict):
        keyed = {name_key(key): value for key, value in entry.items()}
        entry = keyed.get("docid") or keyed.get("id") or keyed.get("docname") or keyed.get("name") or entry
    return text_of(entry)


def _steps_of_messages(messages: list[Any]) -> list[Draft]:
    exchanges = exchanges_of(cells.plain(messages))
    if not exchanges:
        # OpenAI evals sometimes put the whole question into a system message.
        *history, last = _history(messages)
        return [{"input": last["content"], "history": history}]
    if not exchanges[-1].is_answered and any(exchange.is_answered for exchange in exchanges):
        # Earlier replies before an open question are its given history, not answers to check.
        *history, last = (
            message for message in _history(messages) if message["role"] != "tool" and message["content"]
        )
        return [{"input": last["content"], "history": history}]
    return [
        {
            "input": exchange.input,
            "history": exchange.history,
            "expected": {
                "answers": [exchange.output] if exchange.output.strip() else [],
                "tool_calls": [call.as_expected for call in exchange.tool_calls] or None,
            },
        }
        for exchange in exchanges
    ]
