"""Where things went wrong more often than chance would explain."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, logsumexp

from evalcore.betting import ALPHA
from evalcore.domain.explaining.explanations import Slice
from evalcore.domain.text import excerpt
from evalcore.parsing.dates import days_meant
from evalcore.parsing.json_text import read_json
from evalcore.parsing.numbers import lone_number

Flags = NDArray[np.bool_]

LEAST_SIZE = 5
# Only more failures than elsewhere count, which is one side of the usual test.
_LEVEL = ALPHA / 2
_MOST_SLICES = 5
_BANDS = 4
# A column with more values than this, which are mostly numbers or dates, is cut into bands.
_FEW_VALUES, _MOSTLY, _SAMPLE = 12, 0.7, 100
_LONGEST_VALUE, _MOST_LABELS = 100, 20


class Candidate(NamedTuple):
    kind: Any
    title: str
    indexes: Sequence[int] | NDArray[np.intp]


def by_label(codes: NDArray[np.int64], sets: Sequence[Sequence[tuple[str, str]]]) -> Iterator[Candidate]:
    holding: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for at, code in enumerate(codes.tolist()):
        for label in sets[code]:
            holding[label].append(at)
    for (kind, name), indexes in holding.items():
        yield Candidate(kind, f"{kind.capitalize()} '{name}'", indexes)


def by_column(name: str, values: Mapping[int, str], total: int) -> Iterator[Candidate]:
    """`values` are of the cases that have one, out of `total`."""
    holding: defaultdict[str, list[int]] = defaultdict(list)
    for at, value in values.items():
        holding[value].append(at)
    yield Candidate("column", f"'{name}' is empty", np.setdiff1d(np.arange(total), [*values]))
    for read, spell in _SCALES if len(holding) > _FEW_VALUES else ():
        if np.mean([read(value) is not None for value in islice(holding, _SAMPLE)]) > _MOSTLY:
            placed = {value: number for value in holding if (number := read(value)) is not None}
            numbers = {at: number for value, number in placed.items() for at in holding.pop(value)}
            for extent, inside in _bands(np.array([*numbers.values()]), spell):
                yield Candidate("column", f"'{name}' {extent}", np.sort(np.array([*numbers])[inside]))
            break
    having: defaultdict[str, list[int]] = defaultdict(list)
    for value, indexes in holding.items():
        items = _items(value)
        for item in items:
            having[item] += indexes
        if len(value) <= _LONGEST_VALUE and not items:
            yield Candidate("column", f"'{name}' is '{excerpt(value, 60)}'", indexes)
    for item, indexes in having.items():
        yield Candidate("column", f"'{name}' has '{excerpt(item, 60)}'", sorted(indexes))


def by_expected(answers: Sequence[str]) -> Iterator[Candidate]:
    """Where they are few, as a classifier's labels are."""
    labels = set(answers) - {""}
    for label in sorted(labels) if len(labels) <= _MOST_LABELS else ():
        indexes = [at for at, answer in enumerate(answers) if answer == label]
        yield Candidate("column", f"Expected '{excerpt(label, 60)}'", indexes)


def _items(value: str) -> set[str]:
    with suppress(ValueError):
        listed = read_json(value) if value.startswith("[") else []
        return {
            str(item) for item in listed if isinstance(item, str | int) and len(str(item)) <= _LONGEST_VALUE
        }
    return set()


def _number(value: str) -> float | None:
    return None if len(value) > _LONGEST_VALUE or (number := lone_number(value)) is None else float(number)


def _spelled(number: float) -> str:
    """A year has no comma."""
    return f"{number:{',' * bool(abs(number) >= 10_000)}.10g}"


def _day(value: str) -> float | None:
    days = days_meant(
        value[:10] if value[10:11] in ("T", " ") and value[4] == "-" else value[:_LONGEST_VALUE]
    )
    return days[0].toordinal() if len(days) == 1 else None


_SCALES: tuple[tuple[Callable[[str], float | None], Callable[[float], str]], ...] = (
    (_number, _spelled),
    (_day, lambda day: date.fromordinal(int(day)).isoformat()),
)


def by_length(texts: Sequence[str]) -> Iterator[Candidate]:
    for extent, inside in _bands(np.array(list(map(len, texts)), dtype=np.float64)):
        yield Candidate(
            "length", f"Inputs {extent.replace('from', 'of', 1)} characters", np.flatnonzero(inside)
        )


def _bands(
    values: NDArray[np.float64], spell: Callable[[float], str] = _spelled
) -> Iterator[tuple[str, Flags]]:
    """Each quarter, each half and the two outer tenths."""
    quarters = list(pairwise(np.linspace(0, 1, _BANDS + 1)))
    seen = set()
    for shares in (*quarters, (0, 0.5), (0.5, 1), (0, 0.1), (0.9, 1)):
        low, high = np.quantile(values, shares, method="lower")
        inside = ((values > low) | (shares[0] == 0)) & (values <= high)
        if inside.any() and (extent := (values[inside].min(), values[inside].max())) not in seen:
            seen.add(extent)
            yield f"from {spell(extent[0])} to {spell(extent[1])}", inside


def gathering(
    candidates: Iterable[Candidate], ids: Sequence[str], at_risk: Flags, went_wrong: Flags
) -> tuple[list[Slice], int]:
    """The slices that stand out, the surest first, and how many were searched.

    Each is tested on the cases that those before it leave, so that one gathering is not told twice.
    """
    tested: dict[bytes, tuple[Candidate, NDArray[np.intp]]] = {}
    for candidate in candidates:
        inside = np.asarray(candidate.indexes, dtype=np.intp)
        if LEAST_SIZE <= len(inside := inside[at_risk[inside]]) <= at_risk.sum() - LEAST_SIZE:
            tested.setdefault(inside.tobytes(), (candidate, inside))
    left, found = at_risk.copy(), list[Slice]()
    while tested and len(found) < _MOST_SLICES:
        wrong, total = went_wrong & left, int(left.sum())
        events = int(wrong.sum())
        surprises = [
            _log_tail(int(wrong[inside].sum()), int(left[inside].sum()), events, total)
            for _, inside in tested.values()
        ]
        if (p_value := float(np.exp(min(surprises))) * len(tested)) >= _LEVEL:
            break
        candidate, inside = [*tested.values()][int(np.argmin(surprises))]
        own = inside[went_wrong[inside]]
        elsewhere = (int(went_wrong.sum()) - len(own)) / (int(at_risk.sum()) - len(inside))
        found.append(
            Slice(candidate.kind, candidate.title, [ids[at] for at in own], len(inside), elsewhere, p_value)
        )
        left[inside] = False
    return found, len(tested)


def _log_tail(seen: int, size: int, events: int, total: int) -> float:
    """Fisher's exact test: of at least `seen` of the events falling among `size` of the cases."""
    if seen * total <= events * size:
        return 0.0
    counts = np.arange(seen, min(size, events) + 1)
    ways = _log_choose(events, counts) + _log_choose(total - events, size - counts)
    return float(logsumexp(ways) - _log_choose(total, size))


def _log_choose(total: Any, some: Any) -> Any:
    return gammaln(total + 1) - gammaln(some + 1) - gammaln(total - some + 1)
