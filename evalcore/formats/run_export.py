"""Writing a run's results: one row for each conversation, in dataset order."""

from collections.abc import Iterable
from typing import Any

import orjson

from evalcore.domain.results import Conversation, Run, total_of
from evalcore.formats.dataset_export import expected_value, refuse_unknown
from evalcore.formats.sheets import write_sheet

_FIRST = ("case_id", "iteration", "input", "expected", "output", "verdict")
_OPTIONAL = ("tool_calls", "turns", "ended", "automatic", "context", "outputs", "note")
_LAST = ("reason", "category", "latency_ms", "input_tokens", "output_tokens", "cost", "cut_off")


def result_record(conversation: Conversation) -> dict[str, Any]:
    """Input, expected and output are the last step's. `turns` has all of a longer conversation."""
    step = conversation.case.steps[-1]
    replies = [turn.reply for turn in conversation.turns]

    record = {
        "case_id": conversation.case.id,
        "iteration": conversation.iteration,
        "input": step.fields or step.input,
        "expected": expected_value(step),
        "output": conversation.output,
        "verdict": conversation.verdict,
        "scores": conversation.values,
        "reason": conversation.reason,
        "category": conversation.case.category or None,
        **{name: total_of(replies, name) for name in ("latency_ms", "input_tokens", "output_tokens", "cost")},
        "cut_off": any(reply.cut_off for reply in replies),
    }
    optional = {"automatic": bool(conversation.case.trouble), "ended": conversation.ended}
    record |= {name: value for name, value in optional.items() if value}
    if replies and replies[-1].extras:
        record |= replies[-1].extras
    if calls := [call.plain() for reply in replies for call in reply.tool_calls]:
        record["tool_calls"] = calls
    if len(replies) > 1 or len(conversation.case.steps) > 1:
        record["turns"] = [{"input": turn.input, "output": turn.reply.output} for turn in conversation.turns]
    return record


def flat_results(run: Run, conversations: Iterable[Conversation]) -> tuple[list[str], list[dict[str, Any]]]:
    """The columns and rows, with a column for each metric's value."""
    reserved = {*_FIRST, *_LAST, *_OPTIONAL}
    headers = {name: f"score {name}" if name in reserved else name for name in run.summary.metrics}
    rows = []
    for conversation in conversations:
        record = result_record(conversation)
        scores = record.pop("scores")
        rows.append(record | {headers[name]: value for name, value in scores.items()})
    optional = [name for name in _OPTIONAL if any(name in row for row in rows)]
    return [*_FIRST, *headers.values(), *_LAST, *optional], rows


def export_run(run: Run, conversations: Iterable[Conversation], file_format: str) -> bytes:
    refuse_unknown(file_format)
    if file_format == "json":
        document = {"run": run.to_dict(), "rows": [result_record(one) for one in conversations]}
        return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    columns, rows = flat_results(run, conversations)
    for row in rows:
        row.update(
            {
                name: orjson.dumps(value).decode()
                for name, value in row.items()
                if isinstance(value, bool | list | dict)
            }
        )
    return write_sheet(columns, rows, file_format)
