"""Cases of a round whose expectations or labels were corrected after it ran."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, bindparam, select

from evalcore.domain.datasets.cases import Case
from evalcore.store import cases as stored_cases
from evalcore.store import datasets
from evalcore.store.cases import Selection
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
    dataset_id, revision = datasets.behind_round(db, round_id)
    if revision == db.scalar(select(rounds.c.dataset_revision).where(rounds.c.id == round_id)):
        return
    then, now = cases.alias(), cases.alias()
    query = select(round_cases.c.position, then.c.id, now.c.id).where(
        *_shared(round_id),
        then.c.id == round_cases.c.case_version,
        then.c.dataset_id.is_(None),
        now.c.dataset_id == dataset_id,
        now.c.case_id == then.c.case_id,
        (now.c.fingerprint != then.c.fingerprint) | (now.c.kind != then.c.kind),
    )
    for edits in chunks(db.execute(query).all(), _READ_AT_ONCE):
        read = stored_cases.by_versions(db, [version for _, *both in edits for version in both])
        for position, old, new in edits:
            if read[new].corrects(read[old]):
                yield Correction(position, new, read[old], read[new])


def relabelled(db: Connection, round_id: int, selection: Selection) -> list[tuple[Case, Case]] | None:
    """The cases that were edited since, as they were and are. None unless only labels have changed."""
    then = round_cases.c.case_version
    is_at_its_place = and_(*_shared(round_id), round_cases.c.position == cases.c.position)
    query = (
        select(then, cases.c.id)
        .select_from(cases.outerjoin(round_cases, is_at_its_place))
        .where(*selection.conditions(), then.is_distinct_from(cases.c.id))
    )
    edits = db.execute(query.limit(_MOST_RELABELLED + 1)).all()
    if len(edits) > _MOST_RELABELLED or any(old is None for old, _ in edits):
        return None
    read = stored_cases.by_versions(db, [version for both in edits for version in both])
    pairs = [(read[old], read[new]) for old, new in edits]
    return pairs if all(new.relabels(old) for old, new in pairs) else None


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
            case_stamp=stored_cases.stamp_of(db, round_cases.c.case_version, *_shared(round_id)),
        )
    )


def _shared(round_id: int) -> list[ColumnElement[bool]]:
    return [round_cases.c.round_id == round_id, round_cases.c.only_for_run.is_(None)]
