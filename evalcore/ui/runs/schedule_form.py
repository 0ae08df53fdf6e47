"""A benchmark's schedule."""

from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import streamlit as st

from evalcore.display.runs import calls_text, cost_sentence
from evalcore.domain.figures import dollars
from evalcore.domain.runs.benchmarks import Benchmark
from evalcore.domain.runs.schedules import Schedule, Timing
from evalcore.ui.common import text
from evalcore.ui.common.session import done, problems, time_zone, time_zones, workspace
from evalcore.workspace.runs.schedules import START

_DAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_WAYS = ("Nightly", "Weekly", "Cron expression")


def show_schedule(schedule: Schedule | None) -> None:
    if schedule:
        upcoming = text.moment(schedule.next_at)
        text.muted(f"Scheduled: {schedule.timing.text}. The next round is on {upcoming}, your time.")


@st.dialog("Schedule", width="medium")
def schedule_form(benchmark: Benchmark, held: Schedule | None) -> None:
    cron = _cron_inputs(held.timing.cron if held else "0 2 * * *")
    zones = time_zones()
    zone = st.selectbox("Time zone", zones, zones.index(time_zone(held.timing.time_zone if held else None)))
    with problems():
        timing = Timing.parse({"cron": cron, "time_zone": zone})
        first = timing.after(datetime.now(UTC)).astimezone(ZoneInfo(zone))
        text.muted(f"{timing.text}. The first round is on {first:%A}, {first.day} {first:%B, at %H:%M}.")
        _show_round(benchmark)
    with st.container(horizontal=True), problems():
        if st.button("Save the schedule", type="primary"):
            workspace().schedules.set(benchmark, cron, zone)
            done("Schedule saved. Rounds start while Evalcore is running.")
        if held and st.button("Remove the schedule"):
            workspace().schedules.remove(benchmark)
            done("Schedule removed.")


def _cron_inputs(held: str) -> str:
    minute, hour, day, month, weekday = held.split()
    is_daily = minute.isdecimal() and hour.isdecimal() and day == month == "*"
    usual = 2 if not is_daily else 0 if weekday == "*" else 1 if weekday.isdecimal() else 2
    way = st.segmented_control("How often", _WAYS, default=_WAYS[usual], required=True)
    if way == _WAYS[2]:
        return st.text_input("Minute, hour, day, month and weekday", held, placeholder="30 6 * * 1-5")
    with st.container(horizontal=True):
        on = "*"
        if way == _WAYS[1]:
            on = str(_DAYS.index(st.selectbox("On", _DAYS, int(weekday) % 7 if weekday.isdecimal() else 1)))
        at = st.time_input("At", time(int(hour), int(minute)) if is_daily else time(2))
    return f"{at.minute} {at.hour} * * {on}"


def _show_round(benchmark: Benchmark) -> None:
    estimate, budget = workspace().runs.estimate(benchmark.id, START), benchmark.settings.budget
    limit = f" It stops at its budget of {dollars(budget)}." if budget else ""
    text.muted(f"Each round makes {calls_text(estimate)}. {cost_sentence(estimate)}{limit}")
    if not budget and estimate.cost:
        text.notice(
            "The benchmark has no budget, so a round costs more as its dataset grows. Set one under Edit.",
            "warn",
        )
    pinned = next((run for run in workspace().runs.all(benchmark.id) if run.is_pinned), None)
    against = (
        f"the pinned run, {pinned.name}"
        if pinned
        else "each track's last run before the schedule, as none is pinned"
    )
    text.muted(f"It is compared with {against}. A round that is worse, or fails, is an alert.")
