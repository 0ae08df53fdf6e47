"""Tracks. Every change to one makes a new version."""

from collections.abc import Sequence
from typing import Any

from evalcore.domain.cases import Case
from evalcore.domain.datasets import Dataset
from evalcore.domain.errors import ConflictError, InputError
from evalcore.domain.tracks import ModelTrack, Track, TrackSpec, TrackVersion, parse_track
from evalcore.store import benchmarks, documents, tracks
from evalcore.tracks.base import Ask, document_ids_for
from evalcore.tracks.messages import MessageBuilder
from evalcore.workspace.home import Home, valid_name


class Tracks:
    def __init__(self, home: Home) -> None:
        self._database = home.database

    def all(self) -> list[Track]:
        with self._database.read() as db:
            return tracks.listed(db)

    def versions(self, track: Track) -> list[TrackVersion]:
        with self._database.read() as db:
            return tracks.versions(db, track.id)

    def create(self, name: str, **options: Any) -> Track:
        """`options` are those of a track in a benchmark file."""
        name, spec = valid_name(name), parse_track(options)
        with self._database.write() as db:
            return tracks.get(db, tracks.create(db, name, "", spec))

    def create_recorded(self, columns: Sequence[tuple[str, str]]) -> None:
        """A track for each name and column: all of them or, if one is refused, none."""
        if not columns:
            raise InputError("Choose at least one column.")
        with self._database.write() as db:
            for name, column in columns:
                tracks.create(db, valid_name(name), "", parse_track({"recorded": column}))

    def update(self, track: Track, name: str, spec: TrackSpec) -> Track:
        with self._database.write() as db:
            current = tracks.get(db, track.id)
            if current.published.number != track.published.number:
                raise ConflictError(
                    "This track was changed elsewhere while you were editing it. Open it again."
                )
            tracks.update(db, current, valid_name(name), spec)
            return tracks.get(db, track.id)

    def delete(self, track: Track) -> None:
        """Past runs keep the version they ran with."""
        with self._database.write() as db:
            benchmarks.refuse_if_used(db, "track", lambda benchmark: track.id in benchmark.track_ids)
            tracks.delete(db, track.id)

    def first_messages(self, spec: ModelTrack, dataset: Dataset, case: Case) -> list[dict[str, Any]]:
        """What the model would be sent for a case's first step."""
        builder = MessageBuilder(spec, dataset.layout)
        builder.check()
        steps = case.steps[:1]
        with self._database.read() as db:
            attached = [documents.get(db, one) for one in document_ids_for(steps, dataset.layout.fields)]
        return builder.build(Ask(case, 1, steps, (), attached))
