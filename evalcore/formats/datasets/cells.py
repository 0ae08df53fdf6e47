"""Reading lists, flags and tool calls out of one cell, and writing lists back into one."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from evalcore.chat.messages import tool_call_of
from evalcore.domain.datasets.cases import ToolCall
from evalcore.domain.datasets.fields import FALSE_WORDS, TRUE_WORDS
from evalcore.domain.errors import InputError
from evalcore.domain.runs.retrieved import ENDING_AND_PAGES, file_in
from evalcore.domain.text import excerpt
from evalcore.formats.tables.structured import clean, too_deep
from evalcore.formats.tables.table import Cell, JsonLiteral, text_of
from evalcore.formats.tables.yaml_text import plain_scalar
from evalcore.parsing.python_text import read_python

# Sentences hold commas, so lists of them are split at semicolons; a backslash keeps a separator.
_BETWEEN_TEXTS = re.compile(r"(?<!\\);|\r\n|[\r\n]")
_ID_OR_FILE = re.compile(r"[!-~]+|.+\.(?:pdf|docx?|md|txt|html?)", re.I)
_BETWEEN_NAMES = re.compile(r"(?<!\\)[,;]|\r\n|[\r\n]")
_WRITTEN_CALL = re.compile(r"""([\w.\-]++)(?: *\(((?:"[^"]*+"|[^()"])*+)\))?""")
_WRITTEN_CALLS = re.compile(rf"[\s,;]*+(?:{_WRITTEN_CALL.pattern}(?:[^\S\r\n]*+(?:[,;\r\n][\s,;]*+|\Z)))*+")
# Up to the next comma that stands outside quotes and before a name.
_ARGUMENT = re.compile(r"""((?:"[^"]*"|[^,]|,(?!\s*[\w.\-]+\s*=))++),?""")
_NO_CALL = ("none", "no call", "no tool")
_NOT_STATED = ("nan", "null", "n/a", "-", "")


def structure(cell: Cell) -> Any:
    """A list or object that a cell holds or spells, in JSON or as a Python literal. Else None."""
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if not text.startswith(("[", "{")):
        return None
    try:
        try:
            return clean(
                json.loads(text, parse_float=JsonLiteral, parse_int=JsonLiteral, parse_constant=str), 1
            )
        except ValueError:
            return structure(json.dumps(read_python(text)))
    except RecursionError:
        raise too_deep() from None
    except ValueError, TypeError:
        return None


def plain(value: list[Any] | dict[str, Any]) -> Any:
    """With real numbers and booleans, for the places where JSON types matter."""
    return json.loads(text_of(value))


def texts(cell: Cell, *, names: bool = False) -> list[str]:
    """The items of a list. `names` are short, so commas separate them too."""
    listed = structure(cell)
    if isinstance(listed, list):
        items = [text_of(item) for item in listed]
        return [" ".join(item.split()) if names else item for item in items if item.strip()]
    return _separated(text_of(cell), names)


def phrases(cell: Cell, *, names: bool = False) -> list[str]:
    """As `texts`, but brackets spell a list only around quoted texts, so `[1]` stays a citation mark."""
    listed = structure(cell)
    is_spelled = isinstance(cell, str) and isinstance(listed, list)
    if is_spelled and not all(type(item) is str for item in listed):
        return _separated(text_of(cell), names)
    return texts(cell, names=names)


def sources(cell: Cell, *, names: bool = False) -> list[str]:
    """Ids and file names may be separated by commas too, which a quote has within it."""
    if isinstance(listed := structure(cell), list):
        items = (
            item.get("id", item.get("text", item)) if isinstance(item, dict) else item for item in listed
        )
        return list(dict.fromkeys(text for item in items if (text := text_of(item).strip())))
    bare = re.sub(r"^\[(.*)\]$", r"\1", text_of(cell).strip())
    # An underscore stands for a space, as in Wikipedia's Fresno,_California.
    bare = re.sub(r"(?<!\\),_", r"\\,_", bare)
    parts = _separated(ENDING_AND_PAGES.sub(lambda pages: pages[0].replace(",", r"\,"), bare), names=True)
    are_ids = all(_ID_OR_FILE.fullmatch(file_in(part) or part) for part in parts)
    return list(dict.fromkeys(parts if are_ids else _separated(text_of(cell), names=False)))


def _separated(text: str, names: bool) -> list[str]:
    parts = (_BETWEEN_NAMES if names else _BETWEEN_TEXTS).split(text)
    return [re.sub(r"\\([,;])", r"\1", part.strip()) for part in parts if part.strip()]


def list_cell(items: Sequence[str], *, names: bool = False, read: Callable[..., list[str]] = texts) -> str:
    """The readable spelling where it reads back the same, else JSON."""
    joined = (", " if names else "; ").join(items)
    return joined if read(joined, names=names) == list(items) else json.dumps(list(items), ensure_ascii=False)


def flag(cell: Cell) -> bool:
    word = text_of(cell).strip().rstrip(".").casefold()
    if word not in TRUE_WORDS | FALSE_WORDS:
        raise InputError(f"'{excerpt(word)}' is neither true nor false.")
    return word in TRUE_WORDS


def records(cell: Cell) -> list[dict[str, str]]:
    listed = structure(cell)
    if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
        raise InputError('This takes a list of objects, such as [{"name": "value"}].')
    return [{name: text_of(value) for name, value in item.items() if text_of(value)} for item in listed]


def tool_calls(cell: Cell) -> tuple[ToolCall, ...] | None:
    held = structure(cell)
    if held is None:
        word = text_of(cell).strip().casefold()
        if word in _NO_CALL + _NOT_STATED:
            return () if word in _NO_CALL else None
        return _written_calls(text_of(cell))
    calls = tuple(
        tool_call_of(call) for call in plain(held if isinstance(held, list) else [held]) if call != {}
    )
    if any(call.error_code == "invalid_arguments" for call in calls):
        raise InputError("A tool call's arguments are not a JSON object.")
    return calls


def _written_calls(text: str) -> tuple[ToolCall, ...]:
    if not _WRITTEN_CALLS.fullmatch(text):
        raise InputError(
            "Give tool names, calls such as get_order(id=7, city=Oslo), "
            'or JSON such as {"name": "get_order", "arguments": {"id": 7}}.'
        )
    return tuple(tool_call_typed(*call) for call in _WRITTEN_CALL.findall(text))


def tool_call_typed(name: str, arguments: str) -> ToolCall:
    """A call from a form, whose arguments are JSON or pairs such as `id=7, city=Oslo`."""
    held = structure(arguments)
    if held is None:
        pairs = [part.partition("=") for part in _ARGUMENT.findall(arguments) if part.strip()]
        if all(sign for _, sign, _ in pairs):
            held = {key.strip(): _argument(value.strip()) for key, _, value in pairs}
    if not (name.strip() and isinstance(held, dict)):
        raise InputError(
            "A tool call needs the tool's name. Write its arguments as id=7, city=Oslo, or in JSON."
        )
    return ToolCall(name=name.strip(), arguments=plain(held))


def _argument(typed: str) -> Cell | None:
    is_quoted = (len(typed) > 1 and typed[0] == typed[-1] in "'\"") or typed[:1] + typed[-1:] in ("“”", "‘’")
    held: Cell | None = typed[1:-1] if is_quoted else structure(typed)
    return plain_scalar(typed) if held is None else held
