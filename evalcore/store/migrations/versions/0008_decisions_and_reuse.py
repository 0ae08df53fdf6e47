"""A round's decision, how far each run has come, and when a reused answer was first given."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("rounds", sa.Column("decision", sa.String()))
    for name in ("reached", "not_asked"):
        op.add_column("runs", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.add_column("turns", sa.Column("first_answered_at", sa.DateTime(timezone=True)))
