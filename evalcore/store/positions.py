"""Conditions on the tables that have a row for each position of a case in a round."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, FromClause

# The mean step between positions.
_CLOSE = 10


def same_key(first: FromClause, other: FromClause) -> ColumnElement[bool]:
    return (first.c.position == other.c.position) & (first.c.iteration == other.c.iteration)


def at(table: FromClause, positions: Sequence[int]) -> ColumnElement[bool]:
    """Close positions, as when a whole run is read, are one walk instead of many searches."""
    if not positions or max(positions) - min(positions) >= _CLOSE * len(positions):
        return table.c.position.in_(positions)
    within = table.c.position.between(min(positions), max(positions))
    is_unbroken = len(set(positions)) > max(positions) - min(positions)
    return within if is_unbroken else within & table.c.position.in_(positions)
