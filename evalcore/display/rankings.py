"""What is said of all the runs of a comparison together."""

from collections import Counter
from collections.abc import Sequence

from evalcore.display.counts import left_out
from evalcore.display.decisions import place_of, question_text, statement_of
from evalcore.display.labels import OUTCOMES, Label
from evalcore.display.verdicts import Statement, doubt_text, verdict_of, with_outdating
from evalcore.domain.comparing.leaderboards import Entry, Expense, Leaderboard
from evalcore.domain.comparing.metric_changes import Outcome, is_notably_longer
from evalcore.domain.figures import UNKNOWN, in_unit, per_thousand, percent
from evalcore.domain.runs.decisions import Contender, Decision
from evalcore.domain.text import count_of, listed

EXPENSES: dict[Expense, str] = {"cost": "Cost per 1,000 cases", "latency": "Typical time"}

_NOTABLY_MORE = 1.2
_NAMED_RIVALS = 3
_TALLIED: dict[Outcome, str] = {
    "better": "better",
    "worse": "worse",
    "no_clear_difference": "not clearly different",
    "incomplete": "incomplete",
}
_SAVINGS: dict[Expense, str] = {"cost": "cheapest", "latency": "fastest"}


def interval_text(entry: Entry | Contender) -> str:
    return " to ".join(map(percent, entry.interval)) if entry.interval else "–"


def expense_text(spent: float | None, kind: Expense) -> str:
    if spent is None:
        return UNKNOWN
    return per_thousand(spent) if kind == "cost" else in_unit(spent, "milliseconds")


def against_baseline(entry: Entry) -> Label:
    if entry.comparison is None:
        return Label("Baseline")
    return (
        Label("Same answers")
        if entry.comparison.is_of_metrics
        else OUTCOMES[entry.comparison.leading_outcome]
    )


def against_leader(board: Leaderboard, entry: Entry) -> Label:
    decision = board.decision
    if decision and (contender := decision.of(entry.run.id)) and not board.is_behind.get(entry.run.id):
        return place_of(decision, contender)
    if entry in board.leaders:
        return Label("Leader", "info")
    if entry.run.id not in board.is_behind:
        return Label("")
    return Label("▼ Clearly behind", "bad") if board.is_behind[entry.run.id] else Label("Too close to call")


def caveat_of(board: Leaderboard) -> str:
    if not board.has_same_cases:
        return (
            "These runs did not have the same cases, so their own pass rates do not compare. "
            "The verdicts use only the cases that they share."
        )
    if not board.scored_unlike:
        return ""
    names = listed([comparison.names[1] for comparison in board.scored_unlike])
    return (
        f"Not scored as the baseline was: {names}. "
        "A gap may come from the metrics, so score them again with the same ones."
    )


def summary_of(board: Leaderboard) -> Statement:
    is_of_one_pair = board.misfit or (len(board.comparisons) == 1 and not board.decision)
    return verdict_of(board.comparisons[0]) if is_of_one_pair else with_outdating(_summary(board), board)


def _summary(board: Leaderboard) -> Statement:
    if decision := board.decision:
        unsure = sum(entry.run.summary.unsure for entry in board.entries)
        doubt = f"A local model was unsure of {count_of(unsure, 'verdict')}."
        return statement_of(decision)._replace(details=[*_advice(board, decision), *[doubt] * bool(unsure)])
    first = board.ranked[0]
    if first.rate is None and not any(comparison.preference for comparison in board.comparisons):
        return Statement("No case is decided yet.")
    if not board.comparisons:
        uncounted = left_out(first.run)
        return Statement(
            f"{first.name} passes {percent(first.rate)}.",
            f"The 95% interval is {interval_text(first)}, over {count_of(first.cases, 'case')}.",
            "info",
            [f"Not counted: {uncounted}."] if uncounted else [],
        )
    if not board.leaders:
        is_all_failed = board.is_by_pass_rate and not any(entry.rate for entry in board.entries)
        conclusion = "No run passes any case." if is_all_failed else "No winner can be named."
        return Statement(
            "It is too early to tell." if board.is_running else conclusion, _tally(board), "warn"
        )
    if not board.is_by_pass_rate:
        gained = board.leaders[0].comparison
        figures = verdict_of(gained).figures if gained else ""
        return Statement(_lead_on_baseline(board), figures, "info", [_tally(board)])
    details = filter(None, [doubt_text(board.decisive_unsure), _tally(board)])
    return Statement(_lead(board), _lead_figures(board), "info", [*details])


def _advice(board: Leaderboard, decision: Decision) -> list[str]:
    """Where several are left: as about as good as the chosen one, or as open after every case."""
    places = {contender.run_id: contender.place for contender in decision.contenders}
    left = [entry for entry in board.ranked if places.get(entry.run.id) in ("in", "no_worse")]
    close = [entry for entry in left if not board.is_behind.get(entry.run.id)]
    saving = saving_among(board, close) if decision.question.goal != "no_worse" else ""
    if decision.winner and decision.question.goal == "best" and saving:
        return [f"Too close to call: {listed([entry.name for entry in close])}. {saving}"]
    if decision.is_settled or decision.is_withdrawn or decision.cases < decision.total or not left:
        return []
    rates = listed([f"{entry.name} {percent(entry.rate)}" for entry in left])
    return [
        f"The question was: {question_text(decision.question)} The pass rates are {rates}.",
        *filter(None, [saving]),
        "To settle it, add cases or widen the margin.",
    ]


def saving_among(board: Leaderboard, close: Sequence[Entry]) -> str:
    """Which of the runs that are too close to call is notably cheaper or, failing that, faster."""
    for kind, word in _SAVINGS.items():
        spent = {entry: cost for entry in close if (cost := entry.expense(kind)) is not None}
        if len(spent) == len(close) > 1:
            best, second = sorted(spent, key=spent.__getitem__)[:2]
            is_ahead = spent[second] > spent[best] * _NOTABLY_MORE
            is_faster = is_notably_longer(spent[second], spent[best]) and not any(
                {best.run.id, other.run.id} in board.queueing for other in close
            )
            if is_ahead and (kind == "cost" or is_faster):
                return f"Of these {len(spent)}, {best.name} is the {word}."
    return ""


def _lead(board: Leaderboard) -> str:
    first, *tied = (entry.name for entry in board.leaders)
    if tied:
        is_over = all(entry.run.status == "finished" for entry in board.entries)
        return f"{listed([first, *tied])} share the lead{'' if is_over else ' so far'}."
    if board.has_clear_leader:
        return f"{first} is the best."
    return f"{first} leads, but not clearly." if board.is_behind else f"{first} leads so far."


def _lead_figures(board: Leaderboard) -> str:
    leader, is_tie = board.leaders[0], len(board.leaders) > 1
    said = f"{'They pass' if is_tie else 'It passes'} {percent(leader.rate)}"
    if uncounted := left_out(leader.run):
        said += f" of the decided cases ({uncounted})"
    if board.has_clear_leader:
        untested = "" if len(board.is_behind) == len(board.comparisons) else " that have verdicts"
        return f"{said}, and is clearly ahead of all the others{untested}."
    if not board.is_behind:
        return f"{said}."
    close = [entry for entry in board.ranked if entry is leader or board.is_behind.get(entry.run.id) is False]
    names = [f"{entry.name} ({percent(entry.rate)})" for entry in close if entry not in board.leaders]
    named = listed(names) if len(names) <= _NAMED_RIVALS else f"{len(names)} other runs"
    causes = "chance" if all(entry.run.is_complete for entry in close) else "chance, or come from errors"
    gap = named and f"The gap to {named} could be {causes}."
    return " ".join(filter(None, [f"{said}.", gap, saving_among(board, close)]))


def _lead_on_baseline(board: Leaderboard) -> str:
    leader = board.leaders[0]
    if leader.comparison:
        return f"{leader.name} gains the most on the baseline."
    return f"No run is clearly better than {leader.name}."


def _tally(board: Leaderboard) -> str:
    outcomes = Counter(comparison.leading_outcome for comparison in board.comparisons)
    tally = ", ".join(
        f"{outcomes[outcome]} {words}" for outcome, words in _TALLIED.items() if outcomes[outcome]
    )
    doubt = (
        " They were not all scored alike."
        if any(comparison.unlike_metrics for comparison in board.comparisons)
        else ""
    )
    return f"Against the baseline ({board.entries[0].name}): {tally}.{doubt}"
