"""Results go to standard output; progress and messages go to standard error."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from evalcore.domain.errors import InputError

NOT_GREEN = 1
BAD_INPUT = 2

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FORMATS = ("json", "csv", "xlsx")

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
fail_under_option = click.option(
    "--fail-under",
    type=click.FloatRange(0, 1),
    metavar="RATE",
    help="Exit with 1 unless every case is decided and this fraction passes.",
)
junit_option = click.option(
    "--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML to this file."
)
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["regression", "worse"]),
    help="Exit with 1 on any regression, or when a candidate is clearly worse.",
)
report_option = click.option(
    "--report",
    "reports",
    type=click.Path(dir_okay=False, path_type=Path),
    multiple=True,
    help="Also write a report to FILE.html, .md, .xlsx or .csv. Can be repeated.",
)
format_option = click.option(
    "--format",
    "file_format",
    type=click.Choice(_FORMATS),
    help="Default: by the output file's name, else json.",
)
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write here, not to standard output.",
)


def show(text: str, *, err: bool = False) -> None:
    # Names and answers must not be able to steer the terminal.
    click.echo(_CONTROL.sub("\ufffd", text), err=err)


def say(message: str) -> None:
    show(message, err=True)


def show_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for cells in (header, *rows):
        show("  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())


def format_for(file_format: str | None, output: Path | None) -> str:
    by_name = output.suffix.lower().lstrip(".") if output else ""
    chosen = file_format or (by_name if by_name in _FORMATS else "json")
    if by_name in _FORMATS and by_name != chosen:
        raise InputError(f"The format is {chosen}, but the file is named {output}.")
    if chosen == "xlsx" and output is None and sys.stdout.isatty():
        raise InputError("A workbook cannot be shown in a terminal. Add -o FILE.xlsx.")
    return chosen


def deliver(content: bytes, output: Path | None) -> None:
    if output is None or str(output) == "-":
        click.echo(content, nl=False)
        return
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}.") from None
    say(f"Wrote {output}.")


def judge_from(given: str) -> Any:
    """A model's name, or its options in YAML."""
    from evalcore.formats.datasets.cells import plain
    from evalcore.formats.tables.yaml_text import load_yaml

    return plain(load_yaml(given)) if given.lstrip().startswith("{") else given
