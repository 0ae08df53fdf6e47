"""Datasets, and the choices with which a file is read into one."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import Field

from evalcore.domain.datasets.cases import Case
from evalcore.domain.datasets.fields import Schema
from evalcore.domain.errors import InputError
from evalcore.domain.text import count_of
from evalcore.domain.value import ONE_OR_MANY, Value

# What a column can mean. These are also the column names that an export writes.
ColumnRole = Literal[
    "id",
    "conversation",
    "step",
    "input",
    "choices",
    "expected",
    "accepted_answers",
    "phrases",
    "tool_calls",
    "sub_agents",
    "expected_sources",
    "context",
    "documents",
    "removed_documents",
    "history",
    "title",
    "kind",
    "category",
    "tags",
    "source",
    "block",
    "max_turns",
    "generated",
    "trial",
    "trials",
]
COLUMN_ROLES: tuple[ColumnRole, ...] = get_args(ColumnRole)


class ReadOptions(Value):
    """What the user decided about a file. Whatever is left out is worked out from the file."""

    # An empty name says that no column has that role.
    columns: dict[ColumnRole, str] = Field(default_factory=dict)
    sheet: str | None = None
    encoding: str | None = None
    # Of a workbook whose formats do not say how its amounts and dates are written.
    locale: str | None = None
    # Counted from 1; 0 says that there is no header.
    header_row: int | None = Field(default=None, ge=0)
    missions: bool | None = None
    # Where the expected values number the choices: the number of the first.
    first_choice: Literal[0, 1] | None = None
    # Columns that each hold an expected field, and those that make up its line items, one to a row.
    fields: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    line_items: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    # Ids of documents that come with the file. Where its rows name none, every case gets them all.
    attachments: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    # The ids of those whose content was in the library already, by the names that they came with.
    renamed: dict[str, str] = Field(default_factory=dict)
    # Columns that hold recorded answers, which settles a tie for the expected column.
    recorded: tuple[str, ...] = ()
    # False where no metric reads one: a recorded column named "answer" is then not taken for it.
    needs_expected: bool = True


class Link(Value):
    url: str
    options: ReadOptions = ReadOptions()


class Layout(Value):
    """What a dataset's cases have besides the built-in parts."""

    fields: Schema = Schema()
    variables: tuple[str, ...] = ()
    # The names that mapped columns had in the file, so that prompts can still use them.
    columns: dict[ColumnRole, str] = Field(default_factory=dict)

    def joined(self, added: Layout) -> Layout:
        """For a dataset that gets further cases. They may show which comes first in its dates."""
        dated = {own.name: own for own in added.fields.outputs if own.type in ("date-dmy", "date-mdy")}
        outputs = [dated.get(own.name, own) if own.type == "text" else own for own in self.fields.outputs]
        fields = self.fields.but(outputs=outputs).joined(added.fields)
        for field in {*added.fields.inputs, *added.fields.outputs} - {*fields.inputs, *fields.outputs}:
            raise InputError(
                f"The field '{field.name}' has another type or other columns than in the dataset."
            )
        variables = tuple(dict.fromkeys([*self.variables, *added.variables]))
        return Layout(fields=fields, variables=variables, columns=added.columns | self.columns)


@dataclass(frozen=True)
class Dataset:
    id: int
    name: str
    description: str
    layout: Layout
    link: Link | None
    example_documents: tuple[str, ...]
    size: int
    blocked: int
    revision: int
    updated_at: datetime

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {count_of(self.size, 'case')}>"


@dataclass(frozen=True)
class SavedCase:
    case: Case
    position: int
    # Changes with every edit, which is how a stale edit is noticed.
    version: int


@dataclass(frozen=True)
class CaseFilter:
    search: str = ""
    category: str | None = None
    kind: str | None = None
    tag: str | None = None
    blocked: bool | None = None
    sort: Literal["position", "input", "category", "kind"] = "position"
