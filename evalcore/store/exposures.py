"""Which cases a track's drafts were written beside or checked on. Cases go by their fingerprints."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select

from evalcore.store.inserting import insert_rows
from evalcore.store.tables import cases, exposures, round_cases


class Exposure(NamedTuple):
    is_seen: bool = False
    checks: int = 0


def of_track(db: Connection, track_id: int) -> dict[str, Exposure]:
    rows = db.execute(select(exposures).where(exposures.c.track_id == track_id))
    return {row.fingerprint: Exposure(row.is_seen, row.checks) for row in rows}


def not_seen(db: Connection, track_id: int, round_id: int, case_ids: Collection[str]) -> set[str]:
    """The fingerprints of those of a round's cases that do not count as seen yet."""
    seen = select(exposures.c.fingerprint).where(exposures.c.track_id == track_id, exposures.c.is_seen)
    query = (
        select(cases.c.fingerprint)
        .join(round_cases, round_cases.c.case_version == cases.c.id)
        .where(round_cases.c.round_id == round_id, cases.c.case_id.in_(case_ids))
    )
    return set(db.scalars(query.where(cases.c.fingerprint.not_in(seen))))


def note_seen(db: Connection, track_id: int, fingerprints: Collection[str]) -> None:
    _update(db, track_id, fingerprints, is_seen=True)


def note_check(db: Connection, track_id: int, fingerprints: Collection[str]) -> None:
    _update(db, track_id, fingerprints, checks=exposures.c.checks + 1)


def _update(db: Connection, track_id: int, fingerprints: Collection[str], **values: object) -> None:
    own = (exposures.c.track_id == track_id) & exposures.c.fingerprint.in_(fingerprints)
    new = set(fingerprints) - set(db.scalars(select(exposures.c.fingerprint).where(own)))
    insert_rows(
        db, exposures, ({"track_id": track_id, "fingerprint": key} | Exposure()._asdict() for key in new)
    )
    db.execute(exposures.update().where(own).values(values))
