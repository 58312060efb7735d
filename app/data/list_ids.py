"""List ids. Each names what served its list, so that no row need be stored for the list itself.

An id is `L`, then 12 hexadecimal digits for its origin, 12 random ones, and 8 for a checksum of all before them.
"""

import re
from functools import lru_cache
from random import getrandbits
from typing import NamedTuple
from zlib import crc32

from app.data.hashing import stable_hash

_FORM = re.compile("(L([0-9a-f]{12})[0-9a-f]{12})([0-9a-f]{8})")


class ListOrigin(NamedTuple):
    """What served a list. A name that does not apply is empty."""

    scenario: str
    model_version: str
    experiment: str = ""
    arm: str = ""


@lru_cache(maxsize=4096)
def origin_number(origin: ListOrigin) -> int:
    return stable_hash(*origin)


def new(origin: ListOrigin) -> str:
    start = b"L%012x%012x" % (origin_number(origin), getrandbits(48))
    return (b"%b%08x" % (start, crc32(start))).decode()


def origin_in(list_id: str | None) -> int | None:
    """Return the number of the id's origin, or None if the id is garbled. A forged id's number names no origin."""
    parts = _FORM.fullmatch(list_id or "")
    return int(parts[2], 16) if parts and crc32(parts[1].encode()) == int(parts[3], 16) else None
