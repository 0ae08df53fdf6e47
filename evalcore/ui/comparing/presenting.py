"""Present: a comparison's story, a screen at a time."""

import streamlit as st

from evalcore.analysis.comparing.leaderboard import Analysis
from evalcore.display.markup import html
from evalcore.formats.comparing.story import subtitle_of
from evalcore.ui.common.session import workspace
from evalcore.ui.common.text import ASSETS
from evalcore.ui.explaining.why import explained

_component = st.components.v2.component(
    "story",
    html="<div></div>",
    js=(ASSETS / "story.js").read_text(encoding="utf-8"),
    isolate_styles=False,
)


def present(analysis: Analysis) -> bool:
    """Whether the viewer has left it."""
    with st.container():
        # The story would work it out too, but could not show its progress.
        for told in (own for own in analysis.board.best_candidates_first[:1] if own.regressions):
            explained(told.candidate, told.baseline)
    board, screens = analysis.board, workspace().comparing.story(analysis)
    deck = html(
        t'<div class="ec-deck"><header><div><h1>{board.baseline.benchmark}</h1>'
        t'<div class="ec-muted">{subtitle_of(board)}</div></div>'
        t'<button data-leave title="Escape">✕ Leave</button></header>'
        t'<main tabindex="-1">{screens}</main>'
        t'<nav><button data-step="-1">← Previous</button><span class="ec-muted" aria-live="polite"></span>'
        t'<button data-step="1">Next →</button></nav></div>'
    )
    return bool(_component(data={"html": str(deck)}, key="story", on_left_change=lambda: None).left)
