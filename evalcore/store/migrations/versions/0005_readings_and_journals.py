"""What a score read as the final answer, whether it is unsure, half-done turns, and metrics' defaults."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("scores", sa.Column("final_answer", sa.String()))
    op.add_column("scores", sa.Column("read_at", sa.Integer()))
    op.add_column("scores", sa.Column("unsure", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("runs", sa.Column("withheld", sa.Float(), nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("columns_read", sa.String(), nullable=False, server_default="[]"))
    op.create_table(
        "journals",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("iteration", sa.Integer(), nullable=False),
        sa.Column("entries", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_journals_run_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "position", "iteration", name=op.f("pk_journals")),
    )
    # Saved metrics had every option spelled out, set or not. This is the one default that has changed.
    db, metrics = op.get_bind(), sa.table("metrics", sa.column("id"), sa.column("spec"))
    for metric_id, stored in db.execute(sa.select(metrics)).all():
        spec = json.loads(stored)
        if spec["type"] == "number_match" and spec.get("options", {}).get("pick") == "last":
            del spec["options"]["pick"]
            db.execute(metrics.update().where(metrics.c.id == metric_id).values(spec=json.dumps(spec)))
