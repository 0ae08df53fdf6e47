"""The metrics that suit what some cases expect, as a starting point for the user."""

import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from evalcore.domain.datasets.cases import Case, Step
from evalcore.domain.datasets.choices import index_of
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.tracks.tracks import holding_passages
from evalcore.parsing.numbers import lone_number
from evalcore.scorers import parse_metrics

_MOST_LABELS = 30
_LABEL_WORDS = 3
_MOST = 0.95
# The metric types that alone check a kind of expectation.
CHECKED_BY = {"contains": "phrases", "field_match": "fields", "tool_calls": "tool calls"}


def suggested_metrics(sample: Iterable[Case], recorded: Sequence[str] = ()) -> list[MetricSpec]:
    """`recorded` are the columns whose answers are to be scored."""
    cases = [case for case in sample if not case.mission]
    steps = [step for case in cases for step in case.steps]
    answered = [step for step in steps if step.expected.answers]
    entries: list[str | dict[str, Any]] = [_for_answers(answered, recorded)] if answered else []
    if not answered and any(case.is_to_decline for case in cases):
        entries.append("contextual_match")
    if any(step.expected.phrases for step in steps):
        entries.append({"type": "contains", "look_for": "phrases"})
    if any(step.expected.fields for step in steps):
        entries.append("field_match")
    if any(step.expected.tool_calls is not None or step.expected.sub_agents for step in steps):
        entries.append("tool_calls")
    if any(step.expected.sources for step in steps):
        entries.append("retrieval")
    if not entries and any(
        step.context or step.documents or holding_passages(step.variables) for step in steps
    ):
        entries.append("groundedness")
    return parse_metrics(entries)


def missing_metrics(sample: Iterable[Case], held: Sequence[MetricSpec]) -> list[MetricSpec]:
    """For the phrases, fields and tool calls that cases expect and no held metric looks at."""
    types = {spec.type for spec in held}
    return [spec for spec in suggested_metrics(sample) if spec.type in CHECKED_BY.keys() - types]


def _for_answers(steps: Sequence[Step], recorded: Sequence[str]) -> str | dict[str, Any]:
    answers = [answer.strip() for step in steps for answer in step.expected.answers]
    # Most, as a large set has a few odd rows, which the metric then skips.
    if _mostly(index_of(step.expected.answers[0], step.options) is not None for step in steps):
        return "multiple_choice"
    if _mostly(map(_is_number, answers)):
        return "number_match"
    labels = sorted({answer.casefold() for answer in answers})
    if all(re.fullmatch(r"\(?[a-j]\)?", label) for label in labels) and len(labels) > 1:
        return "multiple_choice"
    are_short = all(len(label.split()) <= _LABEL_WORDS for label in labels)
    said = [
        text.casefold() for step in steps for name in recorded if (text := step.variables_in(1).get(name))
    ]
    # Answers that put it in words of their own cannot be counted as labels.
    are_used = 2 * sum(any(label in text for label in labels) for text in said) >= len(said)
    if are_short and are_used and len(labels) <= min(_MOST_LABELS, len(answers) / 4):
        # A single letter is also a word, so it cannot be picked out of a sentence.
        return {"type": "category", "labels": labels if min(map(len, labels)) > 1 else []}
    return "contextual_match"


def _mostly(found: Iterable[bool]) -> bool:
    return fmean(found) >= _MOST


def _is_number(answer: str) -> bool:
    """Also the end of a worked solution."""
    from evalcore.scorers.language.final import Reading

    stated = next(Reading(answer).stated(), None)
    return lone_number(stated.text if stated else answer) is not None
