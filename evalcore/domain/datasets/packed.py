"""A case as its stored text, which takes far less memory and is compared without being read."""

from typing import NamedTuple, Self

import orjson

from evalcore.domain.datasets.cases import Case

# Quotes inside an id are escaped, so this is where the id ends.
_STEPS = '"steps":['


class PackedCase(NamedTuple):
    id: str
    # The JSON that follows the id.
    content: str
    # Of a case that has no id yet, to make one from.
    input_key: str = ""

    @classmethod
    def of(cls, case: Case) -> Self:
        return cls.of_body(case.id, case.stored(), "" if case.id else case.input_key())

    @classmethod
    def of_body(cls, case_id: str, body: str, input_key: str = "") -> Self:
        return cls(case_id, body[body.index(f",{_STEPS}") + 1 :] if case_id else body[1:], input_key)

    @property
    def body(self) -> str:
        return f'{{"id":{orjson.dumps(self.id).decode()},{self.content}' if self.id else f"{{{self.content}"

    @property
    def case(self) -> Case:
        return Case.model_validate_json(self.body)

    def with_id(self, case_id: str) -> PackedCase:
        return PackedCase(case_id, self.content)


class SavedPack(NamedTuple):
    packed: PackedCase
    position: int
    version: int
