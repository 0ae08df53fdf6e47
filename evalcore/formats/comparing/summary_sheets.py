"""The sheets of a comparison's workbook that people read: the verdict, runs, changes and fields."""

from typing import Any

from evalcore.display.changes import label_of
from evalcore.display.rankings import against_leader, caveat_of, summary_of
from evalcore.display.verdicts import verdict_of
from evalcore.domain.comparing.comparisons import Comparison
from evalcore.domain.comparing.leaderboards import Entry, Leaderboard
from evalcore.domain.comparing.metric_changes import MetricChange
from evalcore.domain.figures import Unit
from evalcore.formats.tables.xlsx_writing import Formatted, Sheet

Record = dict[str, Any]

_FORMATS: dict[Unit, str] = {
    "share": "0.0%",
    "number": "#,##0.000",
    "count": "#,##0.0",
    "milliseconds": '#,##0" ms"',
    "dollars": '"$"#,##0.00##',
}
_INTERVAL = ("95% interval, from", "95% interval, to")


def summary_sheets(board: Leaderboard) -> dict[str, Sheet]:
    said = summary_of(board)
    lines = filter(None, [said.conclusion, said.figures, *said.details, caveat_of(board)])
    sheets: dict[str, list[Record]] = {
        "Summary": [{board.baseline.benchmark: line} for line in lines],
        "Runs": [_run(entry, board) for entry in board.ranked],
        "Changes": [_change(figure, own) for own in board.comparisons for figure in own.figures],
        "Fields": [
            {
                "Field": title,
                "Run": entry.name,
                "Share right": _cell(total.accuracy, "share"),
                "Times wrong": total.wrong,
            }
            for title, totals in board.fields.items()
            for entry, total in zip(board.entries, totals, strict=True)
            if total
        ],
    }
    return {name: (list(records[0]), records) for name, records in sheets.items() if records}


def _cell(value: float | None, unit: Unit) -> Formatted | None:
    """A cost is that of 1,000, as one is often far below a cent."""
    return None if value is None else Formatted(value * 1000 if unit == "dollars" else value, _FORMATS[unit])


def _interval(limits: tuple[float, float] | None, unit: Unit) -> Record:
    return {name: _cell(limit, unit) for name, limit in zip(_INTERVAL, limits or (None, None), strict=True)}


def _run(entry: Entry, board: Leaderboard) -> Record:
    summary = entry.run.summary
    return {
        "Run": entry.name,
        "Pass rate": _cell(entry.rate, "share"),
        **_interval(entry.interval, "share"),
        "Passed": summary.passed,
        "Failed": summary.failed,
        "Errors": summary.errors,
        "Needs review": summary.needs_review,
        "Unfinished": summary.unfinished,
        "Cost per 1,000": _cell(entry.expense("cost"), "dollars"),
        "Median time": _cell(entry.expense("latency"), "milliseconds"),
    } | _outcome_cells(entry, board)


def _outcome_cells(entry: Entry, board: Leaderboard) -> Record:
    if board.decision:
        return {"Cases": entry.cases, "Outcome": against_leader(board, entry).words}
    own = entry.comparison
    return {"Verdict": " ".join([own.sentence, *verdict_of(own).details]) if own else "Baseline"}


def _change(figure: MetricChange, comparison: Comparison) -> Record:
    return {
        "Run": comparison.names[1],
        "Figure": figure.title + " per 1,000 cases" * (figure.unit == "dollars"),
        "Baseline": _cell(figure.baseline, figure.unit),
        "Candidate": _cell(figure.candidate, figure.unit),
        "Change": _cell(figure.change, figure.unit),
        **_interval(figure.interval, figure.unit),
        "p": Formatted(figure.p_value, '[<0.001]"< 0.001";0.000'),
        "Outcome": label_of(figure).words,
        "Cases": figure.cases,
    }
