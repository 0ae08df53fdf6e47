"""Any number of runs against one baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from evalcore.domain.comparisons import Comparison, Gate
from evalcore.domain.figures import UNKNOWN, in_unit, percent
from evalcore.domain.metric_changes import OUTCOME_WORDS, Outcome, is_notably_longer
from evalcore.domain.metrics import Misfit
from evalcore.domain.runs import Run
from evalcore.domain.summaries import FieldTotal
from evalcore.domain.text import count_of, excerpt, listed
from evalcore.domain.tracks import PAIRED_WITH, ModelTrack

Expense = Literal["cost", "latency"]

# A saving of under 2% does not make up for passing fewer cases.
_ABOUT_AS_MUCH = 1.02
_NOTABLY_MORE = 1.2
_NAMED_RIVALS = 3
# In words. It takes less room than it would save.
_SHORT_OPENING = 2
_TALLIED: dict[Outcome, str] = {
    "better": "better",
    "worse": "worse",
    "no_clear_difference": "not clearly different",
    "incomplete": "incomplete",
}
_SAVINGS: dict[Expense, str] = {"cost": "cheapest", "latency": "fastest"}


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
    # Each prompt's name, and how it begins to differ from the others.
    prompts: list[tuple[str, str]]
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
    # By run id, whether the leader is ahead of it by more than chance. Of three or more complete, like runs.
    is_behind: dict[int, bool] = field(default_factory=dict)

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
        if len({entry.run.case_stamp for entry in self.entries}) > 1:
            return (
                "These runs did not have the same cases, so their own pass rates do not compare. "
                "The verdicts use only the cases that they share."
            )
        unlike = [one for one in self.comparisons if one.unlike_metrics]
        if not unlike or all(one.is_of_metrics for one in self.comparisons):
            return ""
        return (
            f"Not scored as the baseline was: {listed([one.names[1] for one in unlike])}. "
            "A gap may come from the metrics, so score them again with the same ones."
        )

    @property
    def misfit(self) -> Misfit | None:
        found = [one.misfit for one in self.comparisons]
        return found[0] if found and all(found) else None

    @property
    def sentence(self) -> str:
        if len(self.comparisons) == 1 or self.misfit:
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
        return f"{self._lead} {self._advice}".strip() or self._tally

    @property
    def details(self) -> str:
        """What backs up the sentence of several candidates."""
        return self._tally if self.comparisons[1:] and self._lead and not self.misfit else ""

    def gate_outcome(self, gate: Gate | None, least_pass_rate: float | None) -> tuple[bool, str] | None:
        if gate is None and least_pass_rate is None:
            return None
        objections = dict.fromkeys(one.objection(gate, least_pass_rate) for one in self.comparisons)
        if failed := " ".join(filter(None, objections)):
            return False, f"The gate failed. {failed}"
        met = [
            {"regression": "no case regressed", "worse": "no candidate is clearly worse", None: ""}[gate],
            "" if least_pass_rate is None else f"at least {least_pass_rate:.1%} pass",
        ]
        return True, f"The gate passed: {' and '.join(filter(None, met))}."

    def standing_of(self, entry: Entry) -> str:
        """Against the run with the highest pass rate."""
        if entry.run.id not in self.is_behind:
            return "Highest" if self.is_behind else ""
        return "▼ Clearly behind" if self.is_behind[entry.run.id] else "Too close to call"

    @property
    def _tally(self) -> str:
        outcomes = Counter(comparison.leading_outcome for comparison in self.comparisons)
        tally = ", ".join(
            f"{outcomes[outcome]} {words}" for outcome, words in _TALLIED.items() if outcomes[outcome]
        )
        doubt = " They were not all scored alike." * any(one.unlike_metrics for one in self.comparisons)
        return f"Against the baseline ({self.entries[0].name}): {tally}.{doubt}"

    @property
    def _lead(self) -> str:
        first = self.ranked[0]
        if self.caveat or first.rate is None or not first.run.is_complete:
            return ""
        complete = [entry for entry in self.entries if entry.run.is_complete]
        leaders = [entry.name for entry in complete if entry.rate == first.rate]
        among = "" if len(complete) == len(self.entries) else " among the complete runs"
        verb = "has" if len(leaders) == 1 else "share"
        return f"{listed(leaders)} {verb} the highest pass rate{among}, {percent(first.rate)}."

    @property
    def _advice(self) -> str:
        """Whether the lead is clear and, if not, which of the close runs is cheaper or faster."""
        if not self.is_behind:
            return ""
        leader, *others = self.ranked
        if not (close := [entry for entry in others if not self.is_behind[entry.run.id]]):
            return "It is clearly ahead of all the others."
        names = [f"{entry.name} ({percent(entry.rate)})" for entry in close if entry.rate != leader.rate]
        named = listed(names) if len(names) <= _NAMED_RIVALS else f"{len(names)} other runs"
        said = named and f"The gap to {named} could be chance."
        for kind, word in _SAVINGS.items():
            spent = {entry: cost for entry in (leader, *close) if (cost := entry.expense(kind)) is not None}
            if len(spent) > len(close):
                best, second = sorted(spent, key=spent.__getitem__)[:2]
                is_ahead = spent[second] > spent[best] * _NOTABLY_MORE
                if is_ahead and (kind == "cost" or is_notably_longer(spent[second], spent[best])):
                    return f"{said} Of these {len(spent)}, {best.name} is the {word}.".strip()
        return said

    @property
    def fields(self) -> dict[str, list[FieldTotal | None]]:
        """Each output field in each run, by its title. The most often wrong come first."""
        own = [{one.full_title: one for one in entry.fields} for entry in self.entries]
        rows = {title: [of_run.get(title) for of_run in own] for of_run in own for title in of_run}
        return dict(sorted(rows.items(), key=lambda row: -sum(one.wrong for one in row[1] if one)))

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
        names = [
            _prompt_name([entry.run.track for (_, at), entry in cells.items() if at == column])
            or f"Prompt {column + 1}"
            for column in range(len(prompts))
        ]
        return (
            Grid(models, [*zip(names, _told_apart(prompts), strict=True)], cells) if len(cells) > 1 else None
        )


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
    shared *= shared > _SHORT_OPENING
    return [f"{'…' * bool(shared)}{excerpt(' '.join(one[shared:]), 40)}" for one in words]


def default_runs(runs: Sequence[Run], baseline: Run | None = None, candidate: Run | None = None) -> list[Run]:
    """The baseline and the candidates that a reader most likely wants. `runs` are newest first.

    That is a whole round, against the pinned run or else its first track. A round of one track is set
    against the run before it.
    """
    counts = Counter(run.benchmark for run in runs)
    anchor = candidate or baseline or next((run for run in runs if counts[run.benchmark] > 1), runs[0])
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
