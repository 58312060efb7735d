"""The first format: state, users, items, ratings, events, jobs, staged imports and versions."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def required(name: str, type_: object, **options: object) -> sa.Column:
    return sa.Column(name, type_, nullable=False, **options)


def upgrade() -> None:
    state = op.create_table(
        "state",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        required("sequence", sa.BigInteger),
        required("written", sa.BigInteger),
        sa.Column("scale_low", sa.Double),
        sa.Column("scale_high", sa.Double),
        sa.Column("live_version", sa.Text),
        required("pinned", sa.Boolean),
        sa.Column("added_models", sa.JSON),
        sa.Column("last_tick", sa.BigInteger),
        sa.Column("next_tick", sa.BigInteger),
    )
    op.bulk_insert(state, [{"number": 1, "sequence": 0, "written": 0, "pinned": False}])
    op.create_table(
        "users",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("user_id", Id, unique=True),
        sa.Column("attributes", sa.JSON),
        required("changed", sa.BigInteger),
    )
    op.create_index("users_by_change", "users", ["changed", "number"])
    op.create_table(
        "items",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        required("item_id", Id, unique=True),
        sa.Column("title", sa.Text),
        sa.Column("text", sa.Text),
        sa.Column("categories", sa.JSON),
        sa.Column("attributes", sa.JSON),
        required("available", sa.Boolean, server_default=sa.text("true")),
        required("deleted", sa.Boolean, server_default=sa.text("false")),
        required("changed", sa.BigInteger),
    )
    op.create_index("items_by_change", "items", ["changed", "number"])
    op.create_table(
        "ratings",
        sa.Column("user_number", sa.Integer, primary_key=True),
        sa.Column("item_number", sa.Integer, primary_key=True),
        required("rating", sa.Double),
        sa.Column("timestamp", sa.BigInteger),
        sa.Column("weight", sa.Double),
        required("received", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        required("user_number", sa.Integer),
        required("item_number", sa.Integer),
        required("type", Id),
        sa.Column("timestamp", sa.BigInteger),
        sa.Column("stated", sa.BigInteger),
        required("weight", sa.Double),
        sa.Column("event_id", Id),
        required("received", sa.BigInteger),
    )
    op.create_index("events_once_per_time", "events", ["user_number", "item_number", "type", "stated"], unique=True)
    has_id = sa.text("event_id IS NOT NULL")
    op.create_index(
        "events_once_per_id", "events", ["event_id"], unique=True, sqlite_where=has_id, postgresql_where=has_id
    )
    op.create_table(
        "jobs",
        sa.Column("number", sa.Integer, primary_key=True),
        required("job_id", sa.Text, unique=True),
        required("kind", sa.Text),
        required("status", sa.Text, index=True),
        required("request", sa.JSON),
        required("sequence", sa.BigInteger),
        required("progress", sa.Double),
        sa.Column("stage", sa.Text),
        sa.Column("result", sa.JSON),
        sa.Column("error", sa.Text),
        required("created", sa.BigInteger),
        sa.Column("started", sa.BigInteger),
        sa.Column("finished", sa.BigInteger),
        required("attempt", sa.Integer),
        sa.Column("lease_until", sa.BigInteger),
    )
    op.create_table(
        "staged",
        sa.Column("batch", sa.Text, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        required("created", sa.BigInteger),
        sa.Column("lowest", sa.Double),
        sa.Column("highest", sa.Double),
        required("user_ids", sa.Text),
        required("content", sa.Text),
    )
    if op.get_bind().dialect.name == "postgresql":  # compressing a part would cost more than storing its rows
        op.execute("ALTER TABLE staged ALTER content SET STORAGE EXTERNAL")
    op.create_table(
        "versions",
        sa.Column("number", sa.Integer, primary_key=True),
        required("version", sa.Text, unique=True),
        required("created", sa.BigInteger),
        required("sequence", sa.BigInteger),
        required("written", sa.BigInteger),
        required("report", sa.JSON),
    )
