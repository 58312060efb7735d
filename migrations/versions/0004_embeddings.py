"""Items' embeddings: those that users post, and those that the text model makes."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("items", sa.Column("embedding", sa.JSON(none_as_null=True)))
    op.create_table(
        "text_embeddings",
        sa.Column("item_number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("vector", sa.Text, nullable=False),
    )
