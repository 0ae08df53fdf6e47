"""Commands that compare runs and write reports."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import evalcore
from evalcore.cli.output import (
    NOT_GREEN,
    deliver,
    fail_under_option,
    json_option,
    junit_option,
    say,
    show,
    show_json,
    show_table,
)
from evalcore.cli.progress import RunProgress
from evalcore.domain.errors import InputError
from evalcore.domain.figures import percent
from evalcore.domain.text import count_of, excerpt

if TYPE_CHECKING:
    from evalcore.domain.comparisons import Comparison, Gate

_CASES_SHOWN = 20


@click.command()
@click.argument("baseline", type=int)
@click.argument("candidates", metavar="CANDIDATE...", type=int, nargs=-1, required=True)
@click.option(
    "--fail-on",
    type=click.Choice(["regression", "worse"]),
    help="Exit with 1 on any regression, or when a candidate is clearly worse.",
)
@fail_under_option
@junit_option
@click.option(
    "--judge",
    metavar="MODEL",
    help="Have this model pick the better answers: a name, or its options in YAML.",
)
@click.option("--criteria", help="For --judge: what makes an answer better.")
@click.option(
    "--all", "show_all", is_flag=True, help=f"List every changed case, not the first {_CASES_SHOWN}."
)
@json_option
def compare(
    baseline: int,
    candidates: tuple[int, ...],
    fail_on: "Gate | None",
    fail_under: float | None,
    junit: Path | None,
    show_all: bool,
    as_json: bool,
    **judging: Any,
) -> None:
    """Compare runs with a baseline, regressions first."""
    workspace, candidates = evalcore.Workspace(), tuple(dict.fromkeys(candidates))
    _judge(workspace, baseline, candidates, **judging)
    analysis = workspace.comparing.analyse(baseline, *candidates)
    comparisons = analysis.board.comparisons
    if as_json:
        show_json({"comparisons": [comparison.to_dict() for comparison in comparisons]})
    for comparison in [] if as_json else comparisons:
        _show_comparison(workspace, comparison, None if show_all else _CASES_SHOWN)
    if junit:
        deliver(workspace.comparing.junit(analysis, fail_on, fail_under), junit)
    objections = [comparison.objection(fail_on, fail_under) for comparison in comparisons]
    objections += [
        f"The judge did not rule on every case. {one.preference.problem}"
        for one in comparisons
        if judging["judge"]
        and one.preference
        and (one.preference.run.can_resume or not one.preference.judged)
    ]
    for objection in dict.fromkeys(filter(None, objections)):
        say(f"Not green: {objection}")
    if any(objections):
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
    suffix = output.suffix.lower().lstrip(".")
    file_format = {"htm": "html", "markdown": "md"}.get(suffix, suffix or "html")
    comparing = evalcore.Workspace().comparing
    deliver(comparing.report(*dict.fromkeys(run_ids), file_format=file_format, with_text=not no_text), output)


def _judge(
    workspace: "evalcore.Workspace",
    baseline: int,
    candidates: tuple[int, ...],
    judge: str | None,
    criteria: str | None,
) -> None:
    if judge is None:
        if criteria:
            raise InputError("--criteria is for a judge. Add --judge MODEL.")
        return
    from evalcore.formats.cells import plain
    from evalcore.formats.yaml_text import load_yaml

    model = plain(load_yaml(judge)) if judge.lstrip().startswith("{") else judge
    for candidate in candidates:
        with RunProgress() as progress:
            workspace.comparing.judge(baseline, candidate, model, criteria, progress)


def _show_comparison(workspace: "evalcore.Workspace", comparison: "Comparison", most: int | None) -> None:
    for line in (comparison.sentence, *comparison.details):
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
            [[one.name, *one.texts] for one in comparison.figures],
        )
    if listed := comparison.cases[:most]:
        rows = [
            [
                case.change + " (flaky)" * case.is_flaky,
                case.case_id,
                "".join(excerpt(one.case.steps[0].text, 70) for one in (after or before)[:1]),
            ]
            for case, before, after in workspace.comparing.answers(comparison, listed)
        ]
        show("")
        show_table(["Change", "Case", "Input"], rows)
    if hidden := len(comparison.cases) - len(listed):
        show(f"... and {hidden:,} more. Add --all to list them.")
    show("")
