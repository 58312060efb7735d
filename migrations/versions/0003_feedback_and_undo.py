"""Orders and money, event types, ignored users, bulk loads, the new identity of events, and what undo keeps."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")

BULK_ROWS, FEED_HOURS, HOUR = 100, 24, 3_600_000
WAS_UNDATED = {"ratings": "timestamp = received", "events": f"timestamp IS NOT NULL AND stated >= {1 << 60}"}

RATING = "user_number, item_number, rating, timestamp, weight, received, bulk, import_number"
KEEP = f"INSERT INTO kept_ratings ({RATING}, kept)"


def required(name: str, type_: object, **options: object) -> sa.Column:
    return sa.Column(name, type_, nullable=False, **options)


def upgrade() -> None:
    for table in ("ratings", "events"):
        op.add_column(table, sa.Column("bulk", sa.Boolean))
    for table in ("ratings", "events", "users", "items"):
        op.add_column(table, sa.Column("import_number", sa.Integer))
    op.add_column("events", required("order_id", Id, server_default=""))
    op.add_column("events", sa.Column("value", sa.Double))
    op.add_column("users", required("ignored", sa.Boolean, server_default=sa.text("false")))
    with op.batch_alter_table("items") as items:
        items.alter_column("item_id", existing_type=Id, nullable=True)
    op.create_table(
        "event_types",
        sa.Column("type", Id, primary_key=True),
        sa.Column("meaning", sa.Text),
        sa.Column("hides", sa.Text),
    )
    mark_bulk_loads()
    change_event_identity()
    create_undo_tables()


def mark_bulk_loads() -> None:
    hours: set[int] = set()
    for table, undated in WAS_UNDATED.items():
        batches = f"SELECT timestamp FROM {table} WHERE {undated} GROUP BY timestamp HAVING count(*) >= {BULK_ROWS}"
        found = {time // HOUR for time in op.get_bind().exec_driver_sql(batches).scalars()}
        if 0 < len(found) <= FEED_HOURS:
            op.execute(f"UPDATE {table} SET bulk = true WHERE {undated} AND timestamp IN ({batches})")
        hours |= found
    batch_hours = op.create_table("batch_hours", sa.Column("hour", sa.Integer, primary_key=True, autoincrement=False))
    op.bulk_insert(batch_hours, [{"hour": hour} for hour in sorted(hours)[: FEED_HOURS + 1]])


def change_event_identity() -> None:
    op.drop_index("events_once_per_time", "events")
    op.drop_index("events_once_per_id", "events")
    op.execute("UPDATE events SET stated = NULL WHERE event_id IS NOT NULL")
    alike, has_id = ["user_number", "item_number", "type"], sa.text("event_id IS NOT NULL")
    op.create_index("events_once_per_time", "events", [*alike, "stated", "order_id", "weight"], unique=True)
    op.create_index(
        "events_once_per_id", "events", [*alike, "event_id"], unique=True, sqlite_where=has_id, postgresql_where=has_id
    )


def create_undo_tables() -> None:
    op.create_table(
        "imports",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        required("job_id", sa.Text, unique=True),
        required("kind", sa.Text),
        required("created", sa.BigInteger),
        required("picked_scale", sa.Text),
        required("undone", sa.Boolean),
    )
    own_columns = {
        "kept_ratings": [required("rating", sa.Double), sa.Column("weight", sa.Double)],
        "kept_events": [
            required("type", Id),
            sa.Column("stated", sa.BigInteger),
            required("weight", sa.Double),
            sa.Column("event_id", Id),
            required("order_id", Id, server_default=""),
            sa.Column("value", sa.Double),
        ],
    }
    for name, columns in own_columns.items():
        op.create_table(
            name,
            sa.Column("number", Serial, primary_key=True),
            required("user_number", sa.Integer),
            required("item_number", sa.Integer),
            *columns,
            sa.Column("timestamp", sa.BigInteger),
            required("received", sa.BigInteger),
            sa.Column("bulk", sa.Boolean),
            sa.Column("import_number", sa.Integer),
            required("kept", sa.BigInteger),
        )
        op.create_index(f"{name}_by_pair", name, ["user_number", "item_number"])
    op.create_table(
        "revisions",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("record_number", sa.Integer, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("import_number", sa.Integer),
        required("earlier", sa.Text),
        required("kept", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    trigger = "CREATE TRIGGER keep_replaced_rating AFTER UPDATE ON ratings"
    if op.get_bind().dialect.name == "postgresql":  # once for a statement, since a call for each row is slow there
        body = f"BEGIN {KEEP} SELECT {RATING}, (SELECT max(received) FROM newer) FROM older; RETURN NULL; END"
        op.execute(f"CREATE OR REPLACE FUNCTION keep_replaced_rating() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
        tables = "REFERENCING OLD TABLE AS older NEW TABLE AS newer"
        op.execute(f"{trigger} {tables} FOR EACH STATEMENT EXECUTE FUNCTION keep_replaced_rating()")
    else:
        older = ", ".join(f"OLD.{name}" for name in RATING.split(", "))
        op.execute(f"{trigger} FOR EACH ROW BEGIN {KEEP} VALUES ({older}, NEW.received); END")
