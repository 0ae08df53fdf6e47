"""A comparison to hand over: as HTML, Markdown or a spreadsheet."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from evalcore.domain.comparing.comparisons import ChangedCase, Comparison, Pair
from evalcore.domain.comparing.leaderboards import Leaderboard
from evalcore.domain.explaining.explanations import Explanation


@dataclass(frozen=True)
class Section:
    comparison: Comparison
    # The cases that are listed, regressions first.
    listed: Sequence[ChangedCase]
    # Those with their answers. Where there is no limit, they come in the dataset's order.
    pairs: Iterable[Pair]
    # How many there would be without a limit.
    total: int
    # Where no case has a verdict, the pairwise judge's losses stand in for the regressions.
    lists_losses: bool
    # "win", "tie" or "loss" by case id, for spreadsheets.
    rulings: dict[str, str]
    set_up_changes: dict[str, list[str]]
    # Of its regressions, for what people read.
    explanation: Explanation | None = None


@dataclass(frozen=True)
class Report:
    board: Leaderboard
    sections: list[Section]
    # Without it there are no inputs, answers, reasons or prompts.
    with_text: bool
    # Gives an input's files their names in place of their ids.
    named: Callable[[str], str]
    # Whether the gate was passed, and the sentence that says so.
    gate: tuple[bool, str] | None
