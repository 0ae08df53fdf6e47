"""Trying a metric on an example that is typed in, or given as plain values."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NoReturn, cast

from evalcore.chat.messages import tool_call_of
from evalcore.domain.datasets.cases import Case, Expected, Message, Mission, Step, ToolCall
from evalcore.domain.errors import InputError
from evalcore.domain.metrics.metrics import MetricSpec, Score
from evalcore.domain.runs.results import RATINGS, Reply, Turn
from evalcore.domain.runs.retrieved import retrieval_extras
from evalcore.domain.text import quoted
from evalcore.domain.tracks.requests import as_text
from evalcore.parsing.numbers import lone_number
from evalcore.scorers.answer import Answer, Scene, Services
from evalcore.scorers.base import Scorer
from evalcore.scorers.metric_set import MetricSet

LABELS = {
    "system": "System prompt",
    "goal": "Goal",
    "input": "Input",
    "context": "Context",
    "expected": "Expected",
    "expected_fields": "Expected fields, as JSON",
    "expected_calls": "Expected calls, as JSON",
    "expected_sources": "Expected sources, one on each line",
    "retrieved": "Retrieved passages, one on each line",
    "answer": "Answer",
    "other_answer": "Answer in another iteration",
    "calls": "Calls made, as JSON",
    "latency_ms": "Milliseconds",
    "tokens": "Tokens",
    "cost": "Dollars",
    "rating": "Rating",
    "cell": "What the column holds",
}


class _NoModels:
    def wordings_of(self, document_name: str) -> list[str]:
        return []

    def __getattr__(self, name: str) -> NoReturn:
        raise InputError("This metric needs a model, so try it with `workspace.metrics.try_on`.")


def score_plainly(scorer: Scorer, values: Mapping[str, object]) -> Score:
    """An error is raised, as a caller could take a score without a value for a fail."""
    spec = MetricSpec(name=scorer.key, type=scorer.key, options=scorer.plain(), version=scorer.version)
    accepted = values.get("expected") if isinstance(values.get("expected"), list | tuple) else None
    example = {name: as_text(value) for name, value in values.items() if value is not None}
    answer = staged(spec, example, cast(Services, _NoModels()), cast(Sequence[object] | None, accepted))
    # On an event loop of its own, so that it also works inside a notebook's.
    with ThreadPoolExecutor(1) as thread:
        scores = thread.submit(
            asyncio.run, MetricSet([spec], lambda _: scorer).scores(answer, [spec.name])
        ).result()
    if scores[0].status == "error":
        raise InputError(scores[0].reason)
    return next((score for score in scores if score.name == spec.name), scores[0])


def staged(
    metric: MetricSpec,
    example: Mapping[str, str],
    services: Services,
    accepted: Sequence[object] | None = None,
) -> Answer:
    """`accepted` are several answers in place of the one that is expected."""
    if unknown := example.keys() - LABELS.keys():
        raise InputError(f"An example has no {quoted(sorted(unknown))}. It can have {quoted(LABELS)}.")
    typed = {name: text for name, text in example.items() if text.strip()}
    answers = tuple(map(as_text, accepted or ([typed["expected"]] if "expected" in typed else [])))
    expected = Expected(
        answers=answers,
        phrases=answers if metric.options.get("look_for") == "phrases" else (),
        fields={name: _as_field(value) for name, value in _json(typed, "expected_fields", dict).items()},
        sources=tuple(map(as_text, _lines(typed.get("expected_sources", "")))),
        tool_calls=_calls(typed, "expected_calls") if "expected_calls" in example else None,
    )
    step = Step(
        input=typed.get("input") or typed.get("goal") or "?",
        history=(Message(role="system", content=typed["system"]),) if "system" in typed else (),
        context=typed.get("context", ""),
        expected=expected,
        variables={str(metric.options.get("column")): typed.get("cell", "")},
    )
    tokens, rating = _number(typed, "tokens"), _number(typed, "rating")
    if rating is not None and rating not in RATINGS:
        raise InputError(f"A rating is a whole number from {RATINGS[0]} to {RATINGS[-1]}.")
    reply = Reply(
        example.get("answer", ""),
        _calls(typed, "calls"),
        retrieval_extras(_lines(example["retrieved"])) if "retrieved" in example else None,
        input_tokens=0,
        output_tokens=None if tokens is None else round(tokens),
        cost=_number(typed, "cost"),
        latency_ms=_number(typed, "latency_ms"),
    )
    return Answer(
        Scene(services),
        Case(steps=(step,), mission=Mission() if "goal" in example else None),
        [step],
        [Turn(1, step.input, reply)],
        1,
        rating=None if rating is None else int(rating),
        repeats=[example[name] for name in ("answer", "other_answer") if name in example],
    )


def _json(typed: Mapping[str, str], name: str, *kinds: type) -> Any:
    try:
        value = json.loads(typed[name]) if name in typed else kinds[0]()
    except (ValueError, RecursionError) as error:
        raise InputError(f"{LABELS[name]}: this is not JSON. {error}.") from None
    if not isinstance(value, kinds):
        raise InputError(f"{LABELS[name]}: this should be {'an object' if kinds[0] is dict else 'a list'}.")
    return value


def _lines(text: str) -> list[Any]:
    """A list from Python arrives as JSON."""
    with suppress(ValueError):
        if isinstance(listed := json.loads(text), list):
            return listed
    return [line.strip() for line in text.splitlines() if line.strip()]


def _calls(typed: Mapping[str, str], name: str) -> tuple[ToolCall, ...]:
    calls = _json(typed, name, list, dict)
    return tuple(map(tool_call_of, calls if isinstance(calls, list) else [calls]))


def _number(typed: Mapping[str, str], name: str) -> float | None:
    if name not in typed:
        return None
    if (value := lone_number(typed[name].strip())) is None:
        raise InputError(f"{LABELS[name]}: this is not a number.")
    return float(value)


def _as_field(value: Any) -> Any:
    if not isinstance(value, list):
        return as_text(value)
    if all(isinstance(item, dict) for item in value):
        return [{name: as_text(cell) for name, cell in item.items()} for item in value]
    return list(map(as_text, value))
