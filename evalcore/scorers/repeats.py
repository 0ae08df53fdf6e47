"""Figures over the iterations of a case."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from math import comb
from operator import ne

from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.text import composed, count_of

# Every k up to this, and then the largest.
_LISTED_K = 10
FLAKY = "flaky_cases"


def distinct(answers: Sequence[str]) -> Counter[str]:
    return Counter(composed(answer).strip() for answer in answers)


def hamming_distance(answers: Sequence[str]) -> float | None:
    """Over all pairs of answers, the share of the longer one's positions at which they differ."""
    if len(answers) < 2:
        return None
    counts = distinct(answers)
    total = sum(
        counts[first]
        * counts[other]
        * (sum(map(ne, first, other, strict=False)) + abs(len(first) - len(other)))
        / max(len(first), len(other))
        for first, other in combinations(counts, 2)
    )
    return total / comb(len(answers), 2)


def reliability(cases: Mapping[tuple[int, int], int]) -> dict[str, Figure]:
    """From the number of cases with each count of decided and of passed iterations."""
    most = max((decided for decided, _ in cases), default=0)
    if most < 2:
        return {}
    flaky = sum(count for (decided, passed), count in cases.items() if 0 < passed < decided)
    found = {FLAKY: Figure(value=flaky, unit="count", basis="both passed and failed", is_headline=True)}
    for sign in "@^":
        for k in sorted({*range(1, min(most, _LISTED_K) + 1), most}):
            enough = {key: count for key, count in cases.items() if key[0] >= k}
            chances = sum(
                count
                * (
                    comb(passed, k) / comb(decided, k)
                    if sign == "^"
                    else 1 - comb(decided - passed, k) / comb(decided, k)
                )
                for (decided, passed), count in enough.items()
            )
            size = sum(enough.values())
            basis = f"pass{sign}{k}, over {count_of(size, 'case')}"
            found[f"pass{sign}{k}"] = Figure(value=chances / size, basis=basis, is_headline=k == most)
    return found


def reliability_title(name: str) -> str | None:
    if found := re.fullmatch(r"pass([@^])(\d+)", name):
        return (
            f"Passes at least once in {found[2]}" if found[1] == "@" else f"Passes {found[2]} of {found[2]}"
        )
    return "Flaky cases" if name == FLAKY else None
