"""Commands that start, list and export runs."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import evalcore
from evalcore.cli.gate import Gating
from evalcore.cli.output import (
    NOT_GREEN,
    deliver,
    fail_on_option,
    fail_under_option,
    format_for,
    format_option,
    json_option,
    junit_option,
    output_option,
    report_option,
    say,
    show,
    show_json,
    show_table,
)
from evalcore.cli.progress import RunProgress
from evalcore.cli.run_output import conclude, conclude_compared, show_runs
from evalcore.display.runs import calls_text, cost_sentence
from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of

if TYPE_CHECKING:
    from evalcore.domain.metrics.metrics import MetricSpec


def _say_suggested(metrics: Sequence[MetricSpec]) -> None:
    if metrics:
        say(f"The file names no metrics, so it is scored with: {', '.join(spec.type for spec in metrics)}.")


@click.command()
@click.argument("benchmark")
@fail_on_option
@fail_under_option
@junit_option
@report_option
@click.option("--case", "case_ids", metavar="ID", multiple=True, help="Run only this case. Can be repeated.")
@click.option("--drafts", is_flag=True, help="Also run each track's draft.")
@click.option("--live", is_flag=True, help="Send the calls of writing tools to the track's test environment.")
@click.option(
    "--sample", type=int, metavar="N", help="Run N cases at random, in proportion to their categories."
)
@click.option("--seed", type=int, help="Of the sample and the order.")
@click.option(
    "--reuse/--afresh", default=None, help="Whether to take unchanged tracks' answers from earlier runs."
)
@click.option("--to-the-end", is_flag=True, help="Ask every case, whatever the benchmark's question.")
@click.option("--estimate", "only_estimate", is_flag=True, help="Show the calls and cost, and run nothing.")
@json_option
def run(
    benchmark: str,
    only_estimate: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run BENCHMARK: a YAML file or a saved benchmark's name.

    With --fail-on, its other tracks are compared with its first, and the gate is on them.
    """
    from evalcore.domain.runs.benchmarks import Start

    workspace, gating = evalcore.Workspace(), Gating(*map(options.pop, Gating._fields))
    gating.check()
    saved, start = workspace.benchmarks.resolve(benchmark, _say_suggested), Start.parse(options)
    if gating.fail_on and not saved.track_ids[1:]:
        has_draft = any(track.draft for track in workspace.tracks.all() if track.id in saved.track_ids)
        if not (start.drafts and has_draft):
            raise InputError("--fail-on compares tracks with the first one, and this benchmark has only one.")
    if only_estimate:
        estimate = workspace.runs.estimate(saved, start)
        if as_json:
            show_json(
                {
                    "calls": estimate.calls,
                    "cost": None if estimate.unpriced else estimate.cost,
                    "unpriced": estimate.unpriced,
                    "untried": estimate.untried,
                    "reused": estimate.reused,
                }
            )
        else:
            show(f"{calls_text(estimate).capitalize()}. {cost_sentence(estimate)}")
        return
    with RunProgress() as progress:
        ended = workspace.runs.start(saved, start, progress)
    if gating.fail_on:
        conclude_compared(workspace, ended, as_json, gating)
        return
    gating._replace(fail_under=None).write_reports(workspace, [run.id for run in ended])
    if ended[1:] and not as_json:
        say(f"Compare them with: evalcore compare {' '.join(str(run.id) for run in ended)}")
    conclude(workspace, ended, as_json, gating.fail_under, gating.junit)


@click.command()
@click.argument("run_ids", metavar="RUN...", type=int, nargs=-1, required=True)
@click.option("--budget", type=float, metavar="DOLLARS", help="The new budget of a paused round.")
@click.option("--to-the-end", is_flag=True, help="Also ask the cases that the round's question did not need.")
@json_option
def resume(run_ids: tuple[int, ...], budget: float | None, to_the_end: bool, as_json: bool) -> None:
    """Do what is unfinished or in error."""
    workspace = evalcore.Workspace()
    with RunProgress() as progress:
        ended = workspace.runs.resume(
            *dict.fromkeys(run_ids), budget=budget, to_the_end=to_the_end, watcher=progress
        )
    conclude(workspace, ended, as_json, None, None)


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
    conclude(workspace, ended, as_json, fail_under, junit)


@click.command()
@click.argument("run_id", metavar="RUN", type=int)
def undo(run_id: int) -> None:
    """Undo what a Live run's tools created, and list what stayed."""
    stayed = evalcore.Workspace().runs.undo(run_id)
    if stayed:
        show_table(
            ["Tool", "Arguments", "Why it stayed"],
            [[effect.tool, json.dumps(effect.arguments), effect.note] for effect in stayed],
        )
        sys.exit(NOT_GREEN)
    say("None of the records that its tools created is left.")


@click.command()
@click.argument("run_ids", metavar="RUN...", type=int, nargs=-1, required=True)
def delete(run_ids: tuple[int, ...]) -> None:
    """Delete runs with their answers and scores, for good."""
    runs = evalcore.Workspace().runs
    for run in [runs.get(run_id) for run_id in dict.fromkeys(run_ids)]:
        runs.delete(run)
        say(f"Deleted run {run.id}, {run.name}.")


@click.command()
@json_option
def runs(as_json: bool) -> None:
    """List the runs, newest first."""
    workspace = evalcore.Workspace()
    show_runs(workspace, workspace.runs.all(), as_json)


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
