"""Cases of a round whose expectations or labels were corrected after it ran."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select

from evalcore.domain.datasets.cases import FREE_LABELS, Case
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.text import name_key
from evalcore.domain.tracks.tracks import TrackSpec
from evalcore.parsing.templates import placeholders
from evalcore.store import cases as stored_cases
from evalcore.store import datasets
from evalcore.store.inserting import chunks
from evalcore.store.tables import cases, conversations, round_cases, rounds, scores

# Few, as a page only needs to know whether there is one.
_READ_AT_ONCE = 200
# Lists of runs ask about each round, and cannot read more.
_MOST_RELABELLED = 1000


class Correction(NamedTuple):
    position: int
    version: int
    before: Case
    after: Case


def since(db: Connection, round_id: int) -> Iterator[Correction]:
    for position, _, version, before, after in _edits(db, round_id, is_alike=False):
        if after.corrects(before):
            yield Correction(position, version, before, after)


def has_these_cases(
    db: Connection, round_id: int, stamp: str, specs: Sequence[TrackSpec], layout: Layout
) -> bool:
    """Whether a selection with that stamp is the round's cases, but for new labels."""
    count, total = _stamp(db, round_id).split()[:2]
    if count == "0" or count != stamp.split()[0]:
        return False
    newer = relabelled(db, round_id, specs, layout)
    return int(total) + sum(new - old for old, new in newer.items()) == int(stamp.split()[1])


def _stamp(db: Connection, round_id: int) -> str:
    return stored_cases.stamp_of(db, round_cases.c.case_version, *_shared(round_id))


def relabelled(db: Connection, round_id: int, specs: Sequence[TrackSpec], layout: Layout) -> dict[int, int]:
    """By its version in the round, the present one of each case that only has new labels.

    None counts so where a track's prompt holds a label.
    """
    names = {
        *FREE_LABELS,
        *(name_key(column) for role, column in layout.columns.items() if role in FREE_LABELS),
    }
    used = (name for spec in specs for template in spec.templates for name in placeholders(template))
    if any(name_key(name) in names for name in used):
        return {}
    edits = islice(_edits(db, round_id, is_alike=True), _MOST_RELABELLED)
    return {old: new for _, old, new, before, after in edits if after.relabels(before)}


def _edits(db: Connection, round_id: int, *, is_alike: bool) -> Iterator[tuple[int, int, int, Case, Case]]:
    """Each one's position, versions and contents. `is_alike` is about input, expectation and kind."""
    dataset_id, revision = datasets.behind_round(db, round_id)
    if revision == db.scalar(select(rounds.c.dataset_revision).where(rounds.c.id == round_id)):
        return
    then, now = cases.alias(), cases.alias()
    is_same = (now.c.fingerprint == then.c.fingerprint) & (now.c.kind == then.c.kind)
    query = select(round_cases.c.position, then.c.id, now.c.id).where(
        *_shared(round_id),
        then.c.id == round_cases.c.case_version,
        then.c.dataset_id.is_(None),
        now.c.dataset_id == dataset_id,
        now.c.case_id == then.c.case_id,
        is_same if is_alike else ~is_same,
    )
    for edits in chunks(db.execute(query).all(), _READ_AT_ONCE):
        read = stored_cases.by_versions(db, [version for _, *both in edits for version in both])
        yield from ((position, old, new, read[old], read[new]) for position, old, new in edits)


def take(db: Connection, round_id: int, run_ids: Sequence[int], corrected: Sequence[Correction]) -> None:
    """Into a round that has yet to be scored.

    Scores against the old expectations no longer hold, nor do people's verdicts that agreed with them.
    """
    if not corrected:
        return
    swap = round_cases.update().where(*_shared(round_id), round_cases.c.position == bindparam("place"))
    db.execute(
        swap.values(case_version=bindparam("version")),
        [{"place": correction.position, "version": correction.version} for correction in corrected],
    )
    for positions in chunks(correction.position for correction in corrected):
        db.execute(scores.delete().where(scores.c.run_id.in_(run_ids), scores.c.position.in_(positions)))
        agreed = conversations.update().where(
            conversations.c.run_id.in_(run_ids),
            conversations.c.position.in_(positions),
            conversations.c.person_verdict == conversations.c.scorer_verdict,
        )
        db.execute(agreed.values(person_verdict=None, blind_verdict=None, verdict_by=None))
    kinds = select(cases.c.kind).where(*_shared(round_id), cases.c.id == round_cases.c.case_version)
    db.execute(
        rounds.update()
        .where(rounds.c.id == round_id)
        .values(
            kinds="\n".join(db.scalars(kinds.distinct())),
            case_stamp=_stamp(db, round_id),
        )
    )


def _shared(round_id: int) -> list[ColumnElement[bool]]:
    return [round_cases.c.round_id == round_id, round_cases.c.only_for_run.is_(None)]
