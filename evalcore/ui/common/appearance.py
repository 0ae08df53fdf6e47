"""The words with which statuses and metrics look the same on every page."""

from evalcore.display.labels import Tone
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.runs import Run
from evalcore.domain.runs.tasks import Status
from evalcore.domain.text import excerpt
from evalcore.scorers import scorer_for, title_of
from evalcore.scorers.base import MAIN
from evalcore.scorers.reference import option_title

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
GREEN: tuple[str, Tone] = ("✓ Green", "good")


def status_of(run: Run) -> tuple[str, Tone]:
    if run.status != "finished" or not run.not_asked:
        return STATUSES[run.status]
    own = run.decision and run.decision.of(run.id)
    return "Dropped" if own and own.place in ("behind", "dearer") else "Ended early", "neutral"


def metric_text(spec: MetricSpec) -> str:
    return " · ".join(filter(None, [title_of(spec), excerpt(options_text(spec), 60)]))


def options_text(spec: MetricSpec) -> str:
    """The options that differ from the defaults, and the pass rule unless it is a plain yes."""
    scorer = scorer_for(spec)
    fields, rule = type(scorer).model_fields, scorer.rules.get(MAIN)
    shown = scorer.model_dump(
        exclude_defaults=True, exclude={"threshold", "description", "source", "lower_is_better"}
    )
    parts = [_option_text(option_title(name, fields.get(name)), value) for name, value in shown.items()]
    if rule and not scorer.report_only and (scorer.unit != "share" or rule.threshold != 1):
        parts.insert(0, f"Passes {rule}")
    return ", ".join(parts)


def _option_text(title: str, value: object) -> str:
    if isinstance(value, bool):
        return title if value else f"{title}: no"
    if isinstance(value, tuple):
        value = ", ".join(str(item["name"] if isinstance(item, dict) else item) for item in value)
    if isinstance(value, dict):
        return f"{title}: {excerpt(str(value['model']), 40)}" if title == "Judge" else title
    return f"{title}: {excerpt(str(value), 40)}"
