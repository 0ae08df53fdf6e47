"""Scorers from other packages, and what stands in for one whose package is gone."""

import logging
from functools import cache
from typing import ClassVar

from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.errors import InputError
from evalcore.domain.metrics.metrics import Rule, Traits
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import MAIN, Result, Scorer

GROUP = "evalcore.scorers"

_log = logging.getLogger(__name__)


@cache
def installed_scorers() -> dict[str, type[Scorer]]:
    """A package that does not load must not keep the workspace from opening."""
    from importlib.metadata import entry_points

    found: dict[str, type[Scorer]] = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.value):
        try:
            scorer = entry.load()
            if not (isinstance(scorer, type) and issubclass(scorer, Scorer)):
                raise TypeError("it is no subclass of evalcore.scorers.Scorer")
            if missing := [name for name in ("key", "title", "summary") if not hasattr(scorer, name)]:
                raise TypeError(f"it has no {missing[0]}")
            if found.setdefault(scorer.key, scorer) is not scorer:
                raise TypeError(f"another package has the key '{scorer.key}'")
        except Exception as error:
            _log.warning("The scorer %s is left out: %s", entry.value, error)
    return found


def traits_of(scorer: Scorer) -> Traits:
    parts = dict.fromkeys([MAIN, *scorer.known_as, *scorer.rules])
    return Traits(
        title=scorer.title,
        unit=scorer.unit,
        rules=dict(scorer.rules),
        known_as=dict(scorer.known_as),
        lower_is_better=tuple(filter(scorer.is_lower_better, parts)),
    )


class Absent(Scorer, extra="allow"):
    """It reads the stored scores as its scorer did, and gives no new ones."""

    traits: ClassVar[Traits]
    summary = "Its package is not installed, or no longer takes these options."
    group = "Custom"

    @property
    def rules(self) -> dict[str, Rule]:
        return self.traits.rules

    def is_lower_better(self, part: str) -> bool:
        return part in self.traits.lower_is_better

    def check(self, layout: Layout, outputs: frozenset[str] | None) -> None:
        raise InputError(f"The metric type '{self.key}' cannot be used. {self.summary}")

    async def score(self, answer: Answer) -> list[Result]:
        self.check(Layout(), None)
        return []


@cache
def absent_scorer(key: str, version: int, stored_traits: str) -> type[Scorer]:
    traits = Traits.model_validate_json(stored_traits)
    known = {"title": traits.title, "unit": traits.unit, "known_as": traits.known_as, "traits": traits}
    return type(Absent.__name__, (Absent,), {"__module__": __name__, "key": key, "version": version, **known})
