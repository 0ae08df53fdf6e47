"""The typed input and output fields of automation cases."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

from pydantic import model_validator

from evalcore.domain.errors import InputError
from evalcore.domain.text import excerpt, name_key
from evalcore.domain.value import Name, Value
from evalcore.parsing.dates import DATE_TYPES, days_meant
from evalcore.parsing.numbers import lone_number

FieldType = Literal["text", "number", "boolean", "date", "date-dmy", "date-mdy", "file", "items"]
FIELD_TYPES: tuple[FieldType, ...] = get_args(FieldType)

# Values stay the text that was typed. The type only says which texts are acceptable.
FieldValue = str | list[str] | list[dict[str, str]]

TRUE_WORDS = frozenset({"true", "yes", "y", "1", "x", "wahr", "vrai"})
FALSE_WORDS = frozenset({"false", "no", "n", "0", "", "falsch", "faux"})
# A field of any type may say that the document has no such value.
ABSENT_WORDS = frozenset({"n/a", "none", "null"})
_JSON_TYPES = {"number": "A number", "boolean": "true or false"}
_MOST_NULLABLE = 16


class Field(Value):
    name: Name
    type: FieldType = "text"
    repeated: bool = False
    columns: tuple[Field, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if set(self.name) & set("(){},:"):
            raise ValueError(f"The field name '{self.name}' cannot hold ( ) {{ }} , or :")
        if (self.type == "items") != bool(self.columns):
            raise ValueError(f"Field '{self.name}': line items need columns, and only they have any")
        if self.type == "items" and self.repeated:
            raise ValueError(f"Field '{self.name}': line items repeat by themselves")
        if any(column.type in ("items", "file") or column.repeated for column in self.columns):
            raise ValueError(f"Field '{self.name}': a line item's columns hold single values")
        _refuse_repeats(self.columns)
        return self

    def check(self, value: FieldValue) -> None:
        if isinstance(value, str) != (self.type != "items" and not self.repeated):
            wanted = "a list" if isinstance(value, str) else "one value"
            raise InputError(f"Field '{self.name}' takes {wanted}.")
        for part in [value] if isinstance(value, str) else value:
            if isinstance(part, dict) != (self.type == "items"):
                wanted = "line items" if self.columns else "plain values"
                raise InputError(f"Field '{self.name}' takes {wanted}.")
            if isinstance(part, dict):
                check_values(self.columns, part)
            elif self.type == "date" and len(days := days_meant(part.strip(), self.type)) > 1:
                raise InputError(
                    f"Field '{self.name}': '{part}' may be {days[0]} or {days[1]}. "
                    "Give it the type date-dmy if the day comes first, or else date-mdy."
                )
            elif not fits(self.type, part.strip()):
                wanted = {"boolean": "true or false", "number": "a number"}.get(
                    self.type, "a date such as 2026-03-31"
                )
                raise InputError(f"Field '{self.name}' takes {wanted}, not '{excerpt(part)}'.")


class Schema(Value):
    inputs: tuple[Field, ...] = ()
    outputs: tuple[Field, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _refuse_repeats(self.inputs)
        _refuse_repeats(self.outputs)
        if any(field.type == "file" for field in self.outputs):
            raise ValueError("Only an input field can be a file")
        return self

    def joined(self, other: Schema) -> Schema:
        """With those of the other's fields whose names are new."""

        def join(own: tuple[Field, ...], more: tuple[Field, ...]) -> tuple[Field, ...]:
            return (*own, *(field for field in more if all(field.name != known.name for known in own)))

        return self.but(inputs=join(self.inputs, other.inputs), outputs=join(self.outputs, other.outputs))

    def with_types_of(self, other: Schema) -> Schema:
        """Its output fields and their columns, typed as the other's of the same names are."""
        return self.but(outputs=_retyped(self.outputs, other.outputs))

    def files(self, values: Mapping[str, FieldValue]) -> list[str]:
        """The ids of the documents that a step's file inputs hold."""
        held = [values.get(field.name) or [] for field in self.inputs if field.type == "file"]
        return [str(item) for value in held for item in ([value] if isinstance(value, str) else value)]


def _retyped(own: tuple[Field, ...], others: tuple[Field, ...]) -> tuple[Field, ...]:
    by_name = {field.name: field for field in others}
    return tuple(
        field.but(type=other.type, columns=_retyped(field.columns, other.columns))
        if (other := by_name.get(field.name)) and bool(other.columns) == bool(field.columns)
        else field
        for field in own
    )


def json_schema(fields: tuple[Field, ...]) -> dict[str, Any]:
    """In the strict form that providers ask for: every key is required, and may be null.

    Claude takes only so many values that may be null. With more, a missing one is an empty text.
    """
    single = [column for field in fields for column in field.columns or (field,) if not column.repeated]
    typed = [typed_field for typed_field in single if typed_field.type in _JSON_TYPES]
    nullable = next((some for some in (single, typed) if len(some) <= _MOST_NULLABLE), [])

    def of(field: Field) -> dict[str, Any]:
        kind = field.type if field.type in _JSON_TYPES else "string"
        hint = {"description": "A date as YYYY-MM-DD"} if field.type in DATE_TYPES else {}
        if field.columns or field.repeated:
            return {
                "type": "array",
                "items": object_of(field.columns) if field.columns else {"type": kind, **hint},
            }
        if field in nullable:
            return {"type": [kind, "null"], **hint}
        what = hint.get("description") or _JSON_TYPES.get(field.type, "Text")
        return {"type": "string", "description": f"{what}, or empty if there is none"}

    def object_of(parts: tuple[Field, ...]) -> dict[str, Any]:
        properties = {field.name: of(field) for field in parts}
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    return object_of(fields)


def check_values(fields: tuple[Field, ...], values: Mapping[str, FieldValue]) -> None:
    by_name = {field.name: field for field in fields}
    for name, value in values.items():
        if name not in by_name:
            raise InputError(f"The dataset has no field '{name}'.")
        by_name[name].check(value)


def _refuse_repeats(fields: tuple[Field, ...]) -> None:
    if len({name_key(field.name) for field in fields}) < len(fields):
        raise ValueError("Two fields have the same name")


def fits(kind: FieldType, text: str) -> bool:
    if text.casefold() in ABSENT_WORDS:
        return True
    if kind == "number":
        return lone_number(text) is not None
    if kind == "boolean":
        return text.casefold() in TRUE_WORDS | FALSE_WORDS
    return kind not in DATE_TYPES or len(days_meant(text, kind)) == 1
