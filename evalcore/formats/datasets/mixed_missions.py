"""A sheet with both questions and missions: a row fills in either the input or the goal."""

from dataclasses import replace

from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.text import count_of, name_key
from evalcore.formats.datasets.mapping import MISSION_FLAG, MISSION_INPUTS
from evalcore.formats.datasets.names import role_of
from evalcore.formats.tables.table import Row, Table, text_of


def with_missions(table: Table, options: ReadOptions) -> Table:
    """The same cases, with each goal as its row's input. Where a row has both, 'goal' is a further column."""
    goals = [name for name in table.columns if name_key(name) in MISSION_INPUTS]
    inputs = [name for name in table.columns if role_of(name) == "input" and name not in goals]
    if len(goals) != 1 or len(inputs) != 1 or MISSION_FLAG in table.columns or options.missions is not None:
        return table
    (goal,), (asked,) = goals, inputs
    missions = [row for row in table.rows if text_of(row.cells.get(goal)).strip()]
    is_either = missions and not any(text_of(row.cells.get(asked)).strip() for row in missions)
    if not is_either or options.columns.get("input", asked) != asked:
        return table

    def moved(row: Row) -> Row:
        cells = dict(row.cells)
        if text_of(wanted := cells.pop(goal, "")).strip():
            cells |= {asked: wanted, MISSION_FLAG: "true"}
        return replace(row, cells=cells)

    return replace(
        table,
        columns=[MISSION_FLAG if name == goal else name for name in table.columns],
        rows=list(map(moved, table.rows)),
        notes=[*table.notes, f"'{goal}' gives {count_of(len(missions), 'mission')}."],
    )
