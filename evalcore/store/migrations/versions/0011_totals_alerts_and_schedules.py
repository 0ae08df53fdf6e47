"""Totals of traffic in place of its packed copy, scores on turns, alerts, channels and schedules."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_TROUBLED = sa.text("(error_code IS NOT NULL OR failed_calls IS NOT NULL OR feedback = 'down')")
_MOMENT = sa.DateTime(timezone=True)


def _columns(kind: Any, *names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names]


def _create(name: str, key: tuple[str, ...], *parts: Any, **options: Any) -> None:
    primary = sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{name}"))
    op.create_table(name, *parts, primary, sqlite_autoincrement=key == ("id",), **options)


def _reference(table: str, column: str, target: str, on_delete: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [target], name=op.f(f"fk_{table}_{column}"), ondelete=on_delete)


def upgrade() -> None:
    _add_totals()
    _add_alerts()
    # The totals are worked out from the turns when they are first read.
    op.execute("INSERT INTO stale_hours SELECT DISTINCT agent, time / 3600000 FROM live_turns")
    op.execute(
        "INSERT INTO traffic_agents SELECT agent, max(CASE WHEN is_sample THEN 1 ELSE 0 END) = 1, 1, 0, 0 "
        "FROM live_turns GROUP BY agent"
    )


def _add_totals() -> None:
    op.drop_table("live_blocks")
    op.drop_column("releases", "is_dismissed")
    op.add_column("live_turns", sa.Column("scores", sa.String()))
    op.create_index(op.f("ix_live_turns_agent_time"), "live_turns", ["agent", "time"])
    where: dict[str, Any] = {"sqlite_where": _TROUBLED, "postgresql_where": _TROUBLED}
    op.create_index("ix_live_turns_troubled", "live_turns", ["agent", "time"], **where)
    _create(
        "traffic_agents",
        ("agent",),
        *_columns(sa.String, "agent"),
        *_columns(sa.Boolean, "is_sample"),
        *_columns(sa.BigInteger, "changes", "changes_seen"),
        *_columns(sa.Integer, "hour_seen"),
    )
    _create("stale_hours", ("agent", "hour"), *_columns(sa.String, "agent"), *_columns(sa.Integer, "hour"))
    _create(
        "traffic_slots",
        ("agent", "start", "version", "is_draft"),
        *_columns(sa.String, "agent", "version"),
        *_columns(sa.BigInteger, "start"),
        *_columns(sa.Boolean, "is_draft"),
        *_columns(sa.Integer, "turns", "errors", "priced"),
        *_columns(sa.Float, "cost"),
        *_columns(sa.LargeBinary, "latencies", "users", "failing_users"),
    )
    _create(
        "traffic_totals",
        ("agent", "kind", "start", "place"),
        *_columns(sa.String, "agent", "kind", "version", "name"),
        *_columns(sa.BigInteger, "start"),
        *_columns(sa.Boolean, "is_draft"),
        *_columns(sa.Integer, "place", "turns", "people"),
        *_columns(sa.Float, "total", "people_total", "people_squares", "tested_total", "tested_squares"),
        sqlite_with_rowid=False,
    )
    _create(
        "traffic_notes",
        ("agent", "day", "kind", "name"),
        *_columns(sa.String, "agent", "kind", "name"),
        *_columns(sa.Integer, "day"),
        *_columns(sa.Float, "amount"),
    )
    _create("watches", ("agent",), *_columns(sa.String, "agent", "settings"))


def _add_alerts() -> None:
    _create(
        "alerts",
        ("id",),
        *_columns(sa.Integer, "id"),
        *_columns(sa.String, "agent", "ending", nullable=True),
        *_columns(sa.Integer, "benchmark_id", nullable=True),
        *_columns(sa.String, "finding"),
        *_columns(_MOMENT, "opened_at"),
        *_columns(_MOMENT, "closed_at", nullable=True),
        _reference("alerts", "benchmark_id", "benchmarks.id", "CASCADE"),
    )
    _create(
        "channels",
        ("id",),
        *_columns(sa.Integer, "id"),
        *_columns(sa.String, "name", "kind", "secret_name", "app_address", "problem"),
        sa.UniqueConstraint("name", name=op.f("uq_channels_name")),
    )
    _create(
        "messages",
        ("id",),
        *_columns(sa.Integer, "id", "alert_id", "channel_id", "tries"),
        *_columns(sa.Boolean, "is_ending"),
        *_columns(_MOMENT, "next_try_at"),
        _reference("messages", "alert_id", "alerts.id", "CASCADE"),
        _reference("messages", "channel_id", "channels.id", "CASCADE"),
    )
    _create(
        "schedules",
        ("benchmark_id",),
        *_columns(sa.Integer, "benchmark_id"),
        *_columns(sa.String, "timing"),
        *_columns(_MOMENT, "next_at", "created_at"),
        *_columns(sa.Integer, "round_id", nullable=True),
        _reference("schedules", "benchmark_id", "benchmarks.id", "CASCADE"),
        _reference("schedules", "round_id", "rounds.id", "SET NULL"),
    )
