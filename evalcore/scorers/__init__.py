"""Scorers. Each module here that defines a `Scorer` subclass adds a metric type."""

import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from evalcore.domain.errors import InputError
from evalcore.domain.metrics import MetricSpec
from evalcore.domain.text import quoted, unused_name
from evalcore.scorers.base import Scorer


@cache
def catalogue() -> dict[str, type[Scorer]]:
    found: dict[str, type[Scorer]] = {}
    for module in pkgutil.iter_modules(__path__):
        for member in vars(importlib.import_module(f"{__name__}.{module.name}")).values():
            if isinstance(member, type) and issubclass(member, Scorer) and "key" in vars(member):
                found[member.key] = member
    return dict(sorted(found.items(), key=lambda entry: (entry[1].needs_model, entry[1].title)))


def scorer_for(spec: MetricSpec) -> Scorer:
    if spec.type not in catalogue():
        raise InputError(f"There is no metric type '{spec.type}'. There are {quoted(catalogue())}.")
    return catalogue()[spec.type].parse(spec.options, f"Metric '{spec.name}'")


def parse_metrics(entries: Sequence[str | Mapping[str, Any]]) -> list[MetricSpec]:
    """Read metrics as a benchmark file gives them: a type, or a type with a name and options."""
    specs: dict[str, MetricSpec] = {}
    for entry in entries:
        options = {"type": entry} if isinstance(entry, str) else dict(entry)
        if not isinstance(kind := options.pop("type", None), str):
            raise InputError(f"A metric needs a 'type': one of {quoted(catalogue())}.")
        name = options.pop("name", None)
        name = unused_name(kind, specs, "{}_{}") if name is None else name
        spec = MetricSpec.parse({"name": name, "type": kind, "options": options}, "Metric")
        if spec.name in specs:
            raise InputError(f"Two metrics are named '{spec.name}'. Give each its own name.")
        # Defaults are stored too, so that a run's record holds when a default changes.
        specs[spec.name] = spec.but(options=scorer_for(spec).model_dump(mode="json"))
    return list(specs.values())
