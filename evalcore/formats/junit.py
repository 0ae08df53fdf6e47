"""JUnit XML, which CI servers show as test results."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from xml.etree import ElementTree

from evalcore.domain.cases import own_id
from evalcore.domain.comparisons import Comparison, Gate, Pair
from evalcore.domain.results import Conversation, most_telling
from evalcore.domain.runs import Run
from evalcore.domain.text import excerpt

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PROBLEMS = {"fail": "failure", "error": "error", "needs_review": "skipped"}
_OF_CHANGES = {"regression": "failure", "error": "error", "edited": "skipped", "undecided": "skipped"}


class _Test(NamedTuple):
    name: str
    problem: str | None = None
    message: str = ""
    details: str = ""


def of_runs(runs: Iterable[tuple[Run, Iterable[Conversation]]]) -> bytes:
    def tests(run: Run, conversations: Iterable[Conversation]) -> list[_Test]:
        found = [
            _Test(
                _name(one.case.id, one)
                + (f" #{one.iteration}" if run.iterations_of(one.case.trial_count) > 1 else ""),
                _PROBLEMS.get(one.verdict),
                one.reason,
                "" if one.verdict == "pass" else _details(one, {"Answer": one}),
            )
            for one in conversations
        ]
        return found + [_Test("(the run)", "error", run.summary.left_out)] * bool(run.summary.unfinished)

    return _document(
        (f"{run.benchmark}: {run.name}", tests(run, conversations)) for run, conversations in runs
    )


def of_comparisons(
    comparisons: Iterable[tuple[Comparison, Iterable[Pair]]],
    gate: Gate | None,
    least_pass_rate: float | None,
) -> bytes:
    """A test for the gate, and one for each case, which fails if the case regressed."""
    suites = []
    for comparison, pairs in comparisons:
        objection = comparison.objection(gate, least_pass_rate)
        tests = [_Test("(the gate)", objection and "failure", objection or "", " ".join(comparison.details))]
        for case, before, after in pairs:
            shown = {
                name: most_telling(side)
                for name, side in zip(comparison.names, (before, after), strict=True)
                if side
            }
            last, problem = [*shown.values()][-1:], _OF_CHANGES.get(case.change)
            message = f"{case.change.capitalize()}. {last[0].reason if last else ''}".strip()
            tests.append(
                _Test(
                    _name(case.case_id, *last),
                    problem,
                    message,
                    _details(last[0], shown) if last and problem else "",
                )
            )
        suites.append((f"{comparison.names[1]} against {comparison.names[0]}", tests))
    return _document(suites)


def _name(case_id: str, *answered: Conversation) -> str:
    """An id that Evalcore made up keeps the name unique, after the input that a reader knows the case by."""
    return (
        case_id
        if own_id(case_id) or not answered
        else f"{excerpt(answered[0].case.steps[0].text, 60)} [{case_id}]"
    )


def _details(conversation: Conversation, answers: dict[str, Conversation]) -> str:
    step = conversation.case.steps[-1]
    lines = [f"Input: {step.text}", f"Expected: {step.expected.text}"]
    return "\n".join(lines + [f"{name}: {one.output or one.error or ''}" for name, one in answers.items()])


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
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()
