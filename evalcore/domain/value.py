"""The base of all domain values, and validation whose messages a user can act on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
)

from evalcore.domain import limits
from evalcore.domain.errors import InputError
from evalcore.domain.problems import explain_problems

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH)]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError("A time zone is named like Europe/Berlin or UTC") from None
    return name


TimeZone = Annotated[str, AfterValidator(_known_zone)]

# For a list of which people may give the only item by itself.
ONE_OR_MANY = BeforeValidator(lambda given: (given,) if isinstance(given, str | dict) else given)


class Value(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        validate_by_name=True,
    )

    @classmethod
    def parse(cls, data: object, subject: str = "") -> Self:
        """Validate what a user gave. `subject` opens the message, such as "Track 'ours'"."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            known = {
                *cls.model_fields,
                *(
                    name
                    for model_field in cls.model_fields.values()
                    for name in getattr(model_field.annotation, "model_fields", ())
                ),
            }
            said = explain_problems(error.errors(), known)
            raise InputError(f"{subject}: {said}" if subject else said) from None

    def but(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.parse({**self.__dict__, **changes})

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        """Without the defaults, which would bury what was set."""
        return [(name, getattr(self, name)) for name in self.model_dump(exclude_defaults=True)]

    def stored(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


@dataclass(frozen=True)
class Page[T]:
    """One page of a long list, and how long the whole list is."""

    items: list[T]
    total: int


class HasId(Protocol):
    @property
    def id(self) -> int: ...


class _Named(Value):
    name: Name


def valid_name(name: str) -> str:
    return _Named.parse({"name": name}).name
