"""One table of tasks, which takes over the runs' queueing, leases and budgets, and the short jobs."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_MOVED: dict[str, Any] = {
    "status": sa.String(),
    "message": sa.String(),
    "stop_requested": sa.Boolean(),
    "for_worker": sa.Boolean(),
    "executor": sa.String(),
    "heartbeat_at": sa.DateTime(timezone=True),
    "takeovers": sa.Integer(),
    "spent": sa.Float(),
    "withheld": sa.Float(),
}


def upgrade() -> None:
    op.drop_table("jobs")
    op.create_table(
        "tasks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("payload", sa.String(), nullable=False),
        sa.Column("run_id", sa.Integer()),
        sa.Column("earliest_start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("most_takeovers", sa.Integer(), nullable=False),
        sa.Column("result", sa.String()),
        sa.Column("budget", sa.Float()),
        sa.Column("budget_group", sa.String(), nullable=False),
        *(sa.Column(name, kind, nullable=name == "executor") for name, kind in _MOVED.items()),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_tasks_run_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tasks")),
        sa.UniqueConstraint("run_id", name=op.f("uq_tasks_run_id")),
        sqlite_autoincrement=True,
    )
    moved = ", ".join(_MOVED)
    op.execute(
        "INSERT INTO tasks (kind, payload, run_id, earliest_start, most_takeovers, result, budget, "
        f"budget_group, {moved}) "
        "SELECT CASE WHEN against_id IS NOT NULL THEN 'pairwise' WHEN origin_id IS NOT NULL THEN 'rescoring' "
        f"ELSE 'run' END, '{{}}', runs.id, created_at, 3, summary, budget, 'round ' || round_id, {moved} "
        "FROM runs JOIN rounds ON rounds.id = round_id ORDER BY runs.id"
    )
    # These are made again, with the count of unanswered conversations.
    op.execute(
        "UPDATE tasks SET result = NULL "
        "WHERE run_id IN (SELECT run_id FROM conversations WHERE error IS NOT NULL)"
    )
    db = op.get_bind()
    for round_id, plan in db.execute(sa.text("SELECT id, plan FROM rounds")).all():
        if json.loads(plan).get("live"):
            db.execute(
                sa.text(f"UPDATE tasks SET most_takeovers = 0 WHERE budget_group = 'round {round_id}'")
            )
    for column in (*_MOVED, "summary"):
        op.drop_column("runs", column)
    op.drop_column("rounds", "budget")
