"""Tracks. A change goes to the draft, and only publishing changes what benchmarks run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from evalcore.domain.benchmarks import Plan, Settings
from evalcore.domain.cases import Case
from evalcore.domain.datasets import Dataset
from evalcore.domain.errors import ConflictError, InputError
from evalcore.domain.text import unused_name
from evalcore.domain.tracks import SHORTEST_NOTE, ModelTrack, Track, TrackSpec, TrackVersion, parse_track
from evalcore.store import benchmarks, documents, tracks
from evalcore.store.database import Transaction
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

    def recording(self, column: str) -> Track:
        """The track that replays a column, which is made if there is none."""
        own = [track for track in self.all() if not track.owner]
        same = (track for track in own if track.published.spec.plain() == {"recorded": column})
        return next(same, None) or self.create(
            unused_name(column, {track.name for track in own}), recorded=column
        )

    def create_many(self, named: Sequence[tuple[str, dict[str, Any]]]) -> None:
        """A track for each name and its options: all of them or, if one is refused, none."""
        if not named:
            raise InputError("There is no track to save yet.")
        with self._database.write() as db:
            for name, options in named:
                tracks.create(db, valid_name(name), "", parse_track(options, f"Track '{name}'"))

    def create_matrix(self, models: Sequence[dict[str, Any]], variants: Mapping[str, dict[str, Any]]) -> int:
        """A track for each pair of a model and a named prompt variant. Returns how many."""
        short = [str(model["model"]).rpartition("/")[2] for model in models]
        names = [
            name if short.count(name) == 1 else f"{name} on {model.get('connection') or 'this machine'}"
            for name, model in zip(short, models, strict=True)
        ]
        pairs = [
            (f"{name}, {variant}", model | prompt)
            for name, model in zip(names, models, strict=True)
            for variant, prompt in variants.items()
        ]
        self.create_many(pairs)
        return len(pairs)

    def save_draft(self, track: Track, spec: TrackSpec, name: str | None = None) -> Track:
        """A spec that equals the published one leaves no draft. The name is no part of a version."""
        with self._editing(track) as db:
            tracks.rename(db, tracks.get(db, track.id), valid_name(track.name if name is None else name))
            if spec != track.latest.spec:
                tracks.discard_draft(db, track)
                if spec != track.published.spec:
                    tracks.add_version(db, track.id, spec, "draft")
            return tracks.get(db, track.id)

    def add_instruction(self, track: Track, line: str) -> Track:
        """Add a line to the draft's system prompt."""
        spec = track.latest.spec
        if not isinstance(spec, ModelTrack) or not line.strip():
            raise InputError("An instruction needs some text, and a track with a system prompt to go into.")
        return self.save_draft(track, spec.but(system=f"{spec.system}\n{line.strip()}".lstrip()))

    def restore(self, track: Track, number: int) -> Track:
        """Make an earlier version the draft."""
        for version in self.versions(track):
            if version.number == number:
                return self.save_draft(track, version.spec)
        raise InputError(f"The track has no version {number}.")

    def publish(self, track: Track, note: str) -> Track:
        if len(note.strip()) < SHORTEST_NOTE:
            raise InputError(f"Say what changed, in {SHORTEST_NOTE} characters or more.")
        with self._editing(track) as db:
            if track.draft is None:
                raise InputError("The track has no draft to publish.")
            tracks.publish_draft(db, track.id, note.strip())
            return tracks.get(db, track.id)

    def discard(self, track: Track) -> Track:
        return self.save_draft(track, track.published.spec)

    @contextmanager
    def _editing(self, track: Track) -> Iterator[Transaction]:
        with self._database.write() as db:
            current = tracks.get(db, track.id)
            if (current.published, current.draft) != (track.published, track.draft):
                raise ConflictError("This track was changed elsewhere meanwhile. Open it again.")
            yield db

    def delete(self, track: Track) -> None:
        """Past runs keep the version they ran with."""
        with self._database.write() as db:
            benchmarks.refuse_if_used(db, "track", lambda benchmark: track.id in benchmark.track_ids)
            tracks.delete(db, track.id)

    def first_messages(
        self, spec: ModelTrack, dataset: Dataset, case: Case, variables: dict[str, str]
    ) -> list[dict[str, Any]]:
        """What the model would be sent for a case's first step."""
        builder = MessageBuilder(spec, Plan(layout=dataset.layout, settings=Settings(variables=variables)))
        builder.check()
        steps = case.steps[:1]
        with self._database.read() as db:
            attached = [documents.get(db, one) for one in document_ids_for(steps, dataset.layout.fields)]
        return builder.build(Ask(case, 1, steps, (), attached))
