"""A hash of text that every process and every release computes alike."""

from hashlib import blake2b

HASH_BITS = 48


def stable_hash(*texts: str) -> int:
    """Return an evenly spread number below 2^48. Stored data depends on it, so it must never change."""
    return int.from_bytes(blake2b("\0".join(texts).encode(), digest_size=HASH_BITS // 8).digest())
