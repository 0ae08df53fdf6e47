"""Comparing runs: boards, their cases, the pinned baseline, the pairwise judge and reports."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evalcore.display.gates import gate_outcome
from evalcore.domain.comparing.comparisons import ChangedCase, Comparison, Gate, Pair
from evalcore.domain.errors import InputError
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.benchmarks import Estimate
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import Judge, ModelSpec
from evalcore.domain.value import Page
from evalcore.scorers import completed
from evalcore.scorers.judges.pairwise import PREFERENCE, USUAL_CRITERIA, Pairwise
from evalcore.store import rounds, runs
from evalcore.workspace.collector import in_bulk
from evalcore.workspace.comparing.changed_cases import changes_in_set_up, listed_cases, with_answers
from evalcore.workspace.datasets.documents import file_namer
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.runs.dispatch import Watcher
from evalcore.workspace.runs.runs import Runs, run_id_of
from evalcore.workspace.team.access import needs

if TYPE_CHECKING:
    import pandas as pd

    from evalcore.analysis.comparing.leaderboard import Analysis
    from evalcore.analysis.comparing.pairing import Filter
    from evalcore.formats.comparing.story import Screen


@needs("viewer", editor=("pin", "estimate_judging", "judge"))
class Comparing:
    def __init__(self, home: Home, all_runs: Runs) -> None:
        self._home = home
        self._database = home.database
        self._runs = all_runs

    def analyse(
        self, baseline: Run | int, *candidates: Run | int, by_metrics_alone: bool = False
    ) -> Analysis:
        """`by_metrics_alone` leaves people's verdicts out, for a candidate that nobody could review."""
        from evalcore.analysis.comparing.leaderboard import analyse

        with self._database.read() as db, in_bulk():
            first, *others = (runs.get(db, run_id_of(run)) for run in (baseline, *candidates))
            misfits = {first.id: self._runs.misfit(first) if others else None}
            misfits |= {run.id: self._runs.misfit(run) for run in others if misfits[first.id]}
            return analyse(db, first, others, misfits, by_metrics_alone=by_metrics_alone)

    def stamp(self, *of: Run) -> object:
        """Differs whenever an analysis of these runs could."""
        with self._database.read() as db:
            return runs.stamp(db, [run.id for run in of])

    def cases(
        self,
        analysis: Analysis,
        comparison: Comparison,
        wanted: Filter,
        offset: int = 0,
        size: int | None = None,
    ) -> Page[ChangedCase]:
        return listed_cases(self._database, analysis, comparison, wanted, offset, size)

    def answers(self, comparison: Comparison, listed: Sequence[ChangedCase]) -> Iterator[Pair]:
        return with_answers(self._database, comparison, listed)

    def set_up_changes(self, comparison: Comparison) -> dict[str, list[str]]:
        return changes_in_set_up(comparison)

    def pin(self, run: Run | int, is_pinned: bool = True) -> None:
        """Make a run the baseline that its benchmark's comparisons open with."""
        with self._database.write() as db:
            runs.pin(db, runs.get(db, run_id_of(run)), is_pinned)

    def estimate_judging(
        self, baseline: Run, candidate: Run, judge: Judge, criteria: str | None = None
    ) -> Estimate:
        estimate = self._runs.estimate_scoring(candidate, metrics=[_pairwise(baseline, judge, criteria)])
        # The judge is not asked about equal answers.
        return replace(estimate, is_limit=True)

    def judge(
        self,
        baseline: Run | int,
        candidate: Run | int,
        judge: Judge,
        criteria: str | None = None,
        watcher: Watcher | None = None,
    ) -> None:
        """Have a judge pick the better answers. Comparisons of the two runs then carry its result."""
        first, second = self._runs.get(baseline), self._runs.get(candidate)
        if first.status != "finished" or second.status != "finished":
            raise InputError("The answers can be judged when both runs have finished.")
        metric = without_query_keys(self._home, _pairwise(first, judge, criteria))
        self._home.access.require_allowed_destinations(metric)
        with self._database.write() as db:
            alike = (
                run
                for run in runs.judging(db, first, second)
                if run.plan.metrics[0].options | {"against": first.id} == metric.options
            )
            if (earlier := next(alike, None)) and not earlier.is_active:
                rounds.catch_up(db, earlier, second, earlier.plan.but(metrics=(metric,)))
        # The same question again goes on where it stopped, and is not paid for twice.
        if earlier:
            self._runs.resume(earlier, watcher=watcher)
        else:
            self._runs.score_again(second, metrics=[metric], watcher=watcher, against=first)

    def report(
        self,
        baseline: Run | int,
        *candidates: Run | int,
        file_format: str = "html",
        with_text: bool = True,
        fail_on: Gate | None = None,
        fail_under: float | None = None,
    ) -> bytes:
        """As html, md, xlsx or csv. Without text, it has no inputs, answers, reasons or prompts."""
        from evalcore.workspace.comparing.reporting import report

        analysis = self.analyse(baseline, *candidates)
        gate = gate_outcome(analysis.board, fail_on, fail_under)
        return report(self._home, analysis, file_format, with_text, file_namer(self._home), gate)

    def story(self, analysis: Analysis) -> list[Screen]:
        from evalcore.workspace.comparing.reporting import screens

        return screens(self._home, analysis, file_namer(self._home))

    def frame(self, baseline: Run | int, *candidates: Run | int) -> pd.DataFrame:
        """A row for each case and candidate, regressions first, as in the CSV report."""
        import pandas as pd

        from evalcore.workspace.comparing.reporting import case_records

        records = case_records(self._home, self.analyse(baseline, *candidates), file_namer(self._home))
        return pd.DataFrame([record | {"flaky": record["flaky"] == "yes"} for record in records])

    def junit(
        self, analysis: Analysis, gate: Gate | None = None, least_pass_rate: float | None = None
    ) -> bytes:
        from evalcore.workspace.comparing.reporting import gate_results

        return gate_results(self._database, analysis, gate, least_pass_rate, file_namer(self._home))


def _pairwise(baseline: Run, judge: Judge, criteria: str | None) -> MetricSpec:
    options = {
        "judge": ModelSpec.parse(judge, "The judge"),
        "against": baseline.id,
        "criteria": (criteria or "").strip() or USUAL_CRITERIA,
    }
    return completed(MetricSpec(name=PREFERENCE, type=Pairwise.key, options=options))
