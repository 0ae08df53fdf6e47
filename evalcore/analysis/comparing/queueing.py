"""Whether one run took longer than another only because they waited for the same server."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evalcore.analysis.comparing.outcomes import Outcomes
from evalcore.analysis.statistics import Floats
from evalcore.domain.comparing.metric_changes import is_notably_longer
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.store import connections
from evalcore.store.database import Transaction

_QUICKEST, _AS_MANY_TOKENS = 0.02, 1.1
# One's own server may queue every call, and how long each run then waits is largely chance.
_BY_QUEUEING_ALONE = 2


def is_queueing(db: Transaction, sides: Sequence[Outcomes], *times: Floats) -> bool:
    first, second = runs = [side.run for side in sides]
    one, other = first.spec, second.spec
    if not (
        isinstance(one, ModelTrack)
        and isinstance(other, ModelTrack)
        and (first.round_id, one.connection, one.base_url)
        == (second.round_id, other.connection, other.base_url)
    ):
        return False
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
    times = {
        side: known
        for side in every
        if side.run.summary.median_latency_ms is not None
        and len(known := (own := side.usage(db, "latency_ms"))[~np.isnan(own)])
    }
    return {
        frozenset(side.run.id for side in sides)
        for sides in combinations(times, 2)
        if is_queueing(db, sides, *map(times.__getitem__, sides))
    }
