"""Writing a run's results: one row for each conversation, in dataset order."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from evalcore.domain.runs.results import REASONING, REASONING_BY_ROUND, RETRIED, Conversation, total_of
from evalcore.domain.runs.retrieved import EXTRAS
from evalcore.domain.runs.runs import Run
from evalcore.formats.datasets.dataset_export import expected_value, refuse_unknown
from evalcore.formats.runs.task_columns import OVER_ITERATIONS, TASK_COLUMNS, task_columns
from evalcore.formats.tables.sheets import write_sheet
from evalcore.parsing.json_text import write_json
from evalcore.scorers.metric_set import MetricSet
from evalcore.scorers.repeats import hamming_distance

Record = dict[str, Any]

_AS_JSON = {bool, list, dict}
_FIRST = ("case_id", "iteration", "input", "expected", "output", "verdict")
_LAST = ("reason", "category", "latency_ms", "input_tokens", "output_tokens", "cost", "cut_off")
_OPTIONAL = (
    *("final_answer", "unsure", REASONING),
    *("tool_calls", "turns", "ended", "automatic", *EXTRAS, "outputs", "sub_agents", "note", RETRIED),
    *("reasons", "judge_cost", "scorer_verdict", "verdict_by", "rating", "comment"),
)


def result_records(run: Run, conversations: Iterable[Conversation]) -> Iterator[Record]:
    metric_set = MetricSet(run.plan.metrics)
    cosine, variance = (
        next(iter(metric_set.of_type(key)), "") for key in ("cosine_similarity", "cosine_variance")
    )
    for _, grouped in groupby(conversations, lambda conversation: conversation.position):
        of_case = list(grouped)
        distance = hamming_distance(
            [conversation.last_words for conversation in of_case if not conversation.error]
        )
        for conversation in of_case:
            record = _record(conversation)
            record |= task_columns(conversation, record["scores"].get(cosine))
            # Without the model, only equal answers have a known variance.
            record["cosine_variance"] = record["scores"].get(variance, 0.0 if distance == 0 else None)
            record["hamming_distance"] = distance
            yield record


def _record(conversation: Conversation) -> Record:
    """Input, expected and output are the last step's. `turns` has all of a longer conversation."""
    step, review = conversation.case.steps[-1], conversation.review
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
    reasons = _reasons(conversation)
    optional = {
        "final_answer": conversation.final_answer,
        "unsure": conversation.is_unsure,
        "automatic": bool(conversation.case.trouble),
        "ended": conversation.ended,
        "reasons": list(reasons.values()) != [record["reason"]] and reasons,
        "judge_cost": sum(score.cost or 0 for score in conversation.scores),
        "scorer_verdict": review.verdict and conversation.scorer_verdict,
        "verdict_by": review.verdict_by,
        "rating": review.rating,
        "comment": review.comment,
    }
    record |= {name: value for name, value in optional.items() if value}
    if replies and replies[-1].extras:
        record |= replies[-1].extras
        record.pop(REASONING_BY_ROUND, None)
    if calls := [call.plain() for reply in replies for call in reply.tool_calls]:
        record["tool_calls"] = calls
    if len(replies) > 1 or len(conversation.case.steps) > 1:
        record["turns"] = [{"input": turn.input, "output": turn.reply.output} for turn in conversation.turns]
    return record


def _reasons(conversation: Conversation) -> dict[str, str]:
    """Each metric's, from the last turn that it failed on, or else that it did not skip."""
    found: dict[str, tuple[tuple[bool, bool, int], str]] = {}
    for score in conversation.scores:
        rank = (score.passed is False, score.status != "skipped", score.turn)
        if score.metric not in found or rank > found[score.metric][0]:
            found[score.metric] = (rank, score.reason)
    return {metric: reason for metric, (_, reason) in found.items()}


def flat_results(run: Run, conversations: Iterable[Conversation]) -> tuple[list[str], list[Record]]:
    """The columns and rows, with a column for each metric's value."""
    summary, types = run.summary, {spec.name: spec.type for spec in run.plan.metrics}
    reserved = {*_FIRST, *_LAST, *_OPTIONAL, *TASK_COLUMNS} - {
        name for name in OVER_ITERATIONS if types.get(name) == name
    }
    headers = {
        name: f"score {name}" if name in reserved else name
        for name in summary.metrics
        # A judge with variables has no value under its own name.
        if name in summary.figures or name not in types
    }
    rows = []
    for record in result_records(run, conversations):
        scores = record.pop("scores")
        rows.append(record | {headers[name]: value for name, value in scores.items() if name in headers})
    optional = [name for name in _OPTIONAL if any(name in row for row in rows)]
    return list(dict.fromkeys([*_FIRST, *headers.values(), *_LAST, *optional, *TASK_COLUMNS])), rows


def export_run(run: Run, conversations: Iterable[Conversation], file_format: str) -> bytes:
    refuse_unknown(file_format)
    if file_format == "json":
        document = {"run": run.to_dict(), "rows": list(result_records(run, conversations))}
        return write_json(document, indented=True) + b"\n"
    columns, rows = flat_results(run, conversations)
    for row in rows:
        for name, value in row.items():
            if type(value) in _AS_JSON:
                row[name] = write_json(value).decode()
    return write_sheet(columns, rows, file_format)
