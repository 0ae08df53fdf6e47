"""A comparison to hand over: as HTML, Markdown or a spreadsheet."""

from collections.abc import Iterable
from dataclasses import dataclass

from evalcore.domain.boards import Board
from evalcore.domain.comparisons import Comparison, Pair


@dataclass(frozen=True)
class Section:
    comparison: Comparison
    # The cases that are listed, regressions first.
    pairs: Iterable[Pair]
    set_up_changes: dict[str, list[str]]


@dataclass(frozen=True)
class Report:
    board: Board
    sections: list[Section]
    # Without it there are no inputs, answers, reasons or prompts.
    with_text: bool
