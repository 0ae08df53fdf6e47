"""A comparison as a short story, which Present shows a screen at a time and the report opens with."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from evalcore.display import parts, results
from evalcore.display.cases import changed_cases
from evalcore.display.changes import distinct_figures
from evalcore.display.explanations import first_lines, in_brief
from evalcore.display.labels import Label
from evalcore.display.markup import html
from evalcore.display.recommendation import recommendation_of
from evalcore.display.table import Column, table
from evalcore.display.trade_off import trade_offs
from evalcore.display.verdicts import Statement, no_changes_text, verdict_of
from evalcore.domain.comparing.comparisons import Pair
from evalcore.domain.comparing.leaderboards import Leaderboard
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import count_of, shortened
from evalcore.formats.comparing import Report, Section
from evalcore.scorers import title_of
from evalcore.scorers.metric_set import MetricSet

EXAMPLES = 3
JUDGE_S_LOSS = Label("▼ The judge prefers the baseline", "bad")

_LONGEST_TEXT = 20_000


class Screen(NamedTuple):
    title: str
    body: Markup
    is_opening: bool = False

    def __html__(self) -> str:
        style = "ec-screen ec-stack ec-opening" if self.is_opening else "ec-screen ec-stack"
        return html(t'<section class="{style}"><h2>{self.title}</h2>{self.body}</section>')


def subtitle_of(board: Leaderboard) -> str:
    """A dataset often has its benchmark's name, which is the title."""
    cases = count_of(max(entry.cases for entry in board.entries), "decided case")
    cases = f"up to {cases}" if any(entry.run.is_partial for entry in board.entries) else cases
    cases = cases if board.has_same_cases else "differing cases"
    datasets = {entry.run.dataset: None for entry in board.entries}
    of_datasets = "" if list(datasets) == [board.baseline.benchmark] else f" of {', '.join(datasets)}"
    metrics = ", ".join(map(title_of, board.baseline.plan.metrics))
    scored = metrics and f" · scored by {metrics}"
    return f"{count_of(len(board.entries), 'run')} on {cases}{of_datasets}{scored}"


def story_of(report: Report, *, in_full: bool = False) -> list[Screen]:
    """Its first section is the one that is told. A reader has time for more than an audience."""
    board = report.board
    statement, tiles = recommendation_of(board)
    if len(board.comparisons) == 1 and report.sections:
        causes = first_lines(report.sections[0].explanation, with_text=report.with_text)
        statement = statement._replace(details=[*statement.details, *causes])
    title = "Recommendation" if board.comparisons and board.leaders else "Result"
    screens = [Screen(title, html(t"{parts.verdict(statement)}{parts.tiles(tiles)}"), is_opening=True)]
    if not report.sections:
        return [*screens, Screen("Figures", _figures(board.baseline, report.with_text))]
    section = report.sections[0]
    comparison, is_pair = section.comparison, len(board.comparisons) == 1
    # The leaderboard has the cost and the time already.
    told = [figure for figure in distinct_figures(comparison) if in_full or figure not in comparison.usage]
    figures = results.figure_rows(comparison, [] if comparison.is_of_metrics else told)
    if board.leaders or any(entry.rate is not None for entry in board.entries):
        screens.append(Screen("Leaderboard", html(t"{results.leaderboard(board)}{is_pair and figures}")))
    if in_full and (charts := trade_offs(board) + results.heat_maps(board, with_prompts=report.with_text)):
        screens.append(Screen("The runs side by side", charts))
    if in_full and not is_pair:
        against = html(t"{parts.verdict(verdict_of(comparison))}{figures}")
        screens.append(Screen("The best candidate against the baseline", against))
    return [
        *screens,
        *_what_broke(section, report),
        Screen("What changed in the set-up", set_up_changes(section, report.with_text)),
    ]


def examples_of(section: Section) -> list[Pair]:
    broken = (
        pair for pair in section.pairs if section.lists_losses or pair[0].change in ("regression", "error")
    )
    return list(broken)[:EXAMPLES]


def _figures(run: Run, with_text: bool) -> Markup:
    metric_set = MetricSet(run.plan.metrics)
    rows = [
        [metric_set.title_of(name), figure.text, figure.basis]
        for name, figure in run.summary.all_figures.items()
        if with_text or figure.is_headline
    ]
    columns = [Column("Figure", 3), Column("Value", 1, True), Column("Basis", 4)]
    return table("Figures", columns, rows) if rows else parts.note("The run has no scores.")


def _what_broke(section: Section, report: Report) -> list[Screen]:
    comparison = section.comparison
    examples = [
        changed_cases(
            comparison,
            [pair],
            report.named,
            longest_text=_LONGEST_TEXT,
            label=JUDGE_S_LOSS if section.lists_losses else None,
        )
        for pair in (examples_of(section) if report.with_text else ())
    ]
    places = why(section, report.with_text)
    opening = html(t"{parts.verdict(_damage(section, report.with_text))}{places}")
    screens = [
        Screen(f"What broke: example {number} of {len(examples)}", example)
        for number, example in enumerate(examples, 1)
    ]
    if screens and not places:
        return [Screen("What broke", opening + examples[0]), *screens[1:]]
    return [Screen("What broke", opening), *screens]


def _damage(section: Section, with_text: bool) -> Statement:
    comparison = section.comparison
    (baseline, candidate), errors = comparison.names, comparison.counts["error"]
    if comparison.is_of_metrics:
        turned = f"Now failing: {comparison.regressions:,}. Now passing: {comparison.fixes:,}."
        return Statement("No answer changed, only the scoring.", turned)
    if section.lists_losses:
        losses = count_of(section.total, "case")
        return Statement(
            f"The judge prefers {baseline} on {losses}.", tone="bad" if section.total else "good"
        )
    fixes = f"Against {baseline}, it fixes {count_of(comparison.fixes, 'case')}."
    if comparison.regressions:
        lost = f"{errors:,} more now end in an error. " if errors else ""
        breaks = f"{candidate} breaks {count_of(comparison.regressions, 'case')}."
        return Statement(breaks, lost + fixes, "bad", first_lines(section.explanation, with_text=with_text))
    if errors:
        return Statement(
            f"{candidate} ends in an error on {count_of(errors, 'case')} that passed.", fixes, "warn"
        )
    if not comparison.paired:
        return Statement(no_changes_text(comparison))
    if comparison.undecided:
        lead = f"Nothing broke in the {count_of(comparison.paired, 'case')} compared."
        return Statement(lead, f"{comparison.undecided:,} more lack a verdict in a run. {fixes}", "warn")
    return Statement("Nothing broke.", f"No case that passed before fails with {candidate}. {fixes}", "good")


def why(section: Section, with_text: bool) -> Markup:
    return in_brief(section.explanation, with_text=with_text) if section.explanation else Markup()


def set_up_changes(section: Section, with_text: bool) -> Markup:
    if not section.set_up_changes:
        return html(t"<p>Nothing: the track, the metrics and the settings are the same in both runs.</p>")
    if not with_text:
        return html(t"<p>{'. '.join(section.set_up_changes)}.</p>")
    baseline, candidate = section.comparison.names
    changes = []
    for title, lines in section.set_up_changes.items():
        sides = _side(baseline, lines, "-", "ec-removed"), _side(candidate, lines, "+", "ec-added")
        changes.append(html(t'<div>{parts.caption(title)}<div class="ec-pair">{sides}</div></div>'))
    return html(t"{changes}")


def _side(name: str, diff: Sequence[str], sign: str, style: str) -> Markup:
    """One run's lines of a diff, with those marked that the other lacks."""
    own = "\n".join(line for line in diff if line[:1] == sign or line[:1] not in "+-")
    lines = [
        html(t'<div class="{line[:1] == sign and style}">{line.removeprefix(line[:1].strip("…["))}</div>')
        for line in shortened(own, _LONGEST_TEXT).splitlines()
    ]
    content = lines or html(t'<span class="ec-muted">(not set)</span>')
    return html(t'<div><div class="ec-label">{name}</div><div class="ec-text">{content}</div></div>')
