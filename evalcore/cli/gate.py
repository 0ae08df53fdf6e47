"""What `run` and `compare` do with a comparison: show it, write its files, and hold it to the gate."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import evalcore
from evalcore.cli.output import (
    deliver,
    say,
    show,
    show_table,
)
from evalcore.display.changes import texts_of
from evalcore.display.gates import gate_outcome, objection_to
from evalcore.display.verdicts import verdict_of
from evalcore.domain.figures import percent
from evalcore.domain.text import count_of, excerpt

if TYPE_CHECKING:
    from evalcore.analysis.comparing.leaderboard import Analysis
    from evalcore.domain.comparing.comparisons import Comparison, Gate

CASES_SHOWN = 20


class Gating(NamedTuple):
    fail_on: Gate | None
    fail_under: float | None
    junit: Path | None
    reports: Sequence[Path]

    @property
    def is_set(self) -> bool:
        return self.fail_on is not None or self.fail_under is not None

    def check(self) -> None:
        """Before anything is paid for."""
        for path in self.reports:
            # Imported only when a report is wanted, as it loads SciPy.
            from evalcore.workspace.comparing.reporting import check_format

            check_format(report_format(path))

    def write_reports(self, workspace: evalcore.Workspace, run_ids: Sequence[int]) -> None:
        for path in self.reports:
            report = workspace.comparing.report(
                *run_ids,
                file_format=report_format(path),
                fail_on=self.fail_on,
                fail_under=self.fail_under,
            )
            deliver(report, path)

    def is_passed_by(self, workspace: evalcore.Workspace, analysis: Analysis) -> bool:
        """Writes the files and says why."""
        board = analysis.board
        if self.junit:
            deliver(workspace.comparing.junit(analysis, self.fail_on, self.fail_under), self.junit)
        self.write_reports(workspace, [entry.run.id for entry in board.entries])
        if outcome := gate_outcome(board, self.fail_on, self.fail_under):
            say(outcome[1])
            return outcome[0]
        objections = dict.fromkeys(
            filter(None, (objection_to(comparison, None) for comparison in board.comparisons))
        )
        for objection in objections:
            say(f"Not green: {objection}")
        return not objections


def report_format(path: Path) -> str:
    suffix = path.suffix.lower().lstrip(".")
    return {"htm": "html", "markdown": "md"}.get(suffix, suffix or "html")


def show_comparison(workspace: evalcore.Workspace, comparison: Comparison, most: int | None) -> None:
    from evalcore.display.focus import Focus

    for line in (comparison.sentence, *verdict_of(comparison).details):
        show(line)
    if (preference := comparison.preference) and preference.asked:
        show(
            f"The order changed the judge's mind on {count_of(preference.flipped, 'case')} "
            f"({percent(preference.consistency)} consistent)."
        )
    if comparison.figures:
        show("")
        show_table(
            ["", *comparison.names, "Change", "95% interval"],
            list(map(texts_of, comparison.figures)),
        )
    if listed := comparison.cases[:most]:
        rows = []
        for pair in workspace.comparing.answers(comparison, listed):
            case, focus = pair[0], Focus.of_pair(pair)
            asked = workspace.documents.named(focus.step.text) if focus else ""
            rows.append([case.change + " (flaky)" * case.is_flaky, case.name, excerpt(asked, 70)])
        show("")
        show_table(["Change", "Case", "Input"], rows)
    if hidden := len(comparison.cases) - len(listed):
        show(f"... and {hidden:,} more. Add --all to list them.")
    show("")
