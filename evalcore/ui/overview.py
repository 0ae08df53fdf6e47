"""All runs of a comparison side by side, and their benchmark's history."""

import streamlit as st

from evalcore.domain.boards import Board, Expense
from evalcore.ui import comparison_charts, text

_EXPENSES: dict[Expense, str] = {"cost": "the cost of a case", "latency": "typical time"}


def show_leaderboard(board: Board, *, with_sentence: bool) -> None:
    if with_sentence and len(board.comparisons) > 1:
        st.text(f"{board.sentence} {board.details}")
    comparison_charts.leaderboard(board)
    if board.caveat:
        text.notice(board.caveat, "warn")
    if kinds := [kind for kind in _EXPENSES if board.priced(kind)]:
        for kind, column in zip(kinds, st.columns(2, gap="large"), strict=False):
            with column:
                st.markdown(f"**Pass rate against {_EXPENSES[kind]}**")
                comparison_charts.trade_off(board, kind)
                efficient = ", ".join(
                    entry.name for entry, _, is_efficient in board.priced(kind) if is_efficient
                )
                text.muted(f"Efficient (ringed), as no other run is as good on both counts: {efficient}.")
    if board.fields:
        st.markdown("**Right, by output field**")
        comparison_charts.field_map(board)
    if grid := board.grid:
        st.markdown("**Pass rate by model and prompt**")
        comparison_charts.model_prompt_map(grid)


def show_history(board: Board) -> None:
    if len({one.answered_at for one in board.history}) < 2:
        st.caption("Start the benchmark again, and each track's pass rate over time appears here.")
        return
    comparison_charts.history(board.history)
    if not all(one.is_alike for one in board.history):
        st.caption("A cross marks a run whose cases or metrics differ from the baseline's.")
