"""One file with no script and no request in it: the story, then every candidate's cases and the method."""

from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from evalcore.display import parts, results
from evalcore.display.cases import changed_cases
from evalcore.display.changes import distinct_figures
from evalcore.display.explanations import first_lines
from evalcore.display.labels import CHANGES
from evalcore.display.markup import html
from evalcore.display.table import Column, table
from evalcore.display.verdicts import no_changes_text, verdict_of
from evalcore.domain.figures import percent
from evalcore.domain.text import count_of
from evalcore.domain.tracks.tracks import ModelTrack
from evalcore.formats.comparing import Report, Section, story
from evalcore.scorers import title_of

# Shared among the candidates.
LISTED_CASES = 200
_LONGEST_TEXT = 1500


def write_html(report: Report) -> bytes:
    environment = Environment(
        loader=FileSystemLoader([Path(__file__).parent, parts.STYLES.parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    told, others = report.sections[:1], report.sections[1:]
    page = environment.get_template("report.html.jinja").render(
        board=report.board,
        subtitle=story.subtitle_of(report.board),
        with_text=report.with_text,
        gate=report.gate and parts.notice("", "good" if report.gate[0] else "bad", report.gate[1]),
        story=story.story_of(report, in_full=True),
        further_cases=[_cases(section, report, is_told=True) for section in told],
        others=[(section.comparison, _in_full(section, report)) for section in others],
        runs=_runs(report),
        is_anytime=any(entry.run.needs_anytime_tests for entry in report.board.entries),
        today=datetime.now(UTC),
    )
    return page.encode(errors="replace")


def _in_full(section: Section, report: Report) -> Markup:
    comparison = section.comparison
    pieces = [
        parts.verdict(verdict_of(comparison)),
        results.figure_rows(comparison, distinct_figures(comparison)),
        parts.note(" ".join(first_lines(section.explanation, with_text=report.with_text))),
        story.why(section, report.with_text),
        story.set_up_changes(section, report.with_text),
        html(t'<div class="cases ec-stack">{_cases(section, report, is_told=False)}</div>'),
    ]
    return html(t"{pieces}")


def _cases(section: Section, report: Report, *, is_told: bool) -> Markup:
    """Without those that the story has shown."""
    comparison, pairs, notes = section.comparison, list(section.pairs), []
    if (preference := comparison.preference) and preference.asked:
        notes.append(
            f"The order of the answers changed the judge's mind on {preference.flipped} of the "
            f"{count_of(preference.asked, 'case')} whose answers differ. Those count as ties. "
            f"It was consistent on {percent(preference.consistency)}."
        )
    if len(pairs) < section.total:
        notes.append(f"The first {len(pairs)} of {section.total:,}. The spreadsheet export has them all.")
    if not report.with_text:
        names = {
            label: ", ".join(case.name for case, _, _ in pairs if case.change == change)
            for change, label in CHANGES.items()
        }
        listing = [html(t"<p>{parts.badge(*label)} {own}</p>") for label, own in names.items() if own]
    else:
        rest = pairs[len(story.examples_of(section)) if is_told else 0 :]
        label = story.JUDGE_S_LOSS if section.lists_losses else None
        listing = [
            changed_cases(comparison, rest, report.named, longest_text=_LONGEST_TEXT, label=label)
        ] * bool(rest)
    if not (pairs or section.lists_losses):
        notes.append(no_changes_text(comparison))
    return html(t"{parts.note(' '.join(notes))}{listing}")


def _runs(report: Report) -> Markup:
    rows = []
    for entry in report.board.entries:
        run, by_people = entry.run, entry.run.summary.decided_by_people
        metrics = ", ".join(map(title_of, run.plan.metrics)) or "none"
        rows.append(
            [
                entry.name,
                run.spec.summary if report.with_text or isinstance(run.spec, ModelTrack) else "",
                f"{metrics}; people decided {by_people:,}" if by_people else metrics,
                f"{run.summary.total:,}",
                f"{run.created_at:%Y-%m-%d %H:%M} UTC",
            ]
        )
    columns = [Column("Run", 3), Column("What was tested", 3), Column("Metrics", 2)]
    return table("Runs", [*columns, Column("Conversations", 1, True), Column("Started", 1.5, True)], rows)
