"""Tracks with their versions."""

import json
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from evalcore.domain.errors import InputError, NotFoundError
from evalcore.domain.team.members import Sharing
from evalcore.domain.tracks.tracks import Track, TrackSpec, TrackVersion, parse_track
from evalcore.store.inserting import insert_row
from evalcore.store.tables import now, runs, track_versions, tracks, traffic_turns


def listed(db: Connection, *conditions: ColumnElement[bool]) -> list[Track]:
    query = select(tracks, track_versions).join(track_versions).order_by(tracks.c.id)
    rows = db.execute(query.where(track_versions.c.state.in_(["published", "draft"]), *conditions)).all()
    drafts = {row.id: _version(row) for row in rows if row.state == "draft"}
    return [
        Track(
            row.id,
            row.name,
            row.benchmark,
            _version(row),
            drafts.get(row.id),
            _sharing(row),
            tuple(json.loads(row.former_names)),
        )
        for row in rows
        if row.state == "published"
    ]


def get(db: Connection, track_id: int) -> Track:
    if found := listed(db, tracks.c.id == track_id):
        return found[0]
    raise NotFoundError("That track no longer exists.")


def find(db: Connection, name: str, benchmark: str = "") -> Track | None:
    return next(iter(listed(db, tracks.c.name == name, tracks.c.benchmark == benchmark)), None)


def versions(db: Connection, track_id: int) -> list[TrackVersion]:
    query = select(track_versions).where(
        track_versions.c.track_id == track_id, track_versions.c.state != "discarded"
    )
    return [_version(row) for row in db.execute(query.order_by(track_versions.c.number.desc()))]


def publish_dates(db: Connection) -> dict[tuple[str, str], datetime]:
    """By a track's name and a version's number."""
    query = select(tracks.c.name, track_versions.c.number, track_versions.c.created_at).join(track_versions)
    rows = db.execute(query.where(track_versions.c.state.in_(["published", "superseded"])))
    return {(row.name, str(row.number)): row.created_at for row in rows}


def create(
    db: Connection,
    name: str,
    spec: TrackSpec,
    *,
    by: str | None,
    owner: str | None = None,
    benchmark: str = "",
) -> int:
    _refuse_taken(db, name, benchmark)
    track_id = insert_row(
        db, tracks, name=name, benchmark=benchmark, former_names="[]", **_columns(Sharing(owner))
    )
    add_version(db, track_id, spec, "published", "First version", by)
    return track_id


def share(db: Connection, track_id: int, sharing: Sharing) -> None:
    db.execute(tracks.update().where(tracks.c.id == track_id).values(_columns(sharing)))


def rename(db: Connection, track: Track, name: str, *, has_traffic: bool) -> None:
    _refuse_taken(db, name, track.benchmark)
    former = sorted({*track.former_names, *([track.name] if has_traffic else [])} - {name})
    db.execute(
        tracks.update().where(tracks.c.id == track.id).values(name=name, former_names=json.dumps(former))
    )


def has_traffic(db: Connection, name: str) -> bool:
    return bool(db.scalar(select(exists().where(traffic_turns.c.agent == name))))


def discard_draft(db: Connection, track: Track) -> None:
    """A draft that has been run keeps its number, so that the number names one thing for ever."""
    if track.draft:
        draft = (track_versions.c.track_id == track.id) & (track_versions.c.number == track.draft.number)
        was_run = exists().where(runs.c.track_id == track.id, runs.c.track_version == track.draft.number)
        db.execute(track_versions.delete().where(draft, ~was_run))
        db.execute(track_versions.update().where(draft).values(state="discarded"))


def publish_draft(db: Connection, track_id: int, note: str, by: str | None) -> None:
    """Its runs are then runs of the published version."""
    number = select(track_versions.c.number).where(
        track_versions.c.track_id == track_id, track_versions.c.state == "draft"
    )
    own = (runs.c.track_id == track_id) & runs.c.track_version.in_(number)
    db.execute(runs.update().where(own).values(is_draft=False))
    _change_state(db, track_id, "published", state="superseded")
    _change_state(db, track_id, "draft", state="published", note=note, created_at=now(), published_by=by)


def delete(db: Connection, track_id: int) -> None:
    db.execute(tracks.delete().where(tracks.c.id == track_id))


def add_version(
    db: Connection, track_id: int, spec: TrackSpec, state: str, note: str = "", by: str | None = None
) -> None:
    last = (
        db.scalar(select(func.max(track_versions.c.number)).where(track_versions.c.track_id == track_id)) or 0
    )
    if state == "published":
        _change_state(db, track_id, "published", state="superseded")
    values = {"state": state, "spec": spec.stored(), "note": note, "created_at": now(), "published_by": by}
    db.execute(track_versions.insert().values(track_id=track_id, number=last + 1, **values))


def _change_state(db: Connection, track_id: int, old_state: str, **values: object) -> None:
    db.execute(
        track_versions.update()
        .where(track_versions.c.track_id == track_id, track_versions.c.state == old_state)
        .values(values)
    )


def _refuse_taken(db: Connection, name: str, benchmark: str) -> None:
    if find(db, name, benchmark):
        raise InputError(f"A track named '{name}' already exists. Choose another name.")


def _version(row: Row[Any]) -> TrackVersion:
    return TrackVersion(
        row.number, row.state, parse_track(json.loads(row.spec)), row.note, row.created_at, row.published_by
    )


def _sharing(row: Row[Any]) -> Sharing:
    return Sharing(row.owner, tuple(row.co_editors.split()), row.draft_is_open)


def _columns(sharing: Sharing) -> dict[str, object]:
    return sharing._asdict() | {"co_editors": " ".join(sharing.co_editors)}
