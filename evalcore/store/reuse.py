"""Answers of earlier runs that a new round need not pay for again."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, case, exists, func, literal, select

from evalcore.domain.runs.benchmarks import Plan
from evalcore.domain.tracks.connections import Price
from evalcore.domain.tracks.tracks import LOCAL_PREFIX, ModelTrack, RecordedTrack, TrackSpec, parse_track
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import corrections
from evalcore.store.cases import Selection
from evalcore.store.inserting import copy_rows
from evalcore.store.positions import same_key
from evalcore.store.pricing import price_change, repriced
from evalcore.store.reviews import IS_REVIEWED
from evalcore.store.tables import OPEN, cases, conversations, round_cases, rounds, runs, scores, turns

# Older runs only fill what newer ones lack, as when those stopped early.
_MOST_SOURCES = 5


class Source(NamedTuple):
    run_id: int
    round_id: int
    created_at: datetime
    # The metrics whose scores still hold.
    kept: list[str]
    # False where it stopped early, and so holds reused answers that it never scored.
    is_scored: bool
    # Recorded answers are free, so only what people said of them is worth taking.
    is_for_reviews: bool
    # The price then and now, where it has changed.
    prices: tuple[Price, Price] | None
    # By its version then, the present one of each case that only has new labels.
    relabelled: Mapping[int, int] = {}


def sources(db: Connection, track_id: int, spec: TrackSpec, plan: Plan) -> list[Source]:
    """The track's runs that were asked the same in the same way, newest first."""
    is_recorded = isinstance(spec, RecordedTrack)
    if not (is_recorded or (isinstance(spec, ModelTrack) and _is_repeatable(spec, plan))):
        return []
    names = (runs.c.id, runs.c.origin_id, runs.c.round_id, runs.c.spec, runs.c.not_asked)
    query = (
        select(*names, rounds.c.plan, rounds.c.created_at, rounds.c.case_stamp)
        .join(rounds)
        .where(runs.c.track_id == track_id, runs.c.against_id.is_(None))
    )
    metric_set, found = MetricSet.of(plan), dict[int, Source]()
    rows = db.execute(query.order_by(runs.c.id)).all()
    stamps = {row.id: row.case_stamp for row in rows}
    of_samples = set()
    for row in rows:
        if (then := Plan.model_validate_json(row.plan)).settings.sample:
            of_samples.add(row.id)
        # Taking failures that were asked again, and not the passes, would raise the pass rate.
        if (
            then.of_chosen_cases
            or parse_track(json.loads(row.spec)) != spec
            or _asking(spec, then) != _asking(spec, plan)
        ):
            continue
        old, new = then.price_for(spec), plan.price_for(spec)
        prices = price_change(old, new)
        if old != new and not prices:
            continue
        kept = metric_set.kept_from(MetricSet.of(then))
        source = Source(row.id, row.round_id, row.created_at, kept, not row.not_asked, is_recorded, prices)
        if row.origin_id is None:
            found[row.id] = source
        elif (first := found.get(row.origin_id)) and (
            is_recorded or len(source.kept) >= len(first.kept) or row.case_stamp != stamps[first.run_id]
        ):
            # It has the newest reviews, and as many scores that hold or else corrected expectations.
            found[row.origin_id] = source._replace(created_at=first.created_at)
    newest = [*found.values()][::-1][:_MOST_SOURCES]
    if is_recorded:
        # Beyond the last whole run lie only reviews that it has taken, or that were taken back.
        whole = (at for at, source in enumerate(newest) if source.run_id not in of_samples)
        newest = newest[: next(whole, _MOST_SOURCES) + 1]
    return [
        source._replace(relabelled=corrections.relabelled(db, source.round_id, [spec], plan.layout))
        for source in newest
    ]


def counts(db: Connection, selection: Selection, given: Sequence[Source]) -> list[int]:
    """How many of the selected cases each adds to those before it."""
    totals = [0, *(_count(db, selection, given[: at + 1]) for at in range(len(given)))]
    return [after - before for before, after in pairwise(totals)]


def _count(db: Connection, selection: Selection, given: Sequence[Source]) -> int:
    answered = (
        select(_as_it_is_now(round_cases.c.case_version, given))
        .join(runs, runs.c.round_id == round_cases.c.round_id)
        .join(conversations, conversations.c.run_id == runs.c.id)
        .where(runs.c.id.in_([source.run_id for source in given]), *_is_taken(round_cases.c.position, given))
    )
    query = select(func.count()).where(*selection.conditions(), cases.c.id.in_(answered))
    return db.execute(query).scalar_one()


def take(db: Connection, source: Source, round_id: int, run_id: int) -> None:
    """Those that the run does not have yet. They wait, as open conversations, for their turn to be scored."""
    then, now = round_cases.alias(), round_cases.alias()
    wanted = [
        conversations.c.run_id == source.run_id,
        then.c.round_id == source.round_id,
        *_is_taken(then.c.position, [source]),
        now.c.round_id == round_id,
        now.c.case_version == _as_it_is_now(then.c.case_version, [source]),
    ]
    place = {"run_id": run_id, "position": now.c.position}

    def lacks(table: Table) -> ColumnElement[bool]:
        held = table.alias()
        return ~exists().where(held.c.run_id == run_id, held.c.position == now.c.position)

    def new_rows(table: Table) -> list[ColumnElement[bool]]:
        return [*wanted, lacks(turns), table.c.run_id == source.run_id, same_key(table, conversations)]

    unscored = {"verdict": OPEN, "scorer_verdict": OPEN, "blind_verdict": None}
    copy_rows(db, conversations, *wanted, lacks(conversations), **unscored, **place)
    is_kept = scores.c.metric.in_(source.kept) & (scores.c.status != "error")
    copy_rows(db, scores, *new_rows(scores), is_kept, **place)
    # Last, as their absence is what tells this source's conversations from a newer one's.
    first = func.coalesce(turns.c.first_answered_at, literal(source.created_at, rounds.c.created_at.type))
    cost = repriced(*source.prices) if source.prices else turns.c.cost
    copy_rows(db, turns, *new_rows(turns), first_answered_at=first, cost=cost, **place)


def _as_it_is_now(version: ColumnElement[int], given: Sequence[Source]) -> ColumnElement[int]:
    if not (newer := {old: new for source in given for old, new in source.relabelled.items()}):
        return version
    # The first test spares all other cases the long list.
    return case((version.in_(newer), case(newer, value=version)), else_=version)


def _is_taken(position: ColumnElement[int], given: Sequence[Source]) -> list[ColumnElement[bool]]:
    reviewed = [IS_REVIEWED] if any(source.is_for_reviews for source in given) else []
    return [conversations.c.position == position, conversations.c.error.is_(None), *reviewed]


def _is_repeatable(spec: ModelTrack, plan: Plan) -> bool:
    """A tool's server and a model's folder may have changed unseen."""
    is_folder = spec.is_local and Path(spec.model.removeprefix(LOCAL_PREFIX)).expanduser().is_dir()
    has_server = any(tool.request for tool in spec.tools)
    return plan.settings.iterations == 1 and not (plan.live or is_folder or has_server)


def _asking(spec: TrackSpec, plan: Plan) -> object:
    if not isinstance(spec, ModelTrack):
        return plan.layout
    return plan.settings.on_answers, plan.layout, plan.live, plan.servers.get(spec.connection or "")
