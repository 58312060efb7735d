"""Marks that let a worker read only what a user has added since training."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("users", sa.Column("only_added_after", sa.BigInteger))
    for table in ("ratings", "kept_ratings", "events", "kept_events"):
        op.add_column(table, sa.Column("posted", sa.BigInteger))
    posted = sa.text("posted IS NOT NULL")
    op.create_index("events_posted", "events", ["user_number", "posted"], sqlite_where=posted, postgresql_where=posted)
