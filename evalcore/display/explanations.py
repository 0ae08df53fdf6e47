"""What is said of why cases fail, and of a draft that is meant to fix them."""

from collections import Counter
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from evalcore.display import parts
from evalcore.display.cases import FileNamer, answer_line, asked_cells
from evalcore.display.focus import Focus
from evalcore.display.labels import CHANGES, MARKS, VERDICTS
from evalcore.display.markup import html
from evalcore.display.table import Cell, Column, Row, table
from evalcore.display.verdicts import Statement
from evalcore.domain.explaining.explanations import (
    OTHER,
    CaseGroup,
    Check,
    Explanation,
    Slice,
)
from evalcore.domain.figures import percent
from evalcore.domain.runs.results import Conversation, Verdict
from evalcore.domain.text import count_of, listed

_FLIPS = {("fail", "pass"): CHANGES["fix"], ("pass", "fail"): CHANGES["regression"]}
_NAMED = 3
# With fewer, even a strong gathering may not be told from chance.
_ENOUGH_TO_GATHER = 20
# These are named by words of the cases themselves.
_FROM_CASE_TEXT = ("topic", "column")


def noun_of(explanation: Explanation) -> str:
    if explanation.baseline:
        return "regression"
    # The run's own count of failures is of iterations.
    return "failing case" if explanation.run.plan.settings.iterations > 1 else "failure"


def statement_of(explanation: Explanation, *, with_text: bool = True) -> Statement:
    noun, total = noun_of(explanation), explanation.total
    errors = f"{count_of(explanation.errors, 'case')} ended in an error, which has no cause here." * bool(
        explanation.errors
    )
    details = [*filter(None, [errors, explanation.problem])]
    if not total:
        return Statement(f"There is no {noun} to explain.", details=details)
    named = [group for group in explanation.causes if group.case_ids and group.name != OTHER]
    counts = listed([f"{group.title} ({len(group.case_ids):,})" for group in named[:_NAMED]])
    causes = f"No rule tells the cause of {'the' if total == 1 else 'any of the'} {count_of(total, noun)}."
    if named:
        explained = sum(len(group.case_ids) for group in named)
        share = f"{explained:,} of {count_of(total, noun)}" if explained < total else count_of(total, noun)
        verb, above_all = "has" if explained == 1 else "have", ", above all" * (len(named) > _NAMED)
        causes = f"{share} {verb} a known cause{above_all}: {counts}."
        if any(group.name == "wrong_field" for group in named):
            causes += _worst_fields(explanation.wrong_fields)
    return Statement(causes, _where(explanation, with_text), "info", details)


def _worst_fields(wrong: Mapping[str, int]) -> str:
    """None is named where many share the first place."""
    worst = [title for title, count in wrong.items() if count == max(wrong.values())]
    if not 0 < len(worst) <= _NAMED:
        return ""
    return f" Most often wrong: {listed(worst)} ({wrong[worst[0]]:,}{' each' * bool(worst[1:])})."


def first_lines(explanation: Explanation | None, *, with_text: bool) -> list[str]:
    """To go with a verdict."""
    if explanation is None:
        return []
    said = statement_of(explanation, with_text=with_text)
    is_known = any(group.case_ids and group.name != OTHER for group in explanation.causes)
    return [line for line in (said.conclusion * is_known, said.figures) if line]


def _where(explanation: Explanation, with_text: bool) -> str:
    they = f"The {noun_of(explanation)}s"
    if not explanation.slices:
        is_searched = explanation.searched and explanation.total > 1
        said = f"{they} are spread evenly: no" if explanation.total >= _ENOUGH_TO_GATHER else "No"
        return f"{said} slice stands out by more than chance." if is_searched else ""
    first = explanation.slices[0]
    rates = f"{percent(len(first.case_ids) / first.size)} against {percent(first.rate_elsewhere)} elsewhere"
    return f"{they} gather in one slice above all ({_title(first, with_text)}): {rates}."


def _title(found: Slice, with_text: bool) -> str:
    return found.title if with_text or found.kind not in _FROM_CASE_TEXT else f"a {found.kind}"


def group_rows(explanation: Explanation, groups: Sequence[CaseGroup]) -> dict[str, Row]:
    most = max(1, *(len(group.case_ids) for group in groups), 0)
    return {
        group.name: [
            Cell(group.title, group.description),
            Cell(f"{len(group.case_ids):,}", drawing=parts.bar(len(group.case_ids) / most, "var(--ec-bad)")),
            *(f"{len(side):,}" if explanation.baseline else "" for side in (group.in_baseline, group.in_run)),
        ]
        for group in groups
    }


def group_columns(
    explanation: Explanation, first: str = "Cause", counted: str = "Failing cases"
) -> list[Column]:
    sides = (Column(f"{counted} of the {side}", 1.6, True) for side in ("baseline", "candidate"))
    return [Column(first, 4), Column("Regressions" if explanation.baseline else counted, 2.5), *sides]


def slice_rows(explanation: Explanation, *, with_text: bool = True) -> dict[str, Row]:
    return {
        found.title: [
            _title(found, with_text),
            Cell(
                f"{len(found.case_ids):,} of {found.size:,}",
                drawing=parts.bar(rate := len(found.case_ids) / found.size, "var(--ec-bad)"),
            ),
            percent(rate),
            percent(found.rate_elsewhere),
        ]
        for found in explanation.slices
    }


def slice_columns(explanation: Explanation) -> list[Column]:
    counted = "Regressions, of those that passed" if explanation.baseline else "Failing cases"
    return [
        Column("Slice", 4),
        Column(counted, 2.5),
        Column("Rate", 1.6, True),
        Column("Elsewhere", 1.6, True),
    ]


def in_brief(explanation: Explanation, *, with_text: bool) -> Markup:
    """For Present and the report."""
    causes = [
        group if with_text else group._replace(description="")
        for group in explanation.causes
        if group.case_ids or group.in_baseline or group.in_run
    ]
    is_telling = any(group.case_ids and group.name != OTHER for group in causes)
    tables = [
        is_telling
        and table("Causes", group_columns(explanation), [*group_rows(explanation, causes).values()]),
        bool(explanation.slices)
        and table(
            "Slices", slice_columns(explanation), [*slice_rows(explanation, with_text=with_text).values()]
        ),
    ]
    return html(t"{tables}")


def search_note(explanation: Explanation) -> str:
    searched = f"Slices searched: {explanation.searched:,}." * bool(explanation.searched)
    return (
        f"{'Click a row for its cases.' * bool(explanation.causes or explanation.choices)} {searched}".strip()
    )


def trial_table(
    shown: Sequence[Conversation], tried: Mapping[str, Conversation], named: FileNamer
) -> tuple[str, Markup]:
    """The cases in view with what a draft answered, and a sentence on what flipped."""
    rows: dict[str, Row] = {}
    flips = Counter[tuple[Verdict, Verdict]]()
    for before in shown:
        after, focus = tried.get(before.case.id), Focus(before)
        course = (before.verdict, after.verdict if after else before.verdict)
        if after and after.case.fingerprint() != before.case.fingerprint():
            # The case was edited since, so the change is not the draft's.
            course = (after.verdict, after.verdict)
        flips[course] += 1
        label = _FLIPS.get(course) or VERDICTS[course[1]]
        answers = (
            Cell(answer_line(focus, own), f"{MARKS[own.verdict]} {own.reason}")
            if own
            else Cell("", "Not tried")
            for own in (before, after)
        )
        rows[before.case.id] = [Cell.of(label), *asked_cells(focus, named), *answers]
    columns = [
        Column("Verdict", 1.4),
        Column("Input", 3),
        Column("Expected", 1.5),
        Column("Before", 3),
        Column("The draft", 3),
    ]
    failing = sum(own.verdict == "fail" for own in shown)
    said = f"{failing} that fail and {len(shown) - failing} that pass, so that you see what an edit breaks."
    if tried:
        failing = sum(own.verdict == "fail" and own.case.id in tried for own in shown)
        these = "these" if all(own.case.id in tried for own in shown) else "the"
        said = (
            f"The draft fixes {flips['fail', 'pass']} of {these} {count_of(failing, 'failure')} and breaks "
            f"{flips['pass', 'fail']}. It was written beside them, so only a check tells if it is better."
        )
    return said, table("Cases in view", columns, rows)


def check_statement(check: Check) -> Statement:
    counts = (
        f"It fixes {check.fixes:,} of {count_of(check.failures, 'unseen failure')} "
        f"and breaks {check.breaks:,} of {count_of(check.passes, 'unseen pass', 'unseen passes')}."
    )
    repeated = [f"These cases have served {check.tries} checks, and the test allows for that."] * (
        check.tries > 1
    )
    return {
        "better": Statement("Better by more than chance.", counts, "good", repeated),
        "worse": Statement("Worse by more than chance.", counts, "bad", repeated),
        "no_clear_difference": Statement(
            "No clear difference.",
            f"{counts} A check on more cases can tell a smaller one.",
            "neutral",
            repeated,
        ),
        "incomplete": Statement(
            "It is too early to tell.", f"{counts} Errors or unfinished cases could change that.", "warn"
        ),
        "unlike": Statement(
            "A metric has a new version.", "Score the run again before you check a draft against it.", "warn"
        ),
        "corrected": Statement(
            "This check is out of date.",
            "Expected answers have been corrected since. Check it again.",
            "warn",
        ),
        "no_pass_left": Statement(
            "It is too early to tell.",
            f"{counts} Every pass has been in view, so add new cases to see what it breaks.",
            "warn",
        ),
        "worn_out": Statement(
            "These cases are worn out.",
            f"{counts} After {check.tries} checks, a draft could suit them by luck. "
            "Add new cases and run the benchmark.",
            "warn",
        ),
    }[check.outcome]
