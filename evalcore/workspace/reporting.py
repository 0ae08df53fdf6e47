"""Gathering what each kind of report lists."""

from typing import TYPE_CHECKING

from evalcore.analysis.board import Analysis
from evalcore.analysis.pairing import KINDS, Filter
from evalcore.domain.comparisons import Gate
from evalcore.domain.errors import InputError
from evalcore.domain.text import quoted
from evalcore.formats import junit
from evalcore.formats.report import Report, Section, html, markdown
from evalcore.formats.report.spreadsheet import write_spreadsheet
from evalcore.workspace.datasets import in_bulk

if TYPE_CHECKING:
    from evalcore.workspace.comparing import Comparing

_FORMATS = ("html", "md", "xlsx", "csv")
_FEWEST_CASES = 5


def report(comparing: "Comparing", analysis: Analysis, file_format: str, with_text: bool) -> bytes:
    comparisons = analysis.board.comparisons
    if file_format not in _FORMATS:
        raise InputError(f"A report is one of {quoted(_FORMATS)}, not '{file_format}'.")
    if file_format == "csv" and not comparisons:
        raise InputError(
            "A CSV report lists compared cases, so it needs two runs. Export a single run instead."
        )
    sections = []
    for comparison in comparisons:
        if most := {"html": html.LISTED_CASES, "md": markdown.LISTED_CASES}.get(file_format):
            listed = comparison.cases[: max(_FEWEST_CASES, most // len(comparisons))]
        else:
            listed = comparing.cases(analysis, comparison, Filter(KINDS)).items
        sections.append(
            Section(comparison, comparing.answers(comparison, listed), comparing.set_up_changes(comparison))
        )
    content = Report(analysis.board, sections, with_text)
    with in_bulk():
        if file_format in ("html", "md"):
            return html.write_html(content) if file_format == "html" else markdown.write_markdown(content)
        return write_spreadsheet(content, file_format)


def gate_results(
    comparing: "Comparing", analysis: Analysis, gate: Gate | None, least_pass_rate: float | None
) -> bytes:
    shared = Filter(tuple(kind for kind in KINDS if kind not in ("added", "removed")))
    listed = [
        (one, comparing.answers(one, comparing.cases(analysis, one, shared).items))
        for one in analysis.board.comparisons
    ]
    with in_bulk():
        return junit.of_comparisons(listed, gate, least_pass_rate)
