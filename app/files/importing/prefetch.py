from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Batch = TypeVar("Batch")


def one_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Make the next batch while the caller works on this one. Polars and the drivers let go of the GIL."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch
