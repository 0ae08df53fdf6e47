"""Runs: starting, stopping, resuming and reading them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby, takewhile
from numbers import Integral
from typing import TYPE_CHECKING, Any

from evalcore.analysis.corrections import corrections_for
from evalcore.display.decisions import withdrawn, worded
from evalcore.domain.errors import ConflictError, InputError
from evalcore.domain.figures import dollars
from evalcore.domain.metrics.metrics import Misfit
from evalcore.domain.runs.benchmarks import Benchmark, Estimate, Settings, Start
from evalcore.domain.runs.results import Conversation, ResultFilter, Verdict
from evalcore.domain.runs.runs import Readiness, Run
from evalcore.domain.tracks.tools import Effect
from evalcore.domain.value import Page, valid_name
from evalcore.engine.short_tasks import CheckTracks, UndoRun
from evalcore.formats.runs.run_export import export_run, result_records
from evalcore.scorers import completed
from evalcore.store import (
    cases,
    decisions,
    documents,
    effects,
    pricing,
    results,
    rounds,
    runs,
    summaries,
    tasks,
)
from evalcore.store.database import Transaction
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.datasets.datasets import Datasets
from evalcore.workspace.datasets.documents import file_namer
from evalcore.workspace.engine_bridge import perform
from evalcore.workspace.home import Home
from evalcore.workspace.metrics import MetricEntry
from evalcore.workspace.runs import rescoring
from evalcore.workspace.runs.dispatch import Watcher, dispatch, executor_for, send
from evalcore.workspace.runs.misfit import misfit_of
from evalcore.workspace.runs.readiness import readiness_of, supersedes
from evalcore.workspace.runs.starting import (
    estimate_of,
    next_round,
    queue_round,
)
from evalcore.workspace.team.access import needs

if TYPE_CHECKING:
    import pandas as pd


def run_id_of(run: Run | int) -> int:
    if not isinstance(run, Run | Integral):
        raise InputError(f"A run is given as the run or its id, not as {type(run).__name__}.")
    return run.id if isinstance(run, Run) else int(run)


def _release(db: Transaction, run: Run) -> None:
    decisions.take_up_the_rest(db, run.id)
    if run.plan.settings.decide and (decision := decisions.get(db, run.round_id)):
        decisions.put(db, run.round_id, worded(decision.but(released=sorted({*decision.released, run.id}))))


@needs(
    "editor",
    viewer=(
        "all",
        "get",
        "readiness_of",
        "misfit",
        "has_corrections",
        "latest_round",
        "same_answers",
        "newer_scorings",
        "effects",
        "page",
        "records",
        "of_case",
        "first_error",
        "export",
        "junit",
        "frame",
    ),
)
class Runs:
    def __init__(self, home: Home, all_datasets: Datasets) -> None:
        self._home = home
        self._database = home.database
        self._datasets = all_datasets

    def all(self, benchmark_id: int | None = None) -> list[Run]:
        with self._database.read() as db:
            return runs.listed(db, benchmark_id=benchmark_id)

    def get(self, run: Run | int) -> Run:
        with self._database.read() as db:
            return runs.get(db, run_id_of(run))

    def estimate(self, benchmark: Benchmark | int, start: Start | None = None) -> Estimate:
        with self._database.read() as db:
            return estimate_of(self._home, db, next_round(self._home, db, benchmark, start or Start()))

    def start(
        self, benchmark: Benchmark | int, start: Start | None = None, watcher: Watcher | None = None
    ) -> list[Run]:
        """Start a round. In the app it is queued for the worker; elsewhere this returns when it ends."""
        queued = queue_round(self._home, self._datasets, benchmark, start or Start(), watcher)
        return dispatch(self._home, *queued, watcher)

    def queue_for_worker(self, benchmark_id: int) -> None:
        """Start a round that a worker takes up, whenever one runs."""
        send(self._home, queue_round(self._home, self._datasets, benchmark_id, Start(), for_worker=True)[0])

    def restart(self, run: Run | int, watcher: Watcher | None = None) -> Run:
        """Run the same track version on the same cases again, in Proposal mode. The old run stays."""
        old = self.get(run)
        plan = old.plan.but(
            live=False,
            metrics=list(map(completed, old.plan.metrics)),
            settings=old.plan.settings.but(decide=None, reuse=False),
            servers={},
        )
        executor = executor_for(self._home, [old.spec], [plan])
        self._home.access.require_repeat(old, calls_track=True)
        perform(self._home, CheckTracks(tracks=((old.track, old.spec),), plan=plan))
        with self._database.write() as db:
            ids = rounds.repeat(db, [runs.get(db, old.id)], plan, executor, self._home.access.signature)
        return dispatch(self._home, ids, executor, watcher)[0]

    def score_again(
        self,
        *wanted: Run | int,
        metrics: Sequence[MetricEntry] | None = None,
        watcher: Watcher | None = None,
        against: Run | None = None,
    ) -> list[Run]:
        """New runs with the same answers, scored by `metrics` or else by their benchmark's present ones.

        They take the expectations that were corrected since. With `against`, the new runs are a pairwise
        judge's instead, and show only in comparisons with that run.
        """
        with self._database.read() as db:
            rescorings = rescoring.planned(
                self._home, db, list(map(run_id_of, wanted)), metrics, takes_corrections=against is None
            )
        for one_round in rescorings:
            perform(self._home, CheckTracks(tracks=(), plan=one_round.to_check))
        if watcher:
            # A pairwise judge is not asked about equal answers.
            watcher.estimated(replace(rescoring.total(rescorings), is_limit=against is not None))
        executor, by = (
            executor_for(self._home, [], [one_round.plan for one_round in rescorings]),
            self._home.access.signature,
        )
        with self._database.write() as db:
            new_ids = {
                old: new
                for one_round in rescorings
                for old, new in rescoring.queue(db, one_round, executor, against, by).items()
            }
        ended = {run.id: run for run in dispatch(self._home, list(new_ids.values()), executor, watcher)}
        return [ended[new_ids[run_id_of(run)]] for run in wanted]

    def estimate_scoring(self, *wanted: Run | int, metrics: Sequence[MetricEntry] | None = None) -> Estimate:
        with self._database.read() as db:
            return rescoring.total(rescoring.planned(self._home, db, list(map(run_id_of, wanted)), metrics))

    def has_corrections(self, run: Run) -> bool:
        """Whether any of its cases now expects something else of the same question."""
        with self._database.read() as db:
            return any(corrections_for(db, [run]))

    def readiness_of(self, of: Sequence[Run]) -> list[Readiness]:
        """Whether each is green, and what has changed since it ran."""
        with self._database.read() as db:
            return readiness_of(db, of)

    def misfit(self, run: Run) -> Misfit | None:
        """A metric that would pass many of its answers, where nearly all fail."""
        return misfit_of(self._home, run)

    def latest_round(self, of_benchmark: Sequence[Run]) -> list[Run]:
        """The newest that got answers. `of_benchmark` are newest first.

        Scoring all of it again takes its place only where it has no verdict that still holds.
        """
        asked = next((run for run in of_benchmark if run.asks_track), of_benchmark[0])
        own = [run for run in of_benchmark if run.round_id == asked.round_id]
        for _, of_round in groupby(
            takewhile(lambda run: run not in own, of_benchmark), lambda run: run.round_id
        ):
            again = list(of_round)
            if {run.answers_id for run in again} == {run.id for run in own}:
                with self._database.read() as db:
                    is_superseded = supersedes(db, again[0], asked)
                if is_superseded or asked.summary.pass_rate is None or self.misfit(asked):
                    return again
        return own

    def newer_scorings(self, *of: Run) -> list[Run]:
        """Those that have taken the place of these out-of-date runs. Empty unless each has one."""
        newer = []
        with self._database.read() as db:
            for run in of:
                later = runs.listed(db, origin_id=run.answers_id, after_id=run.id)
                current = (
                    own
                    for own in later
                    if not (any(corrections_for(db, [own])) or pricing.corrected_price(db, own))
                )
                newer.append(next((own for own in current if supersedes(db, own, run)), None))
        return [own for own in newer if own] if len({own.id for own in newer if own}) == len(of) else []

    def same_answers(self, run: Run) -> list[Run]:
        """The other runs that scored this run's answers, newest first."""
        with self._database.read() as db:
            return [scoring for scoring in runs.listed(db, origin_id=run.answers_id) if scoring.id != run.id]

    def resume(
        self,
        *wanted: Run | int,
        budget: float | None = None,
        to_the_end: bool = False,
        watcher: Watcher | None = None,
    ) -> list[Run]:
        """Do what is unfinished or in error, under a new `budget` for their rounds if one is given.

        Runs that stopped in step go on together. With `to_the_end`, these ask every case.
        """
        Settings.parse({"budget": budget})
        found = [self.get(run) for run in wanted]
        released = [run for run in found if to_the_end and run.asks_track and run.is_partial]
        found += [] if to_the_end else self._stopped_beside(found)
        left = [
            run
            for run in found
            if run.can_resume
            or (run in released and not run.is_active)
            or (run.status == "queued" and not self._home.has_worker)
        ]
        for run in found:
            if run.is_active and run not in left:
                raise ConflictError(f"Run {run.id} is still running.")
            if run.status == "paused" and budget and budget <= (run.budget or 0):
                raise InputError(f"The budget of {dollars(run.budget)} is used up. Give a higher one.")
        for run in left:
            self._home.access.require_repeat(run, calls_track=run.asks_track)
            perform(
                self._home,
                CheckTracks(tracks=((run.track, run.spec),) if run.asks_track else (), plan=run.plan),
            )
        executor = executor_for(self._home, [run.spec for run in left], [run.plan for run in left])
        with self._database.write() as db:
            ids = [run.id for run in left if runs.get(db, run.id).status == run.status]
            for run in left if budget else ():
                if run.budget is None:
                    raise InputError(f"Run {run.id} was started without a budget, so there is none to raise.")
                rounds.set_budget(db, run.round_id, budget or run.budget)
            for run in released:
                _release(db, run)
            for task_id in tasks.of_runs(db, ids):
                tasks.requeue(db, task_id, executor)
        dispatch(self._home, ids, executor, watcher)
        return [self.get(run) for run in wanted]

    def _stopped_beside(self, found: Sequence[Run]) -> list[Run]:
        """Without a question, only the budget ties runs together."""
        going = [run for run in found if run.is_partial and run.asks_track and run.summary.unfinished]
        with self._database.read() as db:
            ids = {run_id for run in going for run_id in decisions.progress(db, run.round_id)}
            others = runs.listed(db, ids=sorted(ids - {run.id for run in found}))
        return [
            run
            for run in others
            if run.status == "paused"
            or (run.plan.settings.decide and run.can_resume and run.summary.unfinished)
        ]

    def stop(self, *wanted: Run | int) -> None:
        """Calls in flight are finished and kept."""
        with self._database.write() as db:
            runs.request_stop(db, list(map(run_id_of, wanted)))

    def annotate(self, run: Run | int, label: str = "", note: str = "") -> None:
        with self._database.write() as db:
            runs.annotate(
                db, runs.get(db, run_id_of(run)).id, label.strip() and valid_name(label), note.strip()
            )

    def effects(self, run: Run | int) -> list[Effect]:
        """What a Live run's tools wrote."""
        with self._database.read() as db:
            return [effect for _, effect in effects.of_run(db, run_id_of(run))]

    def undo(self, run: Run | int) -> list[Effect]:
        """Call each tool's undo request for what it created. Returns what stayed."""
        if self.get(run).is_active:
            raise ConflictError("Stop the run first.")
        perform(self._home, UndoRun(run_id=run_id_of(run)))
        return [effect for effect in self.effects(run) if effect.may_remain]

    def delete(self, run: Run | int) -> None:
        with self._database.write() as db:
            found = runs.get(db, run_id_of(run))
            if found.decision and found.decision.winner_id == found.id:
                decisions.put(db, found.round_id, withdrawn(found.decision))
            runs.delete(db, found.id)
            cases.drop_unused(db)
            documents.drop_unused(db)
        # An embedding tells something of its text, and the cache does not know whose it was.
        self._home.cache.clear()

    def page(
        self, run: Run, wanted: ResultFilter, offset: int = 0, size: int = 50
    ) -> Page[list[Conversation]]:
        """The cases with a matching conversation, each with all its iterations."""
        with self._database.read() as db:
            return results.page_of_cases(db, run, wanted, offset, size)

    def failing_cases(self, run: Run | int) -> list[str]:
        """The ids of the cases that failed or ended in an error."""
        with self._database.read() as db:
            found = runs.get(db, run_id_of(run))
            failing = (results.case_ids(db, found, ResultFilter(verdict)) for verdict in ("fail", "error"))
            return list(dict.fromkeys(chain(*failing)))

    def records(
        self, run: Run | int, verdict: Verdict | None, offset: int, size: int
    ) -> Page[dict[str, Any]]:
        """A page of the export's rows."""
        with self._database.read() as db:
            found = runs.get(db, run_id_of(run))
            page = results.page(db, found, ResultFilter(verdict), offset, size)
            # Some columns are of all a case's iterations, which may not all be on the page.
            whole = results.at_positions(db, found, [conversation.position for conversation in page.items])
        wanted = {conversation.key for conversation in page.items}
        pairs = zip(whole, result_records(found, whole), strict=True)
        return Page([record for conversation, record in pairs if conversation.key in wanted], page.total)

    def of_case(self, run: Run | int, case_id: str) -> list[Conversation]:
        with self._database.read() as db:
            found = run if isinstance(run, Run) else runs.get(db, run)
            return results.of_cases(db, found, [case_id]).get(case_id, [])

    def first_error(self, run: Run) -> str | None:
        """Why the first conversation that got no answer got none."""
        with self._database.read() as db:
            return summaries.first_error(db, run.id)

    def export(self, run: Run | int, file_format: str = "json") -> bytes:
        with self._database.read() as db, in_bulk():
            found = runs.get(db, run_id_of(run))
            return export_run(found, results.every(db, found), file_format)

    def junit(self, *of: Run | int) -> bytes:
        """JUnit XML with a test for each conversation."""
        from evalcore.formats.runs import junit

        with self._database.read() as db, in_bulk():
            found = [runs.get(db, run_id_of(run)) for run in of]
            return junit.of_runs(((run, results.every(db, run)) for run in found), file_namer(self._home))

    def frame(self, first: Run | int | Sequence[Run | int], *more: Run | int) -> pd.DataFrame:
        """A row for each conversation of these runs."""
        from evalcore.formats.runs.run_frame import frame_of

        with self._database.read() as db, in_bulk():
            wanted = [*(first if isinstance(first, Sequence) else [first]), *more]
            found = [runs.get(db, run_id_of(run)) for run in wanted]
            return frame_of((run, list(results.every(db, run))) for run in found)
