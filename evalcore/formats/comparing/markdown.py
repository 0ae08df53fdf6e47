"""For a pull request."""

import re
from collections.abc import Iterator, Sequence

from evalcore.display.cases import with_documents
from evalcore.display.changes import label_of, texts_of
from evalcore.display.counts import left_out
from evalcore.display.explanations import first_lines
from evalcore.display.focus import Focus
from evalcore.display.labels import CHANGES
from evalcore.display.rankings import against_baseline, against_leader, caveat_of, interval_text, summary_of
from evalcore.display.verdicts import verdict_of
from evalcore.domain.datasets.cases import own_id
from evalcore.domain.figures import percent
from evalcore.domain.runs.results import most_telling
from evalcore.domain.text import count_of, excerpt
from evalcore.formats.comparing import Report, Section

LISTED_CASES = 20
_CELL_LENGTH = 140
_DIFF_LINES, _DIFF_WIDTH = 40, 400
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]")
# Links, mentions and emoji are found after escapes are read, so an invisible joiner breaks them up.
_LINKED = re.compile(r"(?<=[:@#])(?=\S)|(?<=www)(?=\.)")


def write_markdown(report: Report) -> bytes:
    board = report.board
    lines = [f"## {_text(board.baseline.benchmark)}", ""]
    if report.gate:
        lines += [f"### {'✓' if report.gate[0] else '✕'} {_text(report.gate[1])}", ""]
    summary = summary_of(board)
    backing = [summary.figures, *(summary.details if len(board.comparisons) != 1 else ())]
    lines += [f"**{_text(summary.conclusion)}** {_text(' '.join(backing))}".rstrip(), ""]
    if len(board.comparisons) != 1 or board.decision:
        rows = [
            [
                _text(entry.name),
                percent(entry.rate),
                interval_text(entry),
                (against_leader(board, entry) if board.decision else against_baseline(entry)).words,
                left_out(entry.run),
            ]
            for entry in board.ranked
        ]
        outcome = "Outcome" if board.decision else "Against the baseline"
        lines += _table(["Run", "Pass rate", "95% interval", outcome, "Not counted"], rows)
        lines += [_text(caveat), ""] if (caveat := caveat_of(board)) else []
    for section in report.sections:
        if len(report.sections) > 1 or board.decision:
            lines += [f"### {_text(section.comparison.names[1])}", "", _text(section.comparison.sentence), ""]
        lines += _section(section, report)
    by_field = [
        [_text(title), *(percent(total and total.accuracy) for total in totals)]
        for title, totals in board.fields.items()
    ]
    lines += _table(["Right, by field", *(_text(entry.name) for entry in board.entries)], by_field)
    return "\n".join(lines).encode()


def _section(section: Section, report: Report) -> Iterator[str]:
    comparison, names = section.comparison, list(map(_text, section.comparison.names))
    causes = first_lines(section.explanation, with_text=report.with_text)
    yield from (_text(" ".join([*verdict_of(comparison).details, *causes])), "")
    rows = [
        [_text(title), *figures, label_of(change).words]
        for change in comparison.figures
        for title, *figures in [texts_of(change)]
    ]
    yield from _table(["", *names, "Change", "95% interval", ""], rows)
    for title, lines in section.set_up_changes.items() if report.with_text else ():
        shown = [line[:_DIFF_WIDTH] + "…" * (len(line) > _DIFF_WIDTH) for line in lines[:_DIFF_LINES]]
        fence = "`" * max(3, 1 + _longest_ticks("".join(shown)))
        yield from (f"{title}:", "", f"{fence}diff", *shown, *["…"] * (len(lines) > _DIFF_LINES), fence, "")
    pairs = list(section.pairs)
    has_ids = not report.with_text or any(own_id(case.case_id) for case, _, _ in pairs)
    rows = []
    for case, before, after in pairs:
        shown_sides = [most_telling(side) if side else None for side in (before, after)]
        last = next((conversation for conversation in reversed(shown_sides) if conversation), None)
        focus = Focus.of_pair((case, before, after))
        texts = [
            with_documents(
                excerpt(report.named(focus.step.text), _CELL_LENGTH // 2)
                if focus.case.steps[0].documents
                else report.named(focus.step.text),
                focus,
                report.named,
            )
            if focus
            else "",
            focus.step.expected.text if focus else "",
            *(
                (focus.output_of(conversation) or conversation.error or "") if focus and conversation else ""
                for conversation in shown_sides
            ),
            last.reason if last else "",
        ]
        change = "Judge's loss" if section.lists_losses else CHANGES[case.change].words
        cells = [*[case.name] * has_ids, *texts * report.with_text]
        rows.append([change + " (flaky)" * case.is_flaky, *map(_code, cells)])
    yield from _table(
        ["Change", *["Case"] * has_ids, *["Input", "Expected", *names, "Why"] * report.with_text], rows
    )
    if hidden := section.total - len(rows):
        yield from (f"And {count_of(hidden, 'more case')}.", "")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    shown = [at for at in range(len(header)) if any(row[at] not in ("", "–") for row in rows)]
    lines = (header, ["---"] * len(header), *rows)
    return [*(f"| {' | '.join(cells[at] for at in shown)} |" for cells in lines), ""] if rows else []


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _LINKED.sub("\u2060", " ".join(text.split())))


def _code(text: str) -> str:
    """In a code span nothing is markup but the table's own bar, and a backslash before one."""
    line = excerpt(text, _CELL_LENGTH).replace("\\|", "\\\u2060|").replace("|", "\\|")
    fence = "`" * (1 + _longest_ticks(line))
    return f"{fence} {line} {fence}" if len(fence) > 1 else f"`{line}`" if line else ""


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
