"""What importing a file again does to a dataset, keeping case ids so that old runs still pair."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Sequence, Sized
from dataclasses import dataclass, field

from evalcore.domain.cases import Case, Step
from evalcore.domain.datasets import SavedCase

_LABELS = ("title", "kind", "category", "tags", "source", "block")
_EXPECTATIONS = ("phrases", "tool_calls", "sub_agents")


@dataclass
class Changes:
    """Positions are those in the new order."""

    added: list[tuple[int, Case]] = field(default_factory=list)
    changed: list[tuple[int, Case, SavedCase]] = field(default_factory=list)
    unchanged: list[tuple[int, SavedCase]] = field(default_factory=list)
    removed: list[SavedCase] = field(default_factory=list)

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

    def identified(self, case: Case) -> Case:
        if case.id:
            return case
        key = case.input_key()
        while True:
            self._occurrences[key] += 1
            if not self._is_taken(case_id := f"{key}-{self._occurrences[key]}"):
                return case.model_copy(update={"id": case_id})


def plan_changes(
    existing: Sequence[SavedCase], incoming: Sequence[Case], covers: Container[str] | None
) -> Changes:
    """With `covers`, a case keeps the parts that the file has no column for."""
    unclaimed = {saved.case.id: saved for saved in existing}
    taken = {*unclaimed, *(case.id for case in incoming)}
    matches = {at: unclaimed.pop(case.id) for at, case in enumerate(incoming) if case.id in unclaimed}
    # From the closest likeness to the loosest, so that repeated inputs each keep their own id.
    for likeness in (_content, Case.fingerprint, Case.input_key, _words):
        waiting = (
            [at for at, case in enumerate(incoming) if not case.id and at not in matches] if unclaimed else []
        )
        alike: defaultdict[object, deque[str]] = defaultdict(deque)
        for saved in unclaimed.values() if waiting else ():
            alike[likeness(saved.case)].append(saved.case.id)
        for at in waiting:
            if ids := alike.get(likeness(incoming[at])):
                matches[at] = unclaimed.pop(ids.popleft())
    changes, giver = Changes(removed=list(unclaimed.values())), IdGiver(taken.__contains__)
    for at, case in enumerate(incoming):
        if at not in matches:
            changes.added.append((at, giver.identified(case)))
            continue
        saved = matches[at]
        case = case.model_copy(update={"id": saved.case.id})
        if covers is not None and case != saved.case:
            case = _keeping(saved.case, case, covers)
        if case == saved.case:
            changes.unchanged.append((at, saved))
        else:
            changes.changed.append((at, case, saved))
    return changes


def _content(case: Case) -> str:
    return case.model_dump_json(exclude={"id"}, exclude_defaults=True)


def _words(case: Case) -> tuple[str, ...]:
    return tuple(step.text for step in case.steps)


def _keeping(old: Case, new: Case, covers: Container[str]) -> Case:
    kept = {label: getattr(old, label) for label in _LABELS if label not in covers}
    if len(old.steps) == len(new.steps):
        kept["steps"] = tuple(_keeping_step(*pair, covers) for pair in zip(old.steps, new.steps, strict=True))
    return new.model_copy(update=kept)


def _keeping_step(old: Step, new: Step, covers: Container[str]) -> Step:
    if "documents" not in covers:
        new = new.model_copy(update={"documents": old.documents, "removed_documents": old.removed_documents})
    if old.text != new.text:
        # What was expected of another question says nothing about this one.
        return new
    parts = [part for part in _EXPECTATIONS if part not in covers and not getattr(new.expected, part)]
    parts += ["answers"] if "expected" not in covers and not new.expected.answers else []
    generated = new.expected.generated or tuple(part for part in old.expected.generated if part in parts)
    expected = new.expected.model_copy(
        update={part: getattr(old.expected, part) for part in parts} | {"generated": generated}
    )
    context = old.context if "context" not in covers else new.context
    return new.model_copy(update={"expected": expected, "context": context})
