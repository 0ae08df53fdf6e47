"""The command that copies a workspace's database."""

from pathlib import Path

import click

import evalcore
from evalcore.cli.output import say, show


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The same as FILE.")
def backup(file: Path | None, output: Path | None) -> None:
    """Copy the database to FILE, else into the workspace's backups folder. Runs can go on meanwhile."""
    workspace = evalcore.Workspace()
    show(str(workspace.backup(output or file)))
    way = (
        "give it to evalcore copy-to-postgres"
        if workspace.home.is_on_server
        else "put it in an empty workspace folder as evalcore.db"
    )
    say(f"To restore it, {way}. Keys are not in it.")
