"""The words and colours of tracks, verdicts and changes."""

from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from evalcore.domain.comparing.comparisons import Change, Rest
    from evalcore.domain.comparing.metric_changes import Outcome
    from evalcore.domain.runs.results import Verdict

Tone = Literal["good", "bad", "warn", "info", "neutral"]


class Label(NamedTuple):
    words: str
    tone: Tone = "neutral"


VERDICTS: dict[Verdict, Label] = {
    "pass": Label("✓ Pass", "good"),
    "fail": Label("✕ Fail", "bad"),
    "error": Label("! Error", "warn"),
    "needs_review": Label("? Needs review"),
}
MARKS = {verdict: label.words[0] for verdict, label in VERDICTS.items()}
CHANGES: dict[Change | Rest, Label] = {
    "regression": Label("▼ Regression", "bad"),
    "error": Label("! Now an error", "warn"),
    "score_drop": Label("▽ Score drop", "warn"),
    "fix": Label("▲ Fix", "good"),
    "score_rise": Label("△ Score rise", "info"),
    "edited": Label("Edited"),
    "unchanged": Label("Unchanged"),
    "undecided": Label("Undecided"),
    "not_asked": Label("Not asked"),
    "added": Label("Added"),
    "removed": Label("Removed"),
}
OUTCOMES: dict[Outcome, Label] = {
    "better": Label("▲ Better", "good"),
    "worse": Label("▼ Worse", "bad"),
    "no_clear_difference": Label("No clear difference"),
    "incomplete": Label("! Incomplete", "warn"),
}
# No red or green, which mean fail and pass. All of them show on light and dark pages.
_TRACK_COLOURS = ("#4a7de8", "#e8912d", "#9a6be0", "#22a7b8", "#d868ad", "#b39b2e", "#7886a0", "#a9714b")


def track_colour(number: int) -> str:
    return _TRACK_COLOURS[(number - 1) % len(_TRACK_COLOURS)]
