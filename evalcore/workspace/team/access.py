"""Who is acting, and what they may do. Rights are read at each call, so a change holds at once."""

import getpass
from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any

from evalcore.domain.errors import AccessError
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.runs import Run
from evalcore.domain.team.members import Role, includes
from evalcore.domain.tracks.tracks import Track
from evalcore.scorers import scorer_for
from evalcore.store import benchmarks, connections, members, metrics, tracks
from evalcore.store.database import Database
from evalcore.store.traffic import watches
from evalcore.workspace.team.destinations import admin_choices


class Access:
    """With no `email` nothing is refused: it is one analyst, or someone who holds the database itself."""

    def __init__(
        self, database: Database, first_admin: str | None, is_in_app: bool, email: str | None = None
    ) -> None:
        self._is_in_app = is_in_app
        self._database = database
        self.first_admin = first_admin
        self.email = email

    def role_of(self, email: str) -> Role | None:
        if email == self.first_admin:
            return "admin"
        with self._database.read() as db:
            return members.role_of(db, email)

    @property
    def role(self) -> Role:
        if self.email is None:
            return "admin"
        if role := self.role_of(self.email):
            return role
        raise AccessError(f"{self.email} is not a member of this workspace. Ask an admin to add you.")

    @property
    def signature(self) -> str | None:
        """What runs, publishes and verdicts record. One analyst's record nothing."""
        if self.email:
            return self.email
        with self._database.read() as db:
            is_team = self.first_admin or members.listed(db)
        if not is_team:
            return None
        if self._is_in_app:
            return "someone who was not signed in"
        try:
            return f"{getpass.getuser()} (command line)"
        except KeyError, OSError:
            return "the command line"

    def has(self, needed: Role) -> bool:
        return includes(self.role, needed)

    def require(self, needed: Role) -> None:
        if not includes(role := self.role, needed):
            raise AccessError(f"This needs the role {needed}, and {self.email} has the role {role}.")

    def editable(self) -> Callable[[Track], bool]:
        role = self.role
        return lambda track: role == "admin" or (role == "editor" and self.email in track.sharing.people)

    def may_edit(self, track: Track) -> bool:
        return self.editable()(track)

    def may_share(self, track: Track) -> bool:
        return self.has("admin") or (self.may_edit(track) and self.email == track.sharing.owner)

    def require_edit(self, track: Track) -> None:
        if not self.may_edit(track):
            whose = "its owner, its co-editors and admins" if track.sharing.people else "admins"
            raise AccessError(f"Only {whose} can change '{track.name}' or run its draft.")

    def may_call_track(self, run: Run) -> bool:
        """A run of a draft is resumed or restarted by those who could have started it."""
        if not run.is_draft or self.has("admin"):
            return True
        with self._database.read() as db:
            return any(track.id == run.track_id for track in filter(self.editable(), tracks.listed(db)))

    def require_repeat(self, run: Run, *, calls_track: bool) -> None:
        if calls_track and not self.may_call_track(run):
            raise AccessError(f"Only its editors and admins can run the draft of '{run.track}'.")
        self.require_allowed_destinations(
            *run.plan.metrics, *([run.spec, run.plan.settings] if calls_track else [])
        )

    def agents(self) -> set[str] | None:
        """Whose traffic is theirs: by the names, present and former, of their tracks. None for all."""
        if self.has("admin"):
            return None
        with self._database.read() as db:
            every = tracks.listed(db)
        own, in_use = list(filter(self.editable(), every)), {track.name for track in every}
        former = {name for track in own for name in track.former_names}
        return {track.name for track in own} | (former - in_use)

    def require_agent(self, agent: str | None) -> set[str] | None:
        if (own := self.agents()) is not None and agent is not None and agent not in own:
            raise AccessError(not_theirs(agent))
        return own

    def require_allowed_destinations(self, *specs: object) -> None:
        """Where calls and keys go is for admins to say. What they have saved, an editor can keep."""
        if self.has("admin"):
            return
        with self._database.read() as db:
            known = connections.by_name(db)
            if not (wanted := admin_choices(list(map(_opened, specs)), known)):
                return
            saved = [
                *(version.spec for track in tracks.listed(db) for version in (track.published, track.latest)),
                *(_opened(metric.spec) for metric in metrics.listed(db)),
                *(benchmark.settings for benchmark in benchmarks.listed(db)),
                *(_opened(spec) for watch in watches.by_agent(db).values() for spec in watch.metrics),
            ]
        for choice in sorted(wanted.keys() - admin_choices(saved, known).keys()):
            raise AccessError(f"Only an admin can {wanted[choice]}.")


def not_theirs(agent: str) -> str:
    return f"'{agent}' is not one of your agents: you neither own nor co-edit a track of that name."


def _opened(spec: object) -> object:
    return scorer_for(spec) if isinstance(spec, MetricSpec) else spec


def needs[C: type](usual: Role, **exceptions: tuple[str, ...]) -> Callable[[C], C]:
    """Checks the role before every public method of a class, so that a new one is never left open."""
    special: dict[str, Any] = {name: role for role, names in exceptions.items() for name in names}

    def checked(method: Callable[..., Any], role: Role) -> Callable[..., Any]:
        @wraps(method)
        def call(self: Any, *arguments: Any, **options: Any) -> Any:
            self._home.access.require(role)
            return method(self, *arguments, **options)

        return call

    def guard(facade: C) -> C:
        for name, member in list(vars(facade).items()):
            if isfunction(member) and not name.startswith("_"):
                setattr(facade, name, checked(member, special.get(name, usual)))
        return facade

    return guard
