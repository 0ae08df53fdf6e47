"""Deciding what each column of a table means."""

import re
from dataclasses import dataclass

from evalcore.domain.datasets.datasets import COLUMN_ROLES, ColumnRole, ReadOptions
from evalcore.domain.errors import InputError
from evalcore.domain.text import excerpt, name_key, quoted
from evalcore.formats.datasets import promptfoo
from evalcore.formats.datasets.names import VARIABLE_PREFIX, field_of, is_own_name, role_of, surest
from evalcore.formats.tables.structured import add_path
from evalcore.formats.tables.table import Table, text_of

MISSION_FLAG = "is_mission"
MISSION_INPUTS = ("goal", "mission")
_ALPACA: dict[ColumnRole, str] = {"input": "instruction", "context": "input", "expected": "output"}
_SOMEONE_S_QUESTION = re.compile(r"\w+[ _](question|query)", re.I)
_LITMUS_COLUMNS = {"query", "response"}
# A wrong guess for one of these changes results, so a tie is put to the user.
_ASKED: tuple[ColumnRole, ...] = ("input", "expected")


@dataclass(frozen=True)
class ColumnMapping:
    columns: dict[ColumnRole, str]
    # Each field column's side, the field's name, and the type that its header states.
    fields: dict[str, tuple[ColumnRole, str, str | None]]
    # From column to variable name.
    variables: dict[str, str]
    missions: bool
    # The roles that the user has to settle, with the columns that could fill each.
    undecided: dict[ColumnRole, list[str]]

    def refuse_if_undecided(self, table: Table) -> None:
        found = f"The file has the columns {quoted(excerpt(name, 40) for name in table.columns)}."
        for role, candidates in self.undecided.items():
            doubt = (
                f"Each of {quoted(candidates)} could be" if candidates else "No column has a usual name for"
            )
            raise InputError(f"{doubt} the {role} column. Choose it. {found}", option=role)


def map_columns(table: Table, options: ReadOptions, file_name: str = "") -> ColumnMapping:
    columns: dict[ColumnRole, str] = {}
    fields = {name: field for name in table.columns if (field := field_of(name))}
    for role, wanted in options.columns.items():
        if not wanted:
            fields = {name: field for name, field in fields.items() if field[0] != role}
        elif column := find_column(table, wanted):
            columns[role] = column
        elif role in _ASKED and (inner := [name for name in table.columns if name.startswith(f"{wanted}.")]):
            fields |= {name: (role, name.removeprefix(f"{wanted}."), None) for name in inner}
        else:
            raise _no_column(table, wanted)
    if columns.get("input", 0) == columns.get("expected"):
        raise InputError(f"'{columns['input']}' cannot be both the input and the expected column.")
    # With a column picked out of an object, the object's other fields are just further columns.
    fields = {
        name: field
        for name, field in fields.items()
        if field[0] not in columns and name not in columns.values()
    }
    if set(table.columns) >= set(_ALPACA.values()) and "input" not in options.columns:
        columns |= {
            role: name
            for role, name in _ALPACA.items()
            if role not in options.columns and name not in columns.values()
        }
    undecided: dict[ColumnRole, list[str]] = {}
    for role in COLUMN_ROLES:
        if role in options.columns or role in columns:
            continue
        free = [name for name in table.columns if name not in columns.values()]
        candidates = _candidates(role, free, fields, table, options)
        if len(candidates) == 1:
            columns[role] = candidates[0]
            fields.pop(candidates[0], None)
        elif candidates and role in _ASKED:
            undecided[role] = candidates
        elif candidates and role == "documents":
            columns[role] = min(candidates, key=lambda name: name_key(name) == "docname")
    for role in _ASKED:
        # Where the column holds an object in some entries, its keys are those cases' fields.
        prefix = f"{columns.get(role)}."
        if table.unit != "Row" and role in columns:
            inner = [
                name for name in table.columns if name.startswith(prefix) and name not in columns.values()
            ]
            fields |= {name: (role, name.removeprefix(prefix), None) for name in inner if name not in fields}
    if "id" in columns and "id" not in options.columns and not _can_be_ids(table, columns):
        del columns["id"]
    if "conversation" not in columns and not ("step" in options.columns or "id" in columns):
        columns.pop("step", None)
    if "input" not in columns and not any(field[0] == "input" for field in fields.values()):
        undecided = {"input": [], **undecided}
    taken = {*(name for role, name in columns.items() if role != "trial"), *fields, MISSION_FLAG}
    variables = {
        name: name.removeprefix(VARIABLE_PREFIX)
        for name in table.columns
        if name not in taken and not promptfoo.is_assertion(name)
    }
    missions = _holds_missions(table, columns, file_name) if options.missions is None else options.missions
    return ColumnMapping(columns, fields, variables, missions, undecided)


def column_named(table: Table, wanted: str) -> str:
    if column := find_column(table, wanted):
        return column
    raise _no_column(table, wanted)


def _no_column(table: Table, wanted: str) -> InputError:
    return InputError(f"There is no column '{wanted}'. The file has {quoted(table.columns)}.")


def find_column(table: Table, wanted: str) -> str | None:
    add_path(table, wanted)
    if wanted in table.columns:
        return wanted
    return next((name for name in table.columns if name_key(name) == name_key(wanted)), None)


def _candidates(
    role: ColumnRole,
    free: list[str],
    fields: dict[str, tuple[ColumnRole, str, str | None]],
    table: Table,
    options: ReadOptions,
) -> list[str]:
    named = [name for name in free if role_of(name) == role]
    own_fields = [name for name, field in fields.items() if field[0] == role]
    if own := [name for name in named if is_own_name(name)]:
        return own
    if own_fields:
        # {"input": {"question": ...}} wraps a plain input; it does not describe a form.
        _, name, stated_type = fields[own_fields[0]]
        is_wrapper = (
            len(own_fields) == 1 and role_of(name) == role and not stated_type and "schema" not in table.about
        )
        return own_fields if is_wrapper else []
    unrecorded = [name for name in named if name_key(name) not in map(name_key, options.recorded)]
    if unrecorded or (role == "expected" and not options.needs_expected):
        named = unrecorded
    if named or role != "input":
        return surest(named) if role == "expected" else named
    plain = [name for name in free if not name.startswith(("__", VARIABLE_PREFIX))]
    is_only_column = len(plain) == 1 and (
        options.header_row is not None or table.unit != "Row" or len(plain) < len(free)
    )
    nested = [name for name in plain if role_of(name.rpartition(".")[2]) == role]
    return plain if is_only_column else nested or list(filter(_SOMEONE_S_QUESTION.fullmatch, plain))


def _can_be_ids(table: Table, columns: dict[ColumnRole, str]) -> bool:
    """A column with a name like `question_id` may well repeat, and is then not the case's id."""
    if is_own_name(columns["id"]) or columns.keys() & {"conversation", "trial", "step"}:
        return True
    ids = [text_of(row.cells.get(columns["id"])) for row in table.rows if not row.continues]
    return len(set(ids)) == len(ids)


def _holds_missions(table: Table, columns: dict[ColumnRole, str], file_name: str) -> bool:
    if (
        name_key(columns.get("input", "")) in MISSION_INPUTS
        or table.about.get("template_type") == "Test Mission"
    ):
        return True
    # Litmus writes missions with the same keys as test cases, so only the file's name can tell.
    is_litmus = {name_key(name) for name in table.columns} >= _LITMUS_COLUMNS
    return is_litmus and bool(re.search(r"(?<![a-z])missions?(?![a-z])", file_name.lower()))
