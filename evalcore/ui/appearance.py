"""The colours and words with which tracks, statuses and verdicts look the same on every page."""

from evalcore.domain import figures
from evalcore.domain.comparisons import Change
from evalcore.domain.metrics import MetricSpec
from evalcore.domain.results import Status, Verdict
from evalcore.domain.text import excerpt
from evalcore.scorers import catalogue
from evalcore.ui.text import Tone

# No red or green, which mean fail and pass. All of them show on light and dark pages.
_TRACK_COLOURS = ("#4a7de8", "#e8912d", "#9a6be0", "#22a7b8", "#d868ad", "#b39b2e", "#7886a0", "#a9714b")

VERDICTS: dict[Verdict, tuple[str, Tone]] = {
    "pass": ("✓ Pass", "good"),
    "fail": ("✕ Fail", "bad"),
    "error": ("! Error", "warn"),
    "needs_review": ("? Needs review", "neutral"),
}
STATUSES: dict[Status, tuple[str, Tone]] = {
    "queued": ("Queued", "neutral"),
    "running": ("Running", "info"),
    "stopping": ("Stopping", "warn"),
    "finished": ("Finished", "neutral"),
    "stopped": ("Stopped", "warn"),
    "paused": ("Paused at budget", "warn"),
    "failed": ("Failed", "bad"),
    "interrupted": ("Interrupted", "warn"),
}
CHANGES: dict[Change, tuple[str, Tone]] = {
    "regression": ("▼ Regression", "bad"),
    "error": ("! Now an error", "warn"),
    "fix": ("▲ Fix", "good"),
    "edited": ("Edited", "neutral"),
}


def track_colour(number: int) -> str:
    return _TRACK_COLOURS[(number - 1) % len(_TRACK_COLOURS)]


def mean_text(metric_type: str | None, value: float | None) -> str:
    return (
        figures.percent(value)
        if value is None or metric_type is None or catalogue()[metric_type].is_share
        else f"{value:.3f}"
    )


def options_text(spec: MetricSpec) -> str:
    """The options that differ from the defaults, and always the threshold."""
    fields = catalogue()[spec.type].model_fields
    shown = {
        name: value
        for name, value in spec.options.items()
        if name == "threshold" or value != fields[name].default
    }
    if shown.get("report_only"):
        shown.pop("threshold", None)
    return ", ".join(_option_text(str(fields[name].title), value) for name, value in shown.items())


def _option_text(title: str, value: object) -> str:
    if isinstance(value, bool):
        return title if value else f"{title}: no"
    return f"{title}: {excerpt(str(value['model'] if isinstance(value, dict) else value), 40)}"
