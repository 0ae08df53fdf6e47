"""The command that says why cases fail."""

import sys

import click

import evalcore
from evalcore.cli.output import NOT_GREEN, json_option, judge_from, say, show, show_json, show_table
from evalcore.cli.progress import RunProgress
from evalcore.domain.figures import percent


@click.command()
@click.argument("run_id", metavar="RUN", type=int)
@click.option("--against", type=int, metavar="BASELINE", help="Explain the regressions against this run.")
@click.option(
    "--judge", metavar="MODEL", help="Have this model label the failures: a name, or its options in YAML."
)
@json_option
def explain(run_id: int, against: int | None, judge: str | None, as_json: bool) -> None:
    """Say why a run's cases fail, and where they gather."""
    from evalcore.display.explanations import statement_of

    explaining, task = evalcore.Workspace().explaining, None
    if judge:
        with RunProgress() as progress:
            progress.estimated(explaining.estimate(run_id, against, judge_from(judge)))
            task = explaining.ask_judge(run_id, against, judge_from(judge), told=say)
        say(task.message)
    found = explaining.explain(run_id, against)
    for detail in statement_of(found).details:
        say(detail)
    if as_json:
        show_json(found.to_dict())
    else:
        show(found.sentence)
        for title, groups in ({"Cause": found.causes} | found.choices).items():
            header = [title, "Regressions", "Baseline", "Candidate"] if against else [title, "Cases"]
            counts = ((own.title, own.case_ids, own.in_baseline, own.in_run) for own in groups)
            _table(
                header,
                [[name, *(f"{len(ids):,}" for ids in sides)][: len(header)] for name, *sides in counts],
            )
        rows = [
            [own.title, f"{len(own.case_ids):,} of {own.size:,}", percent(own.rate_elsewhere)]
            for own in found.slices
        ]
        _table(["Slice", "Went wrong", "Elsewhere"], rows)
    if task and task.status != "finished":
        sys.exit(NOT_GREEN)


def _table(header: list[str], rows: list[list[str]]) -> None:
    if rows:
        show("")
        show_table(header, rows)
