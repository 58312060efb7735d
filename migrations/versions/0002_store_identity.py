"""The store's id, its timelines, and versions that wait for their files to be removed."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("store_id", "timeline"):
        op.add_column("state", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.execute(sa.text("UPDATE state SET store_id = :id, timeline = :id").bindparams(id=secrets.token_hex(4)))
    op.create_table(
        "timelines",
        sa.Column("timeline", sa.Text, primary_key=True),
        sa.Column("last_sequence", sa.BigInteger, nullable=False),
    )
    op.add_column("versions", sa.Column("expired", sa.Boolean, nullable=False, server_default=sa.text("false")))
