"""Cases at random: a sample, and the order in which a round takes them.

Each case's lot comes from the seed and its id alone, so adding or moving cases leaves the others' as it was.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, select

from evalcore.domain.runs.runs import Run
from evalcore.store.tables import cases, round_cases


def sample(db: Connection, chosen: Sequence[ColumnElement[bool]], size: int, seed: int) -> list[int]:
    """The versions of so many cases, in proportion to their categories."""
    rows = db.execute(select(cases.c.category, cases.c.case_id, cases.c.id).where(*chosen)).all()
    groups: defaultdict[str, list[tuple[bytes, int]]] = defaultdict(list)
    for category, case_id, version in rows:
        groups[category].append((_lot(f"sample {seed} {case_id}"), version))
    # With the categories one after the other, every so-manieth case gives each its share, rounded up or down.
    names = sorted(groups, key=lambda name: _lot(f"category {seed} {name}"))
    drawn, before = [], 0
    for name in names:
        after = before + len(groups[name])
        count = after * size // len(rows) - before * size // len(rows)
        drawn += [version for _, version in sorted(groups[name])[:count]]
        before = after
    return drawn


def in_order(case_ids: Sequence[str], seed: int) -> list[int]:
    """Their indexes, in the order in which they are asked."""
    lots = [_lot(f"order {seed} {case_id}") for case_id in case_ids]
    return sorted(range(len(lots)), key=lots.__getitem__)


def positions_of(db: Connection, run: Run) -> tuple[list[int], list[int]]:
    """Of its automatic cases, and of the round's cases in their order."""
    own = round_cases.c.round_id == run.round_id
    automatic = db.scalars(select(round_cases.c.position).where(own, round_cases.c.only_for_run == run.id))
    query = select(round_cases.c.position, cases.c.case_id).join(cases)
    rows = db.execute(query.where(own, round_cases.c.only_for_run.is_(None))).all()
    order = in_order([case_id for _, case_id in rows], run.plan.settings.seed)
    return sorted(automatic), [rows[index][0] for index in order]


def _lot(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()
