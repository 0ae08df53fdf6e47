"""Every case of a comparison as a row, and in a workbook its summary too."""

from collections.abc import Iterator

from evalcore.display.focus import Focus
from evalcore.domain.comparing.comparisons import Pair
from evalcore.domain.datasets.cases import documents_at
from evalcore.domain.runs.results import Conversation, most_telling
from evalcore.formats.comparing import Report, Section
from evalcore.formats.comparing.summary_sheets import Record, summary_sheets
from evalcore.formats.tables.sheets import write_sheet
from evalcore.formats.tables.xlsx_writing import write_workbook

_CASE_COLUMNS = ("baseline", "candidate", "change", "case_id", "category", "flaky", "input", "expected")
_SIDES = ("baseline", "candidate")


def write_spreadsheet(report: Report, file_format: str) -> bytes:
    rows = list(case_rows(report))
    columns = list(dict.fromkeys(name for row in rows for name in row)) or list(_CASE_COLUMNS)
    if file_format == "csv":
        return write_sheet(columns, rows, file_format)
    return write_workbook(summary_sheets(report.board) | ({"Cases": (columns, rows)} if rows else {}))


def case_rows(report: Report) -> Iterator[Record]:
    for section in report.sections:
        names = [change.name for change in section.comparison.metrics]
        sides = [_side_columns(prefix, names, report.with_text) for prefix in _SIDES]
        rows = {pair[0]: _row(report, section, pair, names, sides) for pair in section.pairs}
        yield from map(rows.__getitem__, section.listed)


def _row(report: Report, section: Section, pair: Pair, names: list[str], sides: list[list[str]]) -> Record:
    (changed, before, after), comparison = pair, section.comparison
    focus = Focus.of_pair(pair)
    row: Record = {
        "baseline": comparison.names[0],
        "candidate": comparison.names[1],
        "change": changed.change,
        "case_id": changed.case_id,
        "category": (after or before)[0].case.category if focus else None,
        "flaky": "yes" if changed.is_flaky else "no",
    }
    if comparison.preference:
        row["judge"] = section.rulings.get(changed.case_id)
    if report.with_text:
        step = focus and focus.step
        row |= {"input": step and report.named(step.text), "expected": step and step.expected.text}
        if focus and (attached := documents_at(focus.case.steps, focus.at)):
            row["documents"] = report.named(", ".join(attached))
    for columns, side in zip(sides, (before, after), strict=True):
        row.update(zip(columns, _side_cells(side, focus, names, report.with_text), strict=True))
    return row


def _side_columns(prefix: str, names: list[str], with_text: bool) -> list[str]:
    own = ["verdict", "passed", "decided", *["output", "reason"] * with_text]
    return [f"{prefix}_{column}" for column in (*own, *(f"score {name}" for name in names))]


def _side_cells(
    conversations: list[Conversation], focus: Focus | None, names: list[str], with_text: bool
) -> list[object]:
    shown = most_telling(conversations) if conversations else None
    verdicts = [conversation.verdict for conversation in conversations]
    passed = verdicts.count("pass")
    cells: list[object] = [shown and shown.verdict, passed, passed + verdicts.count("fail")]
    if with_text:
        cells += [shown and focus and focus.output_of(shown), shown and shown.reason]
    values = [conversation.values for conversation in conversations]
    for name in names:
        numbers = [value for scored in values if isinstance(value := scored.get(name), (int, float))]
        cells.append(sum(numbers) / len(numbers) if numbers else None)
    return cells
