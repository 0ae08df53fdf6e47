"""Whether one run took longer than another only because they waited for the same server."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evalcore.analysis.comparing.outcomes import Outcomes
from evalcore.analysis.statistics import Floats
from evalcore.domain.comparing.metric_changes import is_notably_longer
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.store import connections
from evalcore.store.database import Transaction

_QUICKEST, _AS_MANY_TOKENS = 0.02, 1.1
# One's own server may queue every call, and how long each run then waits is largely chance.
_BY_QUEUEING_ALONE = 2


def _shared_server(first: Run, second: Run) -> tuple[ModelTrack, ModelTrack] | None:
    """Their tracks, if they called one server in one round."""
    one, other = first.spec, second.spec
    if isinstance(one, ModelTrack) and isinstance(other, ModelTrack) and first.round_id == second.round_id:
        return (one, other) if (one.connection, one.base_url) == (other.connection, other.base_url) else None
    return None


def is_queueing(db: Transaction, sides: Sequence[Outcomes], *times: Floats) -> bool:
    runs = [side.run for side in sides]
    if not (tracks := _shared_server(*runs)):
        return False
    one, other = tracks
    faster, slower = sorted(own.mean() for own in times)
    if not is_notably_longer(slower, faster):
        return False
    saved = connections.by_name(db).get(one.connection or "")
    fewer, more = sorted((run.summary.tokens or 0) / max(1, run.summary.done) for run in runs)
    quickest = [np.quantile(own, _QUICKEST) for own in times]
    return bool(
        ((one.base_url or (saved and saved.address)) and slower < _BY_QUEUEING_ALONE * faster)
        or (one.model == other.model and 0 < more <= fewer * _AS_MANY_TOKENS)
        or not is_notably_longer(max(quickest), min(quickest))
    )


def queueing_pairs(db: Transaction, every: Sequence[Outcomes]) -> set[frozenset[int]]:
    """As the ids of their runs."""
    found = set()
    for sides in combinations(every, 2):
        # First, so that no other run's times are read.
        if _shared_server(*(side.run for side in sides)):
            times = [own[~np.isnan(own)] for own in (side.usage(db, "latency_ms") for side in sides)]
            if all(map(len, times)) and is_queueing(db, sides, *times):
                found.add(frozenset(side.run.id for side in sides))
    return found
