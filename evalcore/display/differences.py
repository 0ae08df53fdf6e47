"""What differs between two runs' set-ups, and between two answers."""

import re
from collections.abc import Iterable

from evalcore.domain.metrics.metrics import MetricSpec, Score
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import UNSPACED
from evalcore.domain.tracks.tracks import differences
from evalcore.domain.value import Value
from evalcore.scorers.base import Span

# The text, and whether the other answer lacks it.
Piece = tuple[str, bool]

# Scripts without spaces are compared by the character.
_WORD = re.compile(rf"\s*(?:[{UNSPACED}]|\w+(?:[.,'’]\w+)*|\S)|\s+")
_MOST_WORDS = 20_000
# Answers that have little in common would be marked all over, which points to nothing.
_LEAST_IN_COMMON, _FEW_WORDS = 0.4, 12


class _Metrics(Value):
    metrics: dict[str, dict[str, object]]


def set_up_changes(
    baseline: Run, candidate: Run, specs: tuple[list[MetricSpec], list[MetricSpec]]
) -> dict[str, list[str]]:
    """Diff lines for each part that differs. `specs` are the metrics that the runs do not share."""
    old, new = (
        _Metrics(
            metrics={
                spec.name: {"type": spec.type, "version": spec.version}
                | {name: value for name, value in spec.options.items() if value is not None}
                for spec in side
            }
        )
        for side in specs
    )
    parts = {
        "Model, prompt and parameters": differences(baseline.spec, candidate.spec),
        "Metrics": differences(old, new),
        "Settings": differences(baseline.plan.settings, candidate.plan.settings),
        "Price": differences(*prices) if (prices := baseline.other_price_in(candidate)) else [],
    }
    return {title: lines for title, lines in parts.items() if lines}


def marked_answer(
    answer: str, other: str | None, read: Score | None, evidence: Span | None = None
) -> list[Piece]:
    """What was read as its final answer and what shows why it failed or, with neither, where it differs."""
    final = Span(read.final_answer, read.read_at or 0) if read and read.final_answer else None
    spans = [span for span in (final, evidence) if span and span.text and answer.startswith(*span)]
    return with_spans(answer, spans) if spans else marked(answer, other)


def with_spans(text: str, spans: Iterable[Span]) -> list[Piece]:
    pieces, at = list[Piece](), 0
    for start, end in sorted((span.start, span.start + len(span.text)) for span in spans):
        pieces += [(text[at:start], False), (text[max(at, start) : end], True)]
        at = max(at, end)
    return [*pieces, (text[at:], False)]


def marked(answer: str, other: str | None) -> list[Piece]:
    """An answer in pieces, with the words that are not in the other's longest common run marked."""
    from rapidfuzz.distance import LCSseq

    words, others = (_WORD.findall(text) for text in (answer, other or ""))
    if other is None or max(len(words), len(others)) > _MOST_WORDS:
        return [(answer, False)]
    keys = [[word.strip() for word in side] for side in (words, others)]
    longest = max(map(len, keys))
    if longest > _FEW_WORDS and LCSseq.similarity(*keys) < longest * _LEAST_IN_COMMON:
        return [(answer, False)]
    # In one fixed order, so that both answers are marked by the same alignment.
    is_first = answer <= other
    pieces: list[Piece] = []
    for step in LCSseq.opcodes(*(keys if is_first else keys[::-1])):
        start, end = (step.src_start, step.src_end) if is_first else (step.dest_start, step.dest_end)
        text = "".join(words[start:end])
        kept = text.lstrip() if step.tag != "equal" else ""
        pieces += [(text[: len(text) - len(kept)], False), (kept, True)]
    return [piece for piece in pieces if piece[0]]
