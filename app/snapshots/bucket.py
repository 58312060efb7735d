"""Snapshots in S3-compatible storage. Keys and the endpoint come from the AWS_* variables that S3 clients read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from s3fs import S3FileSystem

from app.snapshots.format import MANIFEST


class Bucket:
    def __init__(self, url: str) -> None:
        self.url = url
        self._storage = S3FileSystem(use_listings_cache=False, skip_instance_cache=True)

    def upload(self, folder: Path, version: str) -> None:
        """Upload a snapshot's files. The manifest goes last, so a version that has one is whole."""
        arrays = sorted(folder.glob("*.npy"))
        with _failing_as_os_error():
            self._storage.put(list(map(str, arrays)), [f"{self.url}/{version}/{each.name}" for each in arrays])
            self._storage.put_file(str(folder / MANIFEST), f"{self.url}/{version}/{MANIFEST}")

    def download(self, version: str, folder: Path) -> None:
        with _failing_as_os_error():
            keys = self._storage.ls(f"{self.url}/{version}")
            self._storage.get(keys, [str(folder / Path(key).name) for key in keys])

    def names(self) -> list[str]:
        with _failing_as_os_error():
            return [Path(key).name for key in self._storage.ls(self.url)] if self._storage.exists(self.url) else []

    def remove(self, version: str) -> None:
        with _failing_as_os_error():
            self._storage.rm(f"{self.url}/{version}", recursive=True)
            # s3fs does not report what a bulk deletion refused. Deleting singly raises the server's reason.
            for key in self._storage.find(f"{self.url}/{version}"):
                self._storage.rm_file(key)


@contextmanager
def _failing_as_os_error() -> Iterator[None]:
    """Raise every failure as `OSError`. s3fs does so for refusals, but not for botocore's and aiohttp's errors."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(str(error)) from error
