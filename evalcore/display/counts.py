"""A run's counts in words."""

from typing import TYPE_CHECKING

from evalcore.domain.text import count_of

if TYPE_CHECKING:
    from evalcore.domain.runs.runs import Run


def counts_text(run: Run) -> str:
    summary = run.summary
    unsure = (
        f" ({summary.unsure:,} of the {summary.passed + summary.failed:,} unsure)" if summary.unsure else ""
    )
    return ", ".join(
        filter(None, [f"{summary.passed:,} passed, {summary.failed:,} failed{unsure}", left_out(run)])
    )


def left_out(run: Run) -> str:
    """What the pass rate does not cover. Empty when it covers everything."""
    summary = run.summary
    parts = [
        summary.errors and count_of(summary.errors, "error"),
        summary.needs_review and f"{summary.needs_review:,} to review",
        summary.unfinished and f"{summary.unfinished:,} unfinished",
    ]
    return ", ".join(part for part in parts if part)
