"""`evalcore dataset`."""

from pathlib import Path

import click

import evalcore
from evalcore.cli.output import deliver, format_for, format_option, output_option, say, show, show_table
from evalcore.domain.text import count_of, quoted


@click.group()
def dataset() -> None:
    """Import, export and list datasets."""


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
@click.option("--dry-run", is_flag=True, help="Show what would change, and store no case.")
def import_(
    file: str,
    name: str | None,
    input_column: str | None,
    expected: str | None,
    others: tuple[str, ...],
    attach: tuple[str, ...],
    add: bool,
    dry_run: bool,
    **choices: object,
) -> None:
    """Import FILE (CSV, TSV, XLSX, JSON, JSON Lines, YAML or Parquet), or link to an http(s) address."""
    from evalcore.domain.datasets.datasets import ReadOptions

    given = {"input": input_column, "expected": expected} | dict(pair.partition("=")[::2] for pair in others)
    options = ReadOptions.parse(
        {"columns": {role: column for role, column in given.items() if column is not None}, **choices}
    )
    workspace = evalcore.Workspace()
    options = options.but(attachments=[workspace.documents.add(path).id for path in attach])
    preview, name = workspace.datasets.preview_file(file, name, options, add=add)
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
    for note in imported.notes:
        say(note)
    changes = f" ({preview.changes.summary})" if preview.into else ""
    show(
        f"{'Would import' if dry_run else 'Imported'} "
        f"{count_of(len(imported.cases), 'case')} into '{name}'{changes}."
    )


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
