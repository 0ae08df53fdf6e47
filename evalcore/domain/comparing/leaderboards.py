"""Any number of runs against one baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from evalcore.domain.comparing.comparisons import Comparison
from evalcore.domain.metrics.metrics import Misfit
from evalcore.domain.runs.decisions import Decision
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.summaries import FieldTotal
from evalcore.domain.text import excerpt
from evalcore.domain.tracks.tracks import PAIRED_WITH, ModelTrack

Expense = Literal["cost", "latency"]

# A saving of under 2% does not make up for passing fewer cases.
_ABOUT_AS_MUCH = 1.02
# An opening that prompts share is left out if it has more words than this.
_SHORT_OPENING = 2


@dataclass(frozen=True, eq=False)
class Entry:
    run: Run
    name: str
    # Of its pass rate, over its decided cases.
    interval: tuple[float, float] | None
    cases: int
    # None for the baseline.
    comparison: Comparison | None
    fields: list[FieldTotal]

    @property
    def rate(self) -> float | None:
        """None too where it was stopped with only answers that came ahead of their turn."""
        return self.run.summary.pass_rate if self.cases else None

    @property
    def gain(self) -> float | None:
        return self.comparison.gain if self.comparison else 0

    @property
    def merit(self) -> tuple[float, bool, float]:
        """First the rate that it is sure of, as one with many errors may rest on only a few cases."""
        return -1 if self.rate is None else self.run.summary.least_rate, self.run.is_complete, self.rate or 0

    def expense(self, kind: Expense) -> float | None:
        """Dollars for a conversation, or the median milliseconds of an answer."""
        if kind == "cost":
            return self.run.summary.cost_of_one
        return None if self.run.has_old_times else self.run.summary.median_latency_ms


class Grid(NamedTuple):
    models: list[str]
    # Each prompt's name, and how it begins to differ from the others.
    prompts: list[tuple[str, str]]
    # By model and prompt.
    cells: dict[tuple[int, int], Entry]


class Milestone(NamedTuple):
    run: Run
    answered_at: datetime
    # Whether it had the baseline's cases and metrics.
    is_alike: bool


@dataclass(frozen=True)
class Leaderboard:
    # The baseline first.
    entries: list[Entry]
    history: list[Milestone]
    # By run id, whether the leader is ahead of it by more than chance. Of three or more finished, like runs.
    is_behind: dict[int, bool] = field(default_factory=dict)
    # How many unsure verdicts the narrowest of those leads may hang on.
    decisive_unsure: int = 0
    # The ids of each two runs whose times differ only because one waited for the other.
    queueing: set[frozenset[int]] = field(default_factory=set)

    @property
    def baseline(self) -> Run:
        return self.entries[0].run

    @property
    def comparisons(self) -> list[Comparison]:
        return [entry.comparison for entry in self.entries if entry.comparison]

    @property
    def has_corrections(self) -> bool:
        return any(comparison.has_corrections for comparison in self.comparisons)

    @property
    def has_old_price(self) -> bool:
        return any(comparison.has_old_price for comparison in self.comparisons)

    @property
    def decision(self) -> Decision | None:
        """Where these are the runs of one round's decision, and nothing has overtaken that."""
        runs = [entry.run for entry in self.entries]
        found = next(filter(None, (run.decision for run in runs)), None)
        if found is None or {run.id for run in runs} != {contender.run_id for contender in found.contenders}:
            return None
        return found if any(run.needs_anytime_tests for run in runs) and not found.is_withdrawn else None

    @property
    def ranked(self) -> list[Entry]:
        """Where their own pass rates do not tell, by their gains on the baseline."""
        if decision := self.decision:
            ranks = {contender.run_id: rank for rank, contender in enumerate(decision.ranked)}
            return sorted(self.entries, key=lambda entry: ranks[entry.run.id])
        if self.is_by_pass_rate:
            return sorted(self.entries, key=lambda entry: entry.merit, reverse=True)
        return sorted(self.entries, key=lambda entry: (entry.gain is None, -(entry.gain or 0)))

    @property
    def has_same_cases(self) -> bool:
        return len({entry.run.case_stamp for entry in self.entries}) == 1 or not any(
            own.added or own.removed or own.counts["edited"] for own in self.comparisons
        )

    @property
    def scored_unlike(self) -> list[Comparison]:
        """Empty where all are scorings of the same answers, which are meant to differ."""
        if all(comparison.is_of_metrics for comparison in self.comparisons):
            return []
        return [comparison for comparison in self.comparisons if comparison.unlike_metrics]

    @property
    def is_by_pass_rate(self) -> bool:
        """Whether the runs' own pass rates tell which is ahead."""
        return self.has_same_cases and any(entry.rate is not None for entry in self.entries)

    @property
    def leaders(self) -> list[Entry]:
        """Several in a tie. None where the runs give no ground to choose among them."""
        comparisons, (baseline, *candidates) = self.comparisons, self.entries
        if not candidates:
            return [baseline] if baseline.rate is not None else []
        if self.misfit or self.scored_unlike or all(comparison.is_of_metrics for comparison in comparisons):
            return []
        if decision := self.decision:
            return self.ranked[: decision.is_settled]
        outcomes = {entry: entry.comparison.leading_outcome for entry in candidates if entry.comparison}
        if len(candidates) == 1 and outcomes[candidates[0]] != "incomplete":
            gain = candidates[0].gain or 0
            return self.entries if gain == 0 else candidates if gain > 0 else [baseline]
        # The quicker run would seem to lead.
        if self.is_running:
            return []
        if self.is_by_pass_rate:
            first = self.ranked[0]
            return [entry for entry in self.ranked if entry.merit == first.merit and entry.rate]
        if all(outcome == "incomplete" for outcome in outcomes.values()):
            return []
        return [next((entry for entry in self.ranked if outcomes.get(entry) == "better"), baseline)]

    @property
    def is_running(self) -> bool:
        return any(entry.run.is_active for entry in self.entries)

    @property
    def has_clear_leader(self) -> bool:
        return bool(self.is_behind) and all(self.is_behind.values())

    @property
    def best_candidates_first(self) -> list[Comparison]:
        return [
            entry.comparison for entry in dict.fromkeys([*self.leaders, *self.ranked]) if entry.comparison
        ]

    @property
    def misfit(self) -> Misfit | None:
        found = [comparison.misfit for comparison in self.comparisons]
        return found[0] if found and all(found) else None

    @property
    def fields(self) -> dict[str, list[FieldTotal | None]]:
        """Each output field in each run, by its title. The most often wrong come first."""
        own = [{total.full_title: total for total in entry.fields} for entry in self.entries]
        rows = {title: [of_run.get(title) for of_run in own] for of_run in own for title in of_run}
        return dict(sorted(rows.items(), key=lambda row: -sum(total.wrong for total in row[1] if total)))

    def priced(self, kind: Expense) -> list[tuple[Entry, float, bool]]:
        """Each run with a known expense, and whether it is efficient: no other is as good on both counts."""
        known = [
            (entry, entry.rate, spent)
            for entry in self.entries
            if entry.rate is not None
            and (entry.run.is_complete or (entry.run.is_partial and not entry.run.summary.errors))
            and (spent := entry.expense(kind)) is not None
        ]
        # Where nothing differs in expense, as among free models, there is no trade to show.
        if not self.has_same_cases or len({spent for _, _, spent in known}) < 2:
            return []

        plotted = {entry.run.id for entry, _, _ in known}
        best_left_out = max((own.rate or 0 for own in self.entries if own.run.id not in plotted), default=0)

        def is_beaten(rate: float, spent: float) -> bool:
            """Or may be, by a run that is not plotted."""
            return best_left_out > rate or any(
                (other > rate and cost <= spent * _ABOUT_AS_MUCH) or (other == rate and cost < spent)
                for _, other, cost in known
            )

        return [
            (entry, spent, not is_beaten(rate, spent))
            for entry, rate, spent in sorted(known, key=lambda point: point[2])
        ]

    @property
    def grid(self) -> Grid | None:
        """Models against prompts, with several of each. Runs that share both get a row each."""
        specs = [(entry, entry.run.spec) for entry in self.entries if isinstance(entry.run.spec, ModelTrack)]
        prompts = list(dict.fromkeys((spec.system, spec.prompt) for _, spec in specs))
        models: list[str] = []
        cells: dict[tuple[int, int], Entry] = {}
        for entry, spec in specs:
            column, model = prompts.index((spec.system, spec.prompt)), spec.model.rpartition("/")[2]
            if model in models and (models.index(model), column) in cells:
                model = f"{model} ({entry.name})"
            models += [model] * (model not in models)
            cells[models.index(model), column] = entry
        names = [
            _prompt_name([entry.run.track for (_, at), entry in cells.items() if at == column])
            or f"Prompt {column + 1}"
            for column in range(len(prompts))
        ]
        if len(prompts) < 2 or len({spec.model for _, spec in specs}) < 2:
            return None
        return Grid(models, [*zip(names, _told_apart(prompts), strict=True)], cells)


def _prompt_name(tracks: Sequence[str]) -> str:
    """Of tracks that are named as pairs of a prompt and a model are."""
    names = {track.partition(PAIRED_WITH)[0] if PAIRED_WITH in track else "" for track in tracks}
    return names.pop() if len(names) == 1 else ""


def _told_apart(prompts: Sequence[tuple[str, str]]) -> list[str]:
    """Each prompt from the first word in which it differs from the others."""
    words = [
        f"{system} {'' if system and prompt == '{input}' else prompt}".split() for system, prompt in prompts
    ]
    shared = next((at for at, same in enumerate(zip(*words, strict=False)) if len(set(same)) > 1), 0)
    if shared <= _SHORT_OPENING:
        shared = 0
    return [f"{'…' * bool(shared)}{excerpt(' '.join(own[shared:]), 40)}" for own in words]


def comparison_of_round(of_round: Sequence[Run], runs: Sequence[Run]) -> list[Run]:
    """As `default_runs` gave it before anything else was scored again. `runs` are newest first.

    An earlier run gives way to a scoring of it that has the round's corrected expectations.
    """
    stamp, own = of_round[0].case_stamp, {run.answers_id for run in of_round}
    corrected = {run.answers_id: run for run in runs[::-1] if run.case_stamp == stamp}
    earlier = [
        run if run.is_pinned or run.case_stamp == stamp else corrected.get(run.id, run)
        for run in runs
        if run not in of_round and (run.is_pinned or (run.asks_track and run.id not in own))
    ]
    return default_runs([*of_round, *earlier])


def default_runs(runs: Sequence[Run], baseline: Run | None = None, candidate: Run | None = None) -> list[Run]:
    """The baseline and the candidates that a reader most likely wants. `runs` are newest first.

    That is a whole round, against the pinned run or else its first track. A round of one track is set
    against the run before it, of a published version if there is one.
    """
    counts = Counter(run.benchmark for run in runs)
    anchor = candidate or baseline or next((run for run in runs if counts[run.benchmark] > 1), runs[0])
    of_round = [run for run in runs if run.round_id == anchor.round_id]
    related = [run for run in runs if run.benchmark == anchor.benchmark and run.id != anchor.id]
    if baseline is None:
        pinned = [run for run in (*related, anchor) if run.is_pinned and run != candidate]
        earlier = sorted(
            (run for run in related if (run.answers_id, run.id) < (anchor.answers_id, anchor.id)),
            key=lambda run: (
                # Scored before its expectations were corrected, it only shows the correction.
                run.answers_id == anchor.answers_id and run.case_stamp != anchor.case_stamp,
                run.track != anchor.track,
                run.is_draft,
                -run.id,
            ),
        )
        mates = [run for run in of_round if run != candidate] if of_round[1:] else []
        # A scoring of the pinned answers stands for them, or they would be ranked against themselves.
        pinned = [next((run for run in mates if run.answers_id == own.answers_id), own) for own in pinned]
        if pinned == of_round:
            pinned = []
        baseline = next(iter([*pinned, *mates, *earlier]), anchor)
    others = [candidate] if candidate else of_round if of_round != [baseline] else related[:1]
    return [baseline, *(run for run in others if run.id != baseline.id)]
