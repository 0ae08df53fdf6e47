"""The command line. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import io
import os
import sys
from typing import Any

import click

from evalcore.cli import backup, comparing, datasets, explaining, runs, serve, team, traffic
from evalcore.cli.output import BAD_INPUT, say
from evalcore.domain.errors import EvalcoreError

# More than the libraries make as they load.
_OBJECTS_BETWEEN_COLLECTIONS = 400_000


def _skip_the_last_collection() -> None:
    # A library that torch loads would print a report of leaks.
    if "triton" not in sys.modules:
        gc.freeze()


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        # Loading the libraries makes no garbage, and at the exit none needs collecting.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        # Pydantic would read every installed package's metadata, to find plugins that watch validation.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
        atexit.register(_skip_the_last_collection)
        try:
            return super().invoke(ctx)
        except EvalcoreError as error:
            say(f"Error: {error}" + (error.option and f" The option for that is --{error.option}."))
            ctx.exit(BAD_INPUT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="evalcore")
def main() -> None:
    """Test LLMs and agents, and see what broke.

    The workspace is the folder in EVALCORE_HOME, else your data folder. Exit status: 0 done,
    1 a gate failed or a run has errors or is unfinished, 2 bad input.
    """


for command in (
    serve.demo,
    serve.serve,
    datasets.dataset,
    runs.run,
    runs.runs,
    runs.resume,
    runs.score,
    runs.undo,
    runs.export,
    runs.delete,
    comparing.compare,
    comparing.report,
    explaining.explain,
    traffic.ingest,
    traffic.operations,
    traffic.token,
    backup.backup,
    team.member,
    team.copy_to_postgres,
    team.worker,
):
    main.add_command(command)
