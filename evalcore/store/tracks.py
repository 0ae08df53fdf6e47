"""Tracks with their versions, and saved connections."""

import json
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from evalcore.domain import tracks as domain
from evalcore.domain.errors import InputError, NotFoundError
from evalcore.domain.tracks import Track, TrackSpec, TrackVersion, parse_track
from evalcore.store.database import insert_row
from evalcore.store.tables import connections, now, track_versions, tracks


def listed(db: Connection, *conditions: ColumnElement[bool]) -> list[Track]:
    query = select(tracks, track_versions).join(track_versions).order_by(tracks.c.id)
    rows = db.execute(query.where(track_versions.c.state == "published", *conditions))
    return [Track(row.id, row.name, row.owner, _version(row)) for row in rows]


def get(db: Connection, track_id: int) -> Track:
    if found := listed(db, tracks.c.id == track_id):
        return found[0]
    raise NotFoundError("That track no longer exists.")


def find(db: Connection, name: str, owner: str = "") -> Track | None:
    return next(iter(listed(db, tracks.c.name == name, tracks.c.owner == owner)), None)


def versions(db: Connection, track_id: int) -> list[TrackVersion]:
    query = select(track_versions).where(track_versions.c.track_id == track_id)
    return [_version(row) for row in db.execute(query.order_by(track_versions.c.number.desc()))]


def create(db: Connection, name: str, owner: str, spec: TrackSpec) -> int:
    _refuse_taken(db, name, owner)
    track_id = insert_row(db, tracks, name=name, owner=owner)
    _add_version(db, track_id, spec)
    return track_id


def update(db: Connection, track: Track, name: str, spec: TrackSpec) -> None:
    if name != track.name:
        _refuse_taken(db, name, track.owner)
        db.execute(tracks.update().where(tracks.c.id == track.id).values(name=name))
    if spec != track.published.spec:
        _add_version(db, track.id, spec)


def delete(db: Connection, track_id: int) -> None:
    db.execute(tracks.delete().where(tracks.c.id == track_id))


def saved_connections(db: Connection) -> dict[str, domain.Connection]:
    rows = db.execute(select(connections).order_by(connections.c.name))
    return {row.name: domain.Connection.model_validate_json(row.body) for row in rows}


def put_connection(db: Connection, connection: domain.Connection) -> None:
    delete_connection(db, connection.name)
    db.execute(connections.insert().values(name=connection.name, body=connection.stored()))


def delete_connection(db: Connection, name: str) -> None:
    db.execute(connections.delete().where(connections.c.name == name))


def _add_version(db: Connection, track_id: int, spec: TrackSpec) -> None:
    own = track_versions.c.track_id == track_id
    last = db.scalar(select(func.max(track_versions.c.number)).where(own)) or 0
    db.execute(
        track_versions.update().where(own, track_versions.c.state == "published").values(state="superseded")
    )
    values = {"state": "published", "spec": spec.stored(), "note": "", "created_at": now()}
    db.execute(track_versions.insert().values(track_id=track_id, number=last + 1, **values))


def _refuse_taken(db: Connection, name: str, owner: str) -> None:
    if find(db, name, owner):
        raise InputError(f"A track named '{name}' already exists. Choose another name.")


def _version(row: Row[Any]) -> TrackVersion:
    return TrackVersion(row.number, row.state, parse_track(json.loads(row.spec)), row.note, row.created_at)
