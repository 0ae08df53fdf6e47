"""JUnit XML, which CI servers show as test results."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple
from xml.etree import ElementTree

from evalcore.display.counts import left_out
from evalcore.display.focus import Focus
from evalcore.display.gates import objection_to
from evalcore.display.verdicts import verdict_of
from evalcore.domain.comparing.comparisons import Comparison, Gate, Pair
from evalcore.domain.datasets.cases import own_id
from evalcore.domain.runs.results import Conversation, most_telling
from evalcore.domain.runs.runs import Run
from evalcore.domain.text import excerpt

if TYPE_CHECKING:
    from evalcore.display.cases import FileNamer

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PROBLEMS = {"fail": "failure", "error": "error", "needs_review": "skipped"}
_OF_CHANGES = {"regression": "failure", "error": "error", "edited": "skipped", "undecided": "skipped"}


class _Test(NamedTuple):
    name: str
    problem: str | None = None
    message: str = ""
    details: str = ""


def of_runs(runs: Iterable[tuple[Run, Iterable[Conversation]]], named: FileNamer) -> bytes:
    def tests(run: Run, conversations: Iterable[Conversation]) -> list[_Test]:
        found = [
            _Test(
                _name(conversation.case.id, Focus(conversation), named)
                + (
                    f" #{conversation.iteration}"
                    if run.iterations_of(conversation.case.trial_count) > 1
                    else ""
                ),
                _PROBLEMS.get(conversation.verdict),
                conversation.reason,
                ""
                if conversation.verdict == "pass"
                else _details(Focus(conversation), {"Answer": conversation}, named),
            )
            for conversation in conversations
        ]
        return found + [_Test("(the run)", "error", left_out(run))] * bool(run.summary.unfinished)

    return _document(
        (f"{run.benchmark}: {run.name}", tests(run, conversations)) for run, conversations in runs
    )


def of_comparisons(
    comparisons: Iterable[tuple[Comparison, Iterable[Pair]]],
    gate: Gate | None,
    least_pass_rate: float | None,
    named: FileNamer,
) -> bytes:
    """A test for the gate, and one for each case, which fails if it regressed and no gate allows that."""
    suites = []
    for comparison, pairs in comparisons:
        objection = objection_to(comparison, gate, least_pass_rate)
        failed = ("failure", objection, " ".join(verdict_of(comparison).details)) if objection else ()
        tests = [_Test("(the gate)", *failed)]
        is_allowed = not objection and (gate is not None or least_pass_rate is not None)
        for case, before, after in pairs:
            shown = {
                name: most_telling(side)
                for name, side in zip(comparison.names, (before, after), strict=True)
                if side
            }
            last, problem = [*shown.values()][-1:], _OF_CHANGES.get(case.change)
            message = f"{case.change.capitalize()}. {last[0].reason if last else ''}".strip()
            focus = Focus.of_pair((case, before, after))
            details = _details(focus, shown, named) if focus and problem else ""
            if is_allowed and problem == "failure":
                problem, details = None, f"{message}\n{details}"
            tests.append(_Test(_name(case.case_id, focus, named), problem, message, details))
        suites.append((f"{comparison.names[1]} against {comparison.names[0]}", tests))
    return _document(suites)


def _name(case_id: str, focus: Focus | None, named: FileNamer) -> str:
    """An id that Evalcore made up keeps the name unique, after the input that a reader knows the case by."""
    if own_id(case_id) or not focus:
        return case_id
    return f"{excerpt(named(focus.case.steps[0].text), 60)} [{case_id}]"


def _details(focus: Focus, answers: dict[str, Conversation], named: FileNamer) -> str:
    lines = [f"Input: {named(focus.step.text)}", f"Expected: {focus.step.expected.text}"]
    said = [
        f"{name}: {focus.output_of(conversation) or conversation.error or ''}"
        for name, conversation in answers.items()
    ]
    return "\n".join(lines + said)


def _document(suites: Iterable[tuple[str, list[_Test]]]) -> bytes:
    root = ElementTree.Element("testsuites", name="Evalcore")
    for name, tests in suites:
        counts = {
            attribute: str(sum(test.problem == problem for test in tests))
            for attribute, problem in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped"))
        }
        suite = ElementTree.SubElement(root, "testsuite", counts, name=name, tests=str(len(tests)))
        for test in tests:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=test.name)
            if test.problem:
                ElementTree.SubElement(
                    case, test.problem, message=excerpt(test.message, 300)
                ).text = test.details
            elif test.details:
                ElementTree.SubElement(case, "system-out").text = test.details
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()
