"""Gathering what each kind of report lists."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from evalcore.analysis.comparing.leaderboard import Analysis
from evalcore.analysis.comparing.pairing import KINDS, Filter
from evalcore.domain.comparing.comparisons import Comparison, Gate
from evalcore.domain.errors import InputError
from evalcore.domain.text import quoted
from evalcore.formats.comparing import Report, Section, html, markdown, story
from evalcore.formats.comparing.spreadsheet import case_rows, write_spreadsheet
from evalcore.formats.runs import junit
from evalcore.scorers.judges.pairwise import PREFERENCE, RULINGS
from evalcore.store.database import Database
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.comparing.changed_cases import changes_in_set_up, listed_cases, with_answers
from evalcore.workspace.explaining.explaining import explained
from evalcore.workspace.home import Home

_FORMATS = ("html", "md", "xlsx", "csv")
_FEWEST_CASES = 5


def check_format(file_format: str) -> None:
    if file_format not in _FORMATS:
        raise InputError(f"A report is one of {quoted(_FORMATS)}, not '{file_format}'.")


def report(
    home: Home,
    analysis: Analysis,
    file_format: str,
    with_text: bool,
    named: Callable[[str], str],
    gate: tuple[bool, str] | None,
) -> bytes:
    comparisons = analysis.board.comparisons
    check_format(file_format)
    if file_format == "csv" and not comparisons:
        raise InputError(
            "A CSV report lists compared cases, so it needs two runs. Export a single run instead."
        )
    limit = {"html": html.LISTED_CASES, "md": markdown.LISTED_CASES}.get(file_format)
    most = limit and max(_FEWEST_CASES, limit // max(1, len(comparisons)))
    if file_format == "html":
        comparisons = analysis.board.best_candidates_first
    sections = [_section(home, analysis, comparison, most) for comparison in comparisons]
    content = Report(analysis.board, sections, with_text, named, gate)
    with in_bulk():
        if file_format in ("html", "md"):
            return html.write_html(content) if file_format == "html" else markdown.write_markdown(content)
        return write_spreadsheet(content, file_format)


def screens(home: Home, analysis: Analysis, named: Callable[[str], str]) -> list[story.Screen]:
    told = analysis.board.best_candidates_first[:1]
    sections = [_section(home, analysis, comparison, story.EXAMPLES) for comparison in told]
    return story.story_of(Report(analysis.board, sections, True, named, None))


def case_records(home: Home, analysis: Analysis, named: Callable[[str], str]) -> list[dict[str, Any]]:
    sections = [_section(home, analysis, comparison, None) for comparison in analysis.board.comparisons]
    with in_bulk():
        return list(case_rows(Report(analysis.board, sections, True, named, None)))


def _section(home: Home, analysis: Analysis, comparison: Comparison, most: int | None) -> Section:
    """With no limit it lists every case, changed or not."""
    database = home.database
    judging = comparison.preference and comparison.preference.run.id
    ruled = {
        word: Filter(KINDS, judged=(judging, PREFERENCE, value)) for word, value in RULINGS.items() if judging
    }
    lists_losses = bool(most and judging and not comparison.paired)
    wanted = ruled["loss"] if lists_losses else Filter() if most else Filter(KINDS)
    page = listed_cases(database, analysis, comparison, wanted, 0, most)
    rulings = {
        case.case_id: word
        for word, alike in ({} if most else ruled).items()
        for case in listed_cases(database, analysis, comparison, alike).items
    }
    # All of a large run's would not fit in memory, and are read fastest in the order that they are stored in.
    pairs = (
        list(with_answers(database, comparison, page.items))
        if most
        else with_answers(database, comparison, sorted(page.items, key=attrgetter("candidate_position")))
    )
    is_explained = most and comparison.regressions and not comparison.is_of_metrics
    why = explained(home, comparison.candidate, comparison.baseline) if is_explained else None
    return Section(
        comparison, page.items, pairs, page.total, lists_losses, rulings, changes_in_set_up(comparison), why
    )


def gate_results(
    database: Database,
    analysis: Analysis,
    gate: Gate | None,
    least_pass_rate: float | None,
    named: Callable[[str], str],
) -> bytes:
    shared = Filter(tuple(kind for kind in KINDS if kind not in ("not_asked", "added", "removed")))
    listed = [
        (
            comparison,
            with_answers(database, comparison, listed_cases(database, analysis, comparison, shared).items),
        )
        for comparison in analysis.board.comparisons
    ]
    with in_bulk():
        return junit.of_comparisons(listed, gate, least_pass_rate, named)
