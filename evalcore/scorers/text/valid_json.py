import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import orjson
from pydantic import Field, field_validator

from evalcore.domain.errors import CallError
from evalcore.domain.text import excerpt
from evalcore.scorers import patterns
from evalcore.scorers.answer import Answer
from evalcore.scorers.base import Result, yes_or_no
from evalcore.scorers.extraction import TextScorer

_FENCED = re.compile(r"```[\w]*\s(.*)```", re.S)


class ValidJson(TextScorer):
    """1 if the whole answer is JSON and fits the schema, else 0. `json_schema` may be written `schema`.
    A `$ref` to an address is an error, and is never fetched.
    """

    key = "valid_json"
    title = "Valid JSON"
    summary = "Passes when the answer is JSON and, if you give a schema, fits it."
    needs = "Nothing."
    example = {"answer": '{"total": 12.5,}'}

    json_schema: dict[str, Any] | None = Field(
        default=None,
        alias="schema",
        title="JSON schema",
        description="Draft 2020-12 unless it names another. It can refer only to its own parts.",
    )
    allow_fence: bool = Field(
        default=False, title="Allow a code fence", description="Around the whole answer, as chat models add."
    )

    @field_validator("json_schema", mode="before")
    @classmethod
    def _is_a_schema(cls, schema: object) -> object:
        if not schema:
            return None
        from jsonschema import SchemaError

        try:
            source = schema.encode() if isinstance(schema, str) else orjson.dumps(schema)
            _validator(source)
        except orjson.JSONDecodeError as error:
            raise ValueError(f"The schema is not JSON: {error}") from None
        except SchemaError as error:
            raise ValueError(f"The schema is not valid at {error.json_path}: {error.message}") from None
        return orjson.loads(source)

    async def score(self, answer: Answer) -> list[Result]:
        given = self.given(answer)
        if given is None:
            return self.nothing_extracted()
        if fenced := _FENCED.fullmatch(given):
            if not self.allow_fence:
                return yes_or_no(False, "The answer stands in a code fence, which a JSON parser rejects.")
            given = fenced[1]
        try:
            document = orjson.loads(given)
        except orjson.JSONDecodeError as error:
            return yes_or_no(False, f"Not JSON: {error}.")
        if self.json_schema is None:
            return yes_or_no(True, "Valid JSON.")
        from jsonschema.exceptions import best_match
        from referencing.exceptions import Unresolvable

        try:
            problem = best_match(_validator(orjson.dumps(self.json_schema)).iter_errors(document))
        except Unresolvable as error:
            raise CallError(f"The schema refers to '{error.ref}', which is not part of it.") from None
        if problem:
            return yes_or_no(False, f"At {problem.json_path}: {excerpt(problem.message, 200)}")
        return yes_or_no(True, "It fits the schema.")


@lru_cache(maxsize=16)
def _validator(source: bytes) -> Any:
    from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
    from referencing import Registry

    def in_time(
        _validator: object, pattern: str, value: object, _schema: object
    ) -> Iterator[ValidationError]:
        if isinstance(value, str) and not patterns.pattern_of(pattern).matches(value, first=True):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    if not isinstance(schema := orjson.loads(source), dict):
        raise SchemaError("It must be an object")
    draft: Any = validators.validator_for(schema, default=Draft202012Validator)
    draft.check_schema(schema)
    extend: Any = validators.extend
    # With an empty registry, a reference to an address is never fetched.
    return extend(draft, {"pattern": in_time})(
        schema, registry=Registry(), format_checker=draft.FORMAT_CHECKER
    )
