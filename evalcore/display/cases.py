"""Changed cases: in brief as a table's rows, or whole as cards."""

from collections.abc import Callable, Iterable, Sequence

from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.answers import answer_html, plain_html, unformatted
from evalcore.display.differences import marked_answer
from evalcore.display.focus import Focus, step_text
from evalcore.display.labels import CHANGES, MARKS, VERDICTS, Label
from evalcore.display.markup import html
from evalcore.display.table import Cell, Column, Row, table
from evalcore.domain.comparing.comparisons import Comparison, Pair
from evalcore.domain.datasets.cases import Case, Step, documents_at, own_id, readable_fields
from evalcore.domain.datasets.choices import listed
from evalcore.domain.figures import in_unit
from evalcore.domain.runs.results import Conversation, most_telling
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import shortened
from evalcore.scorers.diagnosis import diagnose

# Gives an input's files their names in place of their ids.
type FileNamer = Callable[[str], str]

# More than a cell shows.
_OPENING = 1500


def input_text(step: Step, named: FileNamer) -> str:
    return step.input or named(readable_fields(step.fields))


def with_documents(asked: str, focus: Focus, named: FileNamer) -> str:
    """For lists and reports, which name them and cannot show them."""
    names = [name for name in map(named, documents_at(focus.case.steps, focus.at)) if name not in asked]
    return f"{asked}\n[{', '.join(names)}]" if names else asked


def about(case: Case, at: int = 0) -> str:
    if case.trouble:
        return f"Added automatically: {case.title.lower()}"
    name = case.title or (own_id(case.id) if case.steps[1:] else "")
    shape = step_text(case, at) or ("Mission" if case.mission else "")
    return " · ".join(filter(None, [name, case.category, shape]))


def asked_cells(focus: Focus, named: FileNamer) -> list[Cell]:
    """The input and what was expected."""
    return [
        Cell(with_documents(input_text(focus.step, named), focus, named), about(focus.case, focus.at)),
        Cell(focus.step.expected.line),
    ]


def answer_line(focus: Focus, conversation: Conversation) -> str:
    return unformatted(focus.answer_of(conversation)[:_OPENING])


def changed_cases(
    comparison: Comparison,
    pairs: Iterable[Pair],
    named: FileNamer,
    *,
    longest_text: int | None = None,
    label: Label | None = None,
) -> Markup:
    """With `longest_text` they are whole up to that length. `label` stands in place of each change."""
    rows: dict[str, Row] = {}
    for pair in pairs:
        (changed, *_), focus = pair, Focus.of_pair(pair)
        reasons = [
            _reason(side, comparison, changed.change in ("score_drop", "score_rise")) for side in pair[1:]
        ]
        change, flaky = label or CHANGES[changed.change], "Flaky" if changed.is_flaky else ""
        if focus is None:
            rows[changed.case_id] = [Cell.of(change), changed.name, "", *(Cell("", said) for said in reasons)]
        elif longest_text is None:
            answers = (answer_line(focus, most_telling(side)) if side else "" for side in pair[1:])
            rows[changed.case_id] = [
                Cell.of(change, flaky),
                *asked_cells(focus, named),
                *map(Cell, answers, reasons, strict=True),
            ]
        else:
            facts = dict.fromkeys([own_id(changed.case_id), *about(focus.case, focus.at).split(" · "), flaky])
            rows[changed.case_id] = [
                Cell.of(change, " · ".join(filter(None, facts))),
                *_whole_cells(
                    (comparison.baseline, comparison.candidate), pair, focus, reasons, named, longest_text
                ),
            ]
    columns = [Column("Change", 1.5), Column("Input", 2.7), Column("Expected", 2)]
    columns += [Column(name, 3) for name in comparison.names]
    if longest_text is None:
        return table("Changed cases", columns, rows)
    return table("Changed cases", columns, list(rows.values()), as_cards=True)


def _reason(conversations: Sequence[Conversation], comparison: Comparison, as_scores: bool) -> str:
    if not conversations:
        return "No result"
    shown = most_telling(conversations)
    passed, reason = sum(conversation.verdict == "pass" for conversation in conversations), shown.reason
    if as_scores:
        values = [conversation.values for conversation in conversations]
        numbers = {
            metric: [value for own in values if isinstance(value := own.get(metric.name), int | float)]
            for metric in comparison.metrics
        }
        reason = ", ".join(
            f"{metric.title} = {in_unit(sum(own) / len(own), metric.unit)}"
            for metric, own in numbers.items()
            if own
        )
    share = f"{passed} of {len(conversations)} passed. " if conversations[1:] else ""
    return f"{MARKS[shown.verdict]} {share}{'Unsure. ' if shown.is_unsure else ''}{reason}"


def _whole_cells(
    runs: Sequence[Run], pair: Pair, focus: Focus, reasons: Sequence[str], named: FileNamer, longest: int
) -> list[Cell]:
    step = focus.step
    asked = "\n\n".join(
        filter(None, [with_documents(input_text(step, named), focus, named), listed(step.choices)])
    )
    cells = [
        Cell("", drawing=plain_html(shortened(text, longest)) if text else "")
        for text in (asked, step.expected.readable if step.expected.text else "")
    ]
    shown = [most_telling(side) if side else None for side in pair[1:]]
    outputs = [(conversation and focus.output_of(conversation)) or None for conversation in shown]
    texts = [output and shortened(output, longest) for output in outputs]
    for run, conversation, reason, text, other in zip(runs, shown, reasons, texts, texts[::-1], strict=True):
        if conversation is None:
            cells.append(Cell("", reason))
            continue
        calls = conversation.calls_text and plain_html(shortened(conversation.calls_text, longest))
        read = conversation.reading_of(focus.turn_in(conversation) + 1)
        has_answer = text or not (calls or conversation.error)
        evidence = diagnose(conversation, run).evidence if conversation.verdict == "fail" else None
        # Fields are spelled in many ways, so their differences point to nothing.
        rival = None if step.expected.fields else other
        answer = answer_html(marked_answer(text or "", rival, read, evidence)) if has_answer else None
        why = shortened(reason.removeprefix(MARKS[conversation.verdict]), longest)
        verdict = html(t'<div class="ec-why">{parts.badge(*VERDICTS[conversation.verdict])}{why}</div>')
        cells.append(Cell("", drawing=html(t"{verdict}{answer}{calls}")))
    return cells
