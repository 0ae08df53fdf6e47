"""What commands say about runs that have ended, and their exit status."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import evalcore
from evalcore.cli.gate import CASES_SHOWN, Gating, show_comparison
from evalcore.cli.output import (
    NOT_GREEN,
    deliver,
    say,
    show,
    show_json,
    show_table,
)
from evalcore.display.counts import left_out
from evalcore.display.gates import shortfall_of
from evalcore.display.verdicts import misfit_sentence
from evalcore.domain import figures
from evalcore.domain.text import count_of, excerpt, quoted

if TYPE_CHECKING:
    from evalcore.domain.runs.runs import Run


def conclude(
    workspace: evalcore.Workspace,
    ended: Sequence[Run],
    as_json: bool,
    fail_under: float | None,
    junit: Path | None,
) -> None:
    show_runs(workspace, ended, as_json)
    if junit:
        deliver(workspace.runs.junit(*ended), junit)
    shown = {
        name: None for run in ended for name, figure in run.summary.all_figures.items() if figure.is_headline
    }
    if shown and not as_json:
        every = [run.summary.all_figures for run in ended]
        show("")
        show_table(
            ["Metric", *(run.name for run in ended)],
            [[name, *(own[name].text if name in own else "–" for own in every)] for name in shown],
        )
    for run in ended:
        _say_trouble(workspace, run)
        if fail_under is not None and not run.meets(fail_under):
            rate = (
                f"it {shortfall_of(run, fail_under)}"
                if run.not_asked
                else figures.percent(run.summary.pass_rate)
            )
            say(f"{run.name} fails the gate of {fail_under:.1%}: {left_out(run) or rate}.")
    for sentence in dict.fromkeys(run.decision.sentence for run in ended if run.decision):
        say(sentence) if as_json else show(f"\n{sentence}")
    if not all(run.is_complete if fail_under is None else run.meets(fail_under) for run in ended):
        sys.exit(NOT_GREEN)


def conclude_compared(
    workspace: evalcore.Workspace, ended: Sequence[Run], as_json: bool, gating: Gating
) -> None:
    analysis = workspace.comparing.analyse(*ended)
    comparisons = analysis.board.comparisons
    if as_json:
        records = [readiness.to_dict() for readiness in workspace.runs.readiness_of(ended)]
        show_json({"runs": records, "comparisons": [comparison.to_dict() for comparison in comparisons]})
    else:
        show_runs(workspace, ended, False)
        show("")
        for comparison in comparisons:
            show_comparison(workspace, comparison, CASES_SHOWN)
    for run in ended:
        _say_trouble(workspace, run)
    if not gating.is_passed_by(workspace, analysis):
        sys.exit(NOT_GREEN)


def _say_trouble(workspace: evalcore.Workspace, run: Run) -> None:
    from evalcore.domain.runs.results import ResultFilter
    from evalcore.domain.tracks.tracks import RecordedTrack, holding_passages

    score_errors = [metric.first_error for metric in run.summary.metrics.values() if metric.first_error]
    if run.can_resume:
        cause = run.message or workspace.runs.first_error(run) or "".join(score_errors[:1])
        say(f"{run.name}: {left_out(run) or run.status}. {cause}".rstrip())
        say(f"Continue with: evalcore resume {run.id}{' --budget DOLLARS' if run.status == 'paused' else ''}")
    if misfit := workspace.runs.misfit(run):
        say(f"{run.name}: {misfit_sentence(misfit)} Its type is {misfit.metric.type}.")
    if run.summary.unsure:
        say(f"{run.name}: a local model is unsure of {count_of(run.summary.unsure, 'verdict')}.")
    if run.summary.cut_off:
        say(f"{run.name}: {count_of(run.summary.cut_off, 'answer')} cut off by the token limit.")
    if run.summary.retried:
        say(f"{run.name}: {count_of(run.summary.retried, 'turn')} failed and had to be sent again.")
    if run.summary.needs_review and run.plan.metrics:
        ((first, *_),) = workspace.runs.page(run, ResultFilter("needs_review"), 0, 1).items
        replayed = (
            (run.spec.recorded, *holding_passages(first.case.steps[0].variables))
            if isinstance(run.spec, RecordedTrack)
            else ()
        )
        unused = quoted([name for name in run.plan.layout.variables if name not in replayed])
        hint = (
            f" Columns that are not read as expected: {unused}."
            if unused and not first.case.steps[-1].expected.text
            else ""
        )
        asked = excerpt(workspace.documents.named(first.case.steps[0].text), 60)
        say(
            f"{run.name}: no metric could decide {run.summary.needs_review:,} of {run.summary.total:,}, "
            f"such as '{asked}'. {first.reason}{hint}"
        )


def show_runs(workspace: evalcore.Workspace, shown: Sequence[Run], as_json: bool) -> None:
    readiness_of = workspace.runs.readiness_of(shown)
    if as_json:
        show_json({"runs": [readiness.to_dict() for readiness in readiness_of]})
        return
    rows = []
    for run, changed in ((readiness.run, readiness.changed) for readiness in readiness_of):
        summary = run.summary
        counts = (summary.passed, summary.failed, summary.errors, summary.needs_review, summary.unfinished)
        rows.append(
            [
                str(run.id),
                run.benchmark,
                run.name,
                run.status
                + " early" * bool(run.not_asked and run.status == "finished")
                + ", green" * run.is_green
                + ", out of date" * bool(changed),
                figures.percent(summary.pass_rate),
                *(f"{count:,}" for count in counts),
                figures.dollars(summary.cost),
            ]
        )
    show_table(
        [
            "Run",
            "Benchmark",
            "Track",
            "Status",
            "Pass rate",
            "Passed",
            "Failed",
            "Errors",
            "To review",
            "Unfinished",
            "Cost",
        ],
        rows,
    )
