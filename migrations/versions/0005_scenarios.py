"""Named scenarios."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("state", sa.Column("scenarios_changed", sa.BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "scenarios",
        sa.Column("name", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("settings", sa.Text, nullable=False),
    )
