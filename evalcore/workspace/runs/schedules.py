"""Benchmarks that run by themselves: setting their times and starting their rounds."""

from contextlib import suppress
from datetime import UTC, datetime

from evalcore.domain.alerts.alerts import BadRound
from evalcore.domain.errors import ConflictError, EvalcoreError, InputError, StorageError
from evalcore.domain.runs.benchmarks import Benchmark, Start
from evalcore.domain.runs.schedules import Schedule, Timing
from evalcore.scorers import scorer_for
from evalcore.store import benchmarks, runs, schedules
from evalcore.store.database import Transaction
from evalcore.workspace.datasets.datasets import Datasets
from evalcore.workspace.home import Home
from evalcore.workspace.runs.dispatch import send
from evalcore.workspace.runs.round_alerts import close_alerts, judge_round, raise_alert
from evalcore.workspace.runs.starting import named_specs, next_round, queue_round
from evalcore.workspace.team.access import needs
from evalcore.workspace.team.destinations import is_code

# Answers that were taken from an earlier run could not show a change.
START = Start(reuse=False)


@needs("editor", viewer=("all",))
class Schedules:
    def __init__(self, home: Home) -> None:
        self._home = home

    def all(self) -> dict[int, Schedule]:
        """By their benchmarks' ids."""
        with self._home.database.read() as db:
            return schedules.listed(db)

    def set(self, benchmark: Benchmark, when: str, time_zone: str = "UTC") -> Schedule:
        """`when` is "nightly", "weekly" or a cron expression."""
        timing = Timing.parse({"cron": when, "time_zone": time_zone})
        with self._home.database.read() as db:
            upcoming = next_round(self._home, db, benchmark.id, START)
        called = [*(spec for _, spec in named_specs(upcoming)), *map(scorer_for, upcoming.plan.metrics)]
        if any(map(is_code, called)):
            raise InputError(
                "A schedule is run by a worker, which runs no Python function. Use cron for this one."
            )
        with self._home.database.write() as db:
            schedules.save(db, benchmarks.get(db, benchmark.id).id, timing)
            return schedules.listed(db)[benchmark.id]

    def remove(self, benchmark: Benchmark) -> None:
        with self._home.database.write() as db:
            schedules.delete(db, benchmark.id)
            close_alerts(db, benchmark.id, "lapsed")


def keep_schedules(home: Home) -> None:
    """Any number of workers may do this at once."""
    with home.database.read() as db:
        every = schedules.listed(db).values()
    for schedule in every:
        # A round that is still under way is not joined by the next.
        if schedule.round_id:
            judge_round(home, schedule)
        elif schedule.next_at <= datetime.now(UTC):
            _start(home, schedule)


def _take(db: Transaction, schedule: Schedule) -> None:
    """The next time is counted from now, so times that were missed are made up once."""
    if schedules.listed(db).get(schedule.benchmark_id) != schedule:
        raise ConflictError("Another worker was first.")
    schedules.update(db, schedule.benchmark_id, next_at=schedule.timing.after(datetime.now(UTC)))


def _start(home: Home, schedule: Schedule) -> None:
    def note_round(db: Transaction, run_ids: list[int]) -> None:
        schedules.update(db, schedule.benchmark_id, round_id=runs.get(db, run_ids[0]).round_id)

    try:
        run_ids, _ = queue_round(
            home,
            Datasets(home),
            schedule.benchmark_id,
            START,
            for_worker=True,
            admit=lambda db: _take(db, schedule),
            created=note_round,
            starter="its schedule",
        )
    except ConflictError:
        return
    except StorageError:
        raise
    except EvalcoreError as error:
        with suppress(ConflictError), home.database.write() as db:
            _take(db, schedule)
            sentence = (
                f"The scheduled round of {benchmarks.get(db, schedule.benchmark_id).name} could not start."
            )
            raise_alert(db, BadRound(benchmark_id=schedule.benchmark_id, sentence=sentence, cause=str(error)))
        return
    send(home, run_ids)
