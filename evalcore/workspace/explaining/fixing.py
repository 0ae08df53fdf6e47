"""Fixing a prompt beside its failures, and checking the draft on cases that it was not written for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from evalcore.domain.errors import ConflictError, InputError
from evalcore.domain.explaining.explanations import Check, Unseen
from evalcore.domain.runs.benchmarks import Benchmark, Estimate, Start
from evalcore.domain.runs.results import Conversation, most_telling
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import Judge, ModelSpec, ModelTrack, Track
from evalcore.engine.estimate import estimate_reading
from evalcore.engine.short_tasks import SuggestPrompt
from evalcore.parsing.templates import fill, placeholders
from evalcore.scorers import completed
from evalcore.scorers.judges.failures import briefly
from evalcore.store import benchmarks, cases, exposures, results, runs, tracks
from evalcore.store.database import Transaction
from evalcore.store.rounds import NextRound
from evalcore.workspace.datasets.datasets import Datasets
from evalcore.workspace.engine_bridge import perform, runtime_of
from evalcore.workspace.home import Home
from evalcore.workspace.runs.dispatch import dispatch
from evalcore.workspace.runs.starting import estimate_of, next_round, queue_round
from evalcore.workspace.team.access import needs

USUAL_CHECK, LARGEST_CHECK = 500, 5000


class Suggestion(NamedTuple):
    spec: ModelTrack
    reason: str
    cost: float | None


@needs("editor", viewer=("note_read",))
class Fixing:
    """`run` is the one whose failures are to be fixed. Its tries and checks are runs that no list shows."""

    def __init__(self, home: Home, all_datasets: Datasets) -> None:
        self._home = home
        self._database = home.database
        self._datasets = all_datasets

    def examples(self, run: Run, failing: Sequence[str]) -> list[Conversation]:
        """Some of the failing cases, and some that pass. From now on they count as seen."""
        from evalcore.analysis.explaining.checking import to_show

        with self._database.read() as db:
            chosen = to_show(db, run, self._set_up(db, run)[0].id, failing)
            found = results.of_cases(db, run, chosen)
        self.note_read(run, chosen)
        return list(map(most_telling, found.values()))

    def note_read(self, run: Run, case_ids: Sequence[str]) -> None:
        """These were on screen. For someone who can edit the run's prompt, they now count as seen."""
        if not (isinstance(run.spec, ModelTrack) and run.track_id and run.benchmark_id):
            return
        with self._database.read() as db:
            if not self._home.access.may_edit(tracks.get(db, run.track_id)):
                return
            new = exposures.not_seen(db, run.track_id, run.round_id, case_ids)
        if new:
            with self._database.write() as db:
                exposures.note_seen(db, run.track_id, new)

    def unseen(self, run: Run, spec: ModelTrack, most: int = USUAL_CHECK) -> Unseen:
        """The cases on which the draft `spec` would be checked next."""
        from evalcore.analysis.explaining.checking import to_check

        with self._database.read() as db:
            return to_check(db, run, self._set_up(db, run)[0].id, spec, min(most, LARGEST_CHECK))

    def estimate(self, run: Run, spec: ModelTrack, case_ids: Sequence[str]) -> Estimate:
        with self._database.read() as db:
            _, benchmark = self._set_up(db, run)
            upcoming = _as_trial(run, 0, next_round(self._home, db, benchmark.id, _start(run, case_ids)))
            ((track, version),) = upcoming.versions
            return estimate_of(
                self._home, db, replace(upcoming, versions=[(track, replace(version, spec=spec))])
            )

    def try_draft(self, run: Run, case_ids: Sequence[str]) -> Run:
        """On cases that are in view. In the app this returns at once."""
        return self._started(run, case_ids, 0)

    def check_draft(self, run: Run, most: int = USUAL_CHECK) -> Run:
        """On up to `most` cases that it was not written beside."""
        with self._database.read() as db:
            track, _ = self._set_up(db, run)
        assert isinstance(track.latest.spec, ModelTrack)
        if not (unseen := self.unseen(run, track.latest.spec, most)).case_ids:
            raise InputError("Every case has been looked at. Add new cases and run the benchmark.")
        return self._started(run, unseen.case_ids, unseen.tries, unseen.fingerprints)

    def trials(self, run: Run) -> list[Run]:
        """Newest first. `plan.check` is 0 for a try on cases in view."""
        with self._database.read() as db:
            self._set_up(db, run)
            return runs.trials(db, run)

    def judged(self, run: Run, trial: Run) -> Check:
        from evalcore.analysis.explaining.checking import check_of

        with self._database.read() as db:
            return check_of(db, runs.get(db, run.id), runs.get(db, trial.id))

    def latest_check(self, track: Track) -> Check | None:
        """Of its present draft, against the newest run of its published version that has one."""
        with self._database.read() as db:
            own = [
                run for run in runs.listed(db) if (run.track_id, run.spec) == (track.id, track.published.spec)
            ]
            checks = [
                (run, trial)
                for run in own
                for trial in runs.trials(db, run)
                if trial.plan.check and trial.spec == track.latest.spec and not trial.is_active
            ]
        return self.judged(*checks[0]) if checks else None

    def estimate_suggestion(self, model: Judge, spec: ModelTrack, shown: Sequence[Conversation]) -> Estimate:
        request = self._suggestion(model, spec, shown)
        written = len(spec.system + spec.prompt)
        return estimate_reading(runtime_of(self._home), request.model, [(request.model_dump(), 1)], written)

    def suggest(self, model: Judge, spec: ModelTrack, shown: Sequence[Conversation]) -> Suggestion:
        """A model reads the prompts and the failures among `shown`. Nothing is saved."""
        said = perform(self._home, self._suggestion(model, spec, shown))
        used, kept = (
            {*placeholders(system + prompt)}
            for system, prompt in ((spec.system, spec.prompt), (said["system"], said["prompt"]))
        )
        if lost := used - kept:
            raise InputError(f"The suggestion leaves out {{{min(lost)}}}, so it is not used. Ask again.")
        # A model writes braces as text, as in \boxed{answer}, and knows no other column.
        system, prompt = (
            fill(
                said[part],
                lambda name: f"{{{name}}}" if name in {*used, "input", "context"} else f"{{ {name} }}",
            )
            for part in ("system", "prompt")
        )
        return Suggestion(spec.but(system=system, prompt=prompt), said["reason"], said["cost"])

    def _suggestion(self, model: Judge, spec: ModelTrack, shown: Sequence[Conversation]) -> SuggestPrompt:
        asked = ModelSpec.parse(model, "The model")
        self._home.access.require_allowed_destinations(asked)
        failures = briefly([conversation for conversation in shown if conversation.verdict == "fail"])
        return SuggestPrompt(model=asked, system=spec.system, prompt=spec.prompt, failures=failures)

    def _set_up(self, db: Transaction, run: Run) -> tuple[Track, Benchmark]:
        if not (run.track_id and run.benchmark_id):
            raise InputError("The run's track or benchmark was deleted, so there is no prompt to fix.")
        if not isinstance((track := tracks.get(db, run.track_id)).latest.spec, ModelTrack):
            raise InputError("Only a model's track has a prompt to fix.")
        self._home.access.require_edit(track)
        return track, benchmarks.get(db, run.benchmark_id)

    def _started(self, run: Run, case_ids: Sequence[str], check: int, used: Sequence[str] = ()) -> Run:
        with self._database.read() as db:
            track, benchmark = self._set_up(db, run)
            present = list(cases.by_ids(db, benchmark.dataset_id, case_ids))
        if not present:
            raise InputError("These cases are no longer in the dataset.")

        def admit(db: Transaction) -> None:
            if any(trial.is_active for trial in runs.trials(db, run)):
                raise ConflictError("A draft is being tried already. Wait for it, or stop it.")
            exposures.note_check(db, track.id, used)

        shape = partial(_as_trial, run, check)
        queued = queue_round(
            self._home, self._datasets, benchmark.id, _start(run, present), shape=shape, admit=admit
        )
        return dispatch(self._home, *queued, None)[0]


def _start(run: Run, case_ids: Sequence[str]) -> Start:
    return Start(case_ids=tuple(case_ids), track_ids=(run.track_id or 0,), drafts=True)


def _as_trial(run: Run, check: int, upcoming: NextRound) -> NextRound:
    """The draft alone, asked and scored as the run was."""
    settings = run.plan.settings.but(
        budget=upcoming.plan.settings.budget, decide=None, sample=None, reuse=False
    )
    plan = upcoming.plan.but(metrics=list(map(completed, run.plan.metrics)), settings=settings, check=check)
    return replace(upcoming, plan=plan, versions=upcoming.versions[-1:], against_id=run.answers_id)
