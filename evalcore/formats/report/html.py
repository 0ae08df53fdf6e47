"""One file with no script and no request in it. Its charts are drawn in the markup, which keeps it small."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from evalcore.domain import figures
from evalcore.domain.boards import Board, Expense
from evalcore.domain.cases import own_id, readable_fields
from evalcore.domain.comparisons import CHANGE_WORDS
from evalcore.domain.differences import Piece, marked
from evalcore.domain.focus import Focus, step_text
from evalcore.domain.results import Conversation, most_telling
from evalcore.domain.text import count_of
from evalcore.domain.tracks import track_colour
from evalcore.formats.report import Report
from evalcore.scorers import title_of
from evalcore.scorers.panel import Panel

# Shared among the candidates.
LISTED_CASES = 200
_TEXT_LENGTH = 1500


def write_html(report: Report) -> bytes:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {
        "figures": figures,
        "count_of": count_of,
        "colour": track_colour,
        "shortened": _shortened,
        "answers": _answers,
        "scatter": _scatter,
        "CHANGE_WORDS": CHANGE_WORDS,
        "panel": Panel,
        "readable_input": lambda step: _shortened(step.input or report.named(readable_fields(step.fields))),
        "own_id": own_id,
        "focus_of": Focus.of_pair,
        "step_text": step_text,
    }
    environment.globals.update(helpers)
    environment.filters["title_of"] = title_of
    ranks = {entry.run.id: rank for rank, entry in enumerate(report.board.ranked)}
    page = environment.get_template("report.html.jinja").render(
        board=report.board,
        sections=sorted(report.sections, key=lambda section: ranks[section.comparison.candidate.id]),
        with_text=report.with_text,
        gate=report.gate,
        today=datetime.now(UTC),
    )
    return page.encode(errors="replace")


def _shortened(text: str) -> str:
    """The end stays, as that is where a long answer has its result."""
    if len(text) <= _TEXT_LENGTH:
        return text
    half = _TEXT_LENGTH // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def _answers(
    focus: Focus | None, *sides: Sequence[Conversation]
) -> list[tuple[Conversation | None, list[Piece], str]]:
    """Of each run: the conversation to show, its answer with changes marked, and how many passed."""
    shown = [most_telling(side) if side else None for side in sides]
    outputs = [focus.output_of(one) if focus and one else None for one in shown]
    texts = [output and _shortened(output) for output in outputs]
    return [
        (
            one,
            marked(text or "", other),
            f"{sum(it.verdict == 'pass' for it in side)} of {len(side)} passed" * (len(side) > 1),
        )
        for side, one, text, other in zip(sides, shown, texts, texts[::-1], strict=True)
    ]


def _scatter(board: Board, kind: Expense) -> dict[str, Any] | None:
    """Places are shares of the plot's width and height."""
    if len(priced := board.priced(kind)) < 3:
        return None
    unit: figures.Unit = "dollars" if kind == "cost" else "milliseconds"
    most, rates = priced[-1][1], [entry.rate or 0 for entry, _, _ in priced]
    low, high = max(0, int(min(rates) * 10 - 0.2) / 10), min(1, int(max(rates) * 10 + 1.2) / 10)
    return {
        "points": [
            (entry, spent / most, ((entry.rate or 0) - low) / (high - low), is_efficient)
            for entry, spent, is_efficient in priced
        ],
        "x_ticks": [(share, figures.in_unit(most * share, unit)) for share in (0, 0.5, 1)],
        "y_ticks": [(share, f"{low + (high - low) * share:.0%}") for share in (0, 0.5, 1)],
    }
