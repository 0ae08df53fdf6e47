"""The page docs/metric-types.md, from the scorers' own descriptions and options. `make docs` writes it."""

import json
import sys
from collections.abc import Iterator
from inspect import cleandoc
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from evalcore.scorers import built_in_scorers
from evalcore.scorers.base import Group, Scorer

_OPENING = """\
<!-- `make docs` writes this page from the classes in evalcore/scorers. -->
# Metric types

Each type also has the [options of every metric](metrics.md#options-of-every-metric).
One that asks a judge has those of [every judge](judges.md#options-of-every-judge).
"""
NO_MODEL = "No model"
WORKS_WITH = {"local_model": "Local model", "judge": "Judge model", "iterations": "Iterations"}
_OF_EVERY_METRIC = ("report_only", "extract", "output", "judge", "prompt")


def description_of(scorer: type[Scorer]) -> str:
    """In Markdown."""
    return cleandoc(scorer.__doc__ or scorer.summary)


def option_title(name: str, field: FieldInfo | None) -> str:
    return (field and field.title) or name.replace("_", " ").capitalize()


def works_with(scorer: type[Scorer]) -> str:
    return next((words for need, words in WORKS_WITH.items() if need in scorer.uses), NO_MODEL)


def page() -> str:
    scorers = sorted(
        built_in_scorers().values(), key=lambda scorer: (get_args(Group).index(scorer.group), scorer.key)
    )
    index = [
        f"| [{scorer.key}](#{scorer.key}) | {scorer.title} | {scorer.group} | "
        f"{works_with(scorer)} | {scorer.needs} |"
        for scorer in scorers
    ]
    lines = [_OPENING, "| Type | In the app | Group | Works with | Needs |", "|---|---|---|---|---|", *index]
    return "\n".join([*lines, *(line for scorer in scorers for line in _section(scorer))]) + "\n"


def _section(scorer: type[Scorer]) -> Iterator[str]:
    yield from ("", f"## {scorer.key}", "", description_of(scorer))
    options = {
        name: field
        for name, field in scorer.model_fields.items()
        if name not in _OF_EVERY_METRIC and (name, field.default) != ("threshold", 1)
    }
    if options:
        yield from ("", "| Option | Default | Meaning |", "|---|---|---|")
        yield from (
            f"| `{name}` | {_default(field)} | {_meaning(field)} |" for name, field in options.items()
        )


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "Required"
    if isinstance(field.default, bool | int | float):
        return json.dumps(field.default)
    return field.default if isinstance(field.default, str) else ""


def _meaning(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    listed = ", ".join(f"`{choice}`" for choice in choices)
    return f"{field.title}{listed and f': {listed}'}. {field.description or ''}".strip()


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
