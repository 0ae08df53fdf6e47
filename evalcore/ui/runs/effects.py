"""What a Live run wrote, and undoing it."""

import json

import streamlit as st

from evalcore.display.labels import Tone
from evalcore.display.table import Cell, Column
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tools import Effect
from evalcore.ui.common import text
from evalcore.ui.common.session import (
    PAGE_SIZE,
    confirm,
    done,
    has_role,
    page_offset,
    pager,
    workspace,
)
from evalcore.ui.common.table import record_table

_EFFECTS: dict[str, tuple[str, Tone]] = {
    "created": ("Created", "info"),
    "sent": ("Unknown", "warn"),
    "refused": ("Refused", "neutral"),
    "stayed": ("Stayed", "bad"),
    "gone": ("Already gone", "neutral"),
    "undone": ("Undone", "good"),
}


def _effect_cells(effect: Effect) -> list[Cell | str]:
    label, tone = _EFFECTS[("stayed" if effect.may_remain else "gone") if effect.note else effect.state]
    return [
        Cell(label, tone=tone),
        effect.tool,
        json.dumps(effect.arguments, ensure_ascii=False),
        Cell(effect.result, effect.note),
    ]


def show_effects(run: Run, environment: str) -> None:
    effects = workspace().runs.effects(run)
    left = sum(effect.may_remain for effect in effects)
    title = (
        f"What this run created in {text.plain(environment)}: "
        f"{count_of(left, 'record')} left of {len(effects):,} sent"
    )
    with st.expander(title, expanded=bool(left), key="effects"):
        if has_role("editor") and st.button(
            "Undo everything", icon=":material/undo:", disabled=not left or run.is_active
        ):
            stayed: list[Effect] = []
            confirm(
                "Undo everything?",
                f"The undo request is sent for {count_of(left, 'record')} in {environment}.",
                lambda: stayed.extend(workspace().runs.undo(run)),
                lambda: done(
                    f"{count_of(len(stayed), 'record')} stayed." if stayed else "Everything was undone."
                ),
                verb="Undo",
            )
        rows = {
            str(effect.id): _effect_cells(effect)
            for effect in effects[page_offset("effects page") :][:PAGE_SIZE]
        }
        if rows:
            record_table(
                "Created records",
                [Column("State", 1), Column("Tool", 1.5), Column("Arguments", 3), Column("Result", 3)],
                rows,
                pickable=False,
            )
        pager("effects page", len(effects), "calls")
