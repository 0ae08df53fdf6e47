"""The tables of the Operations page."""

from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from evalcore.display.labels import Tone
from evalcore.display.table import Cell, Column
from evalcore.display.traffic import TITLES, quality_texts, totals_texts
from evalcore.domain import figures
from evalcore.domain.text import count_of
from evalcore.domain.traffic.operations import RECENT_ISSUES, Issue, Operations, Totals
from evalcore.ui.common import text
from evalcore.ui.common.session import go, page_offset, pager, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.traffic.issue_case import start_case

_ROWS = 10
_ISSUE_TONES: dict[str, Tone] = {"error": "bad", "thumbs down": "neutral"}


def _figure_columns(operations: Operations) -> list[Column]:
    titles = (*TITLES, *quality_texts(operations.totals, operations.totals))
    return [Column(title, 1.15, numeric=True) for title in titles]


def _figures(totals: Totals, operations: Operations) -> list[Cell | str]:
    quality = quality_texts(totals, operations.totals).values()
    return [*totals_texts(totals), *(Cell(figure, basis * (figure != "–")) for figure, basis in quality)]


def export_button(operations: Operations, name: str, label: str = "CSV") -> None:
    if operations.tables[name]:
        st.download_button(
            label,
            partial(workspace().traffic.table, operations, name),
            f"{name}.csv",
            key=f"export {name}",
            icon=":material/download:",
            type="tertiary",
            on_click="ignore",
        )


def _heading(operations: Operations, title: str, name: str) -> None:
    with st.container(horizontal=True, vertical_alignment="top"):
        st.subheader(title, anchor=False)
        export_button(operations, name)


def _table(
    operations: Operations,
    title: str,
    columns: Sequence[Column],
    rows: Sequence[Sequence[Cell | str]],
    *,
    pickable: bool = False,
) -> int | None:
    """Returns the place of a row that was just clicked."""
    if not rows:
        st.caption("None in this range.")
        return None
    key = f"{title} {operations.scope}"
    offset = page_offset(key, _ROWS)
    # By content, as new traffic may have moved the rows since they were drawn.
    places: Mapping[str, int] = {
        f"{hash(tuple(row))} {rows[:at].count(row)}": at for at, row in list(enumerate(rows))[offset:][:_ROWS]
    }
    picked = record_table(
        title, columns, {row_id: rows[at] for row_id, at in places.items()}, pickable=pickable
    )
    pager(key, len(rows), "rows", _ROWS)
    return places.get(picked or "")


def show_versions(operations: Operations) -> None:
    _heading(operations, "By version", "versions")
    for release in operations.releases_without_alert[:3]:
        text.notice(release.sentence, "good" if release.outcome == "fell" else "neutral")
    versions = operations.versions
    rows: list[list[Cell | str]] = [
        [
            Cell(version.version or "No version", "" if operations.scope.agent else version.agent),
            Cell("Rolled back", tone="warn")
            if version.stage == "live" and operations.was_rolled_back(version.agent, version.version)
            else Cell(version.stage.capitalize(), tone="info" if version.stage == "live" else "neutral"),
            f"{version.published_at.day} {version.published_at:%b %Y}" if version.published_at else "–",
            *_figures(version.totals, operations),
            f"{count_of(len(version.run_ids), 'run')} →" if version.run_ids else "None",
        ]
        for version in versions
    ]
    columns = [
        Column("Version", 2.4),
        Column("Stage", 0.9),
        Column("Live from", 1.2),
        *_figure_columns(operations),
        Column("Benchmark runs", 1.4, numeric=True),
    ]
    picked = _table(
        operations, "By version", columns, rows, pickable=any(version.run_ids for version in versions)
    )
    if picked is not None and (run_ids := versions[picked].run_ids):
        go("runs", only=",".join(map(str, run_ids)))


def show_trouble(operations: Operations) -> None:
    errors, calls, feedback = st.columns([2, 3, 3], gap="medium")
    with errors:
        _heading(operations, "Errors", "error_codes")
        codes = [[code, f"{count:,}"] for code, count in operations.error_codes]
        _table(operations, "Errors", [Column("Code", 2), Column("Count", 1, True)], codes)
    with calls:
        _heading(operations, "Failed tool calls", "failed_tool_calls")
        rows = [[tool, code, f"{count:,}"] for tool, code, count in operations.failed_calls]
        _table(
            operations,
            "Failed tool calls",
            [Column("Tool", 2), Column("Code", 2), Column("Count", 1, True)],
            rows,
        )
    with feedback:
        up, down = (
            sum(count for thumb, _, count in operations.feedback if thumb == rating)
            for rating in ("up", "down")
        )
        _heading(operations, f"Feedback: {up:,} up, {down:,} down" if up + down else "Feedback", "feedback")
        ratings: list[list[Cell | str]] = [
            [
                Cell("▲ Up" if thumb == "up" else "▼ Down", tone="good" if thumb == "up" else "bad"),
                reason or "No reason given",
                f"{count:,}",
            ]
            for thumb, reason, count in operations.feedback
        ]
        _table(
            operations,
            "Feedback",
            [Column("Rating", 1.2), Column("Reason", 3), Column("Count", 1, True)],
            ratings,
        )
    is_capped = len(operations.issues) == RECENT_ISSUES
    _heading(operations, "Recent issues" + f": the last {RECENT_ISSUES}" * is_capped, "recent_issues")
    show_issues(operations, operations.issues)


def show_issues(operations: Operations, listed: Sequence[Issue]) -> None:
    issues: list[list[Cell | str]] = [
        [
            f"{issue.time.day} {issue.time:%b, %H:%M:%S}",
            Cell(issue.kind.capitalize(), tone=_ISSUE_TONES.get(issue.kind, "warn")),
            f"{issue.agent} {issue.version}",
            issue.tool,
            issue.code,
            "Start a case →",
        ]
        for issue in listed
    ]
    columns = [
        Column("Time", 1.4),
        Column("Kind", 1.4),
        Column("Agent", 2.6),
        Column("Tool", 1.6),
        Column("Detail", 2),
        Column("", 1.2, True),
    ]
    if (picked := _table(operations, "Recent issues", columns, issues, pickable=True)) is not None:
        start_case(listed[picked])


def show_agents(operations: Operations) -> str | None:
    """Returns an agent that was just clicked."""
    _heading(operations, "All agents", "agents")
    rows = [[name, *_figures(totals, operations)] for name, totals in operations.agents.items()]
    picked = _table(
        operations, "All agents", [Column("Agent", 3), *_figure_columns(operations)], rows, pickable=True
    )
    return None if picked is None else list(operations.agents)[picked]


def show_evaluation(operations: Operations) -> None:
    _heading(operations, "What evaluating costs", "evaluation")
    runs, conversations, tracks, judges, unpriced = (
        sum(column) for column in list(zip(*operations.evaluation, strict=True))[1:]
    )
    text.tiles(
        [
            (
                "Evaluation cost",
                figures.dollars(tracks + judges),
                f"{unpriced:,} of the runs are not fully priced" if unpriced else "",
            ),
            ("Tracks", figures.dollars(tracks), ""),
            ("Judges and simulator", figures.dollars(judges), ""),
            ("Runs", f"{runs:,}", f"{conversations:,} conversations asked"),
        ]
    )
