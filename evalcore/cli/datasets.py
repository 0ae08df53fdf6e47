"""`evalcore dataset`."""

import sys
from pathlib import Path

import click

import evalcore
from evalcore.cli.output import (
    NOT_GREEN,
    deliver,
    format_for,
    format_option,
    judge_from,
    output_option,
    say,
    show,
    show_table,
)
from evalcore.cli.progress import RunProgress
from evalcore.domain.limits import DRAFTS, USUAL_DRAFTS
from evalcore.domain.text import count_of, quoted


@click.group()
def dataset() -> None:
    """Import, draft, export and list datasets."""


@dataset.command("import")
@click.argument("file")
@click.option("--name", help="Default: the file's name. An existing dataset of this name is imported into.")
@click.option("--input", "input_column", metavar="COLUMN", help="The input column; a.b for a nested field.")
@click.option("--expected", metavar="COLUMN", help="The expected column, or '' for none.")
@click.option(
    "--column", "others", metavar="ROLE=COLUMN", multiple=True, help="Any other, such as context=passage."
)
@click.option("--sheet", help="The worksheet, or the list in a JSON file, that holds the cases.")
@click.option("--encoding", help="For text that is not UTF-8, UTF-16 or Windows-1252.")
@click.option("--locale", help="Of a workbook that does not say how its amounts and dates are written.")
@click.option("--header-row", type=click.IntRange(0), help="The row that names the columns; 0 for none.")
@click.option("--missions/--no-missions", default=None, help="Read each input as a mission's goal.")
@click.option(
    "--first-choice", type=click.IntRange(0, 1), help="Where the expected values number the choices."
)
@click.option("--field", "fields", metavar="COLUMN", multiple=True, help="It holds an expected field.")
@click.option(
    "--line-item", "line_items", metavar="COLUMN", multiple=True, help="It is part of a row's line item."
)
@click.option(
    "--attach", metavar="FILE", multiple=True, help="A document for the rows that name it, else for all."
)
@click.option("--add", is_flag=True, help="Add the cases to those that the dataset has.")
@click.option("--overwrite", is_flag=True, help="Undo edits made in the app where the file differs.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and store no case.")
def import_(
    file: str,
    name: str | None,
    input_column: str | None,
    expected: str | None,
    others: tuple[str, ...],
    attach: tuple[str, ...],
    add: bool,
    overwrite: bool,
    dry_run: bool,
    **choices: object,
) -> None:
    """Import FILE (CSV, TSV, XLSX, JSON, JSON Lines, YAML or Parquet), or link to an http(s) address."""
    from evalcore.domain.datasets.datasets import ReadOptions
    from evalcore.workspace.datasets.documents import with_attachments

    given = {"input": input_column, "expected": expected} | dict(pair.partition("=")[::2] for pair in others)
    options = ReadOptions.parse(
        {"columns": {role: column for role, column in given.items() if column is not None}, **choices}
    )
    workspace = evalcore.Workspace()
    options = with_attachments(workspace.home, options, attach)
    preview, name = workspace.datasets.preview_file(file, name, options, add=add, overwrite=overwrite)
    if not dry_run:
        workspace.datasets.store(preview, name)
    imported = preview.imported
    say(
        "Columns: "
        + (
            ", ".join(f"{role} = '{column}'" for role, column in imported.layout.columns.items())
            or "fields only"
        )
    )
    if imported.layout.variables:
        say(f"Kept as variables: {quoted(imported.layout.variables)}")
    for note in preview.notes:
        say(note)
    changes = f" ({preview.changes.summary})" if preview.into else ""
    show(
        f"{'Would import' if dry_run else 'Imported'} "
        f"{count_of(len(imported.cases), 'case')} into '{name}'{changes}."
    )


@dataset.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--name", required=True, help="The dataset. One that exists gets further cases.")
@click.option("--model", required=True, help="The model that writes them: a name, or its options in YAML.")
@click.option("--cases", "count", type=click.IntRange(1, DRAFTS), default=USUAL_DRAFTS, show_default=True)
@click.option(
    "--budget", type=click.FloatRange(0, min_open=True), metavar="DOLLARS", help="Stop before it costs more."
)
def draft(files: tuple[str, ...], name: str, model: str, count: int, budget: float | None) -> None:
    """Have a model write questions from documents, each with its answer and source quote."""
    workspace, writer = evalcore.Workspace(), judge_from(model)
    document_ids = [workspace.documents.add(file).id for file in files]
    with RunProgress() as progress:
        progress.estimated(workspace.drafts.estimate(document_ids, writer, count))
        task = workspace.drafts.start(name, document_ids, writer, count, budget, say)
    show(task.message)
    covered = workspace.drafts.coverage(name.strip())
    bare = sum(not own.cases for own in covered)
    gaps = f"No case covers {bare:,} of {count_of(len(covered), 'part')} of its documents. " * bool(bare)
    say(f"{gaps}Drafts stay marked as generated until you review them in the app.")
    if task.status != "finished" or not workspace.drafts.unreviewed(name.strip()):
        sys.exit(NOT_GREEN)


@dataset.command()
@click.argument("name")
@format_option
@output_option
def export(name: str, file_format: str | None, output: Path | None) -> None:
    """Export the dataset NAME."""
    deliver(evalcore.Workspace().datasets.export(name, format_for(file_format, output)), output)


@dataset.command("list")
def list_() -> None:
    """List the datasets."""
    show_table(
        ["Dataset", "Cases"],
        [[dataset.name, f"{dataset.size:,}"] for dataset in evalcore.Workspace().datasets.all()],
    )
