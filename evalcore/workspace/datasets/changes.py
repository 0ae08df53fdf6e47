"""What importing a file again does to a dataset, keeping case ids so that old runs still pair."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field

from evalcore.domain.datasets.fields import Schema
from evalcore.domain.datasets.ids import IdGiver
from evalcore.domain.datasets.packed import PackedCase, SavedPack
from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of
from evalcore.formats.datasets.keeping import Covers, kept_case
from evalcore.workspace.datasets.sparing import Forms, spared


@dataclass
class Changes:
    """Positions are those in the new order."""

    added: list[tuple[int, PackedCase]] = field(default_factory=list)
    changed: list[tuple[int, PackedCase, SavedPack]] = field(default_factory=list)
    unchanged: list[tuple[int, SavedPack]] = field(default_factory=list)
    removed: list[SavedPack] = field(default_factory=list)
    # The file's form of each case that still differs from it by an edit made in the app.
    unedited: list[PackedCase] = field(default_factory=list)
    # How many keep an edit that the file would have undone, and the ids of those that lose one.
    spared: int = 0
    overwritten: set[str] = field(default_factory=set)
    is_added: bool = False

    @property
    def summary(self) -> str:
        parts: dict[str, Sized] = {
            "added": self.added,
            "changed": self.changed,
            "removed": self.removed,
            "unchanged": self.unchanged,
        }
        return ", ".join(f"{len(cases):,} {word}" for word, cases in parts.items())

    @property
    def about_edits(self) -> str:
        kept, lost = (count_of(count, "case") for count in (self.spared, len(self.overwritten)))
        sentences = (
            self.spared and f"Edits made in the app are kept in {kept}.",
            self.overwritten and f"The file replaces edits made in the app in {lost}.",
        )
        return " ".join(sentence for sentence in sentences if sentence)


def _questions(packed: PackedCase) -> tuple[str, ...]:
    return tuple(" ".join(step.question.split()) for step in packed.case.steps)


# From the closest to the loosest, so that repeated inputs each keep their own id.
_LIKENESSES: tuple[Callable[[PackedCase], object], ...] = (
    lambda packed: packed.content,
    lambda packed: packed.case.fingerprint(),
    lambda packed: packed.input_key or packed.case.input_key(),
    _questions,
)


def plan_changes(
    existing: Iterable[SavedPack],
    incoming: Sequence[PackedCase],
    covers: Covers | None,
    unedited: Mapping[str, PackedCase],
    schema: Schema,
    *,
    is_added: bool = False,
    overwrite: bool = False,
) -> Changes:
    """With `covers`, a case keeps the parts that the file has no column for. Unless told to `overwrite`,
    it also keeps an edit where the file still has what `unedited` does.

    A file that `is_added` removes and changes nothing.
    """
    # Most saved cases come again as they are, and then share the incoming text instead of doubling it.
    texts = {packed.content: packed.content for packed in incoming}
    unclaimed = {
        case_id: SavedPack(PackedCase(case_id, texts.get(content, content)), position, version)
        for (case_id, content, _), position, version in existing
    }
    end = max((saved.position + 1 for saved in unclaimed.values()), default=0)
    taken = {*unclaimed, *(packed.id for packed in incoming)}
    matches = [unclaimed.pop(packed.id, None) for packed in incoming]
    for likeness in _LIKENESSES[:2] if is_added else _LIKENESSES:
        waiting = (
            [at for at, packed in enumerate(incoming) if not (packed.id or matches[at])] if unclaimed else []
        )
        alike: defaultdict[object, list[str]] = defaultdict(list)
        for saved in reversed(unclaimed.values()) if waiting else ():
            for form in filter(None, (saved.packed, unedited.get(saved.packed.id))):
                alike[likeness(form)].append(saved.packed.id)
        for at in waiting:
            ids = alike.get(likeness(incoming[at]))
            while ids and not matches[at]:
                matches[at] = unclaimed.pop(ids.pop(), None)
    changes, giver = (
        Changes(removed=[] if is_added else list(unclaimed.values()), is_added=is_added),
        IdGiver(taken.__contains__),
    )
    for place, (packed, match) in enumerate(zip(incoming, matches, strict=True)):
        edited = match and _edited(match.packed, packed, covers)
        if match and (before := unedited.get(match.packed.id)):
            in_file = _edited(before, packed, covers) or before
            if is_added:
                edited = edited if in_file != before else None
            else:
                forms = Forms(*(own.case for own in (before, in_file, match.packed, edited or match.packed)))
                edited = _with_edits(changes, forms, schema, overwrite=overwrite)
        if is_added and edited and packed.id:
            raise InputError(
                f"The dataset already has another case with the id '{packed.id}'. "
                "Give the new cases other ids, or choose no id column."
            )
        if match is None or (is_added and edited):
            at = end + len(changes.added) if is_added else place
            changes.added.append((at, packed.with_id(packed.id or giver.id_for(packed.input_key))))
        elif edited:
            changes.changed.append((place, edited, match))
        else:
            changes.unchanged.append((match.position if is_added else place, match))
    return changes


def _edited(saved: PackedCase, incoming: PackedCase, covers: Covers | None) -> PackedCase | None:
    if incoming.content == saved.content:
        return None
    old, new = saved.case, incoming.with_id(saved.id).case
    new = new if covers is None else kept_case(old, new, covers)
    return None if new == old else PackedCase.of(new)


def _with_edits(changes: Changes, forms: Forms, schema: Schema, *, overwrite: bool) -> PackedCase | None:
    """What an edited case becomes, or None if it stays as it is."""
    case, loses_an_edit = spared(forms, schema)
    if overwrite and case != forms.replaced:
        case, loses_an_edit = forms.replaced, True
    if loses_an_edit:
        changes.overwritten.add(case.id)
    if case != forms.in_file:
        changes.unedited.append(PackedCase.of(forms.in_file))
    changes.spared += case != forms.replaced
    return None if case == forms.in_app else PackedCase.of(case)
