"""Cursors for listings."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from app.api.routing import Closed
from app.data.fields import Text


class Page(Closed):
    limit: int = Field(100, ge=1, le=1000, description="The most rows on a page.")
    cursor: str = Field("0", pattern=r"^[0-9]{1,18}$", description="The `next_cursor` of the page before.")

    @property
    def window(self) -> tuple[int, int]:
        """Return the number to read after, and a row count: one more than fits, to learn whether a page follows."""
        return int(self.cursor), self.limit + 1

    def next_cursor(self, rows: Sequence[Sequence[Any]]) -> str | None:
        """Return the next page's cursor, if there is one. Each row must begin with the number that orders it."""
        return str(rows[self.limit - 1][0]) if len(rows) > self.limit else None

    def next_offset(self, rows: Sequence[object]) -> str | None:
        """Return the next page's cursor in an order where the cursor counts the rows passed over."""
        return str(int(self.cursor) + self.limit) if len(rows) > self.limit else None


class HistoryPage(Page):
    order: Literal["newest"] | None = Field(None, description="`newest` goes by timestamp, with the undated last.")


class Search(Page):
    q: Text = Field("", max_length=256, description="Only those that hold this text, in any case.")
