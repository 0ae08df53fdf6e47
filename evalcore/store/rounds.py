"""Starting a round: freezing its cases and queueing a run for each track version."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, literal, select

from evalcore.domain.automatic import automatic_cases
from evalcore.domain.benchmarks import Benchmark, Plan
from evalcore.domain.datasets import Dataset
from evalcore.domain.results import Run
from evalcore.domain.tracks import RecordedTrack, Track, TrackVersion, tools_of
from evalcore.store import cases as stored_cases
from evalcore.store.cases import Selection
from evalcore.store.database import insert_row, insert_rows
from evalcore.store.runs import queued_for
from evalcore.store.tables import cases, now, round_cases, rounds, runs

_UNSPENT = {"spent": 0.0, "evaluation_cost": 0.0, "label": "", "note": ""}


@dataclass(frozen=True)
class Recipe:
    """A benchmark as it would start now."""

    benchmark: Benchmark
    dataset: Dataset
    selection: Selection
    plan: Plan
    versions: Sequence[tuple[Track, TrackVersion]]


def create(db: Connection, recipe: Recipe, executor: str | None) -> list[int]:
    """The runs are queued for `executor`, or else for the app's worker."""
    plan, chosen = recipe.plan, recipe.selection.conditions()
    round_id = insert_row(
        db,
        rounds,
        benchmark_id=recipe.benchmark.id,
        benchmark_name=recipe.benchmark.name,
        dataset_name=recipe.dataset.name,
        dataset_revision=recipe.dataset.revision,
        plan=plan.stored(),
        budget=plan.settings.budget,
        created_at=now(),
    )
    frozen = select(literal(round_id), cases.c.position, cases.c.id).where(*chosen).order_by(cases.c.position)
    db.execute(round_cases.insert().from_select(["round_id", "position", "case_version"], frozen))
    count, trials, last = db.execute(
        select(func.count(), func.sum(cases.c.trials), func.max(cases.c.position)).where(*chosen)
    ).one()
    run_ids = []
    for track, version in recipe.versions:
        tools = tools_of(version.spec)
        examples = {
            tool.name: case
            for tool in tools
            if tool.writes and (case := stored_cases.calling(db, recipe.selection, tool.name))
        }
        extra = automatic_cases(tools, examples)
        run_id = insert_row(
            db,
            runs,
            round_id=round_id,
            track_id=track.id,
            track_name=track.name,
            track_version=version.number,
            is_draft=version.state == "draft",
            colour=track.id,
            spec=version.spec.stored(),
            total=trials
            if isinstance(version.spec, RecordedTrack)
            else (count + len(extra)) * plan.settings.iterations,
            **_UNSPENT,
            **queued_for(executor),
        )
        added = [stored_cases.add_loose(db, case, plan.layout.fields) for case in extra]
        own = [
            {"round_id": round_id, "position": at, "case_version": one, "only_for_run": run_id}
            for at, one in enumerate(added, last + 1)
        ]
        insert_rows(db, round_cases, own)
        last += len(extra)
        run_ids.append(run_id)
    return run_ids


def repeat(db: Connection, run: Run, plan: Plan, executor: str | None) -> int:
    """A new round with the same cases, and a new run of the same track version in it."""
    old_round = db.execute(select(rounds).where(rounds.c.id == run.round_id)).one()._asdict()
    old_run = db.execute(select(runs).where(runs.c.id == run.id)).one()._asdict()
    del old_round["id"], old_run["id"]
    round_id = insert_row(db, rounds, **old_round | {"plan": plan.stored(), "created_at": now()})
    run_id = insert_row(
        db, runs, **old_run | _UNSPENT | queued_for(executor) | {"round_id": round_id, "summary": None}
    )
    for owner, new_owner in (
        (round_cases.c.only_for_run.is_(None), None),
        (round_cases.c.only_for_run == run.id, run_id),
    ):
        members = select(
            literal(round_id),
            round_cases.c.position,
            round_cases.c.case_version,
            literal(new_owner, round_cases.c.only_for_run.type),
        )
        db.execute(
            round_cases.insert().from_select(
                round_cases.c.keys(), members.where(round_cases.c.round_id == run.round_id, owner)
            )
        )
    return run_id


def set_budget(db: Connection, round_id: int, budget: float) -> None:
    db.execute(rounds.update().where(rounds.c.id == round_id).values(budget=budget))


def spent(db: Connection, round_id: int) -> float:
    return float(db.scalar(select(func.sum(runs.c.spent)).where(runs.c.round_id == round_id)) or 0)
