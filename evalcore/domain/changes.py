"""What importing a file again does to a dataset, keeping case ids so that old runs still pair."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence, Sized
from dataclasses import dataclass, field

from evalcore.domain.cases import Case, Step
from evalcore.domain.packed import PackedCase, SavedPack

_LABELS = ("title", "kind", "category", "tags", "source", "block")
_EXPECTATIONS = ("phrases", "tool_calls", "sub_agents")


@dataclass
class Changes:
    """Positions are those in the new order."""

    added: list[tuple[int, PackedCase]] = field(default_factory=list)
    changed: list[tuple[int, PackedCase, SavedPack]] = field(default_factory=list)
    unchanged: list[tuple[int, SavedPack]] = field(default_factory=list)
    removed: list[SavedPack] = field(default_factory=list)

    @property
    def summary(self) -> str:
        parts: dict[str, Sized] = {
            "added": self.added,
            "changed": self.changed,
            "removed": self.removed,
            "unchanged": self.unchanged,
        }
        return ", ".join(f"{len(cases):,} {word}" for word, cases in parts.items())


class IdGiver:
    """Ids made of a hash of the input and context, and the occurrence number."""

    def __init__(self, is_taken: Callable[[str], bool]) -> None:
        self._is_taken = is_taken
        self._occurrences: Counter[str] = Counter()

    def id_for(self, input_key: str) -> str:
        while True:
            self._occurrences[input_key] += 1
            if not self._is_taken(case_id := f"{input_key}-{self._occurrences[input_key]}"):
                return case_id

    def identified(self, case: Case) -> Case:
        return case if case.id else case.model_copy(update={"id": self.id_for(case.input_key())})


# From the closest to the loosest, so that repeated inputs each keep their own id.
_LIKENESSES: tuple[Callable[[PackedCase], object], ...] = (
    lambda one: one.content,
    lambda one: one.case.fingerprint(),
    lambda one: one.input_key or one.case.input_key(),
    lambda one: tuple(step.question for step in one.case.steps),
)


def plan_changes(
    existing: Iterable[SavedPack], incoming: Sequence[PackedCase], covers: Container[str] | None
) -> Changes:
    """With `covers`, a case keeps the parts that the file has no column for."""
    # Most saved cases come again as they are, and then share the incoming text instead of doubling it.
    texts = {one.content: one.content for one in incoming}
    unclaimed = {
        case_id: SavedPack(PackedCase(case_id, texts.get(content, content)), position, version)
        for (case_id, content, _), position, version in existing
    }
    taken = {*unclaimed, *(one.id for one in incoming)}
    matches = [unclaimed.pop(one.id, None) for one in incoming]
    for likeness in _LIKENESSES:
        waiting = [at for at, one in enumerate(incoming) if not (one.id or matches[at])] if unclaimed else []
        alike: defaultdict[object, list[str]] = defaultdict(list)
        for saved in reversed(unclaimed.values()) if waiting else ():
            alike[likeness(saved.packed)].append(saved.packed.id)
        for at in waiting:
            if ids := alike.get(likeness(incoming[at])):
                matches[at] = unclaimed.pop(ids.pop())
    changes, giver = Changes(removed=list(unclaimed.values())), IdGiver(taken.__contains__)
    for at, (packed, match) in enumerate(zip(incoming, matches, strict=True)):
        if match is None:
            changes.added.append((at, packed.with_id(packed.id or giver.id_for(packed.input_key))))
        elif edited := _edited(match.packed, packed, covers):
            changes.changed.append((at, edited, match))
        else:
            changes.unchanged.append((at, match))
    return changes


def _edited(saved: PackedCase, incoming: PackedCase, covers: Container[str] | None) -> PackedCase | None:
    if incoming.content == saved.content:
        return None
    old, new = saved.case, incoming.with_id(saved.id).case
    new = new if covers is None else _keeping(old, new, covers)
    return None if new == old else PackedCase.of(new)


def _keeping(old: Case, new: Case, covers: Container[str]) -> Case:
    kept = {label: getattr(old, label) for label in _LABELS if label not in covers}
    if len(old.steps) == len(new.steps):
        kept["steps"] = tuple(_keeping_step(*pair, covers) for pair in zip(old.steps, new.steps, strict=True))
    return new.model_copy(update=kept)


def _keeping_step(old: Step, new: Step, covers: Container[str]) -> Step:
    if "documents" not in covers:
        new = new.model_copy(update={"documents": old.documents, "removed_documents": old.removed_documents})
    if old.question != new.question:
        # What was expected of another question says nothing about this one.
        return new
    parts = [part for part in _EXPECTATIONS if part not in covers and not getattr(new.expected, part)]
    parts += ["answers"] if "expected" not in covers and not new.expected.answers else []
    generated = new.expected.generated or tuple(part for part in old.expected.generated if part in parts)
    expected = new.expected.model_copy(
        update={part: getattr(old.expected, part) for part in parts} | {"generated": generated}
    )
    context = old.context if "context" not in covers else new.context
    choices = old.choices if "choices" not in covers else new.choices
    return new.model_copy(update={"expected": expected, "context": context, "choices": choices})
