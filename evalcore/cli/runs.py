"""Commands that start, list and export runs."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import evalcore
from evalcore.cli.output import (
    NOT_GREEN,
    deliver,
    fail_under_option,
    format_for,
    format_option,
    json_option,
    junit_option,
    output_option,
    say,
    show,
    show_json,
    show_table,
)
from evalcore.cli.progress import RunProgress
from evalcore.domain import figures
from evalcore.domain.text import count_of

if TYPE_CHECKING:
    from evalcore.domain.runs import Run


@click.command()
@click.argument("benchmark")
@fail_under_option
@junit_option
@click.option("--case", "case_ids", metavar="ID", multiple=True, help="Run only this case. Can be repeated.")
@click.option("--drafts", is_flag=True, help="Also run each track's draft.")
@click.option("--live", is_flag=True, help="Send the calls of writing tools to the track's test environment.")
@click.option("--estimate", "only_estimate", is_flag=True, help="Show the calls and cost, and run nothing.")
@json_option
def run(
    benchmark: str,
    fail_under: float | None,
    junit: Path | None,
    only_estimate: bool,
    as_json: bool,
    **start: Any,
) -> None:
    """Run BENCHMARK: a YAML file or a saved benchmark's name."""
    workspace = evalcore.Workspace()
    if only_estimate:
        from evalcore.domain.benchmarks import Start

        estimate = workspace.runs.estimate(workspace.benchmarks.resolve(benchmark).id, Start(**start))
        if as_json:
            show_json(
                {
                    "calls": estimate.calls,
                    "cost": None if estimate.unpriced else estimate.cost,
                    "unpriced": estimate.unpriced,
                }
            )
        else:
            show(f"{estimate.calls_text.capitalize()}. Estimated cost: {estimate.cost_text}.")
        return
    with RunProgress() as progress:
        ended = workspace.run(benchmark, watcher=progress, **start)
    _conclude(workspace, ended, as_json, fail_under, junit)


@click.command()
@click.argument("run_ids", metavar="RUN...", type=int, nargs=-1, required=True)
@click.option("--budget", type=float, metavar="DOLLARS", help="The new budget of a paused round.")
@json_option
def resume(run_ids: tuple[int, ...], budget: float | None, as_json: bool) -> None:
    """Do what is unfinished or in error."""
    workspace = evalcore.Workspace()
    with RunProgress() as progress:
        ended = workspace.runs.resume(*dict.fromkeys(run_ids), budget=budget, watcher=progress)
    _conclude(workspace, ended, as_json, None, None)


@click.command()
@click.argument("run_ids", metavar="RUN...", type=int, nargs=-1, required=True)
@click.option(
    "--metrics",
    "benchmark",
    metavar="BENCHMARK",
    help="Take the metrics of this YAML file or saved benchmark.",
)
@fail_under_option
@junit_option
@json_option
def score(
    run_ids: tuple[int, ...],
    benchmark: str | None,
    fail_under: float | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Score stored answers again, as new runs, with their benchmark's present metrics."""
    workspace = evalcore.Workspace()
    metrics = workspace.benchmarks.metrics_of(benchmark) if benchmark else None
    with RunProgress() as progress:
        ended = workspace.runs.score_again(*dict.fromkeys(run_ids), metrics=metrics, watcher=progress)
    _conclude(workspace, ended, as_json, fail_under, junit)


@click.command()
@click.argument("run_id", metavar="RUN", type=int)
def undo(run_id: int) -> None:
    """Undo what a Live run's tools created, and list what stayed."""
    stayed = evalcore.Workspace().runs.undo(run_id)
    if stayed:
        show_table(
            ["Tool", "Arguments", "Why it stayed"],
            [[one.tool, json.dumps(one.arguments), one.note] for one in stayed],
        )
        sys.exit(NOT_GREEN)
    say("None of the records that its tools created is left.")


@click.command()
@json_option
def runs(as_json: bool) -> None:
    """List the runs, newest first."""
    workspace = evalcore.Workspace()
    _show_runs(workspace, workspace.runs.all(), as_json)


@click.command()
@click.argument("run_id", metavar="RUN", type=int)
@format_option
@output_option
def export(run_id: int, file_format: str | None, output: Path | None) -> None:
    """Export a run's answers, verdicts and scores."""
    workspace = evalcore.Workspace()
    deliver(workspace.runs.export(run_id, format_for(file_format, output)), output)
    if unfinished := workspace.runs.get(run_id).summary.unfinished:
        say(f"Not in the export: {count_of(unfinished, 'unfinished conversation')}.")


def _conclude(
    workspace: "evalcore.Workspace",
    ended: Sequence["Run"],
    as_json: bool,
    fail_under: float | None,
    junit: Path | None,
) -> None:
    _show_runs(workspace, ended, as_json)
    if junit:
        deliver(workspace.runs.junit(*ended), junit)
    shown = {
        name: None for one in ended for name, figure in one.summary.all_figures.items() if figure.is_headline
    }
    if shown and not as_json:
        every = [one.summary.all_figures for one in ended]
        show("")
        show_table(
            ["Metric", *(one.name for one in ended)],
            [[name, *(own[name].text if name in own else "–" for own in every)] for name in shown],
        )
    for one in ended:
        score_errors = [metric.first_error for metric in one.summary.metrics.values() if metric.first_error]
        if one.can_resume:
            cause = one.message or workspace.runs.first_error(one) or "".join(score_errors[:1])
            say(f"{one.name}: {one.summary.left_out or one.status}. {cause}".rstrip())
            say(
                "Continue with: "
                f"evalcore resume {one.id}{' --budget DOLLARS' if one.status == 'paused' else ''}"
            )
        if one.summary.cut_off:
            say(f"{one.name}: {count_of(one.summary.cut_off, 'answer')} cut off by the token limit.")
        if fail_under is not None and not one.meets(fail_under):
            say(
                f"{one.name} fails the gate of {fail_under:.1%}: "
                f"{one.summary.left_out or figures.percent(one.summary.pass_rate)}."
            )
    if not all(one.is_complete if fail_under is None else one.meets(fail_under) for one in ended):
        sys.exit(NOT_GREEN)


def _show_runs(workspace: "evalcore.Workspace", shown: Sequence["Run"], as_json: bool) -> None:
    standings = workspace.runs.standings(shown)
    if as_json:
        show_json({"runs": [standing.to_dict() for standing in standings]})
        return
    rows = []
    for one, changed in ((standing.run, standing.changed) for standing in standings):
        summary = one.summary
        counts = (summary.passed, summary.failed, summary.errors, summary.needs_review, summary.unfinished)
        rows.append(
            [
                str(one.id),
                one.benchmark,
                one.name,
                one.status + ", green" * one.is_green + ", out of date" * bool(changed),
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
