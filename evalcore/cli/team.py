"""Commands for a team: its members, its database and its workers."""

from pathlib import Path
from typing import Any

import click

import evalcore
from evalcore.cli.output import say, show_table


@click.group()
def member() -> None:
    """Add, list and remove the people who can sign in."""


@member.command()
@click.argument("email")
@click.option("--role", type=click.Choice(["viewer", "editor", "admin"]), required=True)
def add(email: str, role: Any) -> None:
    """Add a member, or change their role."""
    added = evalcore.Workspace().members.set(email, role)
    say(f"{added.email} has the role {added.role}.")


@member.command("list")
def list_() -> None:
    """List the members and their roles."""
    show_table(["Member", "Role"], [list(member) for member in evalcore.Workspace().members.all()])


@member.command()
@click.argument("email")
def remove(email: str) -> None:
    """End a member's access, and revoke their tokens."""
    evalcore.Workspace().members.remove(email)
    say("Removed.")


@click.command("copy-to-postgres")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
def copy_to_postgres(file: Path | None) -> None:
    """Copy the SQLite workspace, or the backup FILE, into the empty database in EVALCORE_DATABASE_URL."""
    from evalcore.domain.text import count_of
    from evalcore.workspace.team import moving

    place, counts = moving.copy_to_postgres(file)
    parts = [count_of(counts[f"{noun}s"], noun) for noun in ("dataset", "track", "run", "conversation")]
    say(f"Copied {', '.join(parts)} and all else ({sum(counts.values()):,} rows) into {place}.")
    say("Keys stay in secrets.json. The SQLite file is kept, and is no longer used.")


@click.command()
@click.option(
    "--runs", type=click.IntRange(1, 64), default=4, show_default=True, help="How many it executes at once."
)
def worker(runs: int) -> None:
    """Execute runs from the queue in EVALCORE_BROKER_URL. Ctrl+C hands them back to it."""
    from evalcore.workspace.worker import work_for_queue

    work_for_queue(runs, say)
