"""Commands for real traffic, and for the tokens that send it."""

import sys
from pathlib import Path

import click

import evalcore
from evalcore.cli.output import BAD_INPUT, json_option, say, show, show_json, show_table
from evalcore.display.traffic import (
    TITLES,
    intake_lines,
    left_out_lines,
    one_user_note,
    problem_lines,
    quality_texts,
    receipt_sentence,
    totals_texts,
    unpriced_note,
)
from evalcore.domain import figures
from evalcore.domain.text import count_of, quoted


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def ingest(file: Path, as_json: bool) -> None:
    """Add live turns from JSON Lines, CSV or traces. Valid ones are kept even if others are not."""
    receipt = (workspace := evalcore.Workspace()).traffic.add_file(file)
    workspace.alerts.tell()
    if as_json:
        show_json(receipt.to_dict())
    left_out = left_out_lines(receipt.dropped_keys, receipt.traces_without_turn)
    for line in (*problem_lines(receipt), receipt_sentence(receipt), *left_out):
        say(line)
    if receipt.invalid:
        sys.exit(BAD_INPUT)


@click.command()
@click.option("--agent", metavar="NAME", help="Default: all together.")
@click.option("--days", type=int, default=30, show_default=True, help="Calendar days, ending today.")
@click.option("--time-zone", "--timezone", default="UTC", show_default=True, help="Such as Europe/Berlin.")
@click.option("--evaluation", is_flag=True, help="Also give what evaluation runs cost.")
@json_option
def operations(agent: str | None, days: int, time_zone: str, evaluation: bool, as_json: bool) -> None:
    """Show the figures of real traffic, and the open alerts."""
    found = (workspace := evalcore.Workspace()).traffic.operations(
        agent, days, time_zone, with_evaluation=evaluation
    )
    workspace.alerts.tell()
    if agent is not None and agent not in found.known_agents:
        say(f"No turn of '{agent}' is stored. Agents with traffic: {quoted(found.known_agents) or 'none'}.")
    if as_json:
        show_json(found.to_dict())
        return
    periods = {f"Last {count_of(days, 'day')}": found.totals, "The period before": found.previous}
    for alert in found.alerts:
        if alert.is_open:
            show(f"Alert: {alert.sentence}")
    rows = [
        [name, *totals_texts(totals), *(figure for figure, _ in quality_texts(totals, found.totals).values())]
        for name, totals in (periods | ({} if agent else found.agents)).items()
    ]
    show_table(["", *TITLES, *quality_texts(found.totals, found.totals)], rows)
    for line in filter(
        None,
        [
            one_user_note(found),
            unpriced_note(found),
            *(release.sentence for release in found.releases_without_alert),
            *intake_lines(found),
        ],
    ):
        show(line)
    if evaluation:
        cost = figures.dollars(sum(day.track_cost + day.judge_cost for day in found.evaluation))
        unpriced = sum(day.unpriced_runs for day in found.evaluation)
        show(
            f"Evaluating cost {cost}"
            + (f". Runs that are not fully priced: {unpriced:,}." if unpriced else ".")
        )


@click.group()
def token() -> None:
    """Create, list and revoke access tokens."""


@token.command()
@click.argument("name")
@click.option("--only-turns", is_flag=True, help="It can send turns, feedback and traces, and nothing else.")
@click.option("--owner", metavar="EMAIL", help="The member whose rights it has. Default: the first admin.")
def create(name: str, only_turns: bool, owner: str | None) -> None:
    """Print a new token. It cannot be shown again."""
    show(evalcore.Workspace().tokens.create(name, only_turns=only_turns, owner=owner))


@token.command("list")
def list_() -> None:
    """List the tokens' names."""
    tokens = evalcore.Workspace().tokens.all()
    show_table(["Token", "Can"], [[token.name, token.rights] for token in tokens])


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token's access."""
    evalcore.Workspace().tokens.revoke(name)
    say("Revoked.")
