from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any

from pydantic import Field, field_validator

from evalcore.domain.datasets import fields as schema
from evalcore.domain.datasets.cases import field_text
from evalcore.domain.datasets.datasets import Layout
from evalcore.domain.datasets.fields import ABSENT_WORDS, FALSE_WORDS, TRUE_WORDS, FieldValue
from evalcore.domain.errors import InputError
from evalcore.domain.metrics.metrics import Figure
from evalcore.domain.runs.summaries import MetricSummary
from evalcore.domain.text import composed, excerpt, name_key, quoted
from evalcore.domain.tracks.requests import as_text
from evalcore.parsing.dates import DATE_TYPES
from evalcore.parsing.json_text import read_json
from evalcore.parsing.numbers import with_plain_mark
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import MAIN, Measure, NotApplicableError, Result, UndecidedError, pass_at
from evalcore.scorers.extraction import comparable
from evalcore.scorers.structure.field_rules import FieldRule, loosely, value_named
from evalcore.scorers.structure.field_values import (
    amount_in,
    candidates_in,
    currencies_in,
    currency_named,
    days_in,
    holding,
    is_money,
    is_no_money,
    offers_alternatives,
    says_it_is_missing,
)
from evalcore.scorers.structure.line_matching import LineMatch, Reader

NO_JSON = "The answer holds no JSON object."
_BROKEN = " What looks like one is not valid JSON, which allows no comments, last comma or single quotes."
_RIGHT = "As expected."
# Beyond so many, a float's digits are the noise of its arithmetic.
_DIGITS = 14
_KEYS_NAMED = 5
_FAULTS_TOLD, _LONGEST_FAULT = 3, 200
_UNTYPED = schema.Field(name="any")


class FieldMatch(Measure):
    """Right fields / expected fields, read from the JSON object in the answer or from an agent's outputs.
    `field_match.FIELD` is each field's own accuracy. Numbers, booleans and dates are compared by value
    where the dataset types them so, as is an amount with a currency. All else is text, so `007` is not `7`.
    `03/04/2026` is a date only where the type says which comes first. Repeated values and line items may be
    in any order, but each must be there as often as expected. Fields, and columns of line items, that the
    case does not fill in are not checked. To require that a field is empty, expect `n/a` or `none`; an answer
    may then say "not provided". A key fits its field whatever its case, spacing and punctuation, and may hold
    an object with a `value` or an `amount`.
    A time beside a date, and pieces, hours or a remark in brackets beside a number, do not count, nor a
    currency unless another is expected. 0.19 is 19%. Of several objects, a format or example is set aside and
    a correction counts. Of those offered with "or", the worst counts. If others disagree, the case needs
    review.

    A number in quotes that reads two ways, as `1.000` does, is right if one of them is.

    Text is `loose` by default: spaces and punctuation do not count, unless they are part of a figure or of an
    e-mail or web address. `fields` gives a field, or `FIELD.COLUMN`, another rule: `exact` for the same
    characters, `similar` for 85% by edit distance or else as in `similar 90%`, and a tolerance such as
    `within 0.05` or `within 1%`.

    Line items may be under any key, if the answer has one list of objects and the dataset one such field.
    A line that differs is paired with the expected line that shares most of its cells, and at least half.
    `field_match.FIELD.COLUMN` is 1 if that column is right in every paired line. Other lines are missing or
    not expected, which makes only the field itself wrong. More than 5,000 differing lines on each side are an
    error.
    """

    key = "field_match"
    uses = ("case",)
    version = 9
    title = "Field match"
    summary = "The share of expected output fields that are right. Lists and line items may be in any order."
    needs = "Cases with output fields."
    libraries = ("scipy.optimize",)
    example = {
        "expected_fields": '{"supplier": "Acme", "tags": ["paid", "urgent"]}',
        "answer": '{"supplier": "ACME", "tags": ["urgent"]}',
    }

    threshold: float | None = pass_at(1, "The lowest share of right fields that passes.")
    case_sensitive: bool = Field(
        default=False, title="Mind letter case", description="'Paris' and 'paris' differ."
    )
    fields: dict[str, str] = Field(
        default_factory=dict,
        title="Rules for single fields",
        description="By the field's name: exact, loose, similar, or within a tolerance.",
        json_schema_extra={"rules": True},
    )

    @field_validator("fields")
    @classmethod
    def _are_rules(cls, rules: dict[str, str]) -> dict[str, str]:
        for rule in rules.values():
            FieldRule.of(rule)
        return rules

    def check(self, layout: Layout, outputs: frozenset[str] | None) -> None:
        known = [name for field, columns in self.checked_fields(layout).items() for name in (field, *columns)]
        for name in (name for name in self.fields if known and name_key(name) not in map(name_key, known)):
            raise InputError(f"There is a rule for '{name}', but the output fields are {quoted(known)}.")

    async def score(self, answer: Answer) -> list[Result]:
        if not (expected := answer.step.expected.fields):
            raise NotApplicableError("The case expects no fields.")
        readings = [self._compared(answer, own) for own in candidates_in(answer.reply.output, expected)]
        if not readings:
            return self._compared(answer, None)
        if readings[1:] and offers_alternatives(answer.reply.output):
            return min(readings, key=lambda results: results[0].value or 0)
        if len({results[0].value == 1 for results in readings}) > 1:
            raise UndecidedError(
                f"The answer holds {len(readings)} JSON objects, and not all of them are right."
            )
        return readings[-1]

    def _compared(self, answer: Answer, in_answer: dict[str, Any] | None) -> list[Result]:
        expected, own = answer.step.expected.fields, in_answer or {}
        outputs = (answer.reply.extras or {}).get("outputs", {})
        others = {name: value for name, value in outputs.items() if value_named(own, name) is None}
        given = holding(own | others, expected)
        known = {field.name: field for field in answer.scene.plan.layout.fields.outputs}
        parts: list[Result] = []
        of_columns: list[Result] = []
        for name, wanted in expected.items():
            field, found = known.get(name, _UNTYPED), value_named(given, name)
            if items := [item for item in wanted if isinstance(item, dict)]:
                found = _only_lines(given, known) if found is None else found
                lines = LineMatch(items, _listed(found), self._readers(name, field, items))
                parts.append(Result(float(not lines.faults), " ".join(lines.faults) or _RIGHT, name))
                of_columns += [
                    Result(float(not faults), " ".join(faults) or _RIGHT, part)
                    for column, faults in lines.wrong.items()
                    if (part := f"{name}.{column}") not in expected
                ]
                continue
            is_right = self._is_same(name, field, wanted, found)
            got = (
                _nothing(given, name, known) if found is None else f"'{excerpt(as_text(_unwrapped(found)))}'"
            )
            reason = _RIGHT if is_right else f"Got {got}, expected '{excerpt(field_text(wanted))}'."
            if not is_right and field.type == "date" and len(days_in(as_text(found), "date")) > 1:
                reason += " That reads two ways: give the field the type date-dmy or date-mdy."
            parts.append(Result(float(is_right), reason, name))
        wrong = {part.part: part.reason for part in parts if not part.value}
        reason = f"Wrong or missing: {quoted(wrong)}." if wrong else "Every field is as expected."
        for name, fault in wrong.items() if len(wrong) <= _FAULTS_TOLD else ():
            reason += f" {f'{name}: ' * (len(wrong) > 1)}{excerpt(fault, _LONGEST_FAULT)}"
        if unchecked := [name for name in known if name not in expected and value_named(given, name)]:
            reason += f" Not checked, as the case leaves them blank: {quoted(unchecked)}."
        share = (len(parts) - len(wrong)) / len(parts)
        if not given and in_answer is None:
            reason = NO_JSON + _BROKEN * ("{" in answer.reply.output)
        return [Result(share, reason), *parts, *of_columns]

    def is_yes_or_no(self, part: str) -> bool:
        return part != MAIN

    def figures(self, totals: Mapping[str, MetricSummary]) -> dict[str, Figure]:
        found = super().figures(totals)
        return found | {
            MAIN: found[MAIN].but(basis=f"share of right fields, mean of {totals[MAIN].scored:,}")
        }

    def checked_fields(self, layout: Layout) -> Mapping[str, Sequence[str]]:
        return {
            field.name: [f"{field.name}.{column.name}" for column in field.columns]
            for field in layout.fields.outputs
        }

    def _readers(self, name: str, field: schema.Field, items: Sequence[dict[str, str]]) -> dict[str, Reader]:
        """Only the columns that the case fills in are checked."""
        types = {column.name: column.type for column in field.columns}
        return {
            column: self._reader(
                self._rule(f"{name}.{column}", name),
                types.get(column, "text"),
                [item.get(column) for item in items],
            )
            for column in dict.fromkeys(column for item in items for column in item)
        }

    def _is_same(self, name: str, field: schema.Field, wanted: FieldValue, found: Any) -> bool:
        sides = ([wanted], [found]) if isinstance(wanted, str) else (wanted, _listed(found))
        read = self._reader(self._rule(name), field.type, sides[0])
        return Counter(map(read, sides[0])) == Counter(map(read, sides[1]))

    def _rule(self, *names: str) -> FieldRule:
        rules = _by_key(self.fields)
        return next((FieldRule.of(rules[key]) for key in map(name_key, names) if key in rules), FieldRule())

    def _reader(self, rule: FieldRule, kind: str, wanted: Sequence[object]) -> Reader:
        """A value that is near enough to an expected one is read as the nearest."""
        # One odd value makes a whole column text.
        if kind == "text" and rule.kind == "loose":
            written: Reader = partial(self._plain, rule, kind)
            if amounts := [*filter(is_money, wanted)]:
                return _by_meaning(written, self._reader(rule, "number", amounts), amounts)
            if all(map(currency_named, wanted)):
                return _by_meaning(written, lambda value: currency_named(_unwrapped(value)), wanted)
        kind = "number" if rule.kind == "within" else kind
        plain: Reader = partial(self._plain, rule, kind)
        if rule.kind != "exact" and all(str(own).casefold() in ABSENT_WORDS for own in wanted):
            plain = partial(_as_absent, plain)
        if kind == "number" and rule.kind != "exact":
            # Nobody writes $1.50 with a third decimal, so $1,500 is never that.
            amounts = [own for own in wanted if not (currencies_in(own) and _is_small(plain(own)))]
            plain = partial(_with_either_mark, plain, set(map(plain, amounts)))
            plain = partial(_as_percentage, plain, {plain(own) for own in wanted if "%" in str(own)})
        if kind == "number" and (currencies := set[str]().union(*map(currencies_in, wanted))):
            plain = partial(_in_currency, plain, currencies)
        if rule.kind not in ("similar", "within"):
            return plain
        targets = dict.fromkeys(map(plain, wanted))

        def nearest(value: object) -> Hashable:
            if (given := plain(value)) in targets:
                return given
            gaps = {target: gap for target in targets if (gap := rule.gap(target, given)) is not None}
            return min(gaps, key=gaps.__getitem__, default=given)

        return nearest

    def _plain(self, rule: FieldRule, kind: str, value: object) -> Hashable:
        value = _unwrapped(value)
        if rule.kind == "exact":
            return comparable(composed(as_text(value)).strip(), case_sensitive=True)
        if kind == "number" and isinstance(value, float):
            value = round(value, _DIGITS - len(f"{abs(value):.0f}"))
        text = " ".join(composed(as_text(value)).split())
        if text.casefold() in ABSENT_WORDS:
            return ""
        if kind == "number" and (number := amount_in(text)) is not None:
            return number
        if kind == "boolean" and text and text.casefold() in TRUE_WORDS | FALSE_WORDS:
            return text.casefold() in TRUE_WORDS
        if kind in DATE_TYPES and len(days := days_in(text, kind)) == 1:
            return days.pop()
        return loosely(comparable(text, self.case_sensitive))


def _is_small(amount: Hashable) -> bool:
    return isinstance(amount, Fraction) and abs(amount) < 1000


def _with_either_mark(plain: Reader, amounts: Collection[Hashable], value: object) -> Hashable:
    """An extractor may copy 1.000 as it is printed, which is right if it can mean an expected amount."""
    if (usual := plain(value)) in amounts or not isinstance(text := _unwrapped(value), str):
        return usual
    return next((own for mark in ",." if (own := plain(with_plain_mark(text, mark))) in amounts), usual)


def _by_meaning(written: Reader, meant: Reader, wanted: Sequence[object]) -> Reader:
    """In a text field, what means the same as an expected value is read as that."""
    known = {meant(own): written(own) for own in wanted}
    return lambda value: known.get(meant(value), written(value))


def _as_absent(plain: Reader, value: object) -> Hashable:
    return "" if says_it_is_missing(_unwrapped(value)) else plain(value)


def _in_currency(plain: Reader, currencies: set[str], value: object) -> Hashable:
    """An amount that names another currency, or is no money, equals no expected one."""
    named = currencies_in(value)
    is_other = (named and not named & currencies) or is_no_money(value)
    return as_text(value) if is_other else plain(value)


def _as_percentage(plain: Reader, percentages: Collection[Hashable], value: object) -> Hashable:
    """0.19 is an expected 19%."""
    number = plain(value)
    if percentages and isinstance(number, Fraction) and "%" not in str(value) and 100 * number in percentages:
        return 100 * number
    return number


def _unwrapped(value: Any) -> Any:
    """Extraction services give a value together with its confidence or currency."""
    while isinstance(value, dict) and value.keys() & {"value", "amount"}:
        value = value.get("value", value.get("amount"))
    return value


def _nothing(given: Mapping[str, Any], name: str, fields: Collection[str]) -> str:
    """Where the answer has no such key, its other keys are named, as one may be this field."""
    if value_named(dict.fromkeys(given, True), name):
        return "nothing"
    others = [key for key in given if not value_named(dict.fromkeys(fields, True), key)]
    return f"no such key, but {quoted(others[:_KEYS_NAMED])}" if others else "nothing"


def _only_lines(given: Mapping[str, Any], fields: Mapping[str, schema.Field]) -> Any:
    """The answer's one list of objects, whatever it calls it, if the dataset has one such field too."""
    lists = [
        value
        for key, value in given.items()
        if isinstance(value, list) and value and isinstance(value[0], dict) and not value_named(fields, key)
    ]
    return lists[0] if len(lists) == 1 == sum(bool(field.columns) for field in fields.values()) else None


def _listed(found: Any) -> list[Any]:
    if isinstance(found, dict) and isinstance(found.get("value"), list):
        found = found["value"]
    if isinstance(found, str) and found.lstrip().startswith("["):
        with suppress(ValueError):
            found = read_json(found)
    return found if isinstance(found, list) else [] if found in (None, "") else [found]


def _by_key(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name_key(name): value for name, value in values.items()}
