"""Scorers, and the kit for writing one.

A module here that defines a `Scorer` with a `key` adds a metric type, as does another package's entry point.
"""

import importlib
import pkgutil
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from evalcore.domain.errors import InputError
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.text import did_you_mean, quoted, unused_name
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import (
    Limit,
    Measure,
    NotApplicableError,
    Result,
    Scorer,
    UndecidedError,
    pass_at,
    yes_or_no,
)
from evalcore.scorers.installed import absent_scorer, installed_scorers, traits_of

__all__ = [
    "Answer",
    "Limit",
    "Measure",
    "NotApplicableError",
    "Result",
    "Scorer",
    "UndecidedError",
    "pass_at",
    "yes_or_no",
]

_KINDS = ("text", "meaning", "judges", "structure")


@cache
def _modules() -> list[str]:
    packages = (__name__, *(f"{__name__}.{kind}" for kind in _KINDS))
    return [
        f"{package}.{module.name}"
        for package in packages
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__)
    ]


def built_in_scorers() -> dict[str, type[Scorer]]:
    return {key: scorer for module in _modules() for key, scorer in _defined_in(module).items()}


@cache
def _built_in(key: str) -> type[Scorer] | None:
    """The module of that name is tried first, so that a command need not load every scorer."""
    likeliest_first = sorted(_modules(), key=lambda module: not module.endswith(f".{key}"))
    return next(filter(None, (_defined_in(module).get(key) for module in likeliest_first)), None)


def catalogue() -> dict[str, type[Scorer]]:
    """A package cannot replace a built-in type, or stored scores would change their meaning."""
    every = installed_scorers() | built_in_scorers()
    return dict(sorted(every.items(), key=lambda entry: entry[1].title.casefold()))


@cache
def _defined_in(module: str) -> dict[str, type[Scorer]]:
    return {
        member.key: member
        for member in vars(importlib.import_module(module)).values()
        if isinstance(member, type) and issubclass(member, Scorer) and "key" in vars(member)
    }


def scorer_for(spec: MetricSpec) -> Scorer:
    return _scorer(spec.stored())


@lru_cache(maxsize=256)
def _scorer(stored: str) -> Scorer:
    return _parsed(MetricSpec.model_validate_json(stored))


def _parsed(spec: MetricSpec) -> Scorer:
    # Looking through the installed packages takes time, which a built-in type need not wait for.
    scorer = _built_in(spec.type) or installed_scorers().get(spec.type)
    try:
        if scorer is None:
            raise InputError(
                f"There is no metric type '{spec.type}'.{did_you_mean(spec.type, catalogue())} "
                f"There are {quoted(sorted(catalogue()))}."
            )
        return scorer.parse(spec.options, f"Metric '{spec.name}'")
    except InputError:
        if spec.traits is None:
            raise
        return absent_scorer(spec.type, spec.version, spec.traits.stored()).parse(spec.options)


def title_of(spec: MetricSpec) -> str:
    """Its name or, where that is only the type's, the type's title."""
    unnamed = re.fullmatch(rf"{re.escape(spec.type)}(?:_(\d+))?", spec.name)
    return f"{scorer_for(spec).title} {unnamed[1] or ''}".strip() if unnamed else spec.name


def completed(spec: MetricSpec) -> MetricSpec:
    """With every option and today's version spelled out, so that a run's record holds when they change."""
    scorer = _parsed(spec)
    traits = None if _built_in(spec.type) else traits_of(scorer)
    return spec.but(options=scorer.model_dump(mode="json"), version=scorer.version, traits=traits)


def as_set(spec: MetricSpec) -> MetricSpec:
    """Without what is left to the defaults, so that a saved metric follows them."""
    return MetricSpec(name=spec.name, type=spec.type, options=_parsed(spec).plain(), traits=spec.traits)


def are_alike(first: MetricSpec, second: MetricSpec) -> bool:
    """Also where one was saved before its type had all of today's options."""
    is_namesake = (first.name, first.version) == (second.name, second.version)
    return first == second or (is_namesake and scorer_for(first) == scorer_for(second))


def parse_metrics(entries: Sequence[str | Mapping[str, Any] | MetricSpec]) -> list[MetricSpec]:
    """Read metrics as a benchmark file gives them: a type, or a type with a name and options."""
    specs: dict[str, MetricSpec] = {}
    for entry in entries:
        if isinstance(entry, MetricSpec):
            entry = {**entry.options, "type": entry.type, "name": entry.name}
        options = {"type": entry} if isinstance(entry, str) else dict(entry)
        if not isinstance(kind := options.pop("type", None), str):
            raise InputError(f"A metric needs a 'type': one of {quoted(catalogue())}.")
        name = options.pop("name", None)
        name = unused_name(kind, specs, "{}_{}") if name is None else name
        spec = MetricSpec.parse({"name": name, "type": kind, "options": options}, "Metric")
        if spec.name in specs:
            raise InputError(f"Two metrics are named '{spec.name}'. Give each its own name.")
        specs[spec.name] = completed(spec)
    return list(specs.values())
