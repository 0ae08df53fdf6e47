"""A table whose rows become labelled cards where its columns do not fit side by side."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.labels import Label, Tone
from evalcore.display.markup import html
from evalcore.domain.figures import UNKNOWN
from evalcore.domain.text import excerpt

# A text of this length is always whole, as names may differ only at their ends.
_NAME_LENGTH = 100
# More than two lines of any column; the row's detail view has the whole text.
_CELL_LENGTH = 320
_NO_FIGURE = ("", "–", UNKNOWN)
# For estimating a column's least width, in rem.
_LETTER, _PADDING, _DRAWING = 0.54, 1.4, 7
_LETTERS_IN_A_LINE = 14


@dataclass(frozen=True)
class Column:
    label: str
    width: float = 1
    numeric: bool = False


@dataclass(frozen=True)
class Cell:
    text: str
    sub: str = ""
    tone: Tone | None = None
    dot: str = ""
    indent: int = 0
    # Markup between the two lines, such as a bar.
    drawing: str = ""
    # From 0 to 1, in a heat map.
    shade: float | None = None
    is_bold: bool = False

    @classmethod
    def of(cls, label: Label, sub: str = "") -> Cell:
        return cls(label.words, sub, label.tone)


type Row = Sequence[Cell | str]


def table(
    label: str,
    columns: Sequence[Column],
    rows: Mapping[str, Row] | Sequence[Row],
    *,
    as_cards: bool = False,
) -> Markup:
    """Rows that go by id can be picked. A column that is empty or unknown in every row is left out."""
    # As JSON, since a browser would change an attribute's line ends and null characters.
    ids = list(map(json.dumps, rows)) if isinstance(rows, Mapping) else [None] * len(rows)
    cells = [
        [Cell(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (rows.values() if isinstance(rows, Mapping) else rows)
    ]
    shown = [at for at, column in enumerate(columns) if any(_says(row[at], column) for row in cells)] or [0]
    wide = {shown[0], *(at for at in shown if any(_is_wide(row[at], columns[at]) for row in cells))}
    total = sum(columns[at].width for at in shown)
    least = {at: _least_width(columns[at], [row[at] for row in cells]) for at in shown}
    header = (_heading(columns[at], columns[at].width / total, least[at]) for at in shown)
    body = (
        html(
            t"<tr{row_id is not None and html(t' tabindex="0" data-id="{row_id}"')}>"
            t"{(_cell(row[at], columns[at], is_wide=at in wide) for at in shown)}</tr>"
        )
        for row_id, row in zip(ids, cells, strict=True)
    )
    # parts.css compares the frame's width with its font size, as a container query cannot read a variable.
    needed = 500 if as_cards else sum(least.values())
    return html(
        t'<div class="ec-table{as_cards and " ec-cards"}" style="font-size:{needed:.1f}rem">'
        t'<table aria-label="{label}"><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def _says(cell: Cell, column: Column) -> bool:
    """Outside figures, "unknown" may be somebody's answer."""
    return bool(cell.sub or cell.drawing or cell.text not in (_NO_FIGURE if column.numeric else ("",)))


def _is_wide(cell: Cell, column: Column) -> bool:
    """Whether it takes a card's whole width."""
    is_long = max(len(cell.text), len(cell.sub)) > _LETTERS_IN_A_LINE
    return bool(cell.drawing) or (is_long and not (column.numeric or cell.tone))


def _least_width(column: Column, cells: Sequence[Cell]) -> float:
    """Figures and badges do not wrap."""
    letters = [min(len(word), _LETTERS_IN_A_LINE) for word in column.label.split()]
    for cell in cells:
        is_unbroken = column.numeric or cell.tone
        letters += [
            min(len(cell.text), 28 if is_unbroken else _LETTERS_IN_A_LINE) + 2 * bool(cell.tone or cell.dot),
            min(len(cell.sub), _LETTERS_IN_A_LINE),
        ]
    drawing = _DRAWING if any(cell.drawing for cell in cells) else 0
    return max(drawing, _LETTER * max(letters, default=0)) + _PADDING


def _heading(column: Column, share: float, least: float) -> Markup:
    style = f"width:{share:.1%};min-width:{least:.1f}rem"
    return html(t'<th class="{column.numeric and "ec-number"}" style="{style}">{column.label}</th>')


def _cell(cell: Cell, column: Column, *, is_wide: bool) -> Markup:
    classes = {
        "ec-number": column.numeric,
        "ec-wide": is_wide,
        "ec-blank": not (cell.text or cell.sub or cell.drawing),
        "ec-bold": cell.is_bold,
    }
    styles = {
        f"background:rgb(79 109 245 / {0.04 + 0.46 * (cell.shade or 0):.2f})": cell.shade is not None,
        f"padding-left:{0.7 * (cell.indent + 1):.1f}rem": cell.indent,
    }
    text = excerpt(cell.text, _CELL_LENGTH)
    main = parts.badge(text, cell.tone) if cell.tone else html(t"{cell.dot and parts.dot(cell.dot)}{text}")
    sub = excerpt(cell.sub, _CELL_LENGTH)
    return html(
        t'<td data-label="{column.label}" class="{_holding(classes, " ")}" style="{_holding(styles, ";")}">'
        t"{text and _lines(main, text, '')}{cell.drawing}{sub and _lines(sub, sub, 'ec-sub')}</td>"
    )


def _holding(conditions: Mapping[str, object], separator: str) -> str:
    return separator.join(name for name, holds in conditions.items() if holds)


def _lines(content: str, text: str, style: str) -> Markup:
    return html(t'<div class="{style}{len(text) > _NAME_LENGTH and " ec-clamp"}">{content}</div>')
