"""What every file format is read into: named columns and rows of cells."""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import orjson

from evalcore.domain import limits
from evalcore.domain.errors import InputError
from evalcore.domain.text import composed

# Text, or the list or object that a JSON or YAML file holds there.
Cell = str | list[Any] | dict[str, Any]
# A row that is written to CSV or XLSX.
SheetRow = Mapping[str, str | float | None]


class JsonLiteral(str):
    """A JSON number or boolean, kept as the text it was written in."""

    __slots__ = ()


class ShownDate(str):
    """A workbook's date as the sheet shows it, which alone may not tell the day."""

    day: date


@dataclass(slots=True)
class Row:
    number: int
    cells: dict[str, Cell]
    # A later step of the case on the row before.
    continues: bool = False


@dataclass
class Table:
    columns: list[str]
    rows: list[Row]
    # What the numbers in messages count.
    unit: str = "Row"
    notes: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    # What a JSON or YAML file says beside its list of cases.
    about: dict[str, Any] = field(default_factory=dict)


class ChoiceNeededError(InputError):
    """The file has several sheets or lists that could hold the cases."""

    def __init__(self, message: str, sheets: list[str]) -> None:
        super().__init__(f"{message} Choose one.", option="sheet")
        self.sheets = sheets


def decode(data: bytes, encoding: str | None = None) -> str:
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except LookupError, UnicodeError:
            raise InputError(f"The file cannot be read in the encoding '{encoding}'.") from None
    # Valid UTF-8 is not put to the vote: with a few symbols, such as "°C ×", it would lose to cp1252.
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=["utf_16", "cp1252"]).best()
    if best is None:
        raise InputError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, "
            "or name its encoding, such as cp1251 or shift_jis."
        )
    return str(best)


def lines_of(text: str) -> Iterator[str]:
    """With their ends. A StringIO would take four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="surrogatepass")), "utf-8", "surrogatepass", "")


def checked(text: str) -> str:
    """A cell's text, once it is known to be storable."""
    is_ascii = text.isascii()
    try:
        size = len(text) if is_ascii else len(text.encode())
    except UnicodeEncodeError:
        raise InputError("The text holds half of an emoji or other character pair.") from None
    if size > limits.CELL_BYTES:
        raise InputError(f"The cell is over the limit of {limits.megabytes(limits.CELL_BYTES)}.")
    return text if is_ascii else composed(text)


def text_of(cell: Cell | None) -> str:
    if cell is None or isinstance(cell, str):
        return str(cell or "")
    options = orjson.OPT_PASSTHROUGH_SUBCLASS
    return orjson.dumps(cell, option=options, default=lambda literal: orjson.Fragment(str(literal))).decode()


def too_many_cases() -> InputError:
    return InputError(f"The file has more than {limits.CASES:,} cases, which is the limit.")
