"""List ids on events, counts of lists, and experiments with their users."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("events", "kept_events"):
        op.add_column(table, sa.Column("list_id", sa.Text))
        op.add_column(table, sa.Column("list_origin", sa.BigInteger))
    from_list = sa.text("list_origin IS NOT NULL")
    op.create_index("events_from_lists", "events", ["timestamp"], sqlite_where=from_list, postgresql_where=from_list)
    op.create_table(
        "list_origins",
        sa.Column("origin", sa.BigInteger, primary_key=True, autoincrement=False),
        *(sa.Column(name, Id, nullable=False) for name in ("scenario", "model_version", "experiment", "arm")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "list_counts",
        sa.Column("day", sa.Integer, primary_key=True),
        sa.Column("origin", sa.BigInteger, primary_key=True),
        sa.Column("lists", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "experiments",
        sa.Column("name", Id, primary_key=True),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("started", sa.BigInteger, nullable=False),
        sa.Column("report", sa.Text),
    )
    op.create_table(
        "exposures",
        sa.Column("experiment", Id, primary_key=True),
        sa.Column("user_id", Id, primary_key=True),
        sa.Column("exposed", sa.BigInteger, nullable=False),
        sa.Column("arm", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "recent_erasures",
        sa.Column("erased", sa.BigInteger, primary_key=True),
        sa.Column("digest", sa.BigInteger, primary_key=True),
        sa.Column("heir_number", sa.Integer),
        sqlite_with_rowid=False,
    )
