from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import orjson
from pydantic import Field

from evalcore.domain import fields
from evalcore.domain.cases import field_text
from evalcore.domain.chat import json_in
from evalcore.domain.fields import FALSE_WORDS, TRUE_WORDS, FieldValue
from evalcore.domain.requests import as_text
from evalcore.domain.text import composed, excerpt, name_key, quoted
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Measure, NotApplicableError, Result, pass_at
from evalcore.scorers.extraction import comparable
from evalcore.scorers.language.numbers import lone_number

# Only spellings that cannot be misread: 03/04/2026 is two different days.
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%Y-%m-%dT00:00:00")
_UNTYPED = fields.Field(name="any")


class FieldMatch(Measure):
    key = "field_match"
    title = "Field match"
    summary = "The share of expected output fields that are right. Lists and line items may be in any order."
    needs = "Cases with output fields."
    example = {
        "expected_fields": '{"supplier": "Acme", "tags": ["paid", "urgent"]}',
        "answer": '{"supplier": "ACME", "tags": ["urgent"]}',
    }

    threshold: float | None = pass_at(1, "The lowest share of right fields that passes.")
    case_sensitive: bool = Field(
        default=False, title="Mind letter case", description="'Paris' and 'paris' differ."
    )

    async def score(self, answer: Answer) -> list[Result]:
        if not (expected := answer.step.expected.fields):
            raise NotApplicableError("The case expects no fields.")
        in_answer = json_in(answer.reply.output)
        outputs = (answer.reply.extras or {}).get("outputs", {})
        given = _by_key(outputs) | _by_key(in_answer if isinstance(in_answer, dict) else {})
        known = {field.name: field for field in answer.scene.plan.layout.fields.outputs}
        parts = []
        for name, wanted in expected.items():
            found = given.get(name_key(name))
            is_right = self._is_same(known.get(name, _UNTYPED), wanted, found)
            got = "nothing" if found is None else f"'{excerpt(as_text(found))}'"
            reason = "As expected." if is_right else f"Got {got}, expected '{excerpt(field_text(wanted))}'."
            parts.append(Result(float(is_right), reason, part=name))
        wrong = [part.part for part in parts if not part.value]
        reason = f"Wrong or missing: {quoted(wrong)}." if wrong else "Every field is as expected."
        share = (len(parts) - len(wrong)) / len(parts)
        return [Result(share, reason if given else "The answer holds no JSON object."), *parts]

    def _is_same(self, field: fields.Field, wanted: FieldValue, found: Any) -> bool:
        if isinstance(wanted, str):
            return self._plain(field.type, wanted) == self._plain(field.type, found)
        if isinstance(found, str) and found.lstrip().startswith("["):
            with suppress(orjson.JSONDecodeError):
                found = orjson.loads(found)
        items = found if isinstance(found, list) else [] if found in (None, "") else [found]
        # Only the columns that the case fills in are checked.
        columns = sorted({name for item in wanted if isinstance(item, dict) for name in item})
        types = {column.name: column.type for column in field.columns}

        def plain(item: Any) -> Hashable:
            if not (columns and isinstance(item, dict)):
                return self._plain(field.type, item)
            cells = _by_key(item)
            return tuple(self._plain(types.get(name, "text"), cells.get(name_key(name))) for name in columns)

        return Counter(map(plain, wanted)) == Counter(map(plain, items))

    def _plain(self, kind: str, value: object) -> Hashable:
        text = " ".join(composed(as_text(value)).split())
        if kind == "number" and (number := lone_number(text)) is not None:
            return number
        if kind == "boolean" and text and text.casefold() in TRUE_WORDS | FALSE_WORDS:
            return text.casefold() in TRUE_WORDS
        for spelling in _DATE_FORMATS if kind == "date" else ():
            with suppress(ValueError):
                return datetime.strptime(f"{text.replace(',', '')}+0000", f"{spelling}%z").date()
        return comparable(text, self.case_sensitive)


def _by_key(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name_key(name): value for name, value in values.items()}
