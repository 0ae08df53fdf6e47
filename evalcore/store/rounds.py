"""Starting a round: freezing its cases and queueing a run for each track version."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, exists, func, literal, select

from evalcore.domain.datasets.datasets import Dataset
from evalcore.domain.metrics.metrics import Reuse
from evalcore.domain.runs.benchmarks import Benchmark, Plan
from evalcore.domain.runs.runs import Run, RunKind
from evalcore.domain.tracks.tracks import RecordedTrack, Track, TrackVersion, tools_of
from evalcore.scorers.automatic import automatic_cases
from evalcore.store import cases as stored_cases
from evalcore.store import corrections, decisions, reuse, tasks
from evalcore.store.cases import Selection
from evalcore.store.inserting import copy_rows, insert_row, insert_rows
from evalcore.store.positions import same_key
from evalcore.store.tables import (
    OPEN,
    cases,
    cause_labels,
    conversations,
    now,
    round_cases,
    rounds,
    runs,
    scores,
    turns,
)

_UNSPENT = {
    "evaluation_cost": 0.0,
    "label": "",
    "note": "",
    "is_pinned": False,
    "edits": 0,
}


@dataclass(frozen=True)
class NextRound:
    """A benchmark as it would start now."""

    benchmark: Benchmark
    dataset: Dataset
    selection: Selection
    plan: Plan
    versions: Sequence[tuple[Track, TrackVersion]]
    # Of a draft's trial: the answers that it is to improve on.
    against_id: int | None = None

    def sources(self, db: Connection) -> list[list[reuse.Source]]:
        """For each version, the earlier runs whose answers it takes."""
        return [
            reuse.sources(db, track.id, version.spec, self.plan) if self.plan.settings.reuse else []
            for track, version in self.versions
        ]


def create(db: Connection, upcoming: NextRound, executor: str | None, by: str | None) -> list[int]:
    """The runs are queued for `executor`, or else for the app's worker."""
    plan, chosen, sources = upcoming.plan, upcoming.selection.conditions(), upcoming.sources(db)
    round_id = insert_row(
        db,
        rounds,
        benchmark_id=upcoming.benchmark.id,
        benchmark_name=upcoming.benchmark.name,
        dataset_name=upcoming.dataset.name,
        dataset_revision=upcoming.dataset.revision,
        kinds="\n".join(db.scalars(select(cases.c.kind).where(*chosen).distinct())),
        case_stamp=_stamp_for(db, upcoming),
        plan=plan.stored(),
        created_at=now(),
    )
    frozen = select(literal(round_id), cases.c.position, cases.c.id).where(*chosen).order_by(cases.c.position)
    db.execute(round_cases.insert().from_select(["round_id", "position", "case_version"], frozen))
    count, trials, last = db.execute(
        select(func.count(), func.sum(cases.c.trials), func.max(cases.c.position)).where(*chosen)
    ).one()
    run_ids = []
    for (track, version), earlier in zip(upcoming.versions, sources, strict=True):
        tools = tools_of(version.spec)
        examples = {
            tool.name: case
            for tool in tools
            if tool.writes and (case := stored_cases.calling(db, upcoming.selection, tool.name))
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
            started_by=by,
            columns_read="[]",
            against_id=upcoming.against_id,
            **_UNSPENT,
        )
        _submit(db, "run", run_id, round_id, plan, plan.settings.budget, executor)
        added = [stored_cases.add_loose(db, case, plan.layout.fields) for case in extra]
        own = [
            {"round_id": round_id, "position": at, "case_version": version, "only_for_run": run_id}
            for at, version in enumerate(added, last + 1)
        ]
        insert_rows(db, round_cases, own)
        last += len(extra)
        for source in earlier:
            reuse.take(db, source, round_id, run_id)
        run_ids.append(run_id)
    return run_ids


def _stamp_for(db: Connection, upcoming: NextRound) -> str:
    """That of the benchmark's last round if only labels have changed since, so that the two rank together."""
    stamp, specs = stored_cases.stamp(db, upcoming.selection), [own.spec for _, own in upcoming.versions]
    earlier = select(rounds.c.id, rounds.c.case_stamp).where(
        rounds.c.benchmark_id == upcoming.benchmark.id,
        rounds.c.case_stamp.startswith(f"{stamp.split()[0]} "),
    )
    last = db.execute(earlier.order_by(rounds.c.id.desc())).first()
    if (
        last
        and last.case_stamp != stamp
        and corrections.has_these_cases(db, last.id, stamp, specs, upcoming.plan.layout)
    ):
        return str(last.case_stamp)
    return stamp


def _submit(
    db: Connection,
    kind: RunKind,
    run_id: int,
    round_id: int,
    plan: Plan,
    budget: float | None,
    executor: str | None,
) -> None:
    group = _budget_group(round_id)
    tasks.submit(
        db,
        kind,
        executor=executor,
        run_id=run_id,
        budget=budget,
        budget_group=group,
        most_takeovers=0 if plan.live else tasks.USUAL_TAKEOVERS,
    )


def _budget_group(round_id: int) -> str:
    return f"round {round_id}"


def repeat(
    db: Connection,
    of_round: Sequence[Run],
    plan: Plan,
    executor: str | None,
    by: str | None,
    kind: RunKind = "run",
) -> list[int]:
    """A new round with the same cases, and for each of these runs a new one of the same track version."""
    old_round = db.execute(select(rounds).where(rounds.c.id == of_round[0].round_id)).one()._asdict()
    old_id = old_round.pop("id")
    changed = {"plan": plan.stored(), "created_at": now(), "decision": None}
    round_id = insert_row(db, rounds, **old_round | changed)
    own = round_cases.c.round_id == old_id
    copy_rows(db, round_cases, own, round_cases.c.only_for_run.is_(None), round_id=round_id)
    run_ids = []
    for run in of_round:
        old_run = db.execute(select(runs).where(runs.c.id == run.id)).one()._asdict()
        del old_run["id"]
        fresh = {
            "round_id": round_id,
            "origin_id": None,
            "against_id": None,
            "started_by": by,
        }
        run_ids.append(insert_row(db, runs, **old_run | _UNSPENT | fresh))
        if kind == "run":
            decisions.take_up_the_rest(db, run_ids[-1])
            decisions.note_reached(db, run_ids[-1], 0)
        _submit(db, kind, run_ids[-1], round_id, plan, run.budget, executor)
        copy_rows(
            db,
            round_cases,
            own,
            round_cases.c.only_for_run == run.id,
            round_id=round_id,
            only_for_run=run_ids[-1],
        )
    return run_ids


def take_answers(
    db: Connection, source: Run, run_id: int, kept_metrics: Sequence[str], against: Run | None
) -> None:
    """Give a new run another's answers and reviews, and the scores of the metrics that stay the same."""
    db.execute(
        runs.update()
        .where(runs.c.id == run_id)
        .values(origin_id=source.answers_id, against_id=against and against.answers_id)
    )
    _take_conversations(db, source, run_id)
    copy_rows(db, cause_labels, cause_labels.c.run_id == source.id, run_id=run_id)
    is_kept = scores.c.metric.in_(kept_metrics) & (scores.c.status != "error")
    copy_rows(db, scores, scores.c.run_id == source.id, is_kept, run_id=run_id)


def catch_up(db: Connection, judging: Run, source: Run, plan: Plan) -> None:
    """Let a pairwise judge's run take what either side has answered since. Its rulings stay."""
    db.execute(rounds.update().where(rounds.c.id == judging.round_id).values(plan=plan.stored()))
    extent = {"total": source.summary.total, "not_asked": source.not_asked, "reached": source.reached}
    db.execute(runs.update().where(runs.c.id == judging.id).values(extent))
    db.execute(scores.delete().where(scores.c.run_id == judging.id, scores.c.status != "scored"))
    own = conversations.c.run_id == judging.id
    db.execute(conversations.delete().where(own, conversations.c.error.is_not(None)))
    db.execute(conversations.update().where(own).values(verdict=OPEN))
    db.execute(turns.delete().where(turns.c.run_id == judging.id, ~_is_held(turns, judging.id)))
    _take_conversations(db, source, judging.id)
    tasks.requeue(db, judging.task_id, None)
    tasks.request_stop(db, [judging.task_id])


def _take_conversations(db: Connection, source: Run, run_id: int) -> None:
    """Those that the run does not have yet."""
    copy_rows(db, turns, turns.c.run_id == source.id, ~_is_held(turns, run_id), run_id=run_id)
    is_new = (conversations.c.run_id == source.id) & ~_is_held(conversations, run_id)
    is_answered = conversations.c.error.is_(None)
    copy_rows(db, conversations, is_new, ~is_answered, run_id=run_id)
    copy_rows(db, conversations, is_new, is_answered, run_id=run_id, verdict=OPEN)


def _is_held(table: Table, run_id: int) -> ColumnElement[bool]:
    held = conversations.alias()
    return exists().where(held.c.run_id == run_id, same_key(held, table))


def reuse_scores(db: Connection, source: Run, run_id: int, reused: Sequence[Reuse]) -> None:
    for old_name, metric, name, rule in reused:
        value = scores.c.value
        passed = (value <= rule.threshold if rule.at_most else value >= rule.threshold) if rule else None
        own = (scores.c.run_id == source.id) & (scores.c.name == old_name) & (scores.c.status == "scored")
        copy_rows(
            db, scores, own, run_id=run_id, metric=metric, name=name, passed=passed, decides=rule is not None
        )


def set_budget(db: Connection, round_id: int, budget: float) -> None:
    tasks.set_budget(db, _budget_group(round_id), budget)


def has_outdated_cases(db: Connection, round_id: int) -> bool:
    """An edit or a removal takes a case's version out of its dataset."""
    own = (round_cases.c.round_id == round_id) & round_cases.c.only_for_run.is_(None)
    is_out = (round_cases.c.case_version == cases.c.id) & cases.c.dataset_id.is_(None)
    return bool(db.scalar(select(exists().where(own, is_out))))
