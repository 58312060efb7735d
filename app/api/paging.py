"""Cursors for listings."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from app.api.routing import Closed


class Page(Closed):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("0", pattern=r"^[0-9]{1,18}$", description="The `next_cursor` of the page before.")

    @property
    def window(self) -> tuple[int, int]:
        """The number to read after, and how many rows: one more than fit, to learn whether a page follows."""
        return int(self.cursor), self.limit + 1

    def next_cursor(self, rows: Sequence[Sequence[Any]]) -> str | None:
        """Each row begins with the number by which rows are ordered."""
        return str(rows[self.limit - 1][0]) if len(rows) > self.limit else None
