"""What is said of a benchmark's question and its answer."""

from typing import TYPE_CHECKING

from evalcore.display.labels import Label
from evalcore.display.verdicts import Statement
from evalcore.domain.figures import dollars
from evalcore.domain.runs.decisions import expense_of
from evalcore.domain.text import count_of, listed

if TYPE_CHECKING:
    from evalcore.domain.runs.decisions import Contender, Decision, Question
    from evalcore.domain.runs.runs import Run

_CASES_TO_FORECAST = 20
_NAMED = 4
_SURE = "with 95% confidence"


def margin_text(question: Question) -> str:
    points = f"{question.margin * 100:g}"
    return f"{points} point{'' if points == '1' else 's'}"


def question_text(question: Question) -> str:
    return {
        "best": f"Which is best, to within {margin_text(question)}?",
        "cheapest": f"Which is the cheapest within {margin_text(question)} of the best?",
        "no_worse": f"Is the change no worse than the baseline by more than {margin_text(question)}?",
    }[question.goal]


def statement_of(decision: Decision) -> Statement:
    """One sentence, which opens with its conclusion."""
    if decision.is_withdrawn:
        why = (
            "a verdict was changed or a run deleted since the last test, so compare the runs as they are now."
        )
        return Statement("Not settled:", why, "warn")
    if not (winner := decision.winner):
        return Statement("Not settled:", _open_ends(decision), "info")
    is_kept = decision.question.goal == "no_worse" and winner == decision.contenders[0]
    calls, cost = decision.saved
    saved = f", which saved {_expense_text(calls, cost)}" if calls else ""
    return Statement(
        f"{'Keep' if is_kept else 'Choose'} {winner.name}:",
        f"{_finding(decision, winner)}, {_SURE} after {_cases_text(decision)}{saved}.",
        "bad" if is_kept else "good",
    )


def worded(decision: Decision) -> Decision:
    return decision.but(sentence=statement_of(decision).sentence)


def withdrawn(decision: Decision) -> Decision:
    return worded(decision.but(is_withdrawn=True, forecast=None))


def rest_sentence(run: Run) -> str:
    """What running it to the end would take."""
    said = f"It asks the {count_of(run.not_asked, 'conversation')} that the question did not need."
    decision = run.decision
    if not (decision and (own := decision.of(run.id)) and own.calls):
        return said
    calls, cost = expense_of([(own, decision.total - run.reached)])
    limit = f" It pauses when the round has spent its {dollars(run.budget)}." * bool(run.budget)
    return f"{said} That takes {_expense_text(calls, cost)}{', at an unknown cost' * (cost is None)}.{limit}"


def place_of(decision: Decision, contender: Contender) -> Label:
    if contender.run_id == decision.winner_id:
        return Label("✓ Chosen", "good")
    if contender.place == "in" and not decision.is_settled:
        return Label("Still in", "info")
    if contender.place == "in" and contender.run_id in decision.released and decision.question.goal == "best":
        return Label(f"Close after {count_of(decision.cases, 'case')}")
    is_far_behind = decision.question.goal != "best" and decision.question.margin
    return {
        "in": Label("Costs no less" if decision.question.goal == "cheapest" else "Not clearly behind"),
        "behind": Label(
            f"▼ Over {margin_text(decision.question)} behind" if is_far_behind else "▼ Beaten", "bad"
        ),
        "dearer": Label("▼ Worse, and no cheaper", "bad"),
        "no_worse": Label("No worse", "good"),
    }[contender.place]


def _finding(decision: Decision, winner: Contender) -> str:
    question, margin = decision.question, margin_text(decision.question)
    baseline, *candidates = decision.contenders
    if question.goal == "cheapest":
        is_alone = all(own.place == "behind" for own in decision.contenders if own != winner)
        return f"it is the {'only' if is_alone else 'cheapest'} track within {margin} of the best"
    if question.goal == "best":
        best = f"the best of {len(decision.contenders)} tracks" if candidates[1:] else "the better of the two"
        return f"it is {best}" + (f", or within {margin} of that" if decision.still_in[1:] else "")
    worse = [contender for contender in candidates if contender.place == "behind"]
    if winner == baseline:
        return f"{_are(worse)} worse by more than {margin}"
    others = f", while {_are(worse)} worse than that" if worse else ""
    return f"it is no worse than {baseline.name} by more than {margin}{others}"


def _open_ends(decision: Decision) -> str:
    going, margin = decision.still_in, margin_text(decision.question)
    state = f"{_are(going)} still in"
    if decision.question.goal == "no_worse" and going[1:]:
        state = f"it is open whether {_are(going[1:])} within {margin} of {going[0].name}"
        if passing := [contender for contender in decision.ranked if contender.place == "no_worse"]:
            state = f"{_are(passing)} no worse than the baseline, while {state}"
    state += f" after {_cases_text(decision)}"
    if errors := sum(contender.errors for contender in going):
        state += f", with {count_of(errors, 'error')} that could go either way"
    if decision.question.goal == "cheapest" and any(own.cost is None for own in going) and decision.cases:
        return f"{state}, and not every track's cost is known."
    if not (forecast := decision.forecast) or decision.cases < _CASES_TO_FORECAST:
        return f"{state}."
    expense = _expense_text(forecast.calls, forecast.cost)
    if not forecast.settles:
        return f"{state}, and the remaining cases{f' ({expense})' * bool(forecast.calls)} may not decide it."
    return f"{state}, and deciding would take {expense} more." if forecast.calls else f"{state}."


def _are(contenders: list[Contender]) -> str:
    names = [contender.name for contender in contenders]
    return (
        f"{listed(names) if len(names) <= _NAMED else f'{len(names)} tracks'} {'are' if names[1:] else 'is'}"
    )


def _cases_text(decision: Decision) -> str:
    total = count_of(decision.total, "case")
    return f"all {total}" if decision.cases == decision.total else f"{decision.cases:,} of {total}"


def _expense_text(calls: int, cost: float | None) -> str:
    return f"about {count_of(calls, 'call')}" + (f" and {dollars(cost)}" if cost else "")
