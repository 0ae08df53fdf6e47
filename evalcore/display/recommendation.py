"""Which run to choose, how sure that is, and what it costs."""

from typing import NamedTuple

from evalcore.display.counts import counts_text
from evalcore.display.decisions import question_text
from evalcore.display.parts import Tile
from evalcore.display.rankings import EXPENSES, caveat_of, expense_text, saving_among, summary_of
from evalcore.display.verdicts import Statement, doubt_text
from evalcore.domain.comparing.leaderboards import Entry, Leaderboard
from evalcore.domain.text import count_of, listed

_HOW_SURE = "How sure"


class Recommendation(NamedTuple):
    statement: Statement
    tiles: list[Tile]


def recommendation_of(board: Leaderboard) -> Recommendation:
    summary = summary_of(board)
    if not board.leaders:
        return Recommendation(summary, [])
    if board.has_corrections:
        return Recommendation(summary, [Tile(_HOW_SURE, "Out of date", "Score the runs again.")])
    if decision := board.decision:
        why = "A choice that is made this way is wrong less than 1 time in 20."
        sureness = Tile(_HOW_SURE, "Settled", f"{question_text(decision.question)} {why}")
        return Recommendation(summary, [sureness, *_expenses(board, board.leaders[0])])
    if not board.comparisons:
        return Recommendation(summary, _expenses(board, board.leaders[0]))
    statement, sureness = (_of_pair if len(board.comparisons) == 1 else _of_many)(board, summary)
    return Recommendation(statement, [sureness, *_expenses(board, board.leaders[0])])


def _of_pair(board: Leaderboard, verdict: Statement) -> tuple[Statement, Tile]:
    (comparison,), names = board.comparisons, [entry.name for entry in board.leaders]
    outcome = comparison.leading_outcome
    if outcome in ("better", "worse"):
        # Its figures speak of the candidate as "it".
        reason = verdict.figures if outcome == "better" else verdict.sentence
        why = "Chance alone would give such a gap less than 1 time in 20."
        sureness = _clear(why, comparison.decisive_unsure)
        return Statement(f"Choose {names[0]}.", reason, "good", verdict.details), sureness
    if outcome == "incomplete":
        lead = f"{listed(names)} are level so far." if names[1:] else f"{names[0]} leads so far."
        counts = "; ".join(f"{entry.name}: {counts_text(entry.run)}" for entry in board.ranked)
        sureness = Tile(_HOW_SURE, "Not settled", "Errors or unfinished cases could change it.")
        return Statement(lead, f"{counts}.", "warn", [verdict.figures]), sureness
    lead = f"{listed(names)} are level." if names[1:] else f"{names[0]} leads, but not clearly."
    figures = f"{verdict.figures} {saving_among(board, board.entries)}".strip()
    sureness = Tile(_HOW_SURE, "Too close to call", "Either could be the better one.")
    return Statement(lead, figures, "info", verdict.details), sureness


def _of_many(board: Leaderboard, summary: Statement) -> tuple[Statement, Tile]:
    if board.has_clear_leader:
        others = count_of(len(board.is_behind), "other run")
        sureness = _clear(f"Its lead is more than chance against {others}.", board.decisive_unsure)
        return summary._replace(conclusion=f"Choose {board.leaders[0].name}.", tone="good"), sureness
    if board.is_behind:
        close = sum(not is_behind for is_behind in board.is_behind.values())
        return summary, Tile(_HOW_SURE, "Too close to call", f"{close + 1} runs could each be the best.")
    if board.is_by_pass_rate:
        return summary, Tile(_HOW_SURE, "Not settled", "Not every run is finished and scored alike.")
    reason = caveat_of(board) or "Each run was set only against the baseline."
    return summary, Tile(_HOW_SURE, "Not settled", reason)


def _clear(why: str, unsure: int) -> Tile:
    return Tile(_HOW_SURE, "In doubt", doubt_text(unsure)) if unsure else Tile(_HOW_SURE, "Clear", why)


def _expenses(board: Leaderboard, leader: Entry) -> list[Tile]:
    """Beside those of the baseline or, if that leads, of the next run. An unknown cost is said to be so."""
    rival = next((entry for entry in (board.entries[0], *board.ranked) if entry is not leader), None)
    tiles = []
    for kind, title in EXPENSES.items():
        spent, other = leader.expense(kind), rival.expense(kind) if rival else None
        if kind != "cost" and rival and {leader.run.id, rival.run.id} in board.queueing:
            other = None
        if kind == "cost" and board.has_old_price:
            tiles.append(Tile(title, "Out of date", "A price has been changed. Score the runs again."))
        elif spent is not None:
            whose = f"For {leader.name}. " if board.leaders[1:] else ""
            beside = (
                f"Against {expense_text(other, kind)} for {rival.name}."
                if rival and other is not None
                else ""
            )
            tiles.append(Tile(title, expense_text(spent, kind), whose + beside))
        elif kind == "cost":
            tiles.append(Tile(title, "Unknown", "Some or all of its answers have no known price."))
    return tiles
