"""What is said of an alert. None of it comes from a case or a conversation, so all of it can be sent."""

from dataclasses import replace
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from evalcore.display.traffic import is_share, score_text
from evalcore.domain.alerts.alerts import Alert, BadRound, Change
from evalcore.domain.figures import in_unit, per_thousand, percent, short_number
from evalcore.domain.text import count_of
from evalcore.domain.traffic.signals import COMPLAINTS, Level, Signal

_TITLES = {
    "error_rate": "The error rate",
    "feedback": "Thumbs down",
    "latency": "Latency",
    "cost": "Cost per turn",
}


def signal_title(signal: Signal) -> str:
    if signal.kind == "tool_errors":
        return f"Failures of the tool '{signal.name}'"
    return _TITLES.get(signal.kind) or f"The score '{signal.name}'"


def alert_title(alert: Alert) -> str:
    if isinstance(alert.finding, BadRound):
        return f"A scheduled round {'was worse' if alert.finding.run_ids else 'failed'}"
    return f"{signal_title(alert.finding.signal)} {'rose' if alert.finding.is_rise else 'fell'}"


def value_text(signal: Signal, value: float) -> str:
    """One turn's score, latency or cost."""
    if signal.kind == "score":
        return f"{signal.name}: {short_number(value)}"
    return in_unit(value, "milliseconds" if signal.kind == "latency" else "dollars")


def worded(alert: Alert, time_zone: str = "UTC") -> Alert:
    return replace(alert, sentence=_sentence(alert, ZoneInfo(time_zone)))


def _sentence(alert: Alert, zone: tzinfo) -> str:
    if isinstance(change := alert.finding, BadRound):
        endings = {
            "mended": " A later round was fine." if change.run_ids else " A later round had no such problem.",
            "dismissed": " This was dismissed.",
            "lapsed": " Its schedule was removed.",
        }
        ending = endings.get(alert.ending or "", "")
        # The end comes first, or its message would read as a new alarm.
        return (
            f"{ending.strip()} Before that: {change.sentence}"
            if alert.ending == "mended"
            else change.sentence + ending
        )
    new, old, since = (
        _level_text(change, change.after),
        _level_text(change, change.before),
        _moment(change.began, zone),
    )
    # The figures go on growing after the first message, until it ends.
    span = "while it lasted, from" if alert.ending in ("mended", "rolled_back") else "since"
    if change.version:
        earlier = f"on {_named(change.earlier_version)}" if change.earlier_version else "before"
        said = (
            f"{alert_title(alert)} after {_named(change.version)} of {alert.agent} was published: "
            f"{new} {span} {since}, against {old} {earlier}."
        )
        if change.later and alert.ending in (None, "dismissed"):
            said += f" On {_named(change.later_version)} it is {_level_text(change, change.later)}."
    else:
        said = f"{alert_title(alert)} for {alert.agent}: {new} {span} about {since}, against {old} before."
    endings = {
        "mended": f" It has been back to normal since about {_moment(change.until or 0, zone)}"
        + (f", with {_named(change.mended_by)}." if change.mended_by else "."),
        "rolled_back": f" Then {_named(change.version)} was rolled back.",
        "dismissed": " This was dismissed.",
        "worsened": " It then got much worse, which has an alert of its own.",
        "lapsed": " It no longer applies.",
    }
    further = " It was bad already, and this is much worse." * change.is_further
    return said + further + endings.get(alert.ending or "", "")


def _named(version: str) -> str:
    return f"version {version}" if version[:1].isdigit() else version


def _level_text(change: Change, level: Level) -> str:
    turns, mean = count_of(level.turns, "turn"), level.mean or 0
    match change.signal.kind:
        case "error_rate" | "tool_errors":
            return f"{percent(mean)} of {turns}"
        case "feedback" if change.signal == COMPLAINTS:
            return f"{percent(mean)} of {turns}"
        case "feedback":
            return f"{percent(mean)} of {count_of(level.turns, 'rated turn')}"
        case "latency":
            return f"a mean of {in_unit(mean, 'milliseconds')} over {turns}"
        case "cost":
            return f"{per_thousand(mean)} per 1,000 over {turns}"
        case "score":
            return (
                f"{score_text(mean, is_share=is_share([change.before.mean, change.after.mean]))} over {turns}"
            )


def _moment(milliseconds: int, zone: tzinfo) -> str:
    moment = datetime.fromtimestamp(milliseconds / 1000, zone)
    return f"{moment.day} {moment:%b, %H:%M %Z}"
