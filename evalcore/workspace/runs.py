"""Runs: starting, stopping, resuming and reading them."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from evalcore.domain.benchmarks import Plan
from evalcore.domain.comparisons import ChangedCase, Comparison
from evalcore.domain.datasets import Dataset
from evalcore.domain.errors import ConflictError, InputError
from evalcore.domain.results import Conversation, Run, Verdict
from evalcore.domain.text import count_of
from evalcore.domain.tracks import ModelTrack, Track
from evalcore.domain.value import Page
from evalcore.engine.execution import execute_run
from evalcore.engine.jobs import CheckTracks
from evalcore.engine.runtime import Runtime
from evalcore.formats.run_export import export_run, flat_results
from evalcore.store import benchmarks, cases, datasets, documents, metrics, results, runs, summaries, tracks
from evalcore.store.database import Transaction
from evalcore.store.executors import new_executor
from evalcore.workspace.datasets import Datasets, in_bulk
from evalcore.workspace.home import Home

if TYPE_CHECKING:
    import pandas as pd


class Watcher(Protocol):
    """Told of progress while runs execute in this process."""

    def started(self, runs: Sequence[Run]) -> None: ...

    def advanced(self, run_id: int, done: int) -> None: ...


def run_id_of(run: Run | int) -> int:
    return run.id if isinstance(run, Run) else run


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

    def start(self, benchmark_id: int, watcher: Watcher | None = None) -> list[Run]:
        """Start a round. In the app it is queued for the worker; elsewhere this returns when it ends."""
        return self._execute(*self._queue(benchmark_id, self._executor()), watcher)

    def queue_for_worker(self, benchmark_id: int) -> None:
        """Start a round that the app's worker takes up, whenever the app runs."""
        self._queue(benchmark_id, None)

    def resume(self, *wanted: Run | int, watcher: Watcher | None = None) -> list[Run]:
        """Do what is unfinished or in error. Answers that are stored are not asked for again."""
        found = [self.get(run) for run in wanted]
        left = [
            run for run in found if run.can_resume or (run.status == "queued" and not self._home.has_worker)
        ]
        for run in found:
            if run.is_active and run not in left:
                raise ConflictError(f"Run {run.id} is still running.")
        for run in left:
            self._home.do(CheckTracks(tracks=((run.track, run.spec),), plan=run.plan))
        executor = self._executor()
        with self._database.write() as db:
            ids = [run.id for run in left if runs.get(db, run.id).status == run.status]
            for run_id in ids:
                runs.requeue(db, run_id, executor)
        self._execute(ids, executor, watcher)
        return [self.get(run) for run in found]

    def stop(self, *wanted: Run | int) -> None:
        """Calls in flight are finished and kept."""
        with self._database.write() as db:
            for run in wanted:
                runs.request_stop(db, run_id_of(run))

    def delete(self, run: Run | int) -> None:
        with self._database.write() as db:
            runs.delete(db, runs.get(db, run_id_of(run)).id)
            cases.drop_unused(db)
            documents.drop_unused(db)

    def page(
        self, run: Run, verdict: Verdict | None = None, search: str = "", offset: int = 0, size: int = 50
    ) -> Page[Conversation]:
        with self._database.read() as db:
            return results.page(db, run, verdict, search, offset, size)

    def of_case(self, run: Run, case_id: str) -> list[Conversation]:
        with self._database.read() as db:
            return results.of_case(db, run, case_id)

    def of_changes(
        self, comparison: Comparison, changed: Sequence[ChangedCase]
    ) -> list[tuple[list[Conversation], list[Conversation]]]:
        """For each changed case, its conversations in the baseline and in the candidate."""
        with self._database.read() as db:
            before = results.at_positions(
                db, comparison.baseline, [case.baseline_position for case in changed]
            )
            after = results.at_positions(
                db, comparison.candidate, [case.candidate_position for case in changed]
            )
        return [
            (
                [one for one in before if one.case.id == case.case_id],
                [one for one in after if one.case.id == case.case_id],
            )
            for case in changed
        ]

    def first_error(self, run: Run) -> str | None:
        """Why the first conversation that got no answer got none."""
        with self._database.read() as db:
            return summaries.first_error(db, run.id)

    def export(self, run: Run | int, file_format: str = "json") -> bytes:
        with self._database.read() as db, in_bulk():
            found = runs.get(db, run_id_of(run))
            return export_run(found, results.every(db, found), file_format)

    def frame(self, run: Run | int) -> "pd.DataFrame":
        """A row for each conversation, as in the CSV export."""
        import pandas as pd

        with self._database.read() as db, in_bulk():
            found = runs.get(db, run_id_of(run))
            columns, rows = flat_results(found, results.every(db, found))
        return pd.DataFrame(rows, columns=columns)

    def _executor(self) -> str | None:
        return None if self._home.has_worker else new_executor()

    def _queue(self, benchmark_id: int, executor: str | None) -> tuple[list[int], str | None]:
        with self._database.read() as db:
            benchmark = benchmarks.get(db, benchmark_id)
        self._datasets.refresh(benchmark.dataset_id)
        with self._database.read() as db:
            dataset = datasets.get(db, benchmark.dataset_id)
            chosen = [tracks.get(db, track_id) for track_id in benchmark.track_ids]
            specs = {metric.id: metric.spec for metric in metrics.listed(db)}
            _check_cases(db, dataset, chosen)
        plan = Plan(
            metrics=tuple(specs[one] for one in benchmark.metric_ids),
            settings=benchmark.settings,
            layout=dataset.layout,
        )
        self._home.do(
            CheckTracks(tracks=tuple((track.name, track.published.spec) for track in chosen), plan=plan)
        )
        with self._database.write() as db:
            current = datasets.get(db, dataset.id)
            if current.layout != dataset.layout or current.size == current.blocked:
                raise ConflictError("The dataset changed while the benchmark was starting. Start it again.")
            return runs.create_round(db, benchmark, current, plan, chosen, executor), executor

    def _execute(self, ids: list[int], executor: str | None, watcher: Watcher | None) -> list[Run]:
        if executor and ids:
            if watcher:
                watcher.started([self.get(run_id) for run_id in ids])
            progress = watcher.advanced if watcher else None

            async def execute_all(runtime: Runtime) -> None:
                await asyncio.gather(
                    *(execute_run(runtime, run_id, executor, progress=progress) for run_id in ids)
                )

            self._home.in_engine(execute_all, on_interrupt=lambda: self.stop(*ids))
        with self._database.read() as db:
            return runs.listed(db, ids=ids)


def _check_cases(db: Transaction, dataset: Dataset, chosen: Sequence[Track]) -> None:
    if dataset.size == dataset.blocked:
        raise InputError(
            f"The dataset '{dataset.name}' has no cases to run{': all are blocked' if dataset.size else ''}."
        )
    models = [track.published.spec for track in chosen if isinstance(track.published.spec, ModelTrack)]
    if not models:
        return
    if missions := cases.count_missions(db, dataset.id):
        raise InputError(
            f"The dataset has {count_of(missions, 'mission')}, "
            "and missions run only with recorded conversations. "
            "Block them to run the other cases."
        )
    for document in documents.by_ids(db, cases.documents_in_use(db, dataset.id)).values():
        if document.is_blank:
            raise InputError(
                f"The model would get nothing from the attached document '{document.name}'. {document.note}"
            )
        if document.is_image and any(spec.is_local for spec in models):
            raise InputError(
                f"The image '{document.name}' is attached to a case, and embedded models do not take images."
            )
