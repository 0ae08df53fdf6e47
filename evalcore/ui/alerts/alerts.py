"""Alerts: their notices, and what there is to know and do about one."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

import streamlit as st

from evalcore.display.alerts import alert_title
from evalcore.display.table import Column
from evalcore.display.traffic_charts import signal_chart
from evalcore.domain.alerts.alerts import Alert, BadRound, Change
from evalcore.domain.figures import percent
from evalcore.domain.runs.runs import Run
from evalcore.domain.tracks.tracks import Track, differences
from evalcore.domain.traffic.operations import Operations, Trouble, version_number
from evalcore.ui.common import text
from evalcore.ui.common.session import confirmed, done, go, header, problems, workspace
from evalcore.ui.common.table import record_table
from evalcore.ui.tracks.versions import asks_to_restore, restore
from evalcore.ui.traffic.tables import show_issues
from evalcore.workspace.traffic.issue_cases import track_of

_IN_VIEW = 3
_MOST_CAUSES = 6


def show_alerts(alerts: Sequence[Alert]) -> None:
    opened = sorted((alert for alert in alerts if alert.is_open), key=_urgency, reverse=True)
    for alert in opened[:_IN_VIEW]:
        _show_notice(alert)
    closed = [alert for alert in alerts if not alert.is_open]
    for title, folded in (("More open alerts", opened[_IN_VIEW:]), ("Closed alerts", closed)):
        if folded:
            with st.expander(f"{title}: {len(folded):,}"):
                for alert in folded:
                    _show_notice(alert)


def as_alerted(compared: list[Run], runs: Sequence[Run]) -> list[Run]:
    """A round that stays bad is level with the one before, so it is shown against its alert's baseline."""
    by_id = {run.id: run for run in runs}
    for alert in workspace().alerts.of_benchmark(compared[-1].benchmark_id or 0):
        ids = alert.finding.run_ids if isinstance(alert.finding, BadRound) else ()
        is_lone = compared[0].round_id != compared[-1].round_id and not compared[2:]
        if is_lone and ids[1:] == (compared[-1].id,) and ids[0] in by_id:
            return [by_id[ids[0]], compared[-1]]
    return compared


def _urgency(alert: Alert) -> float:
    return alert.finding.size if isinstance(alert.finding, Change) else math.inf


def _show_notice(alert: Alert) -> None:
    cause = alert.finding.cause if isinstance(alert.finding, BadRound) else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        text.notice(f"{alert.sentence} {cause}".strip(), "bad" if alert.is_open else "neutral")
        with st.container(horizontal=True, vertical_alignment="center", width="content"):
            page, parameters = alert.page
            is_here = {name: str(value) for name, value in parameters.items()} == st.query_params.to_dict()
            if not is_here and st.button("Look into it", f"alert {alert.id}"):
                go(page, **parameters)
            _offer_dismissing(alert)


def _offer_dismissing(alert: Alert) -> None:
    consequence = (
        "This level then counts as normal, and only a further change raises an alert."
        if isinstance(alert.finding, Change)
        else "The next round that is worse raises a new alert."
    )
    if alert.is_open and confirmed("Dismiss", consequence, "Dismiss it", f"dismiss {alert.id}"):
        workspace().alerts.dismiss(alert.id)
        done("Dismissed. It stays under Closed alerts in Operations.")


def show_alert(operations: Operations, alert: Alert, change: Change) -> None:
    track, zone = track_of(workspace(), alert.agent or ""), operations.scope.time_zone
    with header(alert_title(alert), f"{alert.agent} {change.version}"):
        _offer_dismissing(alert)
        if st.button("All its figures", icon=":material/monitoring:"):
            go("operations", **{name: value for name, value in st.query_params.items() if name != "alert"})
        if track and st.button("Fix it in a draft", icon=":material/edit:", type="primary"):
            go("tracks", track=track.id)
    text.notice(alert.sentence, "bad" if alert.is_open else "neutral")
    if alert.is_open and change.signal.kind == "score":
        _offer_turning(alert.agent or "", change)
    trouble = workspace().alerts.trouble(alert.id, zone)
    has_causes = trouble.error_codes or trouble.failed_calls or trouble.feedback
    charted, causes = st.columns([3, 2], gap="large") if has_causes else (st.container(), st.container())
    with charted:
        first, last = (
            datetime.fromtimestamp(moment / 1000, ZoneInfo(zone)).date() if moment else date.max
            for moment in (change.began, change.until)
        )
        text.show(signal_chart(operations, change.signal, (first, last)))
        if change.earlier_version:
            st.subheader(f"What changed since {text.plain(change.earlier_version)}", anchor=False)
            _show_change(change, track)
    with causes:
        _show_causes(change, trouble)
    if trouble.issues:
        is_of_faults = change.signal.kind in ("error_rate", "tool_errors", "feedback")
        st.subheader("Its latest issues" if is_of_faults else "The worst of its latest turns", anchor=False)
        show_issues(operations, trouble.issues)


def _offer_turning(agent: str, change: Change) -> None:
    """Where the score's direction is only a guess from its name."""
    watch, name = workspace().watching.of(agent), change.signal.name
    if name in watch.lower_is_better:
        return
    taken, other = ("lower", "Higher") if change.is_rise else ("higher", "Lower")
    with st.container(horizontal=True, vertical_alignment="center"), problems():
        text.muted(f"Going by its name, {taken} is taken to be better.")
        if st.button(f"{other} is better"):
            workspace().watching.set(
                agent, watch.metrics, watch.share, watch.daily_budget, {name: not change.is_rise}
            )
            workspace().alerts.look()
            go("operations", "Saved. This alert no longer holds.", agent=agent)


def _show_causes(change: Change, trouble: Trouble) -> None:
    complaints = [
        (reason or "No reason given", count) for thumb, reason, count in trouble.feedback if thumb == "down"
    ]
    calls = [(f"{tool}: {code}", count) for tool, code, count in trouble.failed_calls]
    tables = {
        "error_rate": ("Commonest errors", "Code", "Turns", trouble.error_codes),
        "tool_errors": ("Failed tool calls", "Tool and code", "Calls", calls),
        "feedback": ("Reasons for thumbs down", "Reason", "Turns", complaints),
    }
    for kind in sorted(tables, key=lambda kind: kind != change.signal.kind):
        title, head, unit, counts = tables[kind]
        if total := sum(count for _, count in counts):
            st.subheader(title, anchor=False)
            rows = {
                name: [name, f"{count:,}", percent(count / total)] for name, count in counts[:_MOST_CAUSES]
            }
            columns = [Column(head, 2), Column(unit, 1, True), Column("Share", 1, True)]
            record_table(title, columns, rows, pickable=False)


def _show_change(change: Change, track: Track | None) -> None:
    versions = (
        {
            str(version.number): version
            for version in workspace().tracks.versions(track)
            if version.state != "draft"
        }
        if track
        else {}
    )
    old, new = (versions.get(version_number(name)) for name in (change.earlier_version, change.version))
    if not (track and old and new):
        st.caption("This shows here when a track has the agent's name, and versions with these numbers.")
        return
    text.muted(new.note)
    text.diff(differences(old.spec, new.spec))
    if old.spec != track.published.spec and asks_to_restore(track, old, f"Make v{old.number} the draft"):
        restore(track, old)
