"""Any number of runs against one baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from evalcore.domain.comparisons import OUTCOME_WORDS, Comparison
from evalcore.domain.figures import UNKNOWN, in_unit, percent
from evalcore.domain.runs import Run
from evalcore.domain.text import count_of, excerpt
from evalcore.domain.tracks import ModelTrack

Expense = Literal["cost", "latency"]

# A saving of under 2% does not make up for passing fewer cases.
_ABOUT_AS_MUCH = 1.02


@dataclass(frozen=True, eq=False)
class Entry:
    run: Run
    name: str
    # Of its pass rate, over its decided cases.
    interval: tuple[float, float] | None
    cases: int
    # None for the baseline.
    comparison: Comparison | None

    @property
    def rate(self) -> float | None:
        return self.run.summary.pass_rate

    @property
    def interval_text(self) -> str:
        return " to ".join(map(percent, self.interval)) if self.interval else "–"

    @property
    def standing(self) -> str:
        return OUTCOME_WORDS[self.comparison.leading_outcome] if self.comparison else "Baseline"

    def expense_text(self, kind: Expense) -> str:
        spent = self.expense(kind)
        return UNKNOWN if spent is None else in_unit(spent, "dollars" if kind == "cost" else "milliseconds")

    def expense(self, kind: Expense) -> float | None:
        """Dollars for a conversation, or the median milliseconds of an answer."""
        summary = self.run.summary
        if kind == "latency":
            return summary.median_latency_ms
        return summary.cost / summary.done if summary.cost is not None and summary.done else None


class Grid(NamedTuple):
    models: list[str]
    prompts: list[str]
    # By model and prompt.
    cells: dict[tuple[int, int], Entry]

    def shade(self, entry: Entry) -> float:
        """From 0 to 1. It spans 20 points at least, so that close rates look close."""
        rates = [one.rate for one in self.cells.values() if one.rate is not None]
        if entry.rate is None:
            return 0
        return 1 - 0.9 * (max(rates) - entry.rate) / max(0.2, max(rates) - min(rates))


class Milestone(NamedTuple):
    run: Run
    answered_at: datetime
    # Whether it had the baseline's cases and metrics.
    is_alike: bool


@dataclass(frozen=True)
class Board:
    # The baseline first.
    entries: list[Entry]
    history: list[Milestone]

    @property
    def baseline(self) -> Run:
        return self.entries[0].run

    @property
    def comparisons(self) -> list[Comparison]:
        return [entry.comparison for entry in self.entries if entry.comparison]

    @property
    def ranked(self) -> list[Entry]:
        """A run with errors or unfinished cases comes last, as its rate may rest on only a few."""
        return sorted(
            self.entries, key=lambda one: (one.rate is None, not one.run.is_complete, -(one.rate or 0))
        )

    @property
    def caveat(self) -> str:
        if len({entry.run.case_stamp for entry in self.entries}) == 1:
            return ""
        return (
            "These runs did not have the same cases, so their own pass rates do not compare. "
            "The verdicts use only the cases that they share."
        )

    @property
    def sentence(self) -> str:
        if len(self.comparisons) == 1:
            return self.comparisons[0].sentence
        first = self.ranked[0]
        if first.rate is None and not any(one.preference for one in self.comparisons):
            return "No case is decided yet."
        if not self.comparisons:
            left_out = first.run.summary.left_out
            return (
                f"{first.name} passes {percent(first.rate)} (95% interval {first.interval_text}, "
                f"over {count_of(first.cases, 'case')}).{left_out and f' Not counted: {left_out}.'}"
            )
        outcomes = Counter(comparison.leading_outcome for comparison in self.comparisons)
        words = {
            "better": "better",
            "worse": "worse",
            "no_clear_difference": "not clearly different",
            "incomplete": "incomplete",
        }
        tally = ", ".join(
            f"{count} {words[outcome]}"
            for outcome, count in sorted(outcomes.items(), key=lambda one: [*words].index(one[0]))
        )
        against = f"Against the baseline ({self.entries[0].name}): {tally}."
        if self.caveat or first.rate is None or not first.run.is_complete:
            return against
        complete = [entry for entry in self.entries if entry.run.is_complete]
        leaders = [entry.name for entry in complete if entry.rate == first.rate]
        among = "" if len(complete) == len(self.entries) else " among the complete runs"
        verb = "has" if len(leaders) == 1 else "share"
        return (
            f"{' and '.join(leaders)} {verb} the highest pass rate{among}, {percent(first.rate)}. {against}"
        )

    def priced(self, kind: Expense) -> list[tuple[Entry, float, bool]]:
        """Each run with a known expense, and whether it is efficient: no other is as good on both counts."""
        known = [
            (entry, entry.rate, spent)
            for entry in self.entries
            if entry.rate is not None and entry.run.is_complete and (spent := entry.expense(kind)) is not None
        ]
        # Where nothing differs in expense, as among free models, there is no trade to show.
        if len({spent for _, _, spent in known}) < 2:
            return []

        def is_beaten(rate: float, spent: float) -> bool:
            return any(
                (other > rate and cost <= spent * _ABOUT_AS_MUCH) or (other == rate and cost < spent)
                for _, other, cost in known
            )

        return [
            (entry, spent, not is_beaten(rate, spent))
            for entry, rate, spent in sorted(known, key=lambda one: one[2])
        ]

    @property
    def grid(self) -> Grid | None:
        """Models against prompts. Runs that share both each get a row of their own."""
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
        return Grid(models, _told_apart(prompts), cells) if len(cells) > 1 else None


def _told_apart(prompts: Sequence[tuple[str, str]]) -> list[str]:
    """Each prompt from the first word in which it differs from the others."""
    words = [
        f"{system} {'' if system and prompt == '{input}' else prompt}".split() for system, prompt in prompts
    ]
    shared = next((at for at, same in enumerate(zip(*words, strict=False)) if len(set(same)) > 1), 0)
    return [f"{'…' * bool(shared)}{excerpt(' '.join(one[shared:]), 40)}" for one in words]


def default_runs(runs: Sequence[Run], baseline: Run | None = None, candidate: Run | None = None) -> list[Run]:
    """The baseline and the candidates that a reader most likely wants. `runs` are newest first.

    That is a whole round, against the pinned run or else its first track. A round of one track is set
    against the run before it.
    """
    anchor = candidate or baseline or runs[0]
    of_round = [run for run in runs if run.round_id == anchor.round_id]
    related = [run for run in runs if run.benchmark == anchor.benchmark and run.id != anchor.id]
    if baseline is None:
        pinned = [run for run in (*related, anchor) if run.is_pinned and run != candidate]
        earlier = sorted(
            (run for run in related if run.id < anchor.id),
            key=lambda run: (run.track != anchor.track, -run.id),
        )
        mates = [run for run in of_round if run != candidate] if of_round[1:] else []
        if pinned == of_round:
            pinned = []
        baseline = next(iter([*pinned, *mates, *earlier]), anchor)
    others = [candidate] if candidate else of_round if of_round != [baseline] else related[:1]
    return [baseline, *(run for run in others if run.id != baseline.id)]
