"""Members, who owns tracks and tokens, and who made runs, publishes and verdicts."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "members",
        sa.Column("email", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("email", name=op.f("pk_members")),
    )
    op.execute("ALTER TABLE tracks RENAME COLUMN owner TO benchmark")
    for name, empty in (("co_editors", ""), ("former_names", "[]")):
        op.add_column("tracks", sa.Column(name, sa.String(), nullable=False, server_default=empty))
    op.add_column(
        "tracks", sa.Column("draft_is_open", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    for table, name in (
        ("tracks", "owner"),
        ("tokens", "owner"),
        ("track_versions", "published_by"),
        ("runs", "started_by"),
        ("conversations", "verdict_by"),
    ):
        op.add_column(table, sa.Column(name, sa.String()))
    if op.get_bind().dialect.name != "sqlite":
        op.drop_index(op.f("ix_cases_dataset_id_block_category_kind_tags_is_mission_trials"), "cases")
