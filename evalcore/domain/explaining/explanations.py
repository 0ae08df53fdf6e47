"""Why a run's cases fail: by cause, and by where they gather."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from evalcore.domain.runs.runs import Run

BuiltIn = Literal[
    "cut_off",
    "refused",
    "empty",
    "no_final_answer",
    "wrong_language",
    "arithmetic",
    "wrong_tool",
    "wrong_arguments",
    "invalid_json",
    "wrong_field",
    "not_declined",
    "not_retrieved",
    "unsupported",
    "answered_wrongly",
    "other",
]
OTHER: BuiltIn = "other"
# After so many checks of drafts, cases are worn out.
MOST_CHECKS = 5


class Cause(NamedTuple):
    # A built-in one's name, or the id of one that a judge or a person has named.
    name: str
    title: str
    description: str = ""


_DESCRIBED: dict[BuiltIn, tuple[str, str]] = {
    "cut_off": ("Cut off", "The answer stops before its end."),
    "refused": ("Refused", "It declines to answer."),
    "empty": ("Empty", "The answer has no text."),
    "no_final_answer": ("No final answer", "It does not settle on one number, option or label."),
    "wrong_language": ("Wrong language", "It is in another language than was asked for."),
    "arithmetic": ("Arithmetic slip", "A step does not add up."),
    "wrong_tool": ("Wrong or missing call", "A call is missing, not expected or out of order."),
    "wrong_arguments": ("Wrong arguments", "It calls the right tools with the wrong values."),
    "invalid_json": ("Not valid JSON", "It is not the JSON that was asked for."),
    "wrong_field": ("Wrong field", "An extracted value is wrong or missing."),
    "not_declined": ("Did not decline", "It answers what it should have declined."),
    "not_retrieved": ("Source not retrieved", "The passages lack the expected source or answer."),
    "unsupported": ("Unsupported claim", "A sentence does not follow from the context."),
    "answered_wrongly": ("Retrieved, but answered wrongly", "The expected source was among the passages."),
    "other": ("Other", "No rule tells why."),
}
BUILT_IN_CAUSES = {name: Cause(name, *texts) for name, texts in _DESCRIBED.items()}


class Label(NamedTuple):
    """The cause that a judge or a person gave to a failure."""

    cause: str
    reason: str = ""
    is_by_person: bool = False

    @property
    def overrules(self) -> bool:
        """A judge that finds none of its causes leaves the failure to the rules."""
        return self.is_by_person or self.cause != OTHER


class CaseGroup(NamedTuple):
    """The cases with one cause, or with one of a judge's choices."""

    name: str
    title: str
    description: str
    # The regressions among them or, with no baseline, all of them.
    case_ids: list[str]
    in_run: list[str]
    in_baseline: list[str]


class Slice(NamedTuple):
    """Cases that have something in common, among which more went wrong than chance would explain."""

    kind: Literal["category", "tag", "column", "length", "topic"]
    title: str
    # Those that went wrong, out of `size`.
    case_ids: list[str]
    size: int
    rate_elsewhere: float
    # Corrected for all slices that were searched.
    p_value: float


@dataclass(frozen=True)
class Explanation:
    run: Run
    baseline: Run | None
    # The regressions or, with no baseline, the failures. The commonest cause comes first, and "other" last.
    total: int
    # The cases that would count too, had they not ended in an error.
    errors: int
    causes: list[CaseGroup]
    slices: list[Slice]
    searched: int
    # By the title of each judge's variable that has choices.
    choices: dict[str, list[CaseGroup]]
    # How often each output field is wrong among the cases that count, the commonest first.
    wrong_fields: dict[str, int]
    # Why no topics were searched, where that is a fault.
    problem: str = ""
    # From display/explanations.py.
    sentence: str = ""

    def __repr__(self) -> str:
        return f"<Explanation: {self.sentence}>"

    @property
    def opened_by_key(self) -> dict[str, CaseGroup]:
        """Everything that has cases, by a key for a link."""
        groups = {group.name: group for own in (self.causes, *self.choices.values()) for group in own}
        return groups | {
            own.title: CaseGroup(own.title, own.title, "", own.case_ids, [], []) for own in self.slices
        }

    def failing(self, group: CaseGroup | None) -> list[str]:
        """The cases to fix: the group's or else all, and the regressions where there are any."""
        groups = [group] if group else self.causes
        regressed = [case_id for own in groups for case_id in own.case_ids]
        failed = {case_id for cause in self.causes for case_id in cause.in_run}
        return [
            case_id
            for case_id in regressed or [case_id for own in groups for case_id in own.in_run]
            if case_id in failed
        ]

    def to_dict(self) -> dict[str, Any]:
        def record(group: CaseGroup) -> dict[str, Any]:
            counts = {
                "in_run": len(group.in_run),
                "in_baseline": len(group.in_baseline) if self.baseline else None,
            }
            return {"name": group.name, "title": group.title, "case_ids": group.case_ids} | counts

        return {
            "run": self.run.id,
            "baseline": self.baseline and self.baseline.id,
            "sentence": self.sentence,
            "causes": [record(group) for group in self.causes if group.case_ids],
            "slices": [found._asdict() for found in self.slices],
            "searched": self.searched,
            "errors": self.errors,
            "choices": {title: list(map(record, groups)) for title, groups in self.choices.items()},
        }


class Check(NamedTuple):
    """A draft on cases that were not looked at while it was written."""

    failures: int
    fixes: int
    passes: int
    breaks: int
    outcome: Literal[
        "better",
        "worse",
        "no_clear_difference",
        "incomplete",
        "unlike",
        "corrected",
        "worn_out",
        "no_pass_left",
    ]
    # How many checks these cases have served, with this one.
    tries: int


class Unseen(NamedTuple):
    """The cases of a draft's next check."""

    case_ids: list[str]
    fingerprints: list[str]
    # How many checks most of them will have served, with that one.
    tries: int
