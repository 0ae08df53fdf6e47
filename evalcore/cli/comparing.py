"""Commands that compare runs and write reports."""

import sys
from pathlib import Path
from typing import Any

import click

import evalcore
from evalcore.cli.gate import CASES_SHOWN, Gating, report_format, show_comparison
from evalcore.cli.output import (
    NOT_GREEN,
    deliver,
    fail_on_option,
    fail_under_option,
    json_option,
    judge_from,
    junit_option,
    report_option,
    say,
    show,
    show_json,
)
from evalcore.cli.progress import RunProgress
from evalcore.domain.errors import InputError
from evalcore.domain.text import listed


@click.command()
@click.argument("baseline", type=int)
@click.argument("candidates", metavar="CANDIDATE...", type=int, nargs=-1, required=True)
@fail_on_option
@fail_under_option
@junit_option
@report_option
@click.option(
    "--judge",
    metavar="MODEL",
    help="Have this model pick the better answers: a name, or its options in YAML.",
)
@click.option("--criteria", help="For --judge: what makes an answer better.")
@click.option(
    "--all", "show_all", is_flag=True, help=f"List every changed case, not the first {CASES_SHOWN}."
)
@json_option
def compare(
    baseline: int,
    candidates: tuple[int, ...],
    judge: str | None,
    criteria: str | None,
    show_all: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare runs with a baseline, regressions first. To run and gate in one step, see `run --fail-on`."""
    workspace, candidates, gating = evalcore.Workspace(), tuple(dict.fromkeys(candidates)), Gating(**options)
    gating.check()
    if gating.fail_on and baseline in candidates:
        raise InputError(f"Run {baseline} is both the baseline and a candidate, so the gate could not fail.")
    _judge(workspace, baseline, candidates, judge, criteria)
    analysis = workspace.comparing.analyse(baseline, *candidates)
    comparisons = analysis.board.comparisons
    if as_json:
        show_json({"comparisons": [comparison.to_dict() for comparison in comparisons]})
    for comparison in [] if as_json else comparisons:
        show_comparison(workspace, comparison, None if show_all else CASES_SHOWN)
    if (decision := analysis.board.decision) and not (as_json or gating.is_set):
        show(decision.sentence)
    for readiness in (
        workspace.runs.readiness_of([comparison.candidate for comparison in comparisons])
        if gating.is_set
        else ()
    ):
        if readiness.changed:
            say(f"Run {readiness.run.id} is out of date: its {listed(readiness.changed)} changed since.")
    is_passed = gating.is_passed_by(workspace, analysis)
    for preference in (comparison.preference for comparison in comparisons if judge):
        if preference and (preference.run.can_resume or not preference.judged):
            say(f"Not green: The judge did not rule on every case. {preference.problem}")
            is_passed = False
    if not is_passed:
        sys.exit(NOT_GREEN)


@click.command()
@click.argument("run_ids", metavar="RUN...", type=int, nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="FILE.html, .md, .xlsx or .csv.",
)
@click.option("--no-text", is_flag=True, help="Leave out inputs, answers, reasons and prompts.")
def report(run_ids: tuple[int, ...], output: Path, no_text: bool) -> None:
    """Write a report on runs. The first is the baseline."""
    comparing, file_format = evalcore.Workspace().comparing, report_format(output)
    deliver(comparing.report(*dict.fromkeys(run_ids), file_format=file_format, with_text=not no_text), output)


def _judge(
    workspace: evalcore.Workspace,
    baseline: int,
    candidates: tuple[int, ...],
    judge: str | None,
    criteria: str | None,
) -> None:
    if judge is None:
        if criteria:
            raise InputError("--criteria is for a judge. Add --judge MODEL.")
        return
    for candidate in candidates:
        with RunProgress() as progress:
            workspace.comparing.judge(baseline, candidate, judge_from(judge), criteria, progress)
