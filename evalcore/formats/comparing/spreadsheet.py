"""Every case of a comparison as a row, and in a workbook its summary too."""

from collections.abc import Iterator
from typing import Any

from evalcore.display.focus import Focus
from evalcore.display.verdicts import verdict_of
from evalcore.domain.datasets.cases import documents_at
from evalcore.domain.runs.results import Conversation, most_telling
from evalcore.formats.comparing import Report
from evalcore.formats.tables.sheets import write_sheet
from evalcore.formats.tables.xlsx_writing import write_workbook

Record = dict[str, Any]

_CASE_COLUMNS = ("baseline", "candidate", "change", "case_id", "category", "flaky", "input", "expected")
_SIDES = ("baseline", "candidate")


def write_spreadsheet(report: Report, file_format: str) -> bytes:
    rows = list(case_rows(report))
    columns = list(dict.fromkeys(name for row in rows for name in row)) or list(_CASE_COLUMNS)
    if file_format == "csv":
        return write_sheet(columns, rows, file_format)
    decision = report.board.decision
    runs: list[Record] = [
        {"run": entry.name, "pass_rate": entry.rate}
        | dict(zip(("low", "high"), entry.interval or (None, None), strict=True))
        | {
            name: getattr(entry.run.summary, name)
            for name in ("passed", "failed", "errors", "needs_review", "unfinished")
        }
        | {"cost_per_conversation": entry.expense("cost"), "median_latency_ms": entry.expense("latency")}
        | {
            "verdict": " ".join([entry.comparison.sentence, *verdict_of(entry.comparison).details])
            if entry.comparison
            else "Baseline"
        }
        | ({"cases": entry.cases, "decision": decision.sentence} if decision else {})
        for entry in report.board.ranked
    ]
    changes: list[Record] = [
        {
            "run": comparison.names[1],
            "figure": change.name,
            "baseline": change.baseline,
            "candidate": change.candidate,
        }
        | {"change": change.change}
        | dict(zip(("low", "high"), change.interval or (None, None), strict=True))
        | {"p_value": change.p_value, "outcome": change.outcome, "cases": change.cases}
        for comparison in report.board.comparisons
        for change in comparison.figures
    ]
    fields: list[Record] = [
        {"field": title, "run": entry.name, "share_right": total.accuracy, "wrong": total.wrong}
        for title, totals in report.board.fields.items()
        for entry, total in zip(report.board.entries, totals, strict=True)
        if total
    ]
    sheets = {
        name: (list(records[0]), records)
        for name, records in (("Runs", runs), ("Changes", changes), ("Fields", fields))
        if records
    }
    return write_workbook(sheets | ({"Cases": (columns, rows)} if rows else {}))


def case_rows(report: Report) -> Iterator[Record]:
    for section in report.sections:
        names = [change.name for change in section.comparison.metrics]
        for changed, before, after in section.pairs:
            focus, sides = Focus.of_pair((changed, before, after)), (before, after)
            row: Record = dict(zip(_SIDES, section.comparison.names, strict=True)) | {
                "change": changed.change,
                "case_id": changed.case_id,
                "category": next((side[0].case.category for side in (after, before) if side), None),
                "flaky": "yes" if changed.is_flaky else "no",
            }
            if section.comparison.preference:
                row["judge"] = section.rulings.get(changed.case_id)
            if report.with_text:
                step = focus and focus.step
                row |= {"input": step and report.named(step.text), "expected": step and step.expected.text}
                if focus and (attached := documents_at(focus.case.steps, focus.at)):
                    row["documents"] = report.named(", ".join(attached))
            for prefix, side in zip(_SIDES, sides, strict=True):
                row |= {
                    f"{prefix}_{name}": value
                    for name, value in _of_side(side, focus, names, report.with_text).items()
                }
            yield row


def _of_side(
    conversations: list[Conversation], focus: Focus | None, names: list[str], with_text: bool
) -> Record:
    shown = most_telling(conversations) if conversations else None
    values = [conversation.values for conversation in conversations]
    found: Record = {
        "verdict": shown and shown.verdict,
        "passed": sum(conversation.verdict == "pass" for conversation in conversations),
        "decided": sum(conversation.verdict in ("pass", "fail") for conversation in conversations),
    }
    if with_text:
        found |= {"output": shown and focus and focus.output_of(shown), "reason": shown and shown.reason}
    for name in names:
        numbers = [value for scored in values if isinstance(value := scored.get(name), int | float)]
        found[f"score {name}"] = sum(numbers) / len(numbers) if numbers else None
    return found
