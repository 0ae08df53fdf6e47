"""A run's results as columns of numbers, which is what comparing needs."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Select, String, and_, case, cast, func, select

from evalcore.domain.datasets.cases import Case
from evalcore.domain.runs.results import Verdict
from evalcore.domain.runs.runs import Run
from evalcore.store import datasets
from evalcore.store.cases import holds_text
from evalcore.store.inserting import chunks
from evalcore.store.searching import in_answer
from evalcore.store.summaries import IS_UNSURE
from evalcore.store.tables import OPEN, cases, conversations, round_cases, scores, turns

Floats = NDArray[np.float64]

VERDICTS: tuple[Verdict, ...] = ("pass", "fail", "error", "needs_review")
UNKNOWN = -1

_present = cases.alias("present")


def _of_members(db: Connection, round_id: int, *columns: ColumnElement[Any]) -> Select[Any]:
    is_successor = and_(
        cases.c.dataset_id.is_(None),
        _present.c.dataset_id == datasets.behind_round(db, round_id)[0],
        _present.c.case_id == cases.c.case_id,
        _present.c.fingerprint == cases.c.fingerprint,
    )
    own = (round_cases.c.round_id == round_id) & (func.coalesce(round_cases.c.only_for_run, 0) == 0)
    return select(*columns).select_from(round_cases.join(cases).outerjoin(_present, is_successor)).where(own)


def _as_now(name: str) -> ColumnElement[str]:
    """So that labels and columns count which were added after the run."""
    return func.coalesce(_present.c[name], cases.c[name])


def round_members(db: Connection, round_id: int) -> tuple[list[Floats], list[list[str]]]:
    """The cases' positions, versions and trials; and their ids, fingerprints, categories and tags.

    In no certain order, and with no automatic case.
    """
    numbers = _joined([round_cases.c.position, cases.c.id, cases.c.trials], ",")
    # No text that was stored earlier can hold it.
    separator = f"<{secrets.token_hex(6)}>"
    texts = _joined([cases.c.case_id, cases.c.fingerprint, _as_now("category"), _as_now("tags")], separator)
    found = db.execute(_of_members(db, round_id, *numbers, *texts)).one()
    return list(map(_numbers, found[: len(numbers)])), [
        text.split(separator) for text in found[len(numbers) :]
    ]


def in_order(db: Connection, round_id: int) -> Iterator[Case]:
    query = _of_members(db, round_id, _as_now("body")).order_by(round_cases.c.position)
    return map(Case.model_validate_json, db.scalars(query))


def contents(db: Connection, round_id: int) -> tuple[list[str], list[str], dict[str, dict[int, str]]]:
    """In the order of the cases: what each asks and expects, and their other columns' values by name."""
    inputs: list[str] = []
    expected: list[str] = []
    columns: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for at, held in enumerate(in_order(db, round_id)):
        inputs.append("\n".join(step.question for step in held.steps))
        expected.append(next(iter(held.steps[-1].expected.answers), ""))
        for name, value in held.columns.items():
            columns[name][at] = value
    return inputs, expected, columns


def verdicts(db: Connection, run_id: int, column: str = "verdict") -> list[Floats]:
    """Each conversation's position, and its verdict's place in VERDICTS."""
    return _columns(
        db, [conversations.c.position, _coded(conversations.c[column])], conversations.c.run_id == run_id
    )


def ruled_on(db: Connection, run_id: int) -> list[Floats]:
    """Of each conversation that the scorers decided: position, iteration, and their verdict, the blind one
    and the person's."""
    own = (conversations.c.run_id == run_id) & (conversations.c.verdict != OPEN)
    codes = (_coded(conversations.c[f"{whose}_verdict"]) for whose in ("scorer", "blind", "person"))
    is_decided = conversations.c.scorer_verdict.in_(VERDICTS[:2])
    return _columns(db, [conversations.c.position, conversations.c.iteration, *codes], own & is_decided)


def overruled(db: Connection, run_id: int) -> Floats:
    """The positions at which a person gave another verdict than the scorers."""
    differs = conversations.c.person_verdict != conversations.c.scorer_verdict
    return _columns(db, [conversations.c.position], (conversations.c.run_id == run_id) & differs)[0]


def unsure(db: Connection, run_id: int, verdict: Verdict) -> Floats:
    """The position of each conversation that has this verdict from a local model in doubt."""
    own = (conversations.c.run_id == run_id) & (conversations.c.verdict == verdict)
    return _columns(db, [conversations.c.position], own & IS_UNSURE)[0]


def outputs(db: Connection, run_id: int, positions: Sequence[int]) -> Iterator[list[str]]:
    """What was answered and called at each position, in no order of iterations."""
    for chunk in chunks(positions):
        found: defaultdict[int, list[str]] = defaultdict(list)
        query = select(turns.c.position, turns.c.output + func.coalesce(turns.c.tool_calls, "")).where(
            turns.c.run_id == run_id, turns.c.position.in_(chunk)
        )
        for position, output in db.execute(query).all():
            found[position].append(output)
        yield from (sorted(found[position]) for position in chunk)


def values(db: Connection, run_id: int, name: str) -> list[Floats]:
    """Each score's position, value and weight."""
    wanted = (scores.c.run_id == run_id) & (scores.c.name == name) & scores.c.value.is_not(None)
    return _columns(db, [scores.c.position, scores.c.value, func.coalesce(scores.c.weight, 1)], wanted)


def texts(db: Connection, run_id: int, name: str) -> list[tuple[int, str]]:
    """Each score's position and text."""
    wanted = (scores.c.run_id == run_id) & (scores.c.name == name) & scores.c.text.is_not(None)
    query = select(scores.c.position, scores.c.text).where(wanted).order_by(scores.c.position)
    return [(position, text) for position, text in db.execute(query)]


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
    said = (turns.c.run_id == run.id) & in_answer(search)
    return np.concatenate(
        [*_columns(db, [round_cases.c.position], in_case), *_columns(db, [turns.c.position], said)]
    )


def _coded(verdict: ColumnElement[str]) -> ColumnElement[int]:
    return case({name: at for at, name in enumerate(VERDICTS)}, value=verdict, else_=UNKNOWN)


def _columns(
    db: Connection, columns: Sequence[ColumnElement[Any]], condition: ColumnElement[bool]
) -> list[Floats]:
    return list(map(_numbers, db.execute(select(*_joined(columns, ",")).where(condition)).one()))


def _joined(columns: Sequence[ColumnElement[Any]], separator: str) -> list[ColumnElement[str]]:
    """One text for each column is read several times faster than a Python row for each result."""
    return [func.aggregate_strings(cast(column, String), separator) for column in columns]


def _numbers(text: str | None) -> Floats:
    return np.fromstring(text, sep=",") if text else np.empty(0)
