"""Until when an agent's alerts wait for a log that is being stored."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column(
        "traffic_agents", sa.Column("held_until", sa.BigInteger(), nullable=False, server_default="0")
    )
