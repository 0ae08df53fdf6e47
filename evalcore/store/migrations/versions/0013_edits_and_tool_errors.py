"""What a case held before it was edited in the app, and totals of the turns with a failed tool call."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "unedited_cases",
        sa.Column("dataset_id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.String(), nullable=False),
        sa.Column("content", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_unedited_cases_dataset_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "case_id", name=op.f("pk_unedited_cases")),
    )
    op.execute(
        "INSERT INTO stale_hours (agent, hour)"
        " SELECT agent, time / 3600000 FROM live_turns WHERE failed_calls IS NOT NULL"
        " EXCEPT SELECT agent, hour FROM stale_hours"
    )
    op.execute("UPDATE traffic_agents SET changes = changes + 1")
