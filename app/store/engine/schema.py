"""The tables. Times are epoch milliseconds. Migrations must build exactly this, which a test checks."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text, text

REVISION = "0007"

metadata = MetaData()
_Json = JSON(none_as_null=True)
_Id = Text().with_variant(Text(collation="C"), "postgresql")  # byte order, as in SQLite
_Serial = BigInteger().with_variant(Integer, "sqlite")

# One row, which every writer locks until it commits: `sequence` therefore grows in commit order.
state = Table(
    "state",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("sequence", BigInteger, nullable=False),  # counts transactions that changed data
    Column("written", BigInteger, nullable=False),  # counts ratings and events ever stored or replaced
    Column("scale_low", Double),
    Column("scale_high", Double),
    Column("live_version", Text),
    Column("pinned", Boolean, nullable=False),  # a rollback holds
    Column("added_models", _Json),
    Column("last_tick", BigInteger),
    Column("next_tick", BigInteger),
    Column("store_id", Text, nullable=False, server_default=""),  # random; it ends the names of the store's versions
    Column("timeline", Text, nullable=False, server_default=""),  # the database instance that took the last change
    Column("scenarios_changed", BigInteger, nullable=False, server_default="0"),  # the sequence at which they last did
)

# Where each earlier timeline ended. A database that comes back from an earlier copy uses sequence numbers again, but
# on a new timeline, so a timeline and a sequence together name one state of the data.
timelines = Table(
    "timelines",
    metadata,
    Column("timeline", Text, primary_key=True),
    Column("last_sequence", BigInteger, nullable=False),
)

# `changed` is the sequence of the last write to the user or their interactions: together with the
# items' it is the change log. An erased user leaves only a number, so that it is never reused.
users = Table(
    "users",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("user_id", _Id, unique=True),
    Column("attributes", _Json),
    Column("changed", BigInteger, nullable=False),
    Column("ignored", Boolean, nullable=False, server_default=text("false")),  # nobody learns from this user
    Column("import_number", Integer),  # the import that first named the user, until a request describes them
    # Every change to their ratings and events after this sequence is a row that is `posted`. Null promises nothing.
    Column("only_added_after", BigInteger),
    Index("users_by_change", "changed", "number"),
)

items = Table(
    "items",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("item_id", _Id, unique=True),  # null once an undo has removed the item
    Column("title", Text),
    Column("text", Text),
    Column("categories", _Json),
    Column("attributes", _Json),
    Column("available", Boolean, nullable=False, server_default=text("true")),
    Column("deleted", Boolean, nullable=False, server_default=text("false")),
    Column("changed", BigInteger, nullable=False),
    Column("import_number", Integer),  # as for users
    Column("embedding", _Json),  # as its sender gave it
    Index("items_by_change", "changed", "number"),
)

text_embeddings = Table(
    "text_embeddings",
    metadata,
    Column("item_number", Integer, primary_key=True, autoincrement=False),
    Column("model", Text, nullable=False),
    Column("vector", Text, nullable=False),  # a JSON list of small integers
)

ratings = Table(
    "ratings",
    metadata,
    Column("user_number", Integer, primary_key=True),
    Column("item_number", Integer, primary_key=True),
    Column("rating", Double, nullable=False),
    Column("timestamp", BigInteger),
    Column("weight", Double),  # null is 1
    Column("received", BigInteger, nullable=False),
    Column("bulk", Boolean),  # true if the timestamp is only the arrival of an undated bulk load, and else null
    Column("import_number", Integer),  # null if it was posted
    Column("posted", BigInteger),  # the sequence at which it was posted; null if it was imported
    sqlite_with_rowid=False,
)

events = Table(
    "events",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("user_number", Integer, nullable=False),
    Column("item_number", Integer, nullable=False),
    Column("type", _Id, nullable=False),
    Column("timestamp", BigInteger),
    Column("stated", BigInteger),  # null beside an event_id; else the timestamp if the sender gave it, or a mark
    Column("weight", Double, nullable=False),
    Column("event_id", _Id),
    Column("order_id", _Id, nullable=False, server_default=""),  # not null, since nulls differ in a unique index
    Column("value", Double),
    Column("received", BigInteger, nullable=False),
    Column("bulk", Boolean),  # as for ratings
    Column("import_number", Integer),
    Column("list_id", Text),  # as its sender gave it
    Column("list_origin", BigInteger),  # the number that the list id holds, unless the id is garbled
    Column("posted", BigInteger),  # as for ratings
    Index(
        "events_posted",
        *("user_number", "posted"),
        sqlite_where=text("posted IS NOT NULL"),
        postgresql_where=text("posted IS NOT NULL"),
    ),
    Index(
        "events_from_lists",
        "timestamp",
        sqlite_where=text("list_origin IS NOT NULL"),
        postgresql_where=text("list_origin IS NOT NULL"),
    ),
    Index("events_once_per_time", "user_number", "item_number", "type", "stated", "order_id", "weight", unique=True),
    Index(
        "events_once_per_id",
        *("user_number", "item_number", "type", "event_id"),
        unique=True,
        sqlite_where=text("event_id IS NOT NULL"),
        postgresql_where=text("event_id IS NOT NULL"),
    ),
)

# The operator's settings. Null leaves the default that the type's name gives.
event_types = Table(
    "event_types", metadata, Column("type", _Id, primary_key=True), Column("meaning", Text), Column("hides", Text)
)

# Named scenarios. `settings` is a JSON object, in the form that the API takes.
scenarios = Table(
    "scenarios", metadata, Column("name", _Id, primary_key=True), Column("settings", Text, nullable=False)
)

# What has served lists. A name that does not apply is empty.
list_origins = Table(
    "list_origins",
    metadata,
    Column("origin", BigInteger, primary_key=True, autoincrement=False),  # a hash of the rest
    *(Column(name, _Id, nullable=False) for name in ("scenario", "model_version", "experiment", "arm")),
    sqlite_with_rowid=False,
)

list_counts = Table(
    "list_counts",
    metadata,
    Column("day", Integer, primary_key=True),  # counted from 1970, in UTC
    Column("origin", BigInteger, primary_key=True),
    Column("lists", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

experiments = Table(
    "experiments",
    metadata,
    Column("name", _Id, primary_key=True),
    Column("definition", Text, nullable=False),  # JSON, in the form that the API takes
    Column("started", BigInteger, nullable=False),
    Column("report", Text),  # JSON, once the experiment is stopped
)

# Each user's first list under an experiment. It holds ids, since a visitor who only looks never gets a number.
exposures = Table(
    "exposures",
    metadata,
    Column("experiment", _Id, primary_key=True),
    Column("user_id", _Id, primary_key=True),
    Column("exposed", BigInteger, nullable=False),
    Column("arm", Integer, nullable=False),  # its place in the definition
    sqlite_with_rowid=False,
)

# The erasures and merges of the last day, while an experiment runs: a worker may yet send an exposure of that id.
recent_erasures = Table(
    "recent_erasures",
    metadata,
    Column("erased", BigInteger, primary_key=True),
    Column("digest", BigInteger, primary_key=True),  # a hash of the id
    Column("heir_number", Integer),  # the account, after a merge
    sqlite_with_rowid=False,
)

# The first few hours, counted from 1970, in which a large undated request came.
batch_hours = Table("batch_hours", metadata, Column("hour", Integer, primary_key=True, autoincrement=False))

# The imports of the last seven days, which can be undone.
imports = Table(
    "imports",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),  # its job's
    Column("job_id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("picked_scale", Text, nullable=False),  # such as "0..10" if the file chose the store's, and else empty
    Column("undone", Boolean, nullable=False),
)


def _kept(table: Table) -> Table:
    """A table for the rows that another row of `table` replaced or kept out, which an undo may bring back."""
    columns = (
        Column(each.name, each.type, nullable=each.nullable, server_default="" if each.server_default else None)
        for each in table.c
        if each.name != "number"
    )
    return Table(
        f"kept_{table.name}",
        metadata,
        Column("number", _Serial, primary_key=True),
        *columns,
        Column("kept", BigInteger, nullable=False),  # since when
        Index(f"kept_{table.name}_by_pair", "user_number", "item_number"),
    )


kept_ratings = _kept(ratings)  # the trigger `keep_replaced_rating` adds each rating that an update replaces
kept_events = _kept(events)

# What the fields of an item or user held before an import set them, and before each later write to that record.
revisions = Table(
    "revisions",
    metadata,
    Column("kind", Text, primary_key=True),  # "items" or "users"
    Column("record_number", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("import_number", Integer),
    Column("earlier", Text, nullable=False),  # a JSON object
    Column("kept", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("job_id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("request", _Json, nullable=False),
    Column("sequence", BigInteger, nullable=False),  # the state's, when the job last started or was queued
    Column("progress", Double, nullable=False),
    Column("stage", Text),
    Column("result", _Json),
    Column("error", Text),
    Column("created", BigInteger, nullable=False),
    Column("started", BigInteger),
    Column("finished", BigInteger),
    Column("attempt", Integer, nullable=False),  # names the lease: only the latest attempt may write
    Column("lease_until", BigInteger),
)

# The checked rows of imports, in parts that each leave this table in the transaction that stores them.
staged = Table(
    "staged",
    metadata,
    Column("batch", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("created", BigInteger, nullable=False),
    Column("lowest", Double),  # of the part's ratings
    Column("highest", Double),
    Column("user_ids", Text, nullable=False),  # a JSON list, so that erasure need not search the content
    Column("content", Text, nullable=False),  # a JSON object of columns, as `staging.encode` writes it
)

versions = Table(
    "versions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("version", Text, nullable=False, unique=True),
    Column("created", BigInteger, nullable=False),
    Column("sequence", BigInteger, nullable=False),  # the state's, when the training data was read
    Column("written", BigInteger, nullable=False),
    Column("report", _Json, nullable=False),
    Column("expired", Boolean, nullable=False, server_default=text("false")),  # the row stays until its files are gone
)
