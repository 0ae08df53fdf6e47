"""Reading what changed between two runs, for pages and reports alike."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from evalcore.display.differences import set_up_changes
from evalcore.domain.comparing.comparisons import ChangedCase, Comparison, Pair
from evalcore.domain.value import Page
from evalcore.scorers import completed
from evalcore.scorers.metric_set import MetricSet
from evalcore.store import results
from evalcore.store.database import Database
from evalcore.store.inserting import chunks

if TYPE_CHECKING:
    from evalcore.analysis.comparing.leaderboard import Analysis
    from evalcore.analysis.comparing.pairing import Filter

_CASES_AT_ONCE = 500


def listed_cases(
    database: Database,
    analysis: Analysis,
    comparison: Comparison,
    wanted: Filter,
    offset: int = 0,
    size: int | None = None,
) -> Page[ChangedCase]:
    with database.read() as db:
        return analysis.pairings[comparison.candidate.id].listed(db, wanted, offset, size)


def with_answers(database: Database, comparison: Comparison, listed: Sequence[ChangedCase]) -> Iterator[Pair]:
    """Each case with its conversations in the baseline and in the candidate."""
    for part in chunks(listed, _CASES_AT_ONCE):
        with database.read() as db:
            before = results.by_position(db, comparison.baseline, [case.baseline_position for case in part])
            after = results.by_position(db, comparison.candidate, [case.candidate_position for case in part])
        yield from ((case, before[case.baseline_position], after[case.candidate_position]) for case in part)


def changes_in_set_up(comparison: Comparison) -> dict[str, list[str]]:
    old, new = (
        [
            completed(spec).but(version=spec.version)
            for name, spec in MetricSet(run.plan.metrics).specs.items()
            if name in comparison.unlike_metrics
        ]
        for run in (comparison.baseline, comparison.candidate)
    )
    return set_up_changes(comparison.baseline, comparison.candidate, (old, new))
