"""Where model versions are kept: a folder, or a bucket with a local folder to map its files from."""

import logging
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from app.config import Settings
from app.data.dataset import UNKNOWN
from app.errors import ConfigurationError, SnapshotError
from app.locks import file_lock
from app.ranking.model_set import ModelSet
from app.snapshots import format as files

if TYPE_CHECKING:
    from app.snapshots.bucket import Bucket

_VERSION = re.compile(r"\d{8}-\d{6}-")
_CACHED = 2

log = logging.getLogger("nextpick.snapshots")


class Snapshot(NamedTuple):
    version: str | None
    sequence: int  # it reflects every change up to this one
    model_set: ModelSet
    outdated: tuple[str, ...] = ()  # the parts left out because this release cannot decode them

    def trained_row(self, user: int, changed: int) -> int | None:
        """Return the row of a user, given their number and their last change. None if they must be folded in."""
        if changed > self.sequence:
            return None
        row = self.model_set.data.row_of(user)
        return row if row != UNKNOWN or user == UNKNOWN else None


class Snapshots:
    def __init__(self, settings: Settings) -> None:
        self.root, self._bucket = _location(settings)
        self._place = self._bucket.url if self._bucket else str(self.root)

    def save(self, version: str, sequence: int, model_set: ModelSet) -> None:
        self._store(version, lambda draft: files.write(draft, sequence, model_set))

    def save_copy(self, version: str, folder: Path) -> None:
        """Save a copy of a snapshot's folder, as taken from `fetch`."""
        self._store(version, lambda draft: shutil.copytree(folder, draft, dirs_exist_ok=True))

    def load(self, version: str) -> Snapshot:
        with self._loading(version) as folder:
            return Snapshot(version, *files.read(folder))

    def fetch(self, version: str) -> Path:
        """Return the version's folder on this machine, downloading it if need be."""
        with self._loading(version) as folder:
            folder.stat()
            return folder

    def names(self) -> list[str]:
        """List every version, drafts included. Other files in the same place are left out."""
        try:
            found = self._bucket.names() if self._bucket else [path.name for path in self.root.glob("*")]
        except OSError as error:
            raise SnapshotError(f"cannot list the model versions in {self._place}: {error}") from error
        return sorted(filter(_VERSION.match, found))

    def remove(self, names: Collection[str]) -> None:
        """Delete those versions. One that cannot be deleted is logged as an error, and stays in `names`."""
        for name in names:
            try:
                with suppress(FileNotFoundError):
                    shutil.rmtree(self.root / name)
                if self._bucket:
                    self._bucket.remove(name)
            except OSError as error:
                log.error("cannot remove model version %s, which may hold erased users: %s", name, error)

    def _store(self, version: str, fill: Callable[[Path], object]) -> None:
        try:
            with self._cache_lock(), self._draft(version) as draft:
                fill(draft)
                if self._bucket:
                    self._bucket.upload(draft, version)
        except OSError as error:
            raise SnapshotError(f"cannot write the model to {self._place}: {error.strerror or error}") from error

    @contextmanager
    def _loading(self, version: str) -> Iterator[Path]:
        folder = self.root / version
        try:
            with self._cache_lock():
                if self._bucket and not folder.exists():
                    with self._draft(version) as draft:
                        self._bucket.download(version, draft)
                try:
                    yield folder
                except (OSError, ValueError):
                    if self._bucket:  # the fault may lie in the copy alone, and the next try downloads another
                        shutil.rmtree(folder, ignore_errors=True)
                    raise
        except FileNotFoundError as error:
            raise SnapshotError(f"cannot load model version {version}: files are missing in {self._place}") from error
        except (OSError, ValueError) as error:
            raise SnapshotError(f"cannot load model version {version}: {error}") from error

    @contextmanager
    def _draft(self, version: str) -> Iterator[Path]:
        """Yield a folder to fill, which then appears under the version's name whole and durable, or not at all."""
        draft = self.root / f"{version}.draft"
        try:
            draft.mkdir(parents=True, exist_ok=True)
            yield draft
            for path in (*draft.iterdir(), draft):
                files.sync(path)
            shutil.rmtree(self.root / version, ignore_errors=True)
            draft.rename(self.root / version)
            files.sync(self.root)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    @contextmanager
    def _cache_lock(self) -> Iterator[None]:
        """Lock the local copies of a bucket's versions, so each is downloaded once, and then trim them."""
        if not self._bucket:
            yield
            return
        with file_lock(self.root.with_suffix(".lock")):
            yield
            for folder in sorted(self.root.glob("*"), key=lambda path: path.stat().st_mtime_ns)[:-_CACHED]:
                shutil.rmtree(folder, ignore_errors=True)


def _location(settings: Settings) -> "tuple[Path, Bucket | None]":
    text = settings.snapshot_url.get_secret_value() if settings.snapshot_url else None
    if text is None or "://" not in text:
        return Path(text or settings.folder()) / "versions", None
    url = urlsplit(text)
    if url.scheme == "file" and not url.netloc:
        return Path(unquote(url.path)) / "versions", None
    if url.scheme != "s3" or not re.fullmatch(r"[\w.-]+", url.netloc) or url.query:
        raise ConfigurationError(
            "NEXTPICK_SNAPSHOT_URL: expected a folder or s3://bucket/prefix. Keys and the endpoint go in "
            "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL"
        )
    if not find_spec("s3fs"):
        raise ConfigurationError("NEXTPICK_SNAPSHOT_URL names a bucket: install the `cluster` extra")
    from app.snapshots.bucket import Bucket

    return settings.folder() / "versions-cache", Bucket(f"{text.rstrip('/')}/versions")
