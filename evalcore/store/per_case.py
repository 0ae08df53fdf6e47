"""A run's results as columns of numbers, which is what comparing needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Row, String, case, cast, func, select

from evalcore.domain.results import Verdict
from evalcore.domain.runs import Run
from evalcore.store.cases import holds_text
from evalcore.store.tables import OPEN, cases, conversations, round_cases, scores, turns

Floats = NDArray[np.float64]

VERDICTS: tuple[Verdict, ...] = ("pass", "fail", "error", "needs_review")
UNKNOWN = -1


def round_members(db: Connection, round_id: int) -> Sequence[Row[*tuple[Any, ...]]]:
    """Each case's position, id, version, fingerprint, trials, category and tags, but no automatic case."""
    names = ("case_id", "id", "fingerprint", "trials", "category", "tags")
    query = (
        select(round_cases.c.position, *(cases.c[name] for name in names))
        .join(cases)
        .where(round_cases.c.round_id == round_id, func.coalesce(round_cases.c.only_for_run, 0) == 0)
    )
    return db.execute(query.order_by(round_cases.c.position)).all()


def verdicts(db: Connection, run_id: int) -> list[Floats]:
    """Each conversation's position, and its verdict's place in VERDICTS."""
    return _columns(
        db, [conversations.c.position, _coded(conversations.c.verdict)], conversations.c.run_id == run_id
    )


def ruled_on(db: Connection, run_id: int) -> list[Floats]:
    """Of each conversation that the scorers decided: position, iteration, their verdict and the blind one."""
    own = (conversations.c.run_id == run_id) & (conversations.c.verdict != OPEN)
    codes = map(_coded, (conversations.c.scorer_verdict, conversations.c.blind_verdict))
    is_decided = conversations.c.scorer_verdict.in_(VERDICTS[:2])
    return _columns(db, [conversations.c.position, conversations.c.iteration, *codes], own & is_decided)


def values(db: Connection, run_id: int, name: str) -> list[Floats]:
    """Each score's position, value and weight."""
    wanted = (scores.c.run_id == run_id) & (scores.c.name == name) & scores.c.value.is_not(None)
    return _columns(db, [scores.c.position, scores.c.value, func.coalesce(scores.c.weight, 1)], wanted)


def usage(db: Connection, run_id: int, name: str) -> list[Floats]:
    """Each turn's position, and its cost or latency."""
    return _columns(db, [turns.c.position, func.coalesce(turns.c[name], UNKNOWN)], turns.c.run_id == run_id)


def holding(db: Connection, run: Run, search: str) -> Floats:
    """The positions of the cases that have a text, in themselves or in an answer."""
    in_case = (
        (round_cases.c.round_id == run.round_id)
        & (round_cases.c.case_version == cases.c.id)
        & holds_text(search)
    )
    in_answer = (turns.c.run_id == run.id) & turns.c.output.icontains(search.strip(), autoescape=True)
    return np.concatenate(
        [*_columns(db, [round_cases.c.position], in_case), *_columns(db, [turns.c.position], in_answer)]
    )


def _coded(verdict: ColumnElement[str]) -> ColumnElement[int]:
    return case({name: at for at, name in enumerate(VERDICTS)}, value=verdict, else_=UNKNOWN)


def _columns(
    db: Connection, columns: Sequence[ColumnElement[Any]], condition: ColumnElement[bool]
) -> list[Floats]:
    # One text for each column is read several times faster than a Python row for each result.
    joined = (func.aggregate_strings(cast(column, String), ",") for column in columns)
    texts: Sequence[str | None] = db.execute(select(*joined).where(condition)).one()
    return [np.fromstring(text, sep=",") if text else np.empty(0) for text in texts]
