"""From a dropped file to a comparison, on one page."""

from pathlib import PurePath

import streamlit as st

from evalcore.domain.text import count_of, distinct
from evalcore.domain.tracks.tracks import RecordedTrack, holding_passages
from evalcore.scorers.suggestion import suggested_metrics
from evalcore.ui.common import text
from evalcore.ui.common.session import go, problems, workspace
from evalcore.ui.datasets.column_choice import KEPT, dropped_file, forget_file, read_cases
from evalcore.ui.datasets.importer import go_on_importing, show_preview_table
from evalcore.ui.metrics.metric_choice import metrics_choice
from evalcore.workspace.datasets.datasets import Preview

_DROPPED = "dropped"
_SHOWN_CASES = 3
_SAMPLED_CASES = 500


def show_quick_start(*, is_prominent: bool) -> bool:
    """Whether a file was dropped, and so has the page to itself."""
    is_empty = not (st.session_state.get(_DROPPED) or _DROPPED in st.session_state.get("dropped files", {}))
    with st.container(key="drop-zone" if is_prominent and is_empty else None):
        dropped = dropped_file(
            "Drop a file of cases, with or without answers, to go straight to a comparison", _DROPPED
        )
    if dropped is None:
        return False
    identity, source = dropped
    on_top = st.container()
    with problems():
        if preview := read_cases(identity, source):
            with on_top:
                _offer_updating(preview)
            _show_choices(PurePath(source.name).stem, preview, identity)
            if (total := len(preview.imported.cases)) > _SHOWN_CASES:
                text.muted(f"The first {_SHOWN_CASES} of {total:,} cases")
            show_preview_table(preview, _SHOWN_CASES)
    return True


def _offer_updating(preview: Preview) -> None:
    if known := workspace().datasets.holding(preview):
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(
                f"The dataset '{known.name}' has most of these cases. Update it, to keep its corrections, "
                "its benchmarks and the answers that are paid for."
            )
            if st.button("Update it", icon=":material/sync:"):
                go_on_importing(_DROPPED, known)


def _show_choices(name: str, preview: Preview, identity: str) -> None:
    imported = preview.imported
    if imported.notes:
        text.notice("\n".join(imported.notes))
    asked = (
        track for track in workspace().tracks.all() if not isinstance(track.published.spec, RecordedTrack)
    )
    tracks = distinct({track.id: track.label for track in asked})
    shown = (step for packed in imported.cases[:_SHOWN_CASES] for step in packed.case.steps)
    passages = {name for step in shown for name in holding_passages(step.variables)}
    columns = [name for name in imported.layout.variables if name not in passages]
    offered: list[str | int] = [*columns, *tracks]
    if expected := not columns and imported.layout.columns.get("expected"):
        text.muted(f"If '{expected}' holds a model's answers and not the right ones, set Expected to (none).")
    if not offered:
        text.notice(
            "The file has no further column with answers, and there is no track yet to get some from."
        )
    else:
        _show_start(name, preview, identity, offered, tracks)
    with st.container(horizontal=True, vertical_alignment="center"):
        if offered:
            st.caption(f"Or get answers from {'another' if tracks else 'a'} model or agent:", width="content")
        is_single = st.button("Import it, and add a track", type="secondary" if offered else "primary")
        is_matrix = st.button("Import it, and pair models with prompts", icon=":material/grid_view:")
    if is_single or is_matrix:
        workspace().datasets.store(preview, workspace().datasets.unused_name(name))
        forget_file(_DROPPED)
        go("tracks", "Imported. Now say what to test.", view="new" if is_single else "matrix")


def _show_start(
    name: str, preview: Preview, identity: str, offered: list[str | int], tracks: dict[int, str]
) -> None:
    imported = preview.imported
    picked = st.pills(
        "What to compare: columns with answers, or tracks. The first that you pick is the baseline.",
        offered,
        selection_mode="multi",
        format_func=lambda choice: (
            f":material/route: {text.plain(tracks[choice])}"
            if isinstance(choice, int)
            else f":material/view_column: {text.plain(choice)}"
        ),
        wrap=True,
        key=f"compared {identity} {offered}",
        **KEPT,
    )
    suggested = suggested_metrics(
        (packed.case for packed in imported.cases[:: len(imported.cases) // _SAMPLED_CASES + 1]),
        [choice for choice in picked if isinstance(choice, str)],
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        metrics = metrics_choice(
            suggested, "Suggested from what the cases expect.", key=f"{identity} {suggested}", **KEPT
        )
        is_starting = st.button(
            f"Run {count_of(len(imported.cases), 'case')}",
            type="primary",
            disabled=not picked or metrics is None,
        )
    if metrics == []:
        st.caption(
            "With no metric, you decide the cases on the Review page, "
            "or a pairwise judge compares the answers."
        )
    if is_starting and metrics is not None:
        with st.spinner("Storing"):
            benchmark = workspace().quick_benchmark(name, preview, picked, metrics)
        forget_file(_DROPPED)
        # Started from its own page, which shows a price first, or says why it cannot start.
        st.session_state.update({"start benchmark": True, "results when started": benchmark.id})
        go("benchmarks", benchmark=benchmark.id)
