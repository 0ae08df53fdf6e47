import re
from collections import Counter
from collections.abc import Mapping
from statistics import fmean

from pydantic import Field

from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.runs.summaries import CONFUSED_WITH, MetricSummary
from evalcore.domain.text import excerpt, quoted
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import MAIN, Result, UndecidedError
from evalcore.scorers.extraction import TextScorer, comparable
from evalcore.scorers.language.final import Reading

NO_LABEL = "(no label)"
_DENIAL = r"(?:not|no|non|never|neither|nor|\w+n['’]t)[ -](?:(?:an?|very|really|about) )?"
_KINDS = (
    r"(?:category|class|label|intent|topic|sentiment|tone|review|issue|problem|question|request|ticket"
    r"|team|department|queue|side|one)"
)
_LONG = 120
_WRAPPING = " \t\n.!\"'“”‘’`*"


class Category(TextScorer):
    """1 if the answer's label is the expected one, regardless of case, quotes and a final dot, so the run's
    figure is accuracy. For each expected class, `category.f1.CLASS` is 2 × right / (expected + given),
    counted over turns, and `category.macro_f1` is their mean. **All figures** on the run's page has the
    confusion matrix. With over 500 classes there is only accuracy. A long answer that has the expected
    label only as a word in passing needs review, and working that breaks off has no label.
    """

    key = "category"
    uses = ("expected",)
    title = "Category"
    summary = "For classifiers: accuracy, F1 for each class and a confusion matrix."
    needs = "The right label as the expected answer."
    example = {"expected": "billing", "answer": "Billing."}
    has_confusion = True

    labels: tuple[str, ...] = Field(
        default=(),
        title="Labels",
        description="With these, an answer may be a sentence that names exactly one, "
        "other than after a 'not'. Without, it must open with the label, or state it as its final answer.",
    )

    async def score(self, answer: Answer) -> list[Result]:
        accepted = [_label(text) for text in self.required_answers(answer)]
        named = self._named(text := self.given(answer) or "", accepted)
        if named[1:] and set(named) & set(accepted):
            raise UndecidedError(f"It is not clear which of {quoted(named)} the answer means.")
        given = named[0] if len(named) == 1 else ""
        if given in accepted and _is_in_passing(given, text):
            raise UndecidedError(
                f"The answer has the word '{given}', but does not seem to give it as a label."
            )
        expected = given if given in accepted else accepted[0]
        pair = CONFUSED_WITH.join(
            excerpt(label.replace("→", "->")) for label in (expected, given or NO_LABEL)
        )
        reason = f"Got '{excerpt(given)}'" if given else "The answer names no single label"
        return [Result(float(given == expected), f"{reason}, expected '{excerpt(expected)}'.", text=pair)]

    def _named(self, text: str, accepted: list[str]) -> list[str]:
        """The labels that an answer may mean."""
        labels = sorted({*map(_label, self.labels), *accepted}, key=len, reverse=True)
        if _label(text) in labels:
            return [_label(text)]
        # The longest first, so that "not spam" is not also read as "spam".
        names = "|".join(map(re.escape, labels))
        reading = Reading(text)
        stated = [_label(span.text) for span in reading.stated()]
        # A label that stands alone before a mark is the answer, whatever words follow.
        for part in (*stated, _label(text)):
            if opening := re.match(
                rf"({names})[*\"'”’]*(?:$|[.!:;，。]|,(?! ?(?:{names})\W*(?:,|$| or ))| [-–—(])", part
            ):
                return [opening[1]]
        if not self.labels:
            return [_label(text)]
        # Working that breaks off names labels without choosing one.
        is_cut = reading.dangles or (reading.breaks_off and "=" in text.rstrip().rpartition("\n")[2])
        rest = "" if is_cut else _label(text)
        for part in (*stated, *(_label(span.text) for span in reading.emphasised()[::-1]), rest):
            mentions = re.findall(rf"(?<!\w)(?:({names})(?<!\bno)|{_DENIAL}\w+|(no)(?! \w))(?!\w)", part)
            if named := [label for label in dict.fromkeys(map("".join, mentions)) if label in labels]:
                # An answer that offers several labels has not chosen one.
                return [] if named[1:] and re.search(rf"({names})\W* ?(or|/) ?\W*({names})", part) else named
        return []

    def title_of(self, part: str) -> str:
        return "mean F1" if part == "macro_f1" else part.replace("f1.", "F1 of ", 1)

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        found = super().figures(totals)
        expected: Counter[str] = Counter()
        given: Counter[str] = Counter()
        right: Counter[str] = Counter()
        for wanted, said, count in totals[MAIN].confusion:
            expected[wanted] += count
            given[said] += count
            right[wanted] += count * (wanted == said)
        f1 = {label: 2 * right[label] / (expected[label] + given[label]) for label in sorted(expected)}
        if f1:
            basis = f"mean over {len(f1):,} classes"
            found["macro_f1"] = Figure(value=fmean(f1.values()), unit="number", basis=basis, is_headline=True)
        for label, value in f1.items():
            basis = f"{right[label]:,} right of {expected[label]:,} expected and {given[label]:,} given"
            found[f"f1.{label}"] = Figure(value=value, unit="number", basis=basis)
        return found


def _is_in_passing(label: str, text: str) -> bool:
    """Whether a long answer has it only as an ordinary noun, as in "log in to your account"."""
    name, plain = rf"{re.escape(label)}(?!\w)", comparable(text, False)
    as_noun = re.findall(rf"\b(?:the|my|y?our|his|her|their) {name}(?! {_KINDS}\b)", plain)
    return len(text) > _LONG and 0 < len(as_noun) == len(re.findall(rf"(?<!\w){name}", plain))


def _label(text: str) -> str:
    return " ".join(comparable(text.strip(_WRAPPING) or text, False).split())
