"""Agents' releases, apart from their turns, and browsers' sign-ins."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "releases",
        sa.Column("agent", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("first_live", sa.BigInteger(), nullable=False),
        sa.Column("is_dismissed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("agent", "version", name=op.f("pk_releases")),
    )
    op.execute(
        "INSERT INTO releases SELECT agent, version, min(time), false FROM live_turns "
        "WHERE NOT is_draft AND version != '' GROUP BY agent, version"
    )
    op.alter_column("live_blocks", "releases", new_column_name="agents")
    db, blocks = op.get_bind(), sa.table("live_blocks", sa.column("number"), sa.column("agents"))
    for number, stored in db.execute(sa.select(blocks)).all():
        agents = sorted({(agent, is_sample) for agent, _, _, is_sample in json.loads(stored)})
        db.execute(blocks.update().where(blocks.c.number == number).values(agents=json.dumps(agents)))
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("token_id", sa.Integer()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["token_id"], ["tokens.id"], name=op.f("fk_sign_ins_token_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sign_ins")),
    )
