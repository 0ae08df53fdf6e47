"""Tracks. A change goes to the draft, and only publishing changes what benchmarks run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from evalcore.chat.placeholders import Placeholders
from evalcore.domain.datasets.cases import Case, document_ids_for
from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.datasets.documents import Document, Picture
from evalcore.domain.errors import AccessError, ConflictError, InputError
from evalcore.domain.runs.benchmarks import Plan, Settings
from evalcore.domain.team.members import Sharing, valid_email
from evalcore.domain.text import unused_name
from evalcore.domain.tracks.tracks import (
    PAIRED_WITH,
    SHORTEST_NOTE,
    AgentTrack,
    ModelTrack,
    RecordedTrack,
    Track,
    TrackSpec,
    TrackVersion,
    parse_track,
)
from evalcore.domain.value import valid_name
from evalcore.store import benchmarks, datasets, documents, tracks
from evalcore.store.database import Transaction
from evalcore.tracks.agent import check_templates
from evalcore.tracks.base import Ask
from evalcore.tracks.messages import MessageBuilder
from evalcore.tracks.recorded import RecordedResponder
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.team.access import needs


@needs("editor")
class Tracks:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._access = home.access
        self._database = home.database

    def all(self) -> list[Track]:
        """Without the drafts that this member may neither edit nor try."""
        is_visible = self._sees_draft()
        with self._database.read() as db:
            return [track if is_visible(track) else replace(track, draft=None) for track in tracks.listed(db)]

    def get(self, track_id: int) -> Track:
        with self._database.read() as db:
            track = tracks.get(db, track_id)
        return track if self._sees_draft()(track) else replace(track, draft=None)

    def versions(self, track: Track) -> list[TrackVersion]:
        with self._database.read() as db:
            with_draft = self._sees_draft()(tracks.get(db, track.id))
            return [
                version for version in tracks.versions(db, track.id) if with_draft or version.state != "draft"
            ]

    def create(self, name: str, **options: Any) -> Track:
        """`options` are those of a track in a benchmark file."""
        name, spec = valid_name(name), self._storable(parse_track(options))
        with self._database.write() as db:
            return tracks.get(db, self._add(db, name, spec))

    def recording(self, column: str) -> Track:
        """The track that replays a column, which is made if there is none."""
        own = [track for track in self.all() if not track.benchmark]
        if same := [track for track in own if track.published.spec.plain() == {"recorded": column}]:
            return same[0]
        with self._database.read() as db:
            name = f"{column} (recorded)" if self._is_name_of_other_agent(db, column) else column
        return self.create(unused_name(name, {track.name for track in own}), recorded=column)

    def create_many(self, named: Sequence[tuple[str, dict[str, Any]]]) -> None:
        """A track for each name and its options: all of them or, if one is refused, none."""
        if not named:
            raise InputError("There is no track to save yet.")
        specs = [self._storable(parse_track(options, f"Track '{name}'")) for name, options in named]
        with self._database.write() as db:
            for (name, _), spec in zip(named, specs, strict=True):
                self._add(db, valid_name(name), spec)

    def create_matrix(self, models: Sequence[dict[str, Any]], variants: Mapping[str, dict[str, Any]]) -> int:
        """A track for each pair of a model and a named prompt variant. Returns how many."""
        short = [str(model["model"]).rpartition("/")[2] for model in models]
        names = [
            name if short.count(name) == 1 else f"{name} at {model.get('connection') or 'this machine'}"
            for name, model in zip(short, models, strict=True)
        ]
        taken = {track.name for track in self.all()}
        pairs = [
            (
                f"{variant}{PAIRED_WITH}{name}" if len(variants) > 1 else unused_name(name, taken),
                model | prompt,
            )
            for name, model in zip(names, models, strict=True)
            for variant, prompt in variants.items()
        ]
        self.create_many(pairs)
        return len(pairs)

    def save_draft(self, track: Track, spec: TrackSpec, name: str | None = None) -> Track:
        """A spec that equals the published one leaves no draft. The name is no part of a version."""
        spec = self._storable(spec)
        with self._editing(track) as db:
            current = tracks.get(db, track.id)
            name = current.name if name is None else valid_name(name)
            if name != current.name:
                self._claim_name(db, name)
                tracks.rename(db, current, name, has_traffic=tracks.has_traffic(db, current.name))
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
            _check_on_its_benchmarks(db, track.id, track.draft.spec)
            tracks.publish_draft(db, track.id, note.strip(), self._access.signature)
            return tracks.get(db, track.id)

    def discard(self, track: Track) -> Track:
        return self.save_draft(track, track.published.spec)

    def share(
        self, track: Track, *, owner: str | None, co_editors: Sequence[str] = (), draft_is_open: bool = False
    ) -> Track:
        """Say who edits it. With `draft_is_open`, other editors can try its draft in the Playground."""
        owner = None if owner is None else valid_email(owner)
        others = tuple(email for email in dict.fromkeys(map(valid_email, co_editors)) if email != owner)
        sharing = Sharing(owner, others, draft_is_open)
        with self._database.write() as db:
            if not self._access.may_share(current := tracks.get(db, track.id)):
                raise AccessError(f"Only its owner and admins can share '{current.name}'.")
            for email in sharing.people:
                if email not in current.sharing.people and self._access.role_of(email) in (None, "viewer"):
                    raise InputError(f"{email} is not an editor or admin of this workspace.")
            tracks.share(db, track.id, sharing)
            return tracks.get(db, track.id)

    def delete(self, track: Track) -> None:
        """Past runs keep the version they ran with."""
        with self._database.write() as db:
            self._access.require_edit(tracks.get(db, track.id))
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
            attached = [
                documents.get(db, document_id)
                for document_id in document_ids_for(steps, dataset.layout.fields)
            ]
        given = [(document, spec.delivery(document.info)) for document in attached]
        # The pictures themselves are not needed to show the text.
        outlined = [
            Document(document.info, document.text * own.has_text, [Picture("", b"")] * len(own.pages))
            for document, own in given
        ]
        return builder.build(Ask(case, 1, steps, (), outlined))

    def _sees_draft(self) -> Callable[[Track], bool]:
        may_edit = self._access.editable()
        return lambda track: track.sharing.draft_is_open or may_edit(track)

    def _storable(self, spec: TrackSpec) -> TrackSpec:
        # Checked as it was given: an editor may type a value, but not name one that is kept secret.
        self._access.require_allowed_destinations(spec)
        return without_query_keys(self._home, spec)

    def _add(self, db: Transaction, name: str, spec: TrackSpec) -> int:
        self._claim_name(db, name)
        return tracks.create(db, name, spec, by=self._access.signature, owner=self._access.email)

    def _is_name_of_other_agent(self, db: Transaction, name: str) -> bool:
        """A track's name opens the Operations of the agent with that name."""
        if (own := self._access.agents()) is None or name in own or tracks.find(db, name):
            return False
        return tracks.has_traffic(db, name) or any(track.name == name for track in tracks.listed(db))

    def _claim_name(self, db: Transaction, name: str) -> None:
        if self._is_name_of_other_agent(db, name):
            raise AccessError(
                f"'{name}' is the name of an agent that is not yours. "
                "Choose another, or ask an admin to make that track and give it to you."
            )

    @contextmanager
    def _editing(self, track: Track) -> Iterator[Transaction]:
        with self._database.write() as db:
            self._access.require_edit(current := tracks.get(db, track.id))
            if (current.published, current.draft) != (track.published, track.draft):
                raise ConflictError("This track was changed elsewhere meanwhile. Open it again.")
            yield db


def _check_on_its_benchmarks(db: Transaction, track_id: int, spec: TrackSpec) -> None:
    """A track that cannot run would keep the others of its benchmarks from running too."""
    for benchmark in (benchmark for benchmark in benchmarks.listed(db) if track_id in benchmark.track_ids):
        plan = Plan(layout=datasets.get(db, benchmark.dataset_id).layout, settings=benchmark.settings)
        try:
            if isinstance(spec, ModelTrack):
                MessageBuilder(spec, plan).check()
            elif isinstance(spec, AgentTrack):
                check_templates(spec, Placeholders(plan.layout, plan.settings.variables))
            elif isinstance(spec, RecordedTrack):
                RecordedResponder(spec, plan.layout).check_columns()
        except InputError as error:
            raise InputError(f"The benchmark '{benchmark.name}' could not run this draft. {error}") from None
