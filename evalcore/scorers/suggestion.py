"""The metrics that suit what some cases expect, as a starting point for the user."""

from collections.abc import Iterable, Sequence
from typing import Any

from evalcore.domain.cases import Case
from evalcore.domain.metrics import MetricSpec
from evalcore.scorers import parse_metrics
from evalcore.scorers.language.numbers import lone_number

_MOST_LABELS = 30
_LABEL_WORDS = 3
# The metric types that alone check a kind of expectation.
CHECKED_BY = {"contains": "phrases", "field_match": "fields", "tool_calls": "tool calls"}


def suggested_metrics(sample: Iterable[Case]) -> list[MetricSpec]:
    steps = [step for case in sample if not case.mission for step in case.steps]
    answers = [answer.strip() for step in steps for answer in step.expected.answers]
    entries: list[str | dict[str, Any]] = [_for_answers(answers)] if answers else []
    if any(step.expected.phrases for step in steps):
        entries.append({"type": "contains", "look_for": "phrases"})
    if any(step.expected.fields for step in steps):
        entries.append("field_match")
    if any(step.expected.tool_calls is not None or step.expected.sub_agents for step in steps):
        entries.append("tool_calls")
    if not entries and any(step.context or step.documents for step in steps):
        entries.append("groundedness")
    return parse_metrics(entries)


def missing_metrics(sample: Iterable[Case], held: Sequence[MetricSpec]) -> list[MetricSpec]:
    """For the phrases, fields and tool calls that cases expect and no held metric looks at."""
    types = {spec.type for spec in held}
    return [spec for spec in suggested_metrics(sample) if spec.type in CHECKED_BY.keys() - types]


def _for_answers(answers: Sequence[str]) -> str | dict[str, Any]:
    if all(lone_number(answer) is not None for answer in answers):
        return "number_match"
    labels = sorted({answer.casefold() for answer in answers})
    are_short = all(len(label.split()) <= _LABEL_WORDS for label in labels)
    if are_short and len(labels) <= min(_MOST_LABELS, len(answers) / 4):
        # A single letter is also a word, so it cannot be picked out of a sentence.
        return {"type": "category", "labels": labels if min(map(len, labels)) > 1 else []}
    return "contextual_match"
